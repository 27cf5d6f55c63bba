//! An agent's settings for the `docker` driver.

use std::path::{Path, PathBuf};

use drover_agent::DockerSettings;
use serde::Deserialize;

/// In the file, these are the table `docker`, without the prefix.
#[derive(Default, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct Docker {
    /// Offer the docker driver [default: if the daemon's socket can be used]
    #[arg(long = "docker", value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    enabled: Option<bool>,
    /// The Docker daemon's socket [default: /var/run/docker.sock]
    #[arg(long = "docker-socket", value_name = "PATH")]
    socket: Option<PathBuf>,
    /// Let containers be privileged, and use the host's devices and namespaces
    #[arg(long = "docker-privileged", value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    privileged: Option<bool>,
    /// Let containers mount any path of the host, and named volumes
    #[arg(long = "docker-volumes", value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    volumes: Option<bool>,
    /// Capabilities that containers may add to the usual ones, or `all`
    #[arg(long = "docker-capabilities", value_name = "NAME,...", value_delimiter = ',')]
    capabilities: Option<Vec<String>>,
    /// Logins to registries, in a config.json as `docker login` writes it
    #[arg(long = "docker-auth", value_name = "FILE")]
    auth: Option<PathBuf>,
}

impl Docker {
    pub(super) fn at(socket: Option<PathBuf>) -> Self {
        Self { socket, ..Self::default() }
    }

    /// `folder` is where the paths in `file` start.
    pub(super) fn over(self, file: Self, folder: &Path) -> Option<DockerSettings> {
        let named = self.socket.or(file.socket.map(|path| folder.join(path)));
        let socket = match self.enabled.or(file.enabled) {
            Some(false) => None,
            Some(true) => named.or(Some(DockerSettings::USUAL_SOCKET.into())),
            None => named.or_else(DockerSettings::usual_socket),
        };
        Some(DockerSettings {
            socket: std::path::absolute(socket?).ok()?,
            privileged: self.privileged.or(file.privileged).unwrap_or(false),
            volumes: self.volumes.or(file.volumes).unwrap_or(false),
            capabilities: self.capabilities.or(file.capabilities).unwrap_or_default(),
            auth_file: self.auth.or(file.auth.map(|path| folder.join(path))),
        })
    }
}
