#!/bin/bash

# The area of a tile.
measure() {
  echo "$(($1 * $1))"
}

cd /tmp || exit
measure 2
