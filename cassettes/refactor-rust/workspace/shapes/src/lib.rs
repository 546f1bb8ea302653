use maths::money::total;

pub mod score;

pub fn due() -> u32 {
    total(1, 2) + maths::money::total(3, 4)
}
