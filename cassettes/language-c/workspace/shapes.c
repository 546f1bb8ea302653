#include "maths.h"

/// The area of a tile.
static int measure(int side) {
  return square(side);
}

int area(void) {
  return measure(2);
}
