# The total of a game.
class Score:
    total = 3
