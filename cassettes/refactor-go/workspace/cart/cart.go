package cart

import (
	"example.test/shop/money"
	"example.test/shop/money/tax"
)

var Due = tax.With(money.Total(1, 2))
