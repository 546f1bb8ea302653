package money

func Total(a, b int) int {
	return add(a, b)
}
