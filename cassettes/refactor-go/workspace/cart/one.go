package cart; import "example.test/shop/money"; var N = money.Total(0, 1)
