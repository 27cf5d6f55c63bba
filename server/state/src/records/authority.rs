use std::fmt;

use serde::{Deserialize, Serialize};

/// The cluster's certificate authority. Both parts are in DER.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Authority {
    pub certificate: Vec<u8>,
    pub key: Vec<u8>,
}

/// The key must reach no log.
impl fmt::Debug for Authority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Authority").finish_non_exhaustive()
    }
}
