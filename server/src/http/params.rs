//! The query string.

use std::{fmt::Display, str::FromStr};

use axum::{
    extract::{FromRequestParts, Query},
    http::request::Parts,
};

use drover_state::Namespace;

use super::error::ApiError;
use crate::cluster::Consistency;

pub(super) const REGION: &str = "global";

/// Ignoring one of these would answer another question than the one asked.
const UNSUPPORTED: [(&str, &str); 4] = [
    ("filter", "narrow the list with `prefix`, or filter the answer"),
    ("choose", "choose from the whole answer instead"),
    ("diff_version", "each version is compared with the one before it"),
    ("diff_tag", "each version is compared with the one before it"),
];

pub(super) struct Params(Vec<(String, String)>);

/// The namespaces that a list covers.
#[derive(Clone, Copy)]
pub(super) enum Scope<'a> {
    All,
    One(&'a str),
}

impl Scope<'_> {
    pub(super) fn covers(self, namespace: &str) -> bool {
        match self {
            Self::All => true,
            Self::One(name) => name == namespace,
        }
    }
}

impl<S: Sync> FromRequestParts<S> for Params {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        let Query(pairs) = Query::try_from_uri(&parts.uri).map_err(ApiError::bad_request)?;
        let params = Self(pairs);
        for (name, advice) in UNSUPPORTED {
            if params.text(name).is_some() && !(name == "filter" && is_filtered(parts.uri.path())) {
                let message = format!("Drover does not support the `{name}` parameter: {advice}");
                return Err(ApiError::bad_request(message));
            }
        }
        // Found wrong only when the answer is written, it would fail a write that had taken effect.
        params.flag("pretty")?;
        match params.text("region") {
            None | Some(REGION) => Ok(params),
            Some(other) => Err(ApiError::bad_request(format!(
                "there is no region {other:?}: a Drover cluster is the one region {REGION:?}"
            ))),
        }
    }
}

impl Params {
    fn raw(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// An empty value counts as none.
    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.raw(name).filter(|value| !value.is_empty())
    }

    /// For a parameter that may be given several times.
    pub(super) fn texts(&self, name: &str) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(move |(key, value)| key == name && !value.is_empty())
            .map(|(_, value)| value.as_str())
    }

    pub(super) fn required(&self, name: &str) -> Result<&str, ApiError> {
        self.text(name).ok_or_else(|| ApiError::bad_request(format!("the `{name}` parameter is missing")))
    }

    pub(super) fn parse<T: FromStr<Err: Display>>(&self, name: &str) -> Result<Option<T>, ApiError> {
        let parse = |value: &str| value.parse().map_err(|error| invalid(name, value, error));
        self.text(name).map(parse).transpose()
    }

    /// Takes Go's spellings. The name alone, as in `?stale`, means true.
    pub(super) fn flag_or(&self, name: &str, default: bool) -> Result<bool, ApiError> {
        match self.raw(name) {
            None => Ok(default),
            Some("" | "1" | "t" | "T" | "true" | "True" | "TRUE") => Ok(true),
            Some("0" | "f" | "F" | "false" | "False" | "FALSE") => Ok(false),
            Some(other) => Err(invalid(name, other, "write true or false")),
        }
    }

    pub(super) fn flag(&self, name: &str) -> Result<bool, ApiError> {
        self.flag_or(name, false)
    }

    pub(super) fn consistency(&self) -> Result<Consistency, ApiError> {
        Ok(if self.flag("stale")? { Consistency::Stale } else { Consistency::Linearizable })
    }

    pub(super) fn prefix(&self) -> &str {
        self.text("prefix").unwrap_or_default()
    }

    pub(super) fn scope(&self) -> Scope<'_> {
        match self.text("namespace").unwrap_or(Namespace::DEFAULT) {
            "*" => Scope::All,
            name => Scope::One(name),
        }
    }

    /// For a route that names one thing, which `*` would leave ambiguous.
    pub(super) fn namespace(&self) -> Result<&str, ApiError> {
        match self.scope() {
            Scope::One(name) => Ok(name),
            Scope::All => Err(invalid("namespace", "*", "only lists span namespaces, so name one")),
        }
    }
}

/// The list of jobs knows a few filters, and refuses the rest itself.
fn is_filtered(path: &str) -> bool {
    let starts = ["/v1/service/", "/v1/catalog/service", "/v1/health/"];
    path == "/v1/jobs" || starts.iter().any(|start| path.starts_with(start))
}

pub(super) fn invalid(name: &str, value: &str, why: impl Display) -> ApiError {
    ApiError::bad_request(format!("the `{name}` parameter can't be {value:?}: {why}"))
}
