use std::{collections::BTreeMap, net::TcpListener};

use drover_state::{Command, Refusal};
use futures_util::future::join_all;
use openraft::async_runtime::WatchReceiver;

use super::fleet::{Fleet, Host, namespace, until};
use crate::{
    Config, Server,
    cluster::{Consistency, Unavailable, WriteError},
};

#[tokio::test]
async fn a_write_through_a_follower_is_seen_at_once_on_every_server() {
    let fleet = Fleet::start(3, |_| ()).await;
    let [_, follower, _] = fleet.roles().await;
    let writes = (0..50).map(async |number| {
        fleet.0[follower].write(namespace(number)).await;
        for host in &fleet.0 {
            assert!(host.read().await.namespace(&number.to_string()).is_some());
        }
    });
    join_all(writes).await;
    let refused =
        fleet.0[follower].cluster().write(Command::DeleteNamespace { name: "default".into() }).await;
    assert!(matches!(refused, Err(WriteError::Refused(Refusal::DefaultNamespace))));
}

#[tokio::test]
async fn writes_in_flight_when_the_leader_dies_take_effect_once() {
    let mut fleet = Fleet::start(3, |config| config.raft_multiplier = 2).await;
    let [leader, follower, _] = fleet.roles().await;
    join_all((0..100).map(|number| fleet.0[leader].write(namespace(number)))).await;
    let before = fleet.0[follower].read().await.index();

    // A deletion that was applied twice would be refused the second time.
    let deletions: Vec<_> = (0..100)
        .map(|number| {
            let cluster = fleet.0[follower].cluster().clone();
            tokio::spawn(
                async move { cluster.write(Command::DeleteNamespace { name: number.to_string() }).await },
            )
        })
        .collect();
    fleet.0[leader].cluster().state_after(before).await;
    fleet.0[leader].kill();
    for deletion in deletions {
        deletion.await.unwrap().unwrap();
    }
    assert_eq!(fleet.0[follower].read().await.namespaces().count(), 1);
}

#[tokio::test]
async fn a_leader_that_is_stopped_hands_over_first() {
    // So slow that no election timeout can explain the new leader.
    let mut fleet = Fleet::start(3, |config| config.raft_multiplier = 10).await;
    let [leader, first, second] = fleet.roles().await;
    fleet.0[leader].stop().await;
    let named = |host: usize| fleet.0[host].cluster().replica().raft.is_leader();
    assert!(named(first) || named(second));
    fleet.0[first].write(namespace("after")).await;
}

#[tokio::test]
async fn nothing_acknowledged_is_lost_when_every_server_dies() {
    for size in [1, 3] {
        let mut fleet = Fleet::start(size, |config| config.snapshot_entries = 16).await;
        for number in 0..40 {
            fleet.0[number % size].write(namespace(number)).await;
        }
        let (cluster, members) = (fleet.0[0].read().await.cluster(), fleet.0[0].cluster().members());
        fleet.0.iter_mut().for_each(Host::kill);
        fleet.start_all().await;
        for (host, member) in fleet.0.iter().zip(members) {
            let state = host.read().await;
            assert_eq!((state.cluster(), state.namespaces().count()), (cluster, 41));
            assert_eq!(host.cluster().id(), member.id);
        }
    }
}

#[tokio::test]
async fn a_follower_left_behind_the_log_catches_up_by_snapshot() {
    let mut fleet = Fleet::start(3, |config| config.snapshot_entries = 8).await;
    let [leader, follower, _] = fleet.roles().await;
    fleet.0[follower].kill();
    // Large enough for the snapshot to take several chunks.
    let description = "x".repeat(100_000);
    for number in 0..40 {
        let command = Command::PutNamespace {
            name: number.to_string(),
            description: description.clone(),
            meta: BTreeMap::new(),
        };
        fleet.0[leader].write(command).await;
    }
    let purged = |host: &Host| host.cluster().replica().raft.metrics().borrow_watched().purged;
    let others = fleet.0.iter().enumerate().filter(|(place, _)| *place != follower);
    until(|| others.clone().all(|(_, host)| purged(host).is_some_and(|id| id.index > 20))).await;

    for _ in ["from the leader's snapshot", "from its own copy"] {
        fleet.0[follower].start().await;
        let state = fleet.0[follower].read().await;
        assert!(state.namespaces().eq(fleet.0[leader].read().await.namespaces()));
        assert_eq!(state.namespaces().count(), 41);
        fleet.0[follower].kill();
    }
}

#[tokio::test]
async fn a_follower_started_on_an_old_copy_of_its_data_does_not_fell_the_leader() {
    let mut fleet = Fleet::start(3, |_| ()).await;
    let [leader, follower, _] = fleet.roles().await;
    fleet.0[follower].stop().await;
    let copy = tempfile::tempdir().unwrap();
    std::fs::create_dir(copy.path().join("raft")).unwrap();
    for file in ["raft/conf", "raft/db"] {
        std::fs::copy(fleet.0[follower].config.data_dir.join(file), copy.path().join(file)).unwrap();
    }
    fleet.0[follower].start().await;
    fleet.0[follower].write(namespace("forgotten")).await;
    fleet.0[follower].read().await;
    fleet.0[follower].stop().await;

    fleet.0[follower].config.data_dir = copy.path().into();
    fleet.0[follower].start().await;
    assert!(fleet.0[follower].read().await.namespace("forgotten").is_some());
    fleet.0[leader].stop().await;
    fleet.0[follower].kill();
}

#[tokio::test]
async fn without_a_quorum_requests_fail_and_say_what_may_have_happened() {
    let mut fleet = Fleet::start(3, |_| ()).await;
    let [leader, first, second] = fleet.roles().await;
    fleet.0[first].kill();
    fleet.0[second].kill();
    let alone = fleet.0[leader].cluster().clone();
    let logged = || alone.replica().raft.metrics().borrow_watched().last_log_index;
    let before = logged();

    let late = async {
        until(|| alone.leader().is_none()).await;
        tokio::join!(alone.write(namespace("late")), alone.read(Consistency::Linearizable))
    };
    let (early, (late, read)) = tokio::join!(alone.write(namespace("early")), late);
    // The early write reaches the log unless this machine stalls for a whole lease.
    let expected = if logged() > before { Unavailable::Unconfirmed } else { Unavailable::NoQuorum };
    assert!(matches!(early, Err(WriteError::Unavailable(why)) if why == expected), "{early:?}");
    assert!(matches!(late, Err(WriteError::Unavailable(Unavailable::NoQuorum))), "{late:?}");
    assert_eq!(read.err(), Some(Unavailable::NoQuorum));
    assert_eq!(alone.term_in_office(), None);
    assert!(alone.read(Consistency::Stale).await.unwrap().namespace("default").is_some());

    fleet.0[first].start().await;
    fleet.0[first].write(namespace("healed")).await;
    assert!(fleet.0[leader].read().await.namespace("late").is_none());
}

#[tokio::test]
async fn a_change_too_large_for_the_log_is_refused() {
    let fleet = Fleet::start(1, |_| ()).await;
    let refused = fleet.0[0].cluster().write(namespace("x".repeat(17 << 20))).await;
    assert!(matches!(refused, Err(WriteError::TooLarge { .. })));
}

#[tokio::test]
async fn a_server_that_cannot_start_says_why() {
    let why = async |config: Config| Server::start(config).await.err().unwrap().to_string();
    let (mut host, other) = (Host::new("one"), Host::new("two"));

    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let message = why(Config { http: taken.local_addr().unwrap(), ..host.config.clone() }).await;
    assert!(message.contains("the HTTP API") && message.contains("choose another port"), "{message}");

    let file = tempfile::NamedTempFile::new().unwrap();
    let message = why(Config { data_dir: file.path().into(), ..host.config.clone() }).await;
    assert!(message.contains(file.path().to_str().unwrap()), "{message}");

    host.config.snapshot_entries = 1;
    host.start().await;
    let message = why(Config { data_dir: host.config.data_dir.clone(), ..other.config.clone() }).await;
    assert!(message.contains("in use by another process"), "{message}");

    let snapshot = host.config.data_dir.join("snapshots/current");
    until(|| snapshot.exists()).await;
    host.stop().await;
    std::fs::write(snapshot, "not a snapshot").unwrap();
    let message = why(host.config.clone()).await;
    assert!(message.contains("the snapshot is damaged"), "{message}");
}
