from lib import size

old: str = 1
new: int = size()
