//! A `grpc` check, by gRPC's own health protocol.

use std::io;

use drover_jobspec::runtime::CheckState;
use hyper_util::rt::TokioIo;
use tonic::transport::Endpoint;
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};

use super::{MAX_OUTPUT_BYTES, Sign, dial::Target};

/// With no `service`, it asks about the server as a whole.
pub(super) async fn probe(target: &Target, service: String) -> Result<Sign, String> {
    let broken = |cause: &str| {
        format!("no gRPC answer from {target}: {}", &cause[..cause.floor_char_boundary(MAX_OUTPUT_BYTES)])
    };
    let mut stream = Some(TokioIo::new(target.dial(&["h2"]).await?));
    let once = tower::service_fn(move |_| {
        std::future::ready(stream.take().ok_or(io::Error::from(io::ErrorKind::NotConnected)))
    });
    let channel =
        async { Endpoint::try_from(format!("http://{target}"))?.connect_with_connector(once).await };
    let mut client = HealthClient::new(channel.await.map_err(|error| broken(&error.to_string()))?);
    let answer =
        client.check(HealthCheckRequest { service }).await.map_err(|status| broken(status.message()))?;
    let status = answer.get_ref().status();
    let state = if status == ServingStatus::Serving { CheckState::Passing } else { CheckState::Critical };
    Ok(Sign { state, code: 0, output: status.as_str_name().to_owned() })
}
