//! Runs one check. The reconciler says when, and what comes of it.

mod dial;
mod grpc;
mod http;
mod script;
#[cfg(test)]
mod tests;

use std::{
    net::{IpAddr, Ipv4Addr},
    time::{Duration, SystemTime},
};

use drover_jobspec::{
    CheckType,
    runtime::{CheckKey, CheckState, Environment, Fingerprint, Location, Locator, NodeId},
};
use drover_proto::agent::{CheckResult, CheckResults, check_result::Outcome};
use tokio::{sync::Semaphore, time::timeout};

use self::dial::{Target, Tls};
use crate::{
    engine::Remote,
    network,
    reconciler::{Declared, Subject, declared},
};

static TURNS: Semaphore = Semaphore::const_new(256);
const MAX_OUTPUT_BYTES: usize = 3 << 10;

pub(crate) struct Request {
    kind: Kind,
    timeout: Duration,
}

enum Kind {
    Tcp(Target),
    Http(Target, Box<http::Request>),
    /// With the name of the gRPC service to ask about.
    Grpc(Target, String),
    Script(script::Script),
}

/// What a check that ran to its end has found.
struct Sign {
    state: CheckState,
    /// The HTTP status, or 0.
    code: u16,
    output: String,
}

impl Request {
    /// `contained` is the address of the container that owns the check. The error says why it can't pass.
    pub(crate) fn new(
        subject: &Subject,
        key: &CheckKey,
        node: &crate::workload::Node,
        host: &Fingerprint,
        contained: Option<IpAddr>,
    ) -> Result<Self, String> {
        let declared = checks_of(subject).find(|it| it.key == *key).ok_or("the job has no such check")?;
        let (Declared { owner, service, check, .. }, placement) = (&declared, &subject.placement);
        let environment = &Environment::new(&subject.job, placement, *owner, node.id, host);
        let bridged = network::address_of(&node.layout, placement.id).map(IpAddr::from);
        let locator = Locator { placement, environment, owner: *owner, bridged, contained };
        let target = |has_tls: bool| {
            let label = locator.label_of(service, check);
            let inside =
                || Location { host: Ipv4Addr::LOCALHOST.to_string(), port: locator.inner_port(&label) };
            let location = if check.expose { Some(inside()) } else { locator.check(service, check) };
            let Location { host, port } =
                location.ok_or("the task has no address for this `address_mode`")?;
            let name = Some(environment.interpolate(&check.tls_server_name)).filter(|name| !name.is_empty());
            Ok::<_, String>(Target {
                port: port.ok_or_else(|| format!("the allocation has no port {label:?}"))?,
                tls: has_tls
                    .then(|| Tls { name: name.unwrap_or(host.clone()), is_trusting: check.tls_skip_verify }),
                namespace: check.expose.then(|| network::namespace_file(&node.layout, placement.id)),
                host,
            })
        };
        let kind = match &check.check_type {
            CheckType::Tcp => Kind::Tcp(target(false)?),
            CheckType::Http => {
                let target = target(check.protocol.eq_ignore_ascii_case("https"))?;
                let request = http::request(check, &target, environment)?;
                Kind::Http(target, Box::new(request))
            }
            CheckType::Grpc => {
                Kind::Grpc(target(check.grpc_use_tls)?, environment.interpolate(&check.grpc_service))
            }
            CheckType::Script => Kind::Script(script::Script {
                id: placement.id,
                task: declared.task().ok_or("a script check needs a `task` to run in")?.to_owned(),
                command: [&check.command].into_iter().chain(&check.args).cloned().collect(),
            }),
            CheckType::Other(other) => return Err(format!("this agent can't run {other} checks")),
        };
        Ok(Self { kind, timeout: check.timeout.to_std() })
    }
}

fn checks_of(subject: &Subject) -> impl Iterator<Item = Declared<'_>> {
    subject.job.group(&subject.placement.group).into_iter().flat_map(declared)
}

/// Returns how it went, and a result that does not yet name the check.
pub(crate) async fn run(request: Result<Request, String>, remote: &Remote) -> (CheckState, CheckResult) {
    let _turn = TURNS.acquire().await;
    let attempt = async {
        let Request { kind, timeout: limit } = request?;
        timeout(limit, probe(kind, remote)).await.map_err(|_| format!("no answer within {limit:?}"))?
    };
    let Sign { state, code, output } =
        attempt.await.unwrap_or_else(|output| Sign { state: CheckState::Critical, code: 0, output });
    let outcome = match state {
        CheckState::Passing => Outcome::Success,
        CheckState::Warning => Outcome::Warning,
        CheckState::Critical => Outcome::Failure,
    };
    let unix_seconds = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs().cast_signed());
    (
        state,
        CheckResult {
            outcome: outcome.into(),
            status_code: code.into(),
            output,
            unix_seconds,
            ..Default::default()
        },
    )
}

async fn probe(kind: Kind, remote: &Remote) -> Result<Sign, String> {
    match kind {
        Kind::Tcp(target) => {
            target.dial(&[]).await?;
            Ok(Sign { state: CheckState::Passing, code: 0, output: format!("connected to {target}") })
        }
        Kind::Http(target, request) => http::probe(&target, *request).await,
        Kind::Grpc(target, service) => Box::pin(grpc::probe(&target, service)).await,
        Kind::Script(script) => Box::pin(script.probe(remote)).await,
    }
}

/// Every check of an allocation, with its latest result or else as pending.
pub(crate) fn results(
    subject: &Subject,
    node: NodeId,
    host: &Fingerprint,
    latest: impl Fn(&CheckKey) -> Option<CheckResult>,
) -> CheckResults {
    let Subject { job, placement } = subject;
    let result = |Declared { key, owner, service, check }: Declared<'_>| {
        let environment = Environment::new(job, placement, owner, node, host);
        CheckResult {
            group: placement.group.clone(),
            task: key.task.clone().unwrap_or_default(),
            service: environment.service_name(service),
            check: if check.name.is_empty() {
                key.check.clone()
            } else {
                environment.interpolate(&check.name)
            },
            ..latest(&key).unwrap_or_default()
        }
    };
    CheckResults { results: checks_of(subject).map(result).collect() }
}
