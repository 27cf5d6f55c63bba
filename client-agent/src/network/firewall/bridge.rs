//! The table that maps an allocation's ports and lets it reach the world.

use std::{
    io,
    net::{IpAddr, Ipv4Addr},
};

use super::{deletion, iptables, rules_in};
use crate::{
    network::{
        link,
        programs::{find, run},
    },
    workload::Workload,
};

/// Puts the rules in place of any that it had.
pub(in crate::network) async fn install(
    label: &str,
    workload: &Workload,
    address: Ipv4Addr,
) -> io::Result<()> {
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
