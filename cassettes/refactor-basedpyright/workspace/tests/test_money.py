from shop.money import total

assert total([]) == 0
