//! Telling an allocation's proxy what to serve, who it is, and where its upstreams are.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::PathBuf,
    time::{Duration, SystemTime},
};

use drover_jobspec::{
    Labels, PROXY, Service, Upstream, mesh_name,
    runtime::{Endpoint, Finding, Index, Locator, Query, Step, Timestamp},
};
use rcgen::KeyPair;
use tokio::time::{sleep, timeout};

use super::{PATIENCE, Preparation, RETRY_PAUSE, failed};
use crate::{
    network,
    proxy::{
        self,
        papers::{self, Identity, Outlet, Plan, Routes},
    },
    reconciler::Refusal,
    supervisor::{Program, Runnable},
    sync,
};

/// How long another task waits for the proxy to listen, before it starts all the same.
const START_PATIENCE: Duration = Duration::from_secs(10);
const START_POLL: Duration = Duration::from_millis(5);
/// A timer stands still while its host is suspended, and a certificate's time does not.
const LONGEST_SLEEP: Duration = Duration::from_secs(60);

impl Preparation {
    /// Without the servers it starts with what it had, or with nothing. Tending brings the rest.
    pub(super) async fn prepare_proxy(&self) -> Result<Runnable, Refusal> {
        let (workload, folder) = (&self.workload, self.proxy_dir());
        let _ = std::fs::remove_file(folder.join(papers::READY));
        papers::write(&folder, &self.plan()?).map_err(failed("write the proxy's plan"))?;
        if timeout(PATIENCE, async { tokio::join!(self.certify(), self.route(Index::default())) })
            .await
            .is_err()
        {
            self.tell(
                Step::Driver,
                "The servers don't answer, so its certificate and routes must follow".into(),
            );
        }
        Ok(Runnable::Program(Box::new(Program {
            command: "/proc/self/exe".to_owned(),
            args: vec![proxy::COMMAND.to_owned(), folder.to_string_lossy().into_owned()],
            env: workload
                .environment(&Labels::new())
                .variables()
                .map(|(name, value)| (name.into(), value.into()))
                .collect(),
            logs: workload.logs(),
            furnishing: workload.furnishing()?,
            ..Program::default()
        })))
    }

    /// A task may call an upstream the moment that it starts.
    pub(super) async fn await_proxy(&self) {
        let sign = self.proxy_dir().join(papers::READY);
        let listening = async {
            while self.workload.group().has_proxy() && !sign.exists() {
                sleep(START_POLL).await;
            }
        };
        let _ = timeout(START_PATIENCE, listening).await;
    }

    pub(super) async fn tend_proxy(&self) {
        let renew = async {
            loop {
                let outcome = self.certify().await;
                sleep(self.unless_failed(outcome).await.unwrap_or_default().min(LONGEST_SLEEP)).await;
            }
        };
        let follow = async {
            let mut after = Index::default();
            while self.workload.group().upstreams().next().is_some() {
                let outcome = self.route(after).await;
                after = self.unless_failed(outcome).await.unwrap_or_default();
            }
        };
        tokio::join!(renew, follow);
    }

    async fn unless_failed<T>(&self, outcome: io::Result<T>) -> Option<T> {
        if let Err(error) = &outcome {
            self.tell(Step::Driver, format!("Can't keep the proxy up to date: {error}"));
            sleep(RETRY_PAUSE).await;
        }
        outcome.ok()
    }

    /// Gets a new key and certificate, if half the life of the last is over. Returns how long until that.
    async fn certify(&self) -> io::Result<Duration> {
        let (folder, now) = (self.proxy_dir(), Timestamp::from(SystemTime::now()));
        if let Some(held) = papers::read::<Identity>(&folder).filter(|held| now < held.renew_at) {
            return Ok(held.renew_at.since(now));
        }
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).map_err(io::Error::other)?;
        let answer = sync::certify(&self.remote.line, self.workload.id(), key.public_key_raw()).await;
        let half_life = Duration::from_secs(answer.lifetime_seconds.into()) / 2;
        let (certificate, authority) = (answer.certificate.into(), answer.authority.into());
        papers::write(
            &folder,
            &Identity { key: key.serialize_der(), certificate, authority, renew_at: now + half_life },
        )?;
        Ok(half_life.max(RETRY_PAUSE))
    }

    /// Waits for a change since `after`, and returns the index of what it wrote.
    async fn route(&self, after: Index) -> io::Result<Index> {
        let environment = self.workload.environment(&Labels::new());
        let upstreams = || self.workload.group().upstreams();
        let queries: Vec<_> =
            upstreams().map(|it| Query::Discover(environment.interpolate(&it.destination_name))).collect();
        let (index, findings) = self.look_up(&queries, after).await;
        let peers = |(upstream, finding): (&Upstream, Finding)| {
            let Finding::Service(instances) = finding else { return Vec::new() };
            let datacenter = environment.interpolate(&upstream.datacenter);
            let is_fit =
                |it: &&Endpoint| it.is_healthy() && (datacenter.is_empty() || it.datacenter == datacenter);
            instances.iter().filter(is_fit).filter_map(|instance| instance.proxy).collect()
        };
        papers::write(&self.proxy_dir(), &Routes(upstreams().zip(findings).map(peers).collect()))
            .map(|()| index)
    }

    fn plan(&self) -> Result<Plan, Refusal> {
        let (workload, environment) = (&self.workload, &self.workload.environment(&Labels::new()));
        let placement = &workload.placement;
        let locator = Locator { placement, environment, owner: None, bridged: None, contained: None };
        let name = |name: String| {
            mesh_name(&name).ok_or_else(|| {
                Refusal::lasting(format!("{name:?} can't be the name of a service in the mesh"))
            })
        };
        let address = |written: &str| match environment.interpolate(written).as_str() {
            "" => Ok(IpAddr::from(Ipv4Addr::LOCALHOST)),
            text => {
                text.parse().map_err(|_| Refusal::lasting(format!("{text:?} in `connect` is no IP address")))
            }
        };
        let number = |port: i64| u16::try_from(port).ok().filter(|port| *port != 0);
        // A service with no port only calls others.
        let inlet = |service: &Service| {
            let proxy = service.sidecar()?.proxy.clone().unwrap_or_default();
            let port = number(proxy.local_service_port)
                .or_else(|| locator.inner_port(&environment.interpolate(&service.port_label)))?;
            let local = address(&proxy.local_service_address).map(|address| SocketAddr::new(address, port));
            Some(name(environment.service_name(service)).and_then(|name| Ok((name, local?))))
        };
        let outlet = |upstream: &Upstream| {
            Ok(Outlet {
                name: name(environment.interpolate(&upstream.destination_name))?,
                address: SocketAddr::new(
                    address(upstream.bind_address())?,
                    number(upstream.local_bind_port).unwrap_or(0),
                ),
            })
        };
        Ok(Plan {
            namespace: network::namespace_file(&workload.node.layout, workload.id()),
            port: locator
                .inner_port(PROXY)
                .ok_or_else(|| Refusal::lasting("the proxy was given no port".into()))?,
            inlets: workload.group().services.iter().filter_map(inlet).collect::<Result<_, _>>()?,
            outlets: workload.group().upstreams().map(outlet).collect::<Result<_, Refusal>>()?,
        })
    }

    /// It goes with the network.
    fn proxy_dir(&self) -> PathBuf {
        self.workload.node.layout.network_dir(self.workload.id()).join("proxy")
    }
}
