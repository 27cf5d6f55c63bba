//! Lists that can be read a page at a time, in either direction.

use std::fmt::Display;

use axum::http::{HeaderName, HeaderValue};
use drover_jobspec::runtime::Index;
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::Serialize;

use super::{
    error::ApiError,
    params::Params,
    reply::{self, Answer},
};

const NEXT_TOKEN: HeaderName = HeaderName::from_static("x-nomad-nexttoken");

/// `records` are in the order of their `position`. A token is the position at which the next page
/// starts, so it stays good when that record goes. Only the page's records are shown.
pub(super) fn of<R, T: Serialize>(
    params: &Params,
    mut records: Vec<R>,
    position: impl Fn(&R) -> String,
    show: impl Fn(&R) -> Option<T>,
) -> Answer {
    let reverse = params.flag("reverse")?;
    if reverse {
        records.reverse();
    }
    let start = params.text("next_token").map_or(0, |token| {
        let token = percent_decode_str(token).decode_utf8_lossy().into_owned();
        records.partition_point(
            |record| if reverse { position(record) > token } else { position(record) < token },
        )
    });
    let size = params.parse("per_page")?.filter(|size| *size > 0).unwrap_or(usize::MAX);
    let mut rest = records.iter().skip(start);
    let mut response = reply::items(params, rest.by_ref().take(size).filter_map(show))?;
    if let Some(next) = rest.next() {
        let token = utf8_percent_encode(&position(next), NON_ALPHANUMERIC).to_string();
        response.headers_mut().insert(NEXT_TOKEN, HeaderValue::try_from(token).map_err(ApiError::internal)?);
    }
    Ok(response)
}

/// The position of a record in a list that is sorted by when each was created, and then by id.
pub(super) fn by_age(created: Index, id: impl Display) -> String {
    format!("{:020}x{id}", created.0)
}
