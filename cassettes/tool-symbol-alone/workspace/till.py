from cart import due


def total():
    return due
