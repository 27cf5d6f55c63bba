//! A container's image, and how to get it.

use std::{fmt, time::Duration};

use serde::{Deserialize, Serialize};

use super::reader::{Read, Reader};
use crate::GoDuration;

const PULL_TIMEOUT: Duration = Duration::from_secs(300);
const DOCKER_HUB: &str = "docker.io";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    /// With a tag or a digest.
    pub name: String,
    pub credentials: Option<Credentials>,
    /// Pull without credentials if the node's own can't be read.
    pub auth_soft_fail: bool,
    pub force_pull: bool,
    pub pull_timeout: Duration,
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Credentials {
    pub username: String,
    pub password: String,
    pub server: Option<String>,
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").field("username", &self.username).finish_non_exhaustive()
    }
}

impl Image {
    pub(super) fn read(config: &mut Reader) -> Read<Self> {
        let credentials = config.last("auth", |auth| {
            auth.text("email")?;
            Ok(Credentials {
                username: auth.text("username")?.unwrap_or_default(),
                password: auth.text("password")?.unwrap_or_default(),
                server: auth.text("server_address")?,
            })
        })?;
        let written = config.required("image")?;
        // It becomes part of a path in the Engine's API.
        let name = written.trim_start_matches("https://");
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-/:@".contains(c))
            && !name.contains("..");
        if !is_plain {
            return Err(super::reader::misfit("image", name, "an image's name, such as \"redis:7\""));
        }
        // With no tag, the Engine would pull every one.
        let has_tag = name.rsplit('/').next().is_some_and(|last| last.contains([':', '@']));
        let timeout = config.parsed::<GoDuration>("image_pull_timeout", "a duration, such as \"5m\"")?;
        Ok(Self {
            name: if has_tag { name.to_owned() } else { format!("{name}:latest") },
            credentials: credentials.filter(|it| !it.username.is_empty()),
            auth_soft_fail: config.flag("auth_soft_fail")?,
            force_pull: config.flag("force_pull")?,
            pull_timeout: timeout.map_or(PULL_TIMEOUT, GoDuration::to_std),
        })
    }

    /// Whether the name may mean something newer than what a node has under it.
    pub fn floats(&self) -> bool {
        self.name.ends_with(":latest")
    }

    /// The host that it is pulled from.
    pub fn registry(&self) -> &str {
        let host = self.name.split_once('/').map(|(first, _)| first);
        host.filter(|host| host.contains(['.', ':']) || *host == "localhost").unwrap_or(DOCKER_HUB)
    }
}
