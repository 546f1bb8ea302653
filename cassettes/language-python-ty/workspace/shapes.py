from maths import square


class Shape:
    def area(self) -> int:
        return 0


class Tile(Shape):
    def area(self) -> int:
        return measure(2)


def measure(side: int) -> int:
    """The area of a tile."""
    return square(side)
