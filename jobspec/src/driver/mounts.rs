//! What a container mounts: `volumes`, and `mount` blocks.

use super::reader::{Read, Reader, misfit};
use crate::Labels;

/// One of `volumes`: `SOURCE:TARGET[:MODE]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bind {
    pub source: String,
    pub target: String,
    /// Such as `ro,z`. It may be empty.
    pub mode: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mount {
    pub target: String,
    pub read_only: bool,
    pub kind: MountKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MountKind {
    Bind { source: String, propagation: Option<String> },
    Volume { name: Option<String>, no_copy: bool, labels: Labels, driver: Option<String>, options: Labels },
    Tmpfs { bytes: Option<i64>, mode: Option<i64> },
}

impl Bind {
    pub(super) fn read(text: &str) -> Read<Self> {
        let bind = |source: &str, target: &str, mode: &str| Self {
            source: source.into(),
            target: target.into(),
            mode: mode.into(),
        };
        match text.split(':').collect::<Vec<_>>()[..] {
            [source, target] if !source.is_empty() => Ok(bind(source, target, "")),
            [source, target, mode] if !source.is_empty() => Ok(bind(source, target, mode)),
            _ => Err(misfit("volumes", text, "a list of \"SOURCE:TARGET\" or \"SOURCE:TARGET:MODE\"")),
        }
    }
}

impl Mount {
    pub(super) fn read(mount: &mut Reader) -> Read<Self> {
        let propagation = mount.last("bind_options", |it| it.text("propagation"))?.flatten();
        let volume = mount.last("volume_options", |it| {
            let driver = it.last("driver_config", |it| Ok((it.text("name")?, it.labels("options")?)))?;
            Ok((it.flag("no_copy")?, it.labels("labels")?, driver.unwrap_or_default()))
        })?;
        let tmpfs = mount.last("tmpfs_options", |it| Ok((it.number("size")?, it.number("mode")?)))?;
        let kind = match mount.text("type")?.as_deref() {
            Some("bind") => MountKind::Bind { source: mount.required("source")?, propagation },
            None | Some("volume") => {
                let (no_copy, labels, (driver, options)) = volume.unwrap_or_default();
                MountKind::Volume { name: mount.text("source")?, no_copy, labels, driver, options }
            }
            Some("tmpfs") => {
                let (bytes, mode) = tmpfs.unwrap_or_default();
                MountKind::Tmpfs { bytes, mode }
            }
            Some(other) => return Err(misfit("type", other, "\"bind\", \"volume\" or \"tmpfs\"")),
        };
        Ok(Self { target: mount.required("target")?, read_only: mount.flag("readonly")?, kind })
    }
}
