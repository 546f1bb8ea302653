from .rounding import nearest


def total(prices: list[float]) -> int:
    return nearest(sum(prices))
