//! The rules for `service` blocks and their checks.

use std::collections::BTreeSet;

use super::{Checker, Place};
use crate::{
    AddressMode, Check, CheckType, Diagnostic, Driver, GoDuration, OnUpdate, Provider, Service, Task,
    TaskGroup, diagnostic::did_you_mean,
};

const MIN_CHECK_TIME: GoDuration = GoDuration::from_secs(1);
const METHODS: [&str; 10] =
    ["", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "CONNECT", "OPTIONS", "TRACE"];

/// What a group offers its services.
struct Around<'a> {
    ports: BTreeSet<&'a str>,
    tasks: BTreeSet<&'a str>,
    provider: Option<&'a Provider>,
}

impl Checker<'_> {
    pub(super) fn services(&mut self, at: Place, group: &TaskGroup) {
        let around = Around {
            ports: group.ports().map(|port| port.label).collect(),
            tasks: group.tasks.iter().map(|task| task.name.as_str()).collect(),
            provider: group.all_services().next().map(|(_, service)| &service.provider),
        };
        self.services_of(at, &group.services, &around);
        self.each(at, "Services", &group.services, |this, at, service| {
            this.service_of_group(at, service);
            this.addresses(at, service, None, group);
        });
        self.mesh(at, group);
        self.each(at, "Tasks", &group.tasks, |this, at, task| {
            this.services_of(at, &task.services, &around);
            this.each(at, "Services", &task.services, |this, at, service| {
                this.service_of_task(at, service, &around);
                this.addresses(at, service, Some(task), group);
            });
        });
    }

    fn services_of(&mut self, at: Place, services: &[Service], around: &Around) {
        let mut seen = BTreeSet::new();
        for (index, service) in services.iter().enumerate() {
            let at = at.item("Services", index);
            let is_new = seen.insert((&service.name, &service.port_label));
            self.require(is_new, at, "another service here has the same name and port");
            self.service(at, service, around);
        }
    }

    fn service_of_group(&mut self, at: Place, service: &Service) {
        self.require(
            service.address_mode != AddressMode::Driver,
            at.field("AddressMode"),
            "\"driver\" is only for a task's service",
        );
        self.each(at, "Checks", &service.checks, |this, at, check| {
            let has_task = !check.task_name.is_empty() || !service.task_name.is_empty();
            this.require(
                has_task || check.check_type != CheckType::Script,
                at,
                "a script check needs a `task` to run in",
            );
        });
    }

    fn service_of_task(&mut self, at: Place, service: &Service, around: &Around) {
        let label = &service.port_label;
        let takes_number = !service.address.is_empty()
            || !matches!(service.address_mode, AddressMode::Auto | AddressMode::Host);
        if !(label.is_empty()
            || around.ports.contains(label.as_str())
            || takes_number && label.parse::<u16>().is_ok())
        {
            self.report(at.field("PortLabel"), no_such_port(label, around));
        }
        let mut names = BTreeSet::new();
        for (index, check) in service.checks.iter().enumerate().filter(|(_, check)| !check.name.is_empty()) {
            self.require(names.insert(&check.name), at.item("Checks", index), "this is defined twice");
        }
    }

    /// A mode must name an address that the allocation will have.
    fn addresses(&mut self, at: Place, service: &Service, owner: Option<&Task>, group: &TaskGroup) {
        let is_bridged = group.bridge().is_some();
        let is_contained = owner.is_some_and(|task| {
            let mode = task.config.get("network_mode").and_then(|mode| mode.as_str());
            Driver::of(task) == Some(Driver::Docker) && !matches!(mode, Some("host" | "none"))
        });
        let verify = |this: &mut Self, at: Place, mode: &AddressMode| {
            let (exists, message) = match mode {
                AddressMode::Alloc => {
                    (is_bridged, "\"alloc\" needs `mode = \"bridge\"` in the group's `network`")
                }
                AddressMode::Driver => (
                    is_bridged || is_contained,
                    "\"driver\" needs a container with a network of its own: use \"host\"",
                ),
                _ => return,
            };
            this.needs(exists, at.field("AddressMode"), message);
        };
        verify(self, at, &service.address_mode);
        self.each(at, "Checks", &service.checks, |this, at, check| {
            if check.check_type != CheckType::Script {
                verify(this, at, &check.address_mode);
                let message = "`expose` needs `mode = \"bridge\"` in the group's `network`";
                this.needs(is_bridged || !check.expose, at.field("Expose"), message);
            }
        });
    }

    fn service(&mut self, at: Place, service: &Service, around: &Around) {
        let message = "a service's name is at most 63 letters, digits and dashes, with no dash at either end";
        self.require(is_dns_label(&service.name), at.field("Name"), message);
        self.one_of(at.field("Provider"), service.provider.as_str(), Provider::WORDS);
        let agrees = around.provider == Some(&service.provider);
        self.require(
            agrees,
            at.field("Provider"),
            "the services of one group must all have the same `provider`",
        );
        self.one_of(at.field("OnUpdate"), service.on_update.as_str(), OnUpdate::WORDS);
        self.one_of(at.field("AddressMode"), service.address_mode.as_str(), AddressMode::WORDS);
        let is_auto = service.address.is_empty() || service.address_mode == AddressMode::Auto;
        self.require(is_auto, at.field("AddressMode"), "with an `address`, `address_mode` must be \"auto\"");
        let is_known = service.task_name.is_empty() || around.tasks.contains(service.task_name.as_str());
        self.needs(is_known, at.field("TaskName"), "the group has no task of this name");
        if service.provider == Provider::Nomad {
            self.require(
                service.connect.is_none(),
                at.field("Connect"),
                "this needs `provider = \"consul\"`",
            );
        }
        self.port_label(at.field("PortLabel"), &service.port_label, around);
        self.each(at, "Checks", &service.checks, |this, at, check| this.check(at, check, service, around));
    }

    fn port_label(&mut self, at: Place, label: &str, around: &Around) {
        if !(label.is_empty() || around.ports.contains(label) || label.parse::<u16>().is_ok()) {
            self.doomed(at, no_such_port(label, around));
        }
    }

    fn check(&mut self, at: Place, check: &Check, service: &Service, around: &Around) {
        let types = if service.provider == Provider::Nomad { &["http", "tcp"] } else { CheckType::WORDS };
        // Nomad's validation takes a type in any case, and its checks then never pass.
        let is_known = types.iter().any(|known| known.eq_ignore_ascii_case(check.check_type.as_str()));
        let verify = if is_known { Self::needs_one_of } else { Self::one_of };
        verify(self, at.field("Type"), check.check_type.as_str(), types);
        if service.provider == Provider::Nomad {
            self.check_without_consul(at, check);
        }
        self.one_of(at.field("OnUpdate"), check.on_update.as_str(), OnUpdate::WORDS);
        self.one_of(
            at.field("AddressMode"),
            check.address_mode.as_str(),
            &["", "host", "driver", "alloc", "alloc_ipv6"],
        );
        self.one_of(
            at.field("InitialStatus"),
            &check.initial_status,
            &["", "passing", "warning", "critical"],
        );
        for (field, time) in [("Interval", check.interval), ("Timeout", check.timeout)] {
            self.at_least(at.field(field), time, MIN_CHECK_TIME);
        }
        let is_known = check.task_name.is_empty() || around.tasks.contains(check.task_name.as_str());
        self.needs(is_known, at.field("TaskName"), "the group has no task of this name");
        if let Some(restart) = &check.check_restart {
            self.at_least(at.field("CheckRestart").field("Limit"), restart.limit, 0);
        }
        if check.check_type == CheckType::Script {
            return self.given(at.field("Command"), &check.command);
        }
        let has_port = !check.port_label.is_empty() || !service.port_label.is_empty();
        self.require(has_port, at, "the check needs a `port`, of its own or on its service");
        self.port_label(at.field("PortLabel"), &check.port_label, around);
        if check.check_type == CheckType::Http {
            self.request(at, check);
        }
    }

    fn check_without_consul(&mut self, at: Place, check: &Check) {
        let of_consul = [
            ("OnUpdate", check.on_update == OnUpdate::IgnoreWarnings),
            ("SuccessBeforePassing", check.success_before_passing > 0),
            ("FailuresBeforeCritical", check.failures_before_critical > 0),
            ("FailuresBeforeWarning", check.failures_before_warning > 0),
        ];
        for (field, is_used) in of_consul {
            self.require(!is_used, at.field(field), "this needs `provider = \"consul\"`");
        }
    }

    fn request(&mut self, at: Place, check: &Check) {
        self.given(at.field("Path"), &check.path);
        let is_url = ["http://", "https://"].iter().any(|scheme| check.path.starts_with(scheme));
        let is_path = !is_url && !check.path.contains(char::is_control);
        self.require(is_path, at.field("Path"), "`path` must be a path on the service, such as \"/health\"");
        self.needs_one_of(at.field("Method"), &check.method.to_uppercase(), &METHODS);
        self.needs_one_of(at.field("Protocol"), &check.protocol, &["", "http", "https"]);
        for (name, values) in &check.header {
            let is_token =
                !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b':');
            let is_plain =
                is_token && !values.iter().any(|value| value.contains(|c: char| c.is_control() && c != '\t'));
            self.require(
                is_plain,
                at.entry("Header", name),
                "a header's name is one word, and each value is one line",
            );
        }
    }
}

fn no_such_port(label: &str, around: &Around) -> Diagnostic {
    let help = did_you_mean(label, around.ports.iter().copied().take(100))
        .unwrap_or_else(|| format!("add `port \"{label}\" {{}}` to the group's `network`"));
    Diagnostic::error(format!("the group has no port labelled {label:?}")).help(help)
}

/// Each runtime variable counts as one letter.
fn is_dns_label(name: &str) -> bool {
    let mut pieces = name.split("${");
    let mut label = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        label.extend(piece.split_once('}').map_or(["$", ""], |(_, rest)| ["x", rest]));
    }
    let is_plain = label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    (1..=63).contains(&label.len()) && is_plain && !label.starts_with('-') && !label.ends_with('-')
}
