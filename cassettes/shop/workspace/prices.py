def discount(price: float, percent: int) -> float:
    return price * (100 - percent) / 100
