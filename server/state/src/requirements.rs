//! What a group asks of a node, apart from room and its siblings' whereabouts.

use drover_jobspec::{Constraint, Distinct, Job, Rule, TaskGroup};

use crate::{Area, Node, Obstacle};

/// The pool that stands for every pool.
const ALL_POOLS: &str = "all";

/// Compiled once, to be tried on many nodes.
pub struct Requirements<'a> {
    job: &'a Job,
    group: &'a TaskGroup,
    /// Validation refuses a constraint that doesn't compile. If one got here, no node meets it.
    rules: Vec<(&'a Constraint, Option<Rule>)>,
}

/// Whose allocations a `distinct_*` constraint or a spread counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope<'a> {
    Job,
    Group(&'a str),
}

impl<'a> Requirements<'a> {
    pub fn new(job: &'a Job, group: &'a TaskGroup) -> Self {
        let rules =
            constraints(job, group).map(|(_, constraint)| (constraint, constraint.rule().ok())).collect();
        Self { job, group, rules }
    }

    pub fn check_area(&self, Area { pool, datacenter }: &Area) -> Result<(), Obstacle> {
        self.check_place(pool, datacenter)
    }

    pub fn check(&self, node: &Node) -> Result<(), Obstacle> {
        let (host, group) = (&*node.fingerprint, self.group);
        self.check_place(&host.pool, &host.datacenter)?;
        if let Some(task) = group.tasks.iter().find(|task| !host.drivers.contains(&task.driver)) {
            return Err(Obstacle::MissingDriver(task.driver.clone()));
        }
        if group.bridge().is_some() && !host.bridges {
            return Err(Obstacle::NoBridge);
        }
        let is_met = |rule: &Option<Rule>| rule.as_ref().is_some_and(|rule| rule.holds(node.id, host));
        if let Some((constraint, _)) = self.rules.iter().find(|(_, rule)| !is_met(rule)) {
            return Err(Obstacle::Constraint(excerpt(&constraint.to_string())));
        }
        for volume in group.volumes.values() {
            match host.host_volumes.get(&volume.source) {
                None => return Err(Obstacle::MissingVolume(excerpt(&volume.source))),
                Some(offered) if offered.read_only && !volume.read_only => {
                    return Err(Obstacle::ReadOnlyVolume(excerpt(&volume.source)));
                }
                Some(_) => {}
            }
        }
        let mut networks = group.ports().filter_map(|port| port.host_network);
        let missing = networks.find(|name| !host.host_networks.contains_key(*name));
        missing.map_or(Ok(()), |name| Err(Obstacle::MissingNetwork(excerpt(name))))
    }

    fn check_place(&self, pool: &str, datacenter: &str) -> Result<(), Obstacle> {
        if ![pool, ALL_POOLS].contains(&self.job.pool()) {
            Err(Obstacle::Pool(pool.to_owned()))
        } else if !self.job.allows_datacenter(datacenter) {
            Err(Obstacle::Datacenter(datacenter.to_owned()))
        } else {
            Ok(())
        }
    }
}

/// An obstacle goes into the log once for each group, so it can't quote a user's text whole.
pub fn excerpt(text: &str) -> String {
    const MAX_BYTES: usize = 200;
    match text.split_at(text.floor_char_boundary(MAX_BYTES)) {
        (whole, "") => whole.to_owned(),
        (start, _) => format!("{start}..."),
    }
}

/// The constraints on `group` that depend on where its siblings are.
pub fn distinctions<'a>(
    job: &'a Job,
    group: &'a TaskGroup,
) -> impl Iterator<Item = (Scope<'a>, Distinct<'a>)> {
    constraints(job, group).filter_map(|(scope, constraint)| Some((scope, constraint.distinct()?)))
}

fn constraints<'a>(job: &'a Job, group: &'a TaskGroup) -> impl Iterator<Item = (Scope<'a>, &'a Constraint)> {
    let own = group.constraints.iter().chain(group.tasks.iter().flat_map(|task| &task.constraints));
    (job.constraints.iter().map(|constraint| (Scope::Job, constraint)))
        .chain(own.map(|constraint| (Scope::Group(&group.name), constraint)))
}
