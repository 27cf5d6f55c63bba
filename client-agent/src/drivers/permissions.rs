//! What a container may ask for only where the operator has allowed it.

use drover_jobspec::driver::{DockerConfig, Isolation, MountKind};

use crate::{DockerSettings, reconciler::Refusal};

/// Docker's own defaults, less `net_raw`.
const USUAL_CAPABILITIES: &str = "audit_write chown dac_override fowner fsetid kill mknod net_bind_service \
    setfcap setgid setpcap setuid sys_chroot";

/// A path is checked as it is resolved.
pub(super) fn check(config: &DockerConfig, allowed: &DockerSettings) -> Result<(), Refusal> {
    let refuse = |what: &str, flag: &str| {
        Err(Refusal::lasting(format!("this node does not allow {what}: start its agent with {flag}")))
    };
    if let Some(what) = privilege(&config.isolation).filter(|_| !allowed.privileged) {
        return refuse(what, "--docker-privileged");
    }
    if let Some(name) = config.isolation.cap_add.iter().find(|name| !allows(allowed, name)) {
        return refuse(&format!("the capability {name}"), &format!("--docker-capabilities {name}"));
    }
    // A volume's options can name any path of the host.
    let names_a_volume = config.mounts.iter().any(|mount| matches!(mount.kind, MountKind::Volume { .. }));
    if (names_a_volume || config.volume_driver.is_some()) && !allowed.volumes {
        return refuse("Docker volumes", "--docker-volumes");
    }
    Ok(())
}

/// What the container drops, beside what it asks to.
pub(super) fn withheld(allowed: &DockerSettings) -> Option<String> {
    Some("net_raw".to_owned()).filter(|name| !allows(allowed, name))
}

fn allows(allowed: &DockerSettings, name: &str) -> bool {
    let mut all = USUAL_CAPABILITIES.split(' ').chain(allowed.capabilities.iter().map(String::as_str));
    all.any(|it| it.eq_ignore_ascii_case(name) || it.eq_ignore_ascii_case("all"))
}

fn privilege(asked: &Isolation) -> Option<&'static str> {
    let is_shared = |mode: &Option<String>| {
        mode.as_deref().is_some_and(|it| it == "host" || it.starts_with("container:"))
    };
    let modes = [&asked.cgroupns, &asked.ipc_mode, &asked.pid_mode, &asked.userns_mode, &asked.uts_mode];
    let all = [
        (asked.privileged, "privileged containers"),
        (!asked.devices.is_empty(), "devices"),
        (asked.security_opt.iter().any(|option| !option.starts_with("no-new-privileges")), "security_opt"),
        (asked.runtime.as_deref().is_some_and(|it| !matches!(it, "runc" | "nvidia")), "other runtimes"),
        (modes.into_iter().any(is_shared), "sharing the host's or another container's namespaces"),
    ];
    all.into_iter().find_map(|(is_asked, what)| is_asked.then_some(what))
}
