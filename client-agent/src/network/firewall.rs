//! One nftables table for each allocation, which maps its ports and lets it reach the world.

use std::{
    io,
    net::{IpAddr, Ipv4Addr},
};

use super::{
    link,
    programs::{find, run},
};
use crate::workload::Workload;

/// Puts the rules in place of any that it had.
pub(super) async fn install(label: &str, workload: &Workload, address: Ipv4Addr) -> io::Result<()> {
    let (placement, subnet, link) =
        (&workload.placement, workload.node.config.bridge_subnet, link::name(workload.id()));
    let (mut mappings, mut has_loopback) = (String::new(), false);
    for port in &placement.ports {
        let IpAddr::V4(host) = port.address.unwrap_or(placement.address) else {
            return Err(io::Error::other("it can map ports only from an IPv4 address"));
        };
        let (outer, inner) = (port.value, port.to.unwrap_or(port.value));
        mappings += &format!(
            "ip daddr {host} meta l4proto {{ tcp, udp }} th dport {outer} dnat to {address}:{inner}\n"
        );
        has_loopback |= host.is_loopback();
    }
    let (others, deletion) = (link::PREFIX, deletion(label));
    let rules = format!(
        r#"{deletion}
        table ip {label} {{
            # A task can't pose as another, or reach what listens on the host's loopback.
            chain guard {{
                type filter hook prerouting priority raw
                iifname "{link}" ip saddr != {address} drop
                iifname "{link}" ip daddr 127.0.0.0/8 drop
            }}
            chain arriving {{
                type nat hook prerouting priority dstnat
                {mappings}
            }}
            chain from_host {{
                type nat hook output priority -100
                {mappings}
            }}
            # Other hosts reach only its mapped ports.
            chain passing {{
                type filter hook forward priority filter
                oifname "{link}" iifname != "{others}*" ct state new ct status & dnat == 0 drop
            }}
            chain leaving {{
                type nat hook postrouting priority srcnat
                ip saddr {address} ip daddr != {subnet} masquerade
                ip saddr {{ {address}, 127.0.0.0/8 }} ip daddr {address} masquerade
            }}
        }}
        "#
    );
    run("nft", &["-f", "-"], &rules).await?;
    if has_loopback {
        link::carry_loopback(workload.id())?;
    }
    // Docker makes iptables drop what it forwards, and no other table can overrule that. These come last,
    // so Docker's and the operator's own rules still apply.
    let present = forwarding_rules().await?;
    for side in ["-i", "-o"] {
        if find("iptables").is_some() && !present.contains(&format!("{side} {link}")) {
            iptables(&["-A", "FORWARD", side, &link, "-m", "comment", "--comment", label, "-j", "ACCEPT"])
                .await?;
        }
    }
    Ok(())
}

pub(super) async fn remove(label: &str) -> io::Result<()> {
    run("nft", &["-f", "-"], &deletion(label)).await?;
    for rule in forwarding_rules().await?.lines() {
        let words: Vec<_> = rule.split_whitespace().map(|word| word.trim_matches('"')).collect();
        if let ["-A", rest @ ..] = &words[..]
            && rest.contains(&label)
        {
            iptables(&[&["-D"], rest].concat()).await?;
        }
    }
    Ok(())
}

/// Text that holds the label of every table and rule.
pub(super) async fn list() -> io::Result<String> {
    Ok(run("nft", &["list", "tables"], "").await? + &forwarding_rules().await?)
}

/// Declaring a table first lets it be deleted whether or not it exists.
fn deletion(label: &str) -> String {
    format!("table ip {label}\ndelete table ip {label}\n")
}

async fn forwarding_rules() -> io::Result<String> {
    if find("iptables").is_some() { iptables(&["-S", "FORWARD"]).await } else { Ok(String::new()) }
}

async fn iptables(arguments: &[&str]) -> io::Result<String> {
    // It waits that many seconds for its lock.
    run("iptables", &[&["-w", "10"], arguments].concat(), "").await
}
