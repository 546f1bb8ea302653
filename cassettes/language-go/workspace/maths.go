package shapes

func square(n int) int {
	return n * n
}
