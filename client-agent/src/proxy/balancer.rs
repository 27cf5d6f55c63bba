//! In which order to try the instances of an upstream. Pure.

use std::{
    collections::{BTreeMap, VecDeque},
    net::{IpAddr, SocketAddr},
    time::{Duration, Instant},
};

/// How long an instance that could not be reached is tried last. A dead node is listed for a while yet.
const SUSPICION: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Balancer {
    turn: usize,
    failed_at: BTreeMap<SocketAddr, Instant>,
    silent_at: BTreeMap<IpAddr, Instant>,
}

impl Balancer {
    pub(super) fn new(turn: usize) -> Self {
        Self { turn, ..Self::default() }
    }

    /// Each comes first in its turn.
    pub(super) fn order(&mut self, peers: &[SocketAddr], now: Instant) -> VecDeque<SocketAddr> {
        self.failed_at.retain(|_, at| now < *at + SUSPICION);
        self.silent_at.retain(|_, at| now < *at + SUSPICION);
        self.turn = self.turn.wrapping_add(1);
        let doubt =
            |peer: &SocketAddr| (self.silent_at.contains_key(&peer.ip()), self.failed_at.contains_key(peer));
        let (mut order, mut suspects): (Vec<_>, Vec<_>) =
            peers.iter().partition(|peer| doubt(peer) == (false, false));
        let first = self.turn.checked_rem(order.len()).unwrap_or(0);
        order.rotate_left(first);
        suspects.sort_by_key(doubt);
        order.into_iter().chain(suspects).collect()
    }

    pub(super) fn note_failure(&mut self, peer: SocketAddr, now: Instant) {
        self.failed_at.insert(peer, now);
    }

    pub(super) fn note_silence(&mut self, node: IpAddr, now: Instant) {
        self.silent_at.insert(node, now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn instances_take_turns_and_one_that_failed_comes_last_for_a_while() {
        let (peers, now) = ([1, 2, 3].map(|port| SocketAddr::from(([10, 0, 0, 1], port))), Instant::now());
        let ports = |balancer: &mut Balancer, at| {
            Vec::from_iter(balancer.order(&peers, at).iter().map(SocketAddr::port))
        };
        let mut balancer = Balancer::new(0);
        assert_eq!([(); 3].map(|()| ports(&mut balancer, now)), [[2, 3, 1], [3, 1, 2], [1, 2, 3]]);
        balancer.note_failure(peers[0], now);
        assert_eq!([(); 2].map(|()| ports(&mut balancer, now)), [[2, 3, 1], [3, 2, 1]]);
        assert_eq!(ports(&mut balancer, now + SUSPICION), [1, 2, 3]);
        assert_eq!(balancer.order(&[], now), []);
    }

    #[test]
    fn every_instance_on_a_silent_node_comes_last() {
        let (peers, now) = (
            ["10.0.0.1:1", "10.0.0.1:2", "10.0.0.2:1"].map(|it| it.parse::<SocketAddr>().unwrap()),
            Instant::now(),
        );
        let mut balancer = Balancer::new(0);
        balancer.note_silence(peers[0].ip(), now);
        balancer.note_failure(peers[0], now);
        assert_eq!(balancer.order(&peers, now), [peers[2], peers[1], peers[0]]);
    }
}
