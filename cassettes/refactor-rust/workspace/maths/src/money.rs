mod tax;

pub fn total(a: u32, b: u32) -> u32 {
    a + b + tax::RATE
}
