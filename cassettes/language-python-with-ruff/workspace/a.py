import os

count: int = "one"
