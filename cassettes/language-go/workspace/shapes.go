package shapes

type Shape interface {
	Area() int
}

type Tile struct{}

func (t *Tile) Area() int {
	return measure(2)
}

// measure gives the area of a tile.
func measure(side int) int {
	return square(side)
}
