//! An allocation's nftables tables. Each has rules in iptables beside it, where that could overrule it.

mod bridge;
mod nameserver;

use std::io;

pub(super) use bridge::install;
pub(super) use nameserver::{closed_input, lead_to_nameserver, survey_nameservers};

use super::programs::{find, run};

pub(super) async fn remove(label: &str) -> io::Result<()> {
    let labels = [label, &nameserver_label(label)];
    run("nft", &["-f", "-"], &labels.map(deletion).concat()).await?;
    delete_among(&own_chains().await?, &labels).await
}

/// Text that holds the label of every table and rule.
pub(super) async fn list() -> io::Result<String> {
    Ok(run("nft", &["list", "tables"], "").await? + &own_chains().await?)
}

fn nameserver_label(label: &str) -> String {
    format!("{label}-dns")
}

/// Declaring a table first lets it be deleted whether or not it exists.
fn deletion(label: &str) -> String {
    format!("table ip {label}\ndelete table ip {label}\n")
}

async fn delete_among(rules: &str, labels: &[&str]) -> io::Result<()> {
    for rule in rules.lines() {
        let words: Vec<_> = rule.split_whitespace().map(|word| word.trim_matches('"')).collect();
        if let ["-A", rest @ ..] = &words[..]
            && labels.iter().any(|label| rest.contains(label))
        {
            iptables(&[&["-D"], rest].concat()).await?;
        }
    }
    Ok(())
}

/// The rules in the chains of iptables that we add to.
async fn own_chains() -> io::Result<String> {
    Ok(rules_in("FORWARD").await? + &rules_in("INPUT").await?)
}

async fn rules_in(chain: &str) -> io::Result<String> {
    if find("iptables").is_some() { iptables(&["-S", chain]).await } else { Ok(String::new()) }
}

async fn iptables(arguments: &[&str]) -> io::Result<String> {
    // It waits that many seconds for its lock.
    run("iptables", &[&["-w", "10"], arguments].concat(), "").await
}
