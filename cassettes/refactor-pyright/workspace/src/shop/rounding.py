def nearest(n: float) -> int:
    return round(n)
