pub fn none() -> u32 {
    crate::money::total(0, 0)
}
