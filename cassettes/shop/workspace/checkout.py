from prices import discount


def total(prices: list[float], coupon: int) -> float:
    subtotal = sum(prices)
    return discount(subtotal, coupon)
