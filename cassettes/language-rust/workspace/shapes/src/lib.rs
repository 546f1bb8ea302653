use maths::square;

pub trait Shape {
    fn area(&self) -> u32;
}

pub struct Tile;

impl Shape for Tile {
    fn area(&self) -> u32 {
        measure(2)
    }
}

/// The area of a tile.
pub fn measure(side: u32) -> u32 {
    square(side)
}
