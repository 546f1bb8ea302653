class Cart:
    def total(self):
        due = 1
        return due


due = 2
