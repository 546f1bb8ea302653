def add(a: int, b: int) -> int:
    return a + b


total = add(1, 2)
