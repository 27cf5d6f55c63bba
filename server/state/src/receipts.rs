//! The outcomes of recent requests, so that a retried one takes effect once.

use std::time::Duration;

use drover_jobspec::runtime::Timestamp;
use imbl::{OrdMap, OrdSet};

use crate::{Outcome, RequestKey};

/// Well above the few seconds for which a server retries a request.
const MAX_AGE: Duration = Duration::from_secs(60);
/// Kept whatever their age, since a new leader's clock may be far ahead.
const MIN_COUNT: usize = 1024;
const MAX_COUNT: usize = 65_536;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Receipts {
    outcomes: OrdMap<RequestKey, Outcome>,
    by_age: OrdSet<(Timestamp, RequestKey)>,
}

impl Receipts {
    pub(crate) fn get(&self, key: RequestKey) -> Option<&Outcome> {
        self.outcomes.get(&key)
    }

    pub(crate) fn insert(&mut self, key: RequestKey, at: Timestamp, outcome: Outcome) {
        self.outcomes.insert(key, outcome);
        self.by_age.insert((at, key));
    }

    pub(crate) fn expire(&mut self, now: Timestamp) {
        while let Some(&(at, key)) = self.by_age.get_min()
            && self.by_age.len() > if now.since(at) > MAX_AGE { MIN_COUNT } else { MAX_COUNT }
        {
            self.by_age.remove_min();
            self.outcomes.remove(&key);
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (RequestKey, Timestamp, &Outcome)> {
        self.by_age.iter().filter_map(|&(at, key)| Some((key, at, self.get(key)?)))
    }
}
