//! Taking a node out of service, and back.

use std::time::Duration;

use axum::extract::State;
use drover_jobspec::runtime::NodeId;
use drover_proto::api::Eligibility;
use drover_state::{Command, DrainRequest};

use super::{nodes::change, path::Id};
use crate::http::{
    Api,
    body::{Body, Fields},
    error::ApiError,
    params::Params,
    reply::Answer,
};

pub(super) async fn drain(
    State(api): State<Api>,
    Id(node): Id<NodeId>,
    params: Params,
    body: Body,
) -> Answer {
    let mut fields = body.fields()?;
    fields.agrees("NodeID", &node.to_string())?;
    let request = fields.optional("DrainSpec")?.map(request).transpose()?;
    let (make_eligible, meta) = (fields.or_default("MarkEligible")?, fields.or_default("Meta")?);
    change(&api, &params, Command::Drain { node, request, make_eligible, meta }).await
}

fn request(mut spec: Fields) -> Result<DrainRequest, ApiError> {
    let deadline = match spec.or_default::<i64>("Deadline")? {
        0 => None,
        ..0 => Some(Duration::ZERO),
        nanos => Some(Duration::from_nanos(nanos.unsigned_abs())),
    };
    Ok(DrainRequest { deadline, spares_system: spec.or_default("IgnoreSystemJobs")? })
}

pub(super) async fn set_eligibility(
    State(api): State<Api>,
    Id(node): Id<NodeId>,
    params: Params,
    body: Body,
) -> Answer {
    let mut fields = body.fields()?;
    fields.agrees("NodeID", &node.to_string())?;
    let eligible = match fields.required("Eligibility")? {
        Eligibility::Eligible => true,
        Eligibility::Ineligible => false,
        Eligibility::Other => {
            return Err(ApiError::bad_request(r#"`Eligibility` must be "eligible" or "ineligible""#));
        }
    };
    change(&api, &params, Command::SetEligibility { node, eligible }).await
}
