//! The files through which an agent instructs a proxy. Either may be restarted without the other.
//!
//! Their folder is inside one that only the agent's user can enter. The proxy opens it before it gives up
//! root, so it can read them and no task can.

use std::{
    collections::BTreeMap,
    fs::{self, File, Permissions},
    io::{self, Read},
    net::SocketAddr,
    os::unix::fs::{MetadataExt, PermissionsExt},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use drover_jobspec::runtime::Timestamp;
use drover_proto::record;
use rustix::fs::{Mode, OFlags, openat};
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::host::note;

/// The proxy makes this one, once it listens.
pub(crate) const READY: &str = "ready";

pub(crate) trait Paper: Serialize + DeserializeOwned {
    const NAME: &str;
}

/// What stays the same for as long as its allocation lives. Services go by their names in certificates.
#[derive(Serialize, Deserialize)]
pub(crate) struct Plan {
    pub namespace: PathBuf,
    /// Where other proxies call.
    pub port: u16,
    /// The allocation's own services, and where each listens.
    pub inlets: BTreeMap<String, SocketAddr>,
    pub outlets: Vec<Outlet>,
}

/// An upstream, and where tasks call it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Outlet {
    pub name: String,
    pub address: SocketAddr,
}

/// All three parts are in DER.
#[derive(Serialize, Deserialize)]
pub(crate) struct Identity {
    pub key: Vec<u8>,
    pub certificate: Vec<u8>,
    pub authority: Vec<u8>,
    pub renew_at: Timestamp,
}

/// For each outlet, the proxies of its healthy instances.
#[derive(Serialize, Deserialize)]
pub(crate) struct Routes(pub Vec<Vec<SocketAddr>>);

impl Paper for Plan {
    const NAME: &str = "plan";
}

impl Paper for Identity {
    const NAME: &str = "identity";
}

impl Paper for Routes {
    const NAME: &str = "routes";
}

/// It is whole or as it was. The folder's parent is never made: that would bring back a part of a network.
pub(crate) fn write<P: Paper>(folder: &Path, paper: &P) -> io::Result<()> {
    if !folder.exists() {
        fs::create_dir(folder)?;
    }
    fs::set_permissions(folder, Permissions::from_mode(0o755))?;
    note::write(&folder.join(P::NAME), paper)
}

pub(crate) fn read<P: Paper>(folder: &Path) -> Option<P> {
    note::read(&folder.join(P::NAME))
}

/// What was made of the latest edition of a paper. Asking costs one system call.
pub(super) struct Latest<P, T> {
    folder: File,
    make: fn(P) -> io::Result<T>,
    /// The file is kept open, since it loses its last link when it is replaced.
    held: Mutex<Option<(File, Arc<T>)>>,
}

impl<P: Paper, T> Latest<P, T> {
    pub(super) fn new(folder: &Path, make: fn(P) -> io::Result<T>) -> io::Result<Self> {
        Ok(Self { folder: File::open(folder)?, make, held: Mutex::default() })
    }

    pub(super) fn get(&self) -> io::Result<Arc<T>> {
        let mut held = self.held.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, made)) =
            held.as_ref().filter(|(file, _)| file.metadata().is_ok_and(|it| it.nlink() > 0))
        {
            return Ok(Arc::clone(made));
        }
        let opened = openat(&self.folder, P::NAME, OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty());
        let absent =
            |error| io::Error::other(format!("the proxy has no {} from the servers yet: {error}", P::NAME));
        let (mut file, mut bytes) = (File::from(opened.map_err(absent)?), Vec::new());
        file.read_to_end(&mut bytes)?;
        let made = Arc::new((self.make)(record::decode(&bytes).map_err(io::Error::other)?)?);
        *held = Some((file, Arc::clone(&made)));
        Ok(made)
    }
}
