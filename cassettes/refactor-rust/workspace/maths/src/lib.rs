pub mod money;
pub mod parts;
