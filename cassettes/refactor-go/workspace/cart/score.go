package cart

// The Total of a game.
type Score struct{ Total int }
