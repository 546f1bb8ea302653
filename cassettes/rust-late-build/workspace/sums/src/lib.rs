pub fn add(_a: i32) {}
