//! Candidate nodes, best first.
//!
//! A placement lowers the spread score of every node that shares the chosen one's traits. Such nodes
//! share a bucket, so that costs one step rather than one for each of them.

use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use drover_jobspec::runtime::NodeId;

use super::scores::Traits;

#[derive(Default)]
pub(super) struct Ranking {
    buckets: Vec<Bucket>,
    by_traits: BTreeMap<Traits, usize>,
    /// Each bucket with nodes, by a score that is never below its true one.
    order: BTreeSet<(i64, usize)>,
    len: usize,
}

struct Bucket {
    traits: Traits,
    nodes: BinaryHeap<(i64, NodeId)>,
    listed_at: Option<i64>,
}

impl Ranking {
    pub(super) fn len(&self) -> usize {
        self.len
    }

    pub(super) fn push(
        &mut self,
        node: NodeId,
        score: i64,
        traits: Traits,
        bonus: impl FnOnce(&Traits) -> i64,
    ) {
        let number = *self.by_traits.entry(traits).or_insert_with_key(|traits| {
            self.buckets.push(Bucket { traits: traits.clone(), nodes: BinaryHeap::new(), listed_at: None });
            self.buckets.len() - 1
        });
        self.buckets[number].nodes.push((score, node));
        self.len += 1;
        self.relist(number, bonus);
    }

    /// The best node, and its score with the `bonus` of its traits.
    pub(super) fn pop(&mut self, mut bonus: impl FnMut(&Traits) -> i64) -> Option<(NodeId, i64)> {
        loop {
            let (listed_at, number) = *self.order.last()?;
            let score = self.relist(number, &mut bonus)?;
            if score >= listed_at {
                let (_, node) = self.buckets[number].nodes.pop()?;
                self.len -= 1;
                self.relist(number, &mut bonus);
                return Some((node, score));
            }
        }
    }

    fn relist(&mut self, number: usize, bonus: impl FnOnce(&Traits) -> i64) -> Option<i64> {
        let bucket = &mut self.buckets[number];
        if let Some(old) = bucket.listed_at {
            self.order.remove(&(old, number));
        }
        bucket.listed_at = bucket.nodes.peek().map(|(best, _)| best + bonus(&bucket.traits));
        self.order.extend(bucket.listed_at.map(|score| (score, number)));
        bucket.listed_at
    }
}
