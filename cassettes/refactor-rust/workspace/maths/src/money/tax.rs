pub const RATE: u32 = 0;
