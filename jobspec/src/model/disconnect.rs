//! What a group wants when its node loses touch with the servers, however that was spelled.

use std::time::Duration;

use super::TaskGroup;

/// A duration of zero is unset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OnDisconnect {
    /// How long the servers hold an allocation as unknown before they give it up.
    pub lost_after: Duration,
    pub replace: bool,
    pub reconcile: Reconcile,
    /// How long the agent keeps an allocation running without word from the servers.
    pub stop_after: Duration,
}

/// Which to keep when an allocation returns after it was replaced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reconcile {
    BestScore,
    KeepOriginal,
    KeepReplacement,
    LongestRunning,
}

impl TaskGroup {
    pub fn on_disconnect(&self) -> OnDisconnect {
        let older = OnDisconnect {
            lost_after: self.max_client_disconnect.to_std(),
            replace: !self.prevent_reschedule_on_lost,
            reconcile: Reconcile::BestScore,
            stop_after: self.stop_after_client_disconnect.to_std(),
        };
        let Some(block) = &self.disconnect else { return older };
        let either = |newer: Duration, older| if newer.is_zero() { older } else { newer };
        OnDisconnect {
            lost_after: either(block.lost_after.to_std(), older.lost_after),
            replace: block.replace && older.replace,
            reconcile: match block.reconcile.as_str() {
                "keep_original" => Reconcile::KeepOriginal,
                "keep_replacement" => Reconcile::KeepReplacement,
                "longest_running" => Reconcile::LongestRunning,
                _ => Reconcile::BestScore,
            },
            stop_after: either(block.stop_on_client_after.to_std(), older.stop_after),
        }
    }
}
