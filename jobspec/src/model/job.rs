//! The `job` block.

use super::{
    Affinity, Constraint, GoDuration, Labels, MigrateDefaults, Origin, RescheduleDefaults, Spread, TaskGroup,
    UpdateStrategy,
};

choices! {
    pub enum JobType {
        Service = "service",
        Batch = "batch",
        System = "system",
        Sysbatch = "sysbatch",
    }
}

blocks! {
    /// What a user asked to run. What the servers decide about it, such as its version, is not here.
    pub struct Job {
        id: String as "ID";
        name: String as "Name";
        namespace: String as "Namespace" = "default".into();
        region: String as "Region" = "global".into();
        job_type: JobType as "Type" in "type" = JobType::Service;
        priority: i64 as "Priority" = 50;
        all_at_once: bool as "AllAtOnce";
        datacenters: Vec<String> as "Datacenters";
        node_pool: String as "NodePool";
        constraints: Vec<Constraint> as "Constraints" in "constraint";
        affinities: Vec<Affinity> as "Affinities" in "affinity";
        spreads: Vec<Spread> as "Spreads" in "spread";
        task_groups: Vec<TaskGroup> as "TaskGroups" in "group";
        /// What the groups inherited. Only the groups' own copies have any effect.
        update: Option<Box<UpdateStrategy>> as "Update";
        /// Likewise.
        reschedule: Option<Box<RescheduleDefaults>> as "Reschedule";
        /// Likewise.
        migrate: Option<Box<MigrateDefaults>> as "Migrate";
        multiregion: Option<Box<Multiregion>> as "Multiregion";
        periodic: Option<Box<Periodic>> as "Periodic";
        parameterized_job: Option<Box<Parameterized>> as "ParameterizedJob" in "parameterized";
        meta: Labels as "Meta";
        ui: Option<Box<Ui>> as "UI";
    }
    + stored only {
        /// Set by [`Job::launched`] and [`Job::dispatched`].
        origin: Option<Box<Origin>>;
    }

    pub struct Periodic {
        enabled: bool as "Enabled" = true;
        spec: String as "Spec" in "cron";
        specs: Vec<String> as "Specs" in "crons";
        spec_type: String as "SpecType" in derived = "cron".into();
        prohibit_overlap: bool as "ProhibitOverlap";
        time_zone: String as "TimeZone" = "UTC".into();
    }

    pub struct Parameterized {
        payload: String as "Payload";
        meta_required: Vec<String> as "MetaRequired";
        meta_optional: Vec<String> as "MetaOptional";
    }

    pub struct Multiregion {
        strategy: MultiregionStrategy as "Strategy";
        regions: Vec<Region> as "Regions" in "region";
    }

    pub struct MultiregionStrategy {
        max_parallel: i64 as "MaxParallel";
        on_failure: String as "OnFailure";
    }

    pub struct Region {
        name: String as "Name" in label;
        count: i64 as "Count" = 1;
        datacenters: Vec<String> as "Datacenters";
        node_pool: String as "NodePool";
        meta: Labels as "Meta";
    }

    pub struct Ui {
        description: String as "Description";
        links: Vec<Link> as "Links" in "link";
    }

    pub struct Link {
        label: String as "Label";
        url: String as "URL";
    }

    /// What happens to a group's allocations when their node loses touch with the servers.
    pub struct Disconnect {
        lost_after: GoDuration as "LostAfter";
        replace: bool as "Replace" = true;
        reconcile: String as "Reconcile" = "best_score".into();
        stop_on_client_after: GoDuration as "StopOnClientAfter";
    }
}

impl Job {
    pub fn group(&self, name: &str) -> Option<&TaskGroup> {
        self.task_groups.iter().find(|group| group.name == name)
    }

    /// Whether each group runs once on every node that suits it.
    pub fn is_per_node(&self) -> bool {
        matches!(self.job_type, JobType::System | JobType::Sysbatch)
    }

    /// Whether its tasks are meant to end.
    pub fn is_finite(&self) -> bool {
        matches!(self.job_type, JobType::Batch | JobType::Sysbatch)
    }

    pub fn pool(&self) -> &str {
        if self.node_pool.is_empty() { "default" } else { &self.node_pool }
    }

    /// Whether `datacenters` names this one. `*` stands for any run of characters.
    pub fn allows_datacenter(&self, datacenter: &str) -> bool {
        self.datacenters.is_empty() || self.datacenters.iter().any(|pattern| matches(pattern, datacenter))
    }
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(first).and_then(|name| name.strip_suffix(last));
    between
        .and_then(|name| middle.split('*').try_fold(name, |name, part| Some(name.split_once(part)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::matches;

    #[test]
    fn a_star_in_a_datacenter_stands_for_any_run_of_characters() {
        for pattern in ["*", "eu-*", "*-1", "e*w*-1", "eu-west-1", "eu-west-1*"] {
            assert!(matches(pattern, "eu-west-1"), "{pattern}");
        }
        for pattern in ["", "eu", "us-*", "eu-west-1*1", "*t*w*"] {
            assert!(!matches(pattern, "eu-west-1"), "{pattern}");
        }
    }
}
