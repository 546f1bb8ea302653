#include "maths.hh"

/// The area of a tile.
int measure(int side) {
  return square(side);
}

struct Shape {
  virtual int area() const = 0;
};

struct Tile : Shape {
  int area() const override { return measure(2); }
};
