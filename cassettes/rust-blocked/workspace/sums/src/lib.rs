pub mod inner;
pub fn add(_a: i32) {}
