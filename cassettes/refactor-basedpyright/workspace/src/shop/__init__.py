from .money import total

__all__ = ["total"]
