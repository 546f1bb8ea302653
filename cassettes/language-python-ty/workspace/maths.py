def square(n: int) -> int:
    return n * n


def cube(n: int) -> int:
    return n**3
