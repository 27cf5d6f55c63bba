//! An `http` check.

use bytes::Bytes;
use drover_jobspec::{
    Check,
    runtime::{CheckState, Environment},
};
use http::{
    StatusCode,
    header::{CONNECTION, HOST, USER_AGENT},
};
use http_body_util::{BodyExt, Full};
use hyper_util::rt::TokioIo;

use super::{MAX_OUTPUT_BYTES, Sign, dial::Target};

pub(super) type Request = http::Request<Full<Bytes>>;

pub(super) fn request(check: &Check, target: &Target, environment: &Environment) -> Result<Request, String> {
    let (method, path) = (environment.interpolate(&check.method), environment.interpolate(&check.path));
    let mut request = http::Request::builder()
        .method(if method.is_empty() { "GET" } else { &method })
        .uri(format!("/{}", path.strip_prefix('/').unwrap_or(&path)).replace(' ', "%20"));
    for (name, values) in &check.header {
        for value in values {
            request = request.header(environment.interpolate(name), environment.interpolate(value));
        }
    }
    for (name, value) in
        [(HOST, &*target.to_string()), (USER_AGENT, "Drover health check"), (CONNECTION, "close")]
    {
        if request.headers_ref().is_some_and(|headers| !headers.contains_key(&name)) {
            request = request.header(name, value);
        }
    }
    request
        .body(Full::from(check.body.clone()))
        .map_err(|error| format!("the check is no valid HTTP request: {error}"))
}

/// A redirect is not followed: the job did not name where it leads.
pub(super) async fn probe(target: &Target, request: Request) -> Result<Sign, String> {
    let stream = TokioIo::new(target.dial(&["http/1.1"]).await?);
    let broken = |error: hyper::Error| format!("no HTTP answer from {target}: {error}");
    let (mut sender, connection) = hyper::client::conn::http1::handshake(stream).await.map_err(broken)?;
    let exchange = async {
        let mut response = sender.send_request(request).await?;
        let mut body = Vec::new();
        while body.len() < MAX_OUTPUT_BYTES
            && let Some(Ok(frame)) = response.frame().await
        {
            body.extend(frame.into_data().unwrap_or_default().iter().take(MAX_OUTPUT_BYTES - body.len()));
        }
        let state = match response.status() {
            StatusCode::TOO_MANY_REQUESTS => CheckState::Warning,
            status if status.as_u16() < 400 => CheckState::Passing,
            _ => CheckState::Critical,
        };
        Ok(Sign {
            state,
            code: response.status().as_u16(),
            output: String::from_utf8_lossy(&body).into_owned(),
        })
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
