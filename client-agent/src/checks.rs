//! Runs one `http` or `tcp` check. The reconciler says when.

use std::{
    net::{Ipv6Addr, SocketAddr},
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use drover_jobspec::{
    Check, CheckType,
    runtime::{CheckKey, Environment, Fingerprint, NodeId, Placement},
};
use drover_proto::agent::{CheckResult, CheckResults, check_result::Outcome};
use http::header::{CONNECTION, HOST, USER_AGENT};
use http_body_util::{BodyExt, Full};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpStream, sync::Semaphore, time::timeout};

use crate::reconciler::{Declared, Subject, declared};

static TURNS: Semaphore = Semaphore::const_new(256);
const MAX_OUTPUT_BYTES: usize = 3 << 10;

type HttpRequest = http::Request<Full<Bytes>>;

pub(crate) struct Request {
    /// `HOST:PORT`.
    address: String,
    /// `None` only connects.
    http: Option<HttpRequest>,
    timeout: Duration,
}

impl Request {
    /// The error says why the check can never pass.
    pub(crate) fn new(
        subject: &Subject,
        key: &CheckKey,
        node: NodeId,
        host: &Fingerprint,
    ) -> Result<Self, String> {
        let Declared { owner, service, check, .. } =
            checks_of(subject).find(|it| it.key == *key).ok_or("the job has no such check")?;
        let environment = Environment::new(&subject.job, &subject.placement, owner, node, host);
        let label = if check.port_label.is_empty() { &service.port_label } else { &check.port_label };
        let (host, label) = (environment.interpolate(&service.address), environment.interpolate(label));
        let address = address(&host, &label, &subject.placement)?;
        let http = match &check.check_type {
            CheckType::Tcp => None,
            CheckType::Http if check.protocol.eq_ignore_ascii_case("https") => {
                return Err("this agent can't run https checks".to_owned());
            }
            CheckType::Http => Some(
                http_request(check, &address, &environment)
                    .map_err(|error| format!("the check is no valid HTTP request: {error}"))?,
            ),
            other => return Err(format!("this agent can't run {} checks", other.as_str())),
        };
        Ok(Self { address, http, timeout: check.timeout.to_std() })
    }
}

fn checks_of(subject: &Subject) -> impl Iterator<Item = Declared<'_>> {
    subject.job.group(&subject.placement.group).into_iter().flat_map(declared)
}

fn address(host: &str, label: &str, placement: &Placement) -> Result<String, String> {
    let bound = placement.ports.iter().find(|port| port.label == label);
    let port = bound.map(|port| port.value).or(label.parse().ok());
    let port = port.ok_or_else(|| format!("the allocation has no port {label:?}"))?;
    let own = bound.and_then(|port| port.address).unwrap_or(placement.address);
    Ok(match host {
        "" => SocketAddr::new(own, port).to_string(),
        host if host.parse::<Ipv6Addr>().is_ok() => format!("[{host}]:{port}"),
        host => format!("{host}:{port}"),
    })
}

fn http_request(check: &Check, address: &str, environment: &Environment) -> http::Result<HttpRequest> {
    let (method, path) = (environment.interpolate(&check.method), environment.interpolate(&check.path));
    let mut request = http::Request::builder()
        .method(if method.is_empty() { "GET" } else { &method })
        .uri(format!("/{}", path.strip_prefix('/').unwrap_or(&path)).replace(' ', "%20"));
    for (name, values) in &check.header {
        for value in values {
            request = request.header(environment.interpolate(name), environment.interpolate(value));
        }
    }
    for (name, value) in [(HOST, address), (USER_AGENT, "Drover health check"), (CONNECTION, "close")] {
        if request.headers_ref().is_some_and(|headers| !headers.contains_key(&name)) {
            request = request.header(name, value);
        }
    }
    request.body(Full::from(check.body.clone()))
}

/// Returns whether it passed, and a result that does not yet name the check.
pub(crate) async fn run(request: Result<Request, String>) -> (bool, CheckResult) {
    let _turn = TURNS.acquire().await;
    let attempt = async {
        let request = request?;
        let limit = request.timeout;
        timeout(limit, probe(request)).await.map_err(|_| format!("no answer within {limit:?}"))?
    };
    let (passed, (status, output)) = match attempt.await {
        Ok((status, output)) => (status < 400, (status, output)),
        Err(cause) => (false, (0, cause)),
    };
    let outcome = if passed { Outcome::Success } else { Outcome::Failure };
    let seconds = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |since| since.as_secs().cast_signed());
    let status_code = status.into();
    (
        passed,
        CheckResult {
            outcome: outcome.into(),
            status_code,
            output,
            unix_seconds: seconds,
            ..Default::default()
        },
    )
}

/// The HTTP status, or 0, and the start of the body. A redirect is not followed: the job did not name
/// where it leads.
async fn probe(Request { address, http, .. }: Request) -> Result<(u16, String), String> {
    let stream =
        TcpStream::connect(&address).await.map_err(|error| format!("can't connect to {address}: {error}"))?;
    let Some(request) = http else { return Ok((0, format!("connected to {address}"))) };
    let broken = |error: hyper::Error| format!("no HTTP answer from {address}: {error}");
    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.map_err(broken)?;
    let exchange = async {
        let mut response = sender.send_request(request).await?;
        let mut body = Vec::new();
        while body.len() < MAX_OUTPUT_BYTES
            && let Some(Ok(frame)) = response.frame().await
        {
            body.extend(frame.into_data().unwrap_or_default().iter().take(MAX_OUTPUT_BYTES - body.len()));
        }
        Ok((response.status().as_u16(), String::from_utf8_lossy(&body).into_owned()))
    };
    // The exchange learns of the connection's end by itself.
    let carry = async {
        let _ = connection.await;
        std::future::pending().await
    };
    tokio::select! {
        outcome = exchange => outcome.map_err(broken),
        never = carry => never,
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
