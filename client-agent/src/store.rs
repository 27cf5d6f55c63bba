//! The reconciler's saved state, and the node's identity, in sled.

use std::{collections::BTreeMap, fs::DirBuilder, os::unix::fs::DirBuilderExt, path::Path};

use drover_jobspec::runtime::NodeId;
use drover_proto::record;
use drover_storage::{Batch, Database};
use serde::{Deserialize, Serialize};

use crate::{
    Error,
    host::layout::Owner,
    reconciler::{Saved, SpecId, Write},
};

const FORMAT: u32 = 1;
const IDENTITY: &str = "identity";
const STATE: &str = "state/";

#[derive(Serialize, Deserialize)]
pub(crate) struct Identity {
    pub node: NodeId,
    /// Kept so that renaming the node does not make strangers of its tasks.
    pub owner: Owner,
}

pub(crate) struct Store(Database);

impl Store {
    /// Its folder within the data folder.
    pub(crate) const FOLDER: &str = "agent.db";

    pub(crate) fn open(data_dir: &Path) -> Result<Self, Error> {
        let folder = data_dir.join(Self::FOLDER);
        // Jobs hold secrets.
        DirBuilder::new().recursive(true).mode(0o700).create(&folder).map_err(Error::folder(&folder))?;
        drover_storage::sync_path(data_dir)?;
        Ok(Self(Database::open(folder, FORMAT)?))
    }

    /// The saved identity, or else a new one under `owner`.
    pub(crate) fn identity(&self, owner: Owner) -> Result<Identity, Error> {
        if let Some(bytes) = self.0.get(IDENTITY)? {
            return Ok(record::decode(&bytes)?);
        }
        let identity = Identity { node: NodeId(uuid::Uuid::new_v4()), owner };
        let mut batch = Batch::default();
        batch.put(IDENTITY, record::encode(&identity)?);
        self.commit(batch)?;
        Ok(identity)
    }

    pub(crate) fn load(&self) -> Result<Saved, Error> {
        let mut saved = Saved::default();
        for entry in self.0.prefix(STATE) {
            saved.apply(record::decode(&entry?.1)?);
        }
        Ok(saved)
    }

    /// Keeps the last write to each thing.
    pub(crate) fn save(&self, writes: &[Write]) -> Result<(), Error> {
        let latest: BTreeMap<_, _> = writes.iter().map(|write| (key(write), write)).collect();
        let mut batch = Batch::default();
        for (key, write) in latest {
            match write {
                Write::Spec(_, None) | Write::Allocation(_, None) => batch.delete(key),
                _ => batch.put(key, record::encode(write)?),
            };
        }
        self.commit(batch)
    }

    fn commit(&self, batch: Batch) -> Result<(), Error> {
        self.0.write(batch)?;
        Ok(self.0.sync()?)
    }
}

fn key(write: &Write) -> String {
    match write {
        Write::Boot(_) => format!("{STATE}boot"),
        Write::View(_) => format!("{STATE}view"),
        Write::Spec(SpecId { epoch, key }, _) => format!("{STATE}spec/{epoch}/{}/{}", key.job, key.version),
        Write::Allocation(id, _) => format!("{STATE}allocation/{id}"),
    }
}
