//! What an allocation's name server knows.
//!
//! A service is watched from the first question about it, so later answers are current at no cost. While the
//! servers are out of reach, they are what was last heard.

use std::{
    collections::BTreeMap,
    fs,
    net::{Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use drover_dns::Directory;
use drover_jobspec::runtime::{AllocId, Endpoint, Finding, Index, Query};
use tokio::{
    sync::{Semaphore, watch},
    time::{Instant, timeout},
};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    drivers::resolver,
    sync::{self, Line},
};

/// Past this, the service that was asked about longest ago makes way.
const MAX_WATCHED: usize = 64;
/// Each watch holds a call open on the connection that carries the node's heartbeats. Past this many on the
/// node, a question costs a call of its own.
static WATCHES: Semaphore = Semaphore::const_new(2048);
/// How long a service is watched after the last question about it.
const MEMORY: Duration = Duration::from_secs(600);
/// How long a first question waits for the servers.
const PATIENCE: Duration = Duration::from_secs(2);
/// As many as the C library heeds.
const MAX_FORWARDERS: usize = 3;
const PORT: u16 = 53;

type Found = watch::Receiver<Option<Arc<[Endpoint]>>>;

pub(crate) struct Names {
    asker: Asker,
    /// Empty for the host's.
    forwarders: Vec<SocketAddr>,
    watched: Mutex<BTreeMap<String, Watched>>,
}

#[derive(Clone)]
pub(crate) struct Asker {
    pub line: Line,
    pub id: AllocId,
    pub task: String,
}

struct Watched {
    found: Found,
    asked_at: watch::Sender<Instant>,
    watcher: AbortOnDropHandle<()>,
}

impl Names {
    pub(crate) fn new(asker: Asker, forwarders: Vec<SocketAddr>) -> Self {
        Self { asker, forwarders, watched: Mutex::default() }
    }

    fn watch(&self, service: &str) -> Found {
        let mut watched = self.watched.lock().unwrap_or_else(PoisonError::into_inner);
        watched.retain(|_, it| !it.watcher.is_finished());
        if watched.len() >= MAX_WATCHED && !watched.contains_key(service) {
            let oldest = watched.values().map(|it| *it.asked_at.borrow()).min();
            watched.retain(|_, it| Some(*it.asked_at.borrow()) != oldest);
        }
        let entry = watched.entry(service.to_owned()).or_insert_with(|| self.asker.clone().watch(service));
        entry.asked_at.send_replace(Instant::now());
        entry.found.clone()
    }
}

impl Asker {
    fn watch(self, service: &str) -> Watched {
        let ((news, found), (asked_at, last_asked)) = (watch::channel(None), watch::channel(Instant::now()));
        let query = [Query::Discover(service.to_owned())];
        let watcher = tokio::spawn(async move {
            let (mut after, place) = (Index::default(), WATCHES.try_acquire());
            while after == Index::default() || (place.is_ok() && last_asked.borrow().elapsed() < MEMORY) {
                let (index, mut findings) =
                    sync::look_up(&self.line, self.id, &self.task, &query, after).await;
                let Some(Finding::Service(instances)) = findings.pop() else { return };
                news.send_replace(Some(instances.into()));
                after = index;
            }
        });
        Watched { found, asked_at, watcher: AbortOnDropHandle::new(watcher) }
    }
}

impl Directory for Names {
    async fn find(&self, service: &str) -> Option<Arc<[Endpoint]>> {
        timeout(PATIENCE, self.watch(service).wait_for(Option::is_some)).await.ok()?.ok()?.clone()
    }

    /// The file is read each time, since it changes under a running host.
    fn forwarders(&self) -> Vec<SocketAddr> {
        if !self.forwarders.is_empty() {
            return self.forwarders.clone();
        }
        let named = resolver::read(&fs::read_to_string(resolver::OF_HOST[0]).unwrap_or_default()).servers;
        let named = named.iter().filter_map(|server| Some(SocketAddr::new(server.parse().ok()?, PORT)));
        let mut servers: Vec<_> = named.take(MAX_FORWARDERS).collect();
        servers.extend(servers.is_empty().then_some(SocketAddr::from((Ipv4Addr::LOCALHOST, PORT))));
        servers
    }
}
