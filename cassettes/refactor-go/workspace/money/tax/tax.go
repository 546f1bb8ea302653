package tax

import "example.test/shop/money"

func With(n int) int {
	return money.Total(n, 1)
}
