package money

func add(a, b int) int {
	return a + b
}
