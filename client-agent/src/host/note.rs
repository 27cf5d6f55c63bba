//! Small files that the agent keeps about an allocation, in a folder that no other user can enter.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    path::Path,
};

use drover_proto::record;
use serde::{Serialize, de::DeserializeOwned};

/// The file is whole or as it was.
pub(crate) fn replace(file: &Path, content: &[u8]) -> io::Result<()> {
    let draft = file.with_added_extension("draft");
    fs::write(&draft, content)?;
    // A proxy reads its own after it has given up root.
    fs::set_permissions(&draft, Permissions::from_mode(0o644))?;
    fs::rename(draft, file)
}

pub(crate) fn write(file: &Path, value: &impl Serialize) -> io::Result<()> {
    replace(file, &record::encode(value).map_err(io::Error::other)?)
}

/// One that can't be read counts as absent.
pub(crate) fn read<T: DeserializeOwned>(file: &Path) -> Option<T> {
    record::decode(&fs::read(file).ok()?).ok()
}
