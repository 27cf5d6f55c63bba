//! The names and ids in a path.

use axum::{
    extract::{FromRequestParts, Path},
    http::{Uri, request::Parts},
};
use drover_state::JobName;
use percent_encoding::percent_decode_str;
use uuid::Uuid;

use crate::http::{error::ApiError, params::Params, unsupported};

/// The whole id of an allocation, evaluation, deployment or node.
pub(super) struct Id<T>(pub(super) T);

impl<S: Send + Sync, T: From<Uuid>> FromRequestParts<S> for Id<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let Path(text) =
            Path::<String>::from_request_parts(parts, state).await.map_err(ApiError::bad_request)?;
        // Such as a route of Nomad's where a word stands in the place of an id.
        parse_id(&text).map(Self).map_err(|error| unsupported::named_by(&parts.uri).unwrap_or(error))
    }
}

pub(super) fn parse_id<T: From<Uuid>>(text: &str) -> Result<T, ApiError> {
    Uuid::try_parse(text).map(T::from).map_err(|_| {
        ApiError::bad_request(format!(
            "{text:?} is not a whole id: list with `?prefix=` to find its 36 characters"
        ))
    })
}

/// What follows a job's id in a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Part {
    Job,
    Summary,
    Versions,
    Submission,
    Allocations,
    Evaluations,
    Deployments,
    LatestDeployment,
    Services,
    Plan,
    Revert,
    Evaluate,
    Scale,
    Restart,
    Dispatch,
    DispatchPayload,
    Launch,
    Why,
    Unsupported(&'static str),
}

const ENDINGS: &[(&str, Part)] = &[
    ("/summary", Part::Summary),
    ("/versions", Part::Versions),
    ("/submission", Part::Submission),
    ("/allocations", Part::Allocations),
    ("/evaluations", Part::Evaluations),
    ("/deployments", Part::Deployments),
    ("/deployment", Part::LatestDeployment),
    ("/services", Part::Services),
    ("/plan", Part::Plan),
    ("/revert", Part::Revert),
    ("/evaluate", Part::Evaluate),
    ("/scale", Part::Scale),
    ("/restart", Part::Restart),
    ("/dispatch", Part::Dispatch),
    ("/dispatch/payload", Part::DispatchPayload),
    ("/periodic/force", Part::Launch),
    ("/why", Part::Why),
    ("/stable", Part::Unsupported("marking a version stable by hand")),
    ("/actions", Part::Unsupported("job actions")),
    ("/action", Part::Unsupported("job actions")),
    ("/tag", Part::Unsupported("version tags")),
];

/// A job's id may hold slashes, so the path is read from its end. An escaped slash is always the id's.
pub(super) fn job(uri: &Uri, params: &Params) -> Result<(JobName, Part), ApiError> {
    let rest = uri.path().strip_prefix("/v1/job/").unwrap_or_default();
    let ending = ENDINGS.iter().find_map(|(ending, part)| Some((rest.strip_suffix(ending)?, *part)));
    let (id, part) = ending.unwrap_or((rest, Part::Job));
    let id = percent_decode_str(id)
        .decode_utf8()
        .map_err(|_| ApiError::bad_request("the job's id is not UTF-8"))?;
    Ok((JobName { namespace: params.namespace()?.to_owned(), id: id.into_owned() }, part))
}
