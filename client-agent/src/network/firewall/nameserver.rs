//! The table that leads an allocation's questions to its name server.

use std::io;

use drover_jobspec::runtime::AllocId;

use super::{delete_among, deletion, iptables, nameserver_label, rules_in};
use crate::network::{nameserver::Door, programs::run};

/// Puts the rules in place of any that it had. Each door comes with the port that the agent listens on.
pub(in crate::network) async fn lead_to_nameserver(
    label: &str,
    id: AllocId,
    doors: &[(Door, u16)],
) -> io::Result<()> {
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
    if may_drop(&present) {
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

/// Returns a test of whether an allocation, by its label, has all the rules that its name server needs.
pub(in crate::network) async fn survey_nameservers() -> io::Result<impl Fn(&str) -> bool> {
    let (tables, input) = (run("nft", &["list", "tables"], "").await?, rules_in("INPUT").await?);
    Ok(move |label: &str| {
        let label = nameserver_label(label);
        tables.contains(&label) && (input.contains(&label) || !may_drop(&input))
    })
}

/// A chain of plain nftables that drops what arrives, redirected or not. No table of ours can overrule it.
pub(in crate::network) async fn closed_input() -> io::Result<Option<String>> {
    for chain in dropping_input_chains(&run("nft", &["list", "chains"], "").await?) {
        let rules = run("nft", &[&["list", "chain"], &chain[..]].concat(), "").await?;
        if !rules.lines().any(|rule| ["ct status", "dnat", "accept"].iter().all(|word| rule.contains(word))) {
            return Ok(Some(chain.join(" ")));
        }
    }
    Ok(None)
}

/// Each as its family, table and name. That of iptables is left out, since rules can be added to it.
fn dropping_input_chains(listing: &str) -> Vec<[&str; 3]> {
    let (mut chain, mut found) = ([""; 3], Vec::new());
    for line in listing.lines() {
        match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["table", family, table, ..] => chain = [family, table, ""],
            ["chain", name, ..] => chain[2] = name,
            ["type", "filter", "hook", "input", .., "drop;"] => found.push(chain),
            _ => {}
        }
    }
    found.retain(|chain| ["ip", "inet"].contains(&chain[0]) && *chain != ["ip", "filter", "INPUT"]);
    found
}

fn may_drop(input_rules: &str) -> bool {
    input_rules.lines().any(|rule| rule != "-P INPUT ACCEPT")
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_native_chain_that_drops_ipv4_input_is_in_the_way() {
        let table = |name, chain, hook, policy| {
            format!(
                "table {name} {{\n\tchain {chain} {{\n\t\ttype filter hook {hook} priority filter; policy {policy};\n\t}}\n}}\n"
            )
        };
        let listing = [
            table("ip filter", "INPUT", "input", "drop"),
            table("ip6 six", "in", "input", "drop"),
            table("inet open", "in", "input", "accept"),
            table("inet router", "on", "forward", "drop"),
            table("inet filter", "input", "input", "drop"),
        ];
        assert_eq!(super::dropping_input_chains(&listing.concat()), [["inet", "filter", "input"]]);
    }
}
