//! The end of the log, in memory: every entry from its first one on.

use std::{collections::BTreeMap, ops::Range};

use openraft::EntryPayload;

use crate::raft::{Entry, LogId};

/// How much is kept of what the disk has too.
const KEPT_BYTES: usize = 512 << 10;

#[derive(Default)]
pub(super) struct Tail {
    entries: BTreeMap<u64, Entry>,
    bytes: usize,
}

impl Tail {
    pub(super) fn first_index(&self) -> Option<u64> {
        self.entries.keys().next().copied()
    }

    pub(super) fn last_id(&self) -> Option<LogId> {
        self.entries.values().next_back().map(|entry| entry.log_id)
    }

    pub(super) fn read(&self, range: Range<u64>, max_bytes: usize) -> Vec<Entry> {
        let mut budget = Budget(max_bytes);
        self.entries
            .range(range)
            .map(|(_, entry)| entry)
            .take_while(|entry| budget.admits(entry))
            .cloned()
            .collect()
    }

    pub(super) fn extend(&mut self, entries: &[Entry]) {
        for entry in entries {
            self.bytes += weight(entry);
            self.bytes -= self.entries.insert(entry.log_id.index, entry.clone()).as_ref().map_or(0, weight);
        }
    }

    pub(super) fn truncate_from(&mut self, index: u64) {
        self.bytes -= self.entries.split_off(&index).values().map(weight).sum::<usize>();
    }

    /// Sheds old entries, now that the disk has those up to `stored`.
    pub(super) fn trim(&mut self, stored: u64) {
        while self.bytes > KEPT_BYTES
            && let Some(first) = self.entries.first_entry().filter(|first| *first.key() <= stored)
        {
            self.bytes -= weight(&first.remove());
        }
    }
}

/// A number of bytes to spend on entries. The last one may overdraw it, so that any entry can be sent.
pub(super) struct Budget(pub(super) usize);

impl Budget {
    pub(super) fn admits(&mut self, entry: &Entry) -> bool {
        let open = self.0 > 0;
        self.0 = self.0.saturating_sub(weight(entry));
        open
    }
}

fn weight(entry: &Entry) -> usize {
    match &entry.payload {
        EntryPayload::Normal(proposal) => size_of::<Entry>() + proposal.0.len(),
        EntryPayload::Blank | EntryPayload::Membership(_) => size_of::<Entry>(),
    }
}
