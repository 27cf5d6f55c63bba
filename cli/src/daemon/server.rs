//! `drover server`

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use drover_jobspec::GoDuration;
use drover_server::{Config, Listed};
use serde::Deserialize;
use tracing::level_filters::LevelFilter;

use super::{
    config_file::{self, parsed},
    process::{ENDING_SIGNALS, cancel_on, log_to_stderr},
};
use crate::outcome::{Error, Exit};

#[derive(clap::Args)]
pub(crate) struct Server {
    /// A TOML file with any of the settings below, under the same names. Flags win
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    flags: Settings,
}

#[derive(Default, Deserialize, clap::Args)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Settings {
    /// What this server is called [default: the host's name]
    #[arg(long)]
    name: Option<String>,
    /// Where the log and snapshots are kept
    #[arg(long, value_name = "FOLDER")]
    data_dir: Option<PathBuf>,
    /// Where to serve the HTTP API [default: 127.0.0.1:4646]
    #[arg(long, value_name = "IP:PORT")]
    http: Option<SocketAddr>,
    /// Where to serve agents and other servers [default: 127.0.0.1:4647]
    #[arg(long, value_name = "IP:PORT")]
    rpc: Option<SocketAddr>,
    /// Where to answer DNS questions about services [default: nowhere]
    #[arg(long, value_name = "IP:PORT")]
    dns: Option<SocketAddr>,
    /// What /v1/service/NAME lists: passing instances, or any, as Nomad does [default: passing]
    #[arg(long, value_name = "passing|any")]
    #[serde(deserialize_with = "parsed")]
    service_health: Option<Listed>,
    /// This server's entry in --peers [default: --rpc]
    #[arg(long, value_name = "HOST:PORT")]
    advertise: Option<String>,
    /// Every server's RPC address, this one's too [default: a cluster of one]
    #[arg(long, value_name = "HOST:PORT,...", value_delimiter = ',')]
    peers: Option<Vec<String>>,
    /// How long a node may be silent before it is down [default: 20s]
    #[arg(long, value_name = "DURATION")]
    #[serde(deserialize_with = "parsed")]
    heartbeat_grace: Option<Span>,
    /// Stretches Raft's timeouts, for slow links or disks [default: 1]
    #[arg(long, value_name = "N")]
    raft_multiplier: Option<u32>,
    /// How many log entries pass between snapshots
    #[arg(long, value_name = "N")]
    snapshot_entries: Option<u64>,
    /// How long an ended job is kept [default: 4h]
    #[arg(long, value_name = "DURATION")]
    #[serde(deserialize_with = "parsed")]
    job_gc_threshold: Option<Span>,
    /// How long an ended evaluation or allocation is kept [default: 1h]
    #[arg(long, value_name = "DURATION")]
    #[serde(deserialize_with = "parsed")]
    eval_gc_threshold: Option<Span>,
    /// How long an ended deployment is kept [default: 1h]
    #[arg(long, value_name = "DURATION")]
    #[serde(deserialize_with = "parsed")]
    deployment_gc_threshold: Option<Span>,
    /// How long a node that is down is kept [default: 24h]
    #[arg(long, value_name = "DURATION")]
    #[serde(deserialize_with = "parsed")]
    node_gc_threshold: Option<Span>,
    /// How often to collect what has passed these ages [default: 5m]
    #[arg(long, value_name = "DURATION")]
    #[serde(deserialize_with = "parsed")]
    gc_interval: Option<Span>,
    /// error, warn, info, debug or trace [default: info]
    #[arg(long, value_name = "LEVEL")]
    #[serde(deserialize_with = "parsed")]
    log_level: Option<LevelFilter>,
}

/// A duration written as in job files, but never negative.
#[derive(Clone, Copy)]
struct Span(Duration);

impl std::str::FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text.starts_with('-') {
            return Err("a duration can't be negative".to_owned());
        }
        text.parse::<GoDuration>().map(|duration| Self(duration.into())).map_err(|error| error.to_string())
    }
}

impl Server {
    pub(crate) async fn execute(self) -> Result<Exit, Error> {
        let ending = cancel_on(&ENDING_SIGNALS)?;
        let file: Settings = config_file::read(self.config.as_deref())?;
        log_to_stderr(self.flags.log_level.or(file.log_level).unwrap_or(LevelFilter::INFO));
        drover_server::Server::start(self.config(file)?).await?.run(ending).await?;
        Ok(Exit::Success)
    }

    fn config(self, file: Settings) -> Result<Config, Error> {
        let flags = self.flags;
        let host_name = || rustix::system::uname().nodename().to_string_lossy().into_owned();
        let name = flags.name.or(file.name).unwrap_or_else(host_name);
        let base =
            Config::new(name, config_file::data_dir(flags.data_dir, file.data_dir, self.config.as_deref())?);
        let span = |flag: Option<Span>, key, default| flag.or(key).map_or(default, |span| span.0);
        Ok(Config {
            http: flags.http.or(file.http).unwrap_or(base.http),
            rpc: flags.rpc.or(file.rpc).unwrap_or(base.rpc),
            dns: flags.dns.or(file.dns),
            service_health: flags.service_health.or(file.service_health).unwrap_or(base.service_health),
            advertise: flags.advertise.or(file.advertise),
            peers: flags.peers.or(file.peers).unwrap_or_default(),
            heartbeat_grace: span(flags.heartbeat_grace, file.heartbeat_grace, base.heartbeat_grace),
            raft_multiplier: flags.raft_multiplier.or(file.raft_multiplier).unwrap_or(base.raft_multiplier),
            snapshot_entries: flags
                .snapshot_entries
                .or(file.snapshot_entries)
                .unwrap_or(base.snapshot_entries),
            job_gc_threshold: span(flags.job_gc_threshold, file.job_gc_threshold, base.job_gc_threshold),
            eval_gc_threshold: span(flags.eval_gc_threshold, file.eval_gc_threshold, base.eval_gc_threshold),
            deployment_gc_threshold: span(
                flags.deployment_gc_threshold,
                file.deployment_gc_threshold,
                base.deployment_gc_threshold,
            ),
            node_gc_threshold: span(flags.node_gc_threshold, file.node_gc_threshold, base.node_gc_threshold),
            gc_interval: span(flags.gc_interval, file.gc_interval, base.gc_interval),
            ..base
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flag_beats_the_file_which_beats_the_default() {
        let file = "name = 'file'\ndata-dir = 'data'\ngc-interval = '1m'\npeers = ['a:1', 'b:1', 'c:1']";
        let flags = Settings { name: Some("flag".to_owned()), ..Settings::default() };
        let server = Server { config: Some("/etc/drover/server.toml".into()), flags };
        let config = server.config(toml::from_str(file).unwrap()).unwrap();
        assert_eq!((config.name.as_str(), config.peers.len()), ("flag", 3));
        assert_eq!(config.data_dir, PathBuf::from("/etc/drover/data"));
        assert_eq!((config.gc_interval.as_secs(), config.heartbeat_grace.as_secs()), (60, 20));
    }
}
