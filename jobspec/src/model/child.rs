//! The jobs that periodic and parameterized jobs give rise to.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Job, Labels};
use crate::limits::MAX_PAYLOAD_BYTES;

/// Where a child job came from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// The parent's ID. They share a namespace.
    pub parent: String,
    pub payload: Vec<u8>,
    /// Made by a dispatch, rather than by its parent's schedule.
    pub dispatched: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum DispatchError {
    #[error("the job has no `parameterized` block, so it can't be dispatched")]
    NotParameterized,
    #[error("the job requires a payload, and none was given")]
    PayloadMissing,
    #[error("the job forbids a payload, and one was given")]
    PayloadForbidden,
    #[error("the payload has {0} bytes, and the limit is {MAX_PAYLOAD_BYTES}")]
    PayloadTooLarge(usize),
    #[error("the job requires the meta keys {0:?}, which were not given")]
    MetaMissing(Vec<String>),
    #[error("the job does not permit the meta keys {0:?}: add them to its `meta_optional`")]
    MetaUnpermitted(Vec<String>),
    #[error("the meta value of {0:?} holds a NUL character, which no process can be given")]
    MetaUnusable(String),
    #[error("the meta is over the limit of {MAX_PAYLOAD_BYTES} bytes: pass the address of the data instead")]
    MetaTooLarge,
}

impl Job {
    /// Whether it runs nothing itself, and only gives rise to children.
    pub fn is_template(&self) -> bool {
        self.periodic.is_some() || self.parameterized_job.is_some()
    }

    /// One launch of a periodic job. If that was itself dispatched, its payload carries over.
    #[must_use]
    pub fn launched(&self, id: String) -> Self {
        let payload = self.origin.as_ref().map(|origin| origin.payload.clone()).unwrap_or_default();
        Self { periodic: None, ..self.child(id, payload, false) }
    }

    /// One dispatch of a parameterized job. An empty payload counts as none.
    pub fn dispatched(&self, id: String, meta: &Labels, payload: Vec<u8>) -> Result<Self, DispatchError> {
        let parameters = self.parameterized_job.as_ref().ok_or(DispatchError::NotParameterized)?;
        match (parameters.payload.as_str(), payload.len()) {
            ("required", 0) => return Err(DispatchError::PayloadMissing),
            ("forbidden", 1..) => return Err(DispatchError::PayloadForbidden),
            (_, size) if size > MAX_PAYLOAD_BYTES => return Err(DispatchError::PayloadTooLarge(size)),
            _ => {}
        }
        let permitted: BTreeSet<_> =
            parameters.meta_required.iter().chain(&parameters.meta_optional).collect();
        let unpermitted: Vec<_> = meta.keys().filter(|key| !permitted.contains(key)).cloned().collect();
        if !unpermitted.is_empty() {
            return Err(DispatchError::MetaUnpermitted(unpermitted));
        }
        let missing: Vec<_> =
            parameters.meta_required.iter().filter(|key| !meta.contains_key(*key)).cloned().collect();
        if !missing.is_empty() {
            return Err(DispatchError::MetaMissing(missing));
        }
        if meta.values().map(String::len).sum::<usize>() > MAX_PAYLOAD_BYTES {
            return Err(DispatchError::MetaTooLarge);
        }
        if let Some((key, _)) = meta.iter().find(|(_, value)| value.contains('\0')) {
            return Err(DispatchError::MetaUnusable(key.clone()));
        }

        let mut child = Self { parameterized_job: None, ..self.child(id, payload, true) };
        // An optional key that is left out reads as empty, so `${NOMAD_META_key}` never stays as written.
        for key in &parameters.meta_optional {
            child.meta.entry(key.clone()).or_default();
        }
        child.meta.extend(meta.clone());
        Ok(child)
    }

    fn child(&self, id: String, payload: Vec<u8>, dispatched: bool) -> Self {
        let origin = Origin { parent: self.id.clone(), payload, dispatched };
        Self { name: id.clone(), id, origin: Some(Box::new(origin)), ..self.clone() }
    }
}
