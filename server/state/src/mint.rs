//! Ids that look random and that every server derives alike.

use uuid::{Builder, Uuid};

/// A stream of numbers and ids from a seed: two SplitMix64 generators, one for each half.
#[derive(Clone, Debug)]
pub struct Mint([u64; 2]);

impl Mint {
    pub fn new(seed: u128) -> Self {
        Self([(seed >> 64) as u64, seed as u64])
    }

    pub fn number(&mut self) -> u64 {
        let [high, low] = self.0.each_mut().map(split_mix);
        high ^ low.rotate_left(32)
    }

    pub fn id<Id: From<Uuid>>(&mut self) -> Id {
        let bits = u128::from(self.number()) << 64 | u128::from(self.number());
        Builder::from_random_bytes(bits.to_be_bytes()).into_uuid().into()
    }
}

fn split_mix(state: &mut u64) -> u64 {
    *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let mixed = (*state ^ (*state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    mixed ^ (mixed >> 31)
}
