//! Seeded chance. It is built on the state machine's own generator, so that no dependency's update
//! changes what a seed means.

use std::time::Duration;

use drover_state::Mint;

pub(crate) struct Dice(pub(crate) Mint);

impl Dice {
    /// Each `stream` of a seed is independent of the others.
    pub(crate) fn new(seed: u64, stream: u64) -> Self {
        Self(Mint::new(u128::from(seed) << 64 | u128::from(stream)))
    }

    pub(crate) fn below(&mut self, limit: usize) -> usize {
        (self.0.number() % limit.max(1) as u64) as usize
    }

    pub(crate) fn percent(&mut self, chance: usize) -> bool {
        self.below(100) < chance
    }

    pub(crate) fn pick<T: Copy, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[self.below(N)]
    }

    pub(crate) fn up_to(&mut self, limit: Duration) -> Duration {
        Duration::from_millis(1 + self.below(limit.as_millis() as usize) as u64)
    }
}
