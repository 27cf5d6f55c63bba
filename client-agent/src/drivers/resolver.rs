//! The `/etc/resolv.conf` and `/etc/hosts` of a task that can't use its host's.

use std::{fs, net::IpAddr};

use drover_jobspec::Dns;

use crate::{
    network::{
        self,
        nameserver::{self, Door},
    },
    reconciler::Refusal,
    supervisor::Bind,
    workload::Workload,
};

/// The second has the real servers, where the first names systemd's stub on loopback.
pub(crate) const OF_HOST: [&str; 2] = ["/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"];

/// What the job's `dns` block says.
pub(crate) fn of_group(workload: &Workload, fill: &dyn Fn(&str) -> String) -> Dns {
    let mut networks = workload.task().resources.networks.iter().chain(&workload.group().networks);
    let Dns { servers, searches, options } =
        networks.find_map(|it| it.dns.as_deref()).cloned().unwrap_or_default();
    let filled = |texts: Vec<String>| texts.iter().map(|text| fill(text)).collect();
    Dns { servers: filled(servers), searches: filled(searches), options: filled(options) }
}

/// Writes the files that are needed, and says where they go. Each of `extra_hosts` is `NAME:ADDRESS`.
pub(super) fn files(
    workload: &Workload,
    mut dns: Dns,
    extra_hosts: &[String],
    fill: &dyn Fn(&str) -> String,
) -> Result<Vec<Bind>, Refusal> {
    let (bridge, mut files) = (workload.group().bridge(), Vec::new());
    let own = Door::of_allocation(&workload.node, workload.id());
    if bridge.is_some()
        && dns.servers.is_empty()
        && nameserver::promised(&workload.node.layout, workload.id()).contains(&own)
    {
        // It is the only one, since musl asks all at once, and would believe another's "no such name".
        dns.servers.push(own.nameserver(workload.id()).to_string());
    }
    if bridge.is_some() || dns != Dns::default() {
        let dns = or_of_host(dns, bridge.is_some());
        let mut lines: Vec<_> = dns.servers.iter().map(|server| vec!["nameserver", server]).collect();
        for (key, words) in [("search", &dns.searches), ("options", &dns.options)] {
            lines.push([key].into_iter().chain(words.iter().map(String::as_str)).collect());
        }
        files.push(write(workload, "resolv.conf", &lines)?);
    }
    if let Some(bridge) = bridge
        && let Some(address) = network::address_of(&workload.node.layout, workload.id())
    {
        let own = [address.to_string(), fill(&bridge.hostname), workload.id().short()];
        let own = own.iter().filter(|it| !it.is_empty()).map(String::as_str);
        let mut lines = vec![vec!["127.0.0.1", "localhost"], vec!["::1", "localhost"], own.collect()];
        lines.extend(
            extra_hosts
                .iter()
                .filter_map(|entry| entry.split_once(':'))
                .map(|(name, address)| vec![address, name]),
        );
        files.push(write(workload, "hosts", &lines)?);
    }
    Ok(files)
}

fn write(workload: &Workload, name: &str, lines: &[Vec<&str>]) -> Result<Bind, Refusal> {
    let is_plain = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_graphic() && c != '#');
    if let Some(word) = lines.iter().flatten().find(|word| !is_plain(word)) {
        return Err(Refusal::lasting(format!("{word:?} can't go in /etc/{name}: it must be one word")));
    }
    let text: String = lines.iter().filter(|line| line.len() > 1).map(|line| line.join(" ") + "\n").collect();
    let source = workload.private_file(name);
    let written = workload.node.layout.create_private_dir(workload.id()).and_then(|()| {
        // A task that is running has it mounted.
        if !fs::read_to_string(&source).is_ok_and(|old| old == text) {
            fs::write(&source, text)?;
        }
        Ok(rustix::fs::chmod(&source, rustix::fs::Mode::from_raw_mode(0o644))?)
    });
    written.map_err(|error| Refusal::passing(format!("can't write the task's {name}: {error}")))?;
    Ok(Bind { source, target: format!("/etc/{name}").into(), read_only: true, follows_host: false })
}

/// Fills each gap from the host. A network of its own can't reach a server on the host's loopback.
fn or_of_host(dns: Dns, is_apart: bool) -> Dns {
    let is_in_reach = |server: &String| {
        server.parse::<IpAddr>().is_ok_and(|it| !is_apart || (it.is_ipv4() && !it.is_loopback()))
    };
    let usable = |path| {
        let mut dns = read(&fs::read_to_string(path).unwrap_or_default());
        dns.servers.retain(is_in_reach);
        dns
    };
    let all = OF_HOST.map(usable);
    let host = all.iter().find(|dns| !dns.servers.is_empty()).unwrap_or(&all[0]).clone();
    let or = |own: Vec<String>, other| if own.is_empty() { other } else { own };
    Dns {
        servers: or(dns.servers, host.servers),
        searches: or(dns.searches, host.searches),
        options: or(dns.options, host.options),
    }
}

/// What a `resolv.conf` says.
pub(crate) fn read(text: &str) -> Dns {
    let words = |key| {
        let lines = text.lines().map(str::split_whitespace).filter(|words| words.clone().next() == Some(key));
        lines
            .flat_map(|words| words.skip(1).take_while(|it| !it.starts_with(['#', ';'])))
            .map(str::to_owned)
            .collect()
    };
    Dns { servers: words("nameserver"), searches: words("search"), options: words("options") }
}
