from shop import add

add(1)
print(older)
