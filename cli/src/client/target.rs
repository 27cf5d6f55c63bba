//! Which cluster and namespace a command is about.

use std::env;

use http::HeaderValue;

use super::{Client, JobName};
use crate::{outcome::Error, terminal::words};

pub(crate) const DEFAULT_NAMESPACE: &str = "default";
const DEFAULT_ADDRESS: &str = "http://127.0.0.1:4646";

#[derive(Clone, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(crate) struct Target {
    /// A server's HTTP API, or several with commas between [default: $DROVER_ADDR, else
    /// http://127.0.0.1:4646]
    #[arg(long, value_name = "URL")]
    pub(crate) address: Option<String>,
    /// The namespace to look in [default: $DROVER_NAMESPACE]
    #[arg(long, value_name = "NAME")]
    pub(crate) namespace: Option<String>,
}

impl Target {
    /// Fills the gaps from the flags that were given before the command's name.
    #[must_use]
    pub(crate) fn or(self, outer: Self) -> Self {
        Self { address: self.address.or(outer.address), namespace: self.namespace.or(outer.namespace) }
    }

    /// `NOMAD_ADDR` and `NOMAD_TOKEN` are never read: they may belong to someone's production.
    pub(crate) fn client(self) -> Result<Client, Error> {
        let addresses = self.addresses().split(',').map(str::parse).collect::<Result<_, _>>()?;
        let token = variable("DROVER_TOKEN").map(HeaderValue::try_from).transpose();
        Ok(Client::new(self, addresses, token.map_err(|_| Error::Token)?))
    }

    pub(crate) fn addresses(&self) -> String {
        self.address.clone().or_else(|| variable("DROVER_ADDR")).unwrap_or_else(|| DEFAULT_ADDRESS.to_owned())
    }

    pub(crate) fn namespace(&self) -> Option<String> {
        self.namespace.clone().or_else(|| variable("DROVER_NAMESPACE"))
    }

    pub(crate) fn namespace_or_all(&self) -> String {
        self.namespace().unwrap_or_else(|| "*".to_owned())
    }

    pub(crate) fn job(&self, id: &str) -> JobName {
        JobName {
            namespace: self.namespace().unwrap_or_else(|| DEFAULT_NAMESPACE.to_owned()),
            id: id.to_owned(),
        }
    }

    /// What to type, in this same shell, to apply `verb` to `job`.
    pub(crate) fn command_for(&self, verb: &[&str], job: &JobName) -> String {
        let implied = variable("DROVER_NAMESPACE").unwrap_or_else(|| DEFAULT_NAMESPACE.to_owned());
        let namespace = Some(job.namespace.clone()).filter(|namespace| *namespace != implied);
        Self { address: self.address.clone(), namespace }.command(verb, &[&job.id])
    }

    /// What to type, in this same shell, to reach this same cluster.
    pub(crate) fn command(&self, verb: &[&str], operands: &[&str]) -> String {
        let flags = [("--address", &self.address), ("--namespace", &self.namespace)];
        let flags: Vec<_> =
            flags.iter().filter_map(|(flag, value)| Some([*flag, value.as_deref()?])).flatten().collect();
        if operands.iter().any(|operand| operand.starts_with('-') && *operand != "-") {
            words::shell([&["drover"], verb, &flags, &["--"], operands].concat())
        } else {
            words::shell([&["drover"], verb, operands, &flags].concat())
        }
    }
}

fn variable(name: &str) -> Option<String> {
    env::var_os(name).map(|value| value.to_string_lossy().into_owned()).filter(|value| !value.is_empty())
}
