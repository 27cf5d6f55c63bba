//! An allocation's nftables tables. One maps its ports and lets it reach the world, and one leads to its
//! name server.

use std::{
    io,
    net::{IpAddr, Ipv4Addr},
};

use drover_jobspec::runtime::AllocId;

use super::{
    link,
    nameserver::Door,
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
    let present = rules_in("FORWARD").await?;
    for side in ["-i", "-o"] {
        if find("iptables").is_some() && !present.contains(&format!("{side} {link}")) {
            iptables(&["-A", "FORWARD", side, &link, "-m", "comment", "--comment", label, "-j", "ACCEPT"])
                .await?;
        }
    }
    Ok(())
}

/// Puts the rules in place of any that it had. Each door comes with the port that the agent listens on.
pub(super) async fn lead_to_nameserver(label: &str, id: AllocId, doors: &[(Door, u16)]) -> io::Result<()> {
    let label = &nameserver_label(label);
    let (mut arriving, mut from_host, mut quiet) = (String::new(), String::new(), String::new());
    for (door, port) in doors {
        let (Door { device, gateway }, address) = (door, door.nameserver(id));
        let mapping =
            format!("ip daddr {address} meta l4proto {{ tcp, udp }} th dport 53 dnat to {gateway}:{port}\n");
        if door.is_loopback() {
            from_host += &mapping;
        } else {
            arriving += &format!("iifname \"{device}\" {mapping}");
        }
        quiet += &format!("meta l4proto icmp ct original ip daddr {address} drop\n");
    }
    let deletion = deletion(label);
    let rules = format!(
        r#"{deletion}
        table ip {label} {{
            chain arriving {{
                type nat hook prerouting priority dstnat
                {arriving}
            }}
            chain from_host {{
                type nat hook output priority -100
                {from_host}
            }}
            # While the agent restarts, a resolver that hears nothing asks again. One that is refused gives up.
            chain quiet {{
                type filter hook output priority filter
                {quiet}
            }}
        }}
        "#
    );
    run("nft", &["-f", "-"], &rules).await?;
    // A host's own firewall, such as ufw, may drop what containers send it.
    let present = rules_in("INPUT").await?;
    if present.lines().any(|rule| rule != "-P INPUT ACCEPT") {
        delete_among(&present, &[label]).await?;
        for (Door { device, .. }, port) in doors {
            for protocol in ["udp", "tcp"] {
                let rule = format!(
                    "-I INPUT -i {device} -p {protocol} --dport {port} -m comment --comment {label} -j ACCEPT"
                );
                iptables(&Vec::from_iter(rule.split(' '))).await?;
            }
        }
    }
    Ok(())
}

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
