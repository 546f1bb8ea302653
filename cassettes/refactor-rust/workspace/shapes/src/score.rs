/// The total of a game.
pub struct Score {
    pub total: u32,
}
