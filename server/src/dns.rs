//! The catalogue for those who ask a server by DNS. It answers for no other names.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use drover_dns::Directory;
use drover_jobspec::runtime::Endpoint;
use drover_state::Namespace;
use tokio::time::timeout;

use crate::cluster::{Cluster, Consistency};

/// Tasks run on without a quorum, so after this long what the server last knew is the better answer.
const PATIENCE: Duration = Duration::from_millis(500);

pub(crate) struct Catalogue(pub Cluster);

impl Directory for Catalogue {
    async fn find(&self, service: &str) -> Option<Arc<[Endpoint]>> {
        let cluster = &self.0;
        let patience = if cluster.leader().is_some() { PATIENCE } else { Duration::ZERO };
        let state = match timeout(patience, cluster.read(Consistency::Linearizable)).await {
            Ok(Ok(state)) => state,
            _ => cluster.read(Consistency::Stale).await.ok().filter(|state| state.cluster().is_some())?,
        };
        Some(state.discover(Namespace::DEFAULT, service).filter_map(|it| state.endpoint(it)).collect())
    }

    fn forwarders(&self) -> Vec<SocketAddr> {
        Vec::new()
    }
}
