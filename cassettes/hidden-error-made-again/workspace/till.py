from price import price

price("older", 1)
