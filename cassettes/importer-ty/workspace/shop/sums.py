def add(a: int):
    return a
