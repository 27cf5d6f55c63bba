//! `drover audit`: compares what is declared, what the API says and what the hosts hold.
//!
//! `gather` takes a [`snapshot::Snapshot`] with reads alone, and the pure `rules` judge it.

mod finding;
mod gather;
mod report;
mod rules;
mod snapshot;

use std::{collections::BTreeSet, time::Duration};

use finding::Finding;
use report::Report;

use crate::{
    client::Client,
    outcome::{Error, Exit},
    terminal,
};

/// A snapshot is many reads of a cluster in motion, so it can show what was never so. Only what is
/// still there, unchanged, after each of these pauses is reported.
const PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(2)];

#[derive(clap::Args)]
pub(crate) struct Audit {
    /// Print the findings as JSON
    #[arg(long)]
    json: bool,
}

impl Audit {
    pub(crate) async fn execute(self, client: &Client) -> Result<Exit, Error> {
        if client.target().namespace.is_some() {
            return Err(Error::Usage("audit covers every namespace, so it takes no --namespace".to_owned()));
        }
        let mut snapshot = gather::snapshot(client).await?;
        let mut findings = rules::apply(&snapshot);
        for pause in PAUSES {
            if findings.is_empty() {
                break;
            }
            tokio::time::sleep(pause).await;
            snapshot = gather::snapshot(client).await?;
            findings = confirmed(&findings, rules::apply(&snapshot));
        }
        let exit = if findings.is_empty() { Exit::Success } else { Exit::Failure };
        let report = Report::new(&snapshot, findings, &client.address());
        if self.json { terminal::print_json(&report) } else { terminal::print(&report.lines()) }?;
        Ok(exit)
    }
}

fn confirmed(earlier: &[Finding], mut later: Vec<Finding>) -> Vec<Finding> {
    let earlier: BTreeSet<_> = earlier.iter().map(Finding::identity).collect();
    later.retain(|finding| earlier.contains(&finding.identity()));
    later
}
