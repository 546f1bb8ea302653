from .sums import add as add
