// The total of a game.
export const total = 3;
