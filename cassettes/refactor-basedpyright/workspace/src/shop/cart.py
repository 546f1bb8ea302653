import shop.money
from shop import total

from . import money, rounding

due = total([1]) + money.total([2]) + shop.money.total([rounding.nearest(3)])
