//! The rules for a `job` block, and for placement rules at any level.

use super::{Checker, Place};
use crate::{
    Affinity, Constraint, Diagnostic, Job, JobType, Parameterized, Periodic, Spread, limits::MAX_COUNT,
};

const COMPARISONS: [&str; 9] = ["=", "==", "is", "!=", "not", "<", "<=", ">", ">="];
const MATCHES: [&str; 6] =
    ["regexp", "version", "semver", "set_contains", "set_contains_all", "set_contains_any"];
const OF_CONSTRAINTS: [&str; 4] = ["distinct_hosts", "distinct_property", "is_set", "is_not_set"];

impl Checker<'_> {
    pub(super) fn job(&mut self) {
        let (job, at) = (self.job, Place::JOB);
        self.name(at.field("ID"), "the job's ID", &job.id);
        self.require(!job.id.contains(' '), at.field("ID"), "the job's ID can't hold a space");
        let is_plain = job.name.len() <= 1024 && !job.name.contains(char::is_control);
        self.require(is_plain, at.field("Name"), "the job's name must be one line of at most 1024 bytes");
        self.name(at.field("Namespace"), "the namespace", &job.namespace);
        self.one_of(at.field("Type"), job.job_type.as_str(), JobType::WORDS);
        self.within(at.field("Priority"), job.priority, 1, 100);
        self.require(
            !job.datacenters.contains(&String::new()),
            at.field("Datacenters"),
            "a datacenter's name is empty",
        );
        self.placement(at, &job.constraints, &job.affinities, &job.spreads);
        self.labels(at, "Meta", &job.meta);
        job.periodic.iter().for_each(|periodic| self.periodic(at.field("Periodic"), periodic));
        job.parameterized_job
            .iter()
            .for_each(|parameters| self.parameterized(at.field("ParameterizedJob"), parameters));
        self.groups(job);
    }

    fn groups(&mut self, job: &Job) {
        let at = Place::JOB;
        self.require(!job.task_groups.is_empty(), at, "the job has no `group`");
        self.unique(at, "TaskGroups", &job.task_groups, |group| &group.name);
        self.each(at, "TaskGroups", &job.task_groups, Self::group);

        let mut total = 0_u32;
        let past_limit = job.task_groups.iter().position(|group| {
            total = total.saturating_add(group.count());
            total > MAX_COUNT
        });
        if let Some(index) = past_limit {
            let message = format!("this `count` takes the job past the limit of {MAX_COUNT} allocations");
            self.error(at.item("TaskGroups", index).field("Count"), message);
        }
        let with_canaries =
            || job.task_groups.iter().map(|group| &group.update).filter(|update| update.canary > 0);
        if with_canaries().any(|update| update.auto_promote)
            && !with_canaries().all(|update| update.auto_promote)
        {
            self.warn(
                at,
                Diagnostic::warning("`auto_promote` acts only if every group with canaries sets it"),
            );
        }
    }

    fn batch_only(&mut self, at: Place) {
        let is_batch = matches!(self.job.job_type, JobType::Batch | JobType::Sysbatch);
        self.require(is_batch, at, "this is only for jobs of type \"batch\" or \"sysbatch\"");
    }

    fn periodic(&mut self, at: Place, periodic: &Periodic) {
        if !periodic.enabled {
            return;
        }
        self.batch_only(at);
        self.require(
            periodic.spec.is_empty() != periodic.specs.is_empty(),
            at,
            "set either `cron` or `crons`",
        );
        let is_cron = |spec: &String| spec.starts_with('@') || spec.split_whitespace().count() >= 5;
        let message =
            "a schedule has at least five fields, as in \"0 3 * * *\", or is a word such as \"@daily\"";
        self.require(periodic.spec.is_empty() || is_cron(&periodic.spec), at.field("Spec"), message);
        self.require(periodic.specs.iter().all(is_cron), at.field("Specs"), message);
    }

    fn parameterized(&mut self, at: Place, parameters: &Parameterized) {
        self.batch_only(at);
        self.one_of(at.field("Payload"), &parameters.payload, &["", "optional", "required", "forbidden"]);
        let required: std::collections::BTreeSet<_> = parameters.meta_required.iter().collect();
        if let Some(key) = parameters.meta_optional.iter().find(|key| required.contains(key)) {
            self.error(at.field("MetaOptional"), format!("{key:?} can't be both required and optional"));
        }
    }

    pub(super) fn placement(
        &mut self,
        at: Place,
        constraints: &[Constraint],
        affinities: &[Affinity],
        spreads: &[Spread],
    ) {
        self.each(at, "Constraints", constraints, Self::constraint);
        self.each(at, "Affinities", affinities, Self::affinity);
        self.each(at, "Spreads", spreads, Self::spread);
    }

    fn constraint(&mut self, at: Place, Constraint { l_target, r_target, operand }: &Constraint) {
        self.one_of(at.field("Operand"), operand, &[&COMPARISONS[..], &MATCHES, &OF_CONSTRAINTS].concat());
        if operand != "distinct_hosts" {
            self.given(at.field("LTarget"), l_target);
        }
        match operand.as_str() {
            "distinct_hosts" | "regexp" => {}
            "distinct_property" => {
                let is_count = r_target.is_empty() || r_target.parse::<u64>().is_ok_and(|count| count > 0);
                self.require(is_count, at.field("RTarget"), "`value` must be a whole number, 1 or more");
            }
            "is_set" | "is_not_set" => {
                self.require(r_target.is_empty(), at.field("RTarget"), "this operator takes no `value`")
            }
            _ => self.given(at.field("RTarget"), r_target),
        }
    }

    fn not_on_every_node(&mut self, at: Place) {
        self.require(
            self.job.job_type != JobType::System,
            at,
            "a system job runs on every node, so it can't have this",
        );
    }

    fn affinity(&mut self, at: Place, affinity: &Affinity) {
        self.not_on_every_node(at);
        self.one_of(at.field("Operand"), &affinity.operand, &[&COMPARISONS[..], &MATCHES].concat());
        self.given(at.field("LTarget"), &affinity.l_target);
        self.given(at.field("RTarget"), &affinity.r_target);
        self.within(at.field("Weight"), affinity.weight, -100, 100);
        self.require(affinity.weight != 0, at.field("Weight"), "`weight` can't be zero");
    }

    fn spread(&mut self, at: Place, spread: &Spread) {
        self.not_on_every_node(at);
        self.given(at.field("Attribute"), &spread.attribute);
        self.within(at.field("Weight"), spread.weight, 1, 100);
        let targets = &spread.spread_target;
        self.unique(at, "SpreadTarget", targets, |target| &target.value);
        self.each(at, "SpreadTarget", targets, |this, at, target| {
            this.within(at.field("Percent"), target.percent, 0, 100)
        });
        let total = targets.iter().fold(0_i64, |total, target| total.saturating_add(target.percent));
        self.require(total <= 100, at, "the targets add up to more than 100 percent");
    }
}
