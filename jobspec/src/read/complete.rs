//! Inheritance, and the defaults that depend on other fields. The rest are declared in the model.
//!
//! Completing a job that is already complete changes nothing, so a fetched job can be sent back.

use crate::{
    Diagnostic, GoDuration, JobType, ReschedulePolicy, UpdateStrategy,
    limits::MAX_EXPANSION_BYTES,
    model::{
        draft::{Content, Draft},
        schema::Shaped,
        view::{View, Viewed},
    },
};

const DAY: GoDuration = GoDuration::from_secs(24 * 60 * 60);

/// Fields that HCL allows on a job or group only so that its tasks inherit them.
pub(super) const FOR_TASKS: [&str; 2] = ["Vault", "Secrets"];

pub(super) fn job(job: &mut Draft) -> Result<(), Diagnostic> {
    job.unset_blank(&["ID", "Name", "Namespace", "Region", "Type", "Priority"]);
    for (missing, other) in [("Name", "ID"), ("ID", "Name")] {
        if let Some(other) = job.get(other).cloned() {
            job.fill(missing, other);
        }
    }
    let job_type = job.get("Type").map_or(JobType::Service, JobType::from_draft);
    match job.get("Update") {
        // How a server writes that there is none.
        Some(update) if UpdateStrategy::from_draft(update) == UpdateStrategy::none() => {
            drop(job.take("Update"))
        }
        _ => {}
    }
    if matches!(job_type, JobType::Service | JobType::System) {
        job.fill("Update", Draft::block(None));
    }
    if let Some(periodic) = job.get_mut("Periodic") {
        periodic.unset_blank(&["TimeZone", "SpecType"]);
    }
    rules(job);

    let mut groups = job.take_items("TaskGroups");
    let mut heir = Heir { job, job_type, copied: 0 };
    groups.iter_mut().try_for_each(|group| heir.group(group))?;
    job.set("TaskGroups", Content::List(groups));
    Ok(())
}

struct Heir<'a> {
    job: &'a Draft,
    job_type: JobType,
    /// Many heirs of one large block would multiply a small file into a huge job.
    copied: usize,
}

impl Heir<'_> {
    fn charge(&mut self, bytes: usize) -> Result<(), Diagnostic> {
        self.copied += bytes;
        if self.copied > MAX_EXPANSION_BYTES {
            let limit = MAX_EXPANSION_BYTES >> 20;
            return Err(Diagnostic::error(format!(
                "with its defaults, this job expands past the limit of {limit} MiB"
            ))
            .help("split it into several jobs"));
        }
        Ok(())
    }

    /// Gives `child` the block `name`, with the fields that it lacks taken from `parent`.
    fn inherit(
        &mut self,
        child: &mut Draft,
        name: &'static str,
        parent: Option<&Draft>,
    ) -> Result<(), Diagnostic> {
        let Some(parent) = parent else { return Ok(()) };
        self.charge(parent.weight())?;
        match child.get_mut(name) {
            Some(own) => own.inherit(parent),
            None => child.set(name, parent.clone()),
        }
        Ok(())
    }

    fn group(&mut self, group: &mut Draft) -> Result<(), Diagnostic> {
        self.charge(size_of::<crate::TaskGroup>())?;
        self.policies(group)?;
        rules(group);
        scaling(group);
        let group_name = group.text_of("Name").unwrap_or_default();
        let base = format!("{}-{group_name}", self.job.text_of("Name").unwrap_or_default());
        self.charge(base.len())?;
        group.each("Services").iter_mut().try_for_each(|service| self.service(service, &base))?;
        for (name, blank) in [("Consul", "Cluster"), ("Disconnect", "Reconcile")] {
            group.get_mut(name).into_iter().for_each(|block| block.unset_blank(&[blank]));
        }
        if let Some(Draft { content: Content::Map(volumes), .. }) = group.get_mut("Volumes") {
            volumes.iter_mut().for_each(|(name, volume)| volume.fill("Name", Draft::text(name)));
        }

        let mut tasks = group.take_items("Tasks");
        tasks.iter_mut().try_for_each(|task| self.task(task, group, &base))?;
        group.set("Tasks", Content::List(tasks));
        Ok(())
    }

    fn policies(&mut self, group: &mut Draft) -> Result<(), Diagnostic> {
        for (name, in_job) in
            [("Update", "Update"), ("ReschedulePolicy", "Reschedule"), ("Migrate", "Migrate")]
        {
            self.inherit(group, name, self.job.get(in_job))?;
        }
        if group.get("Update").is_none() {
            group.set("Update", drafted(&UpdateStrategy::none()));
        }
        if self.job_type == JobType::Service {
            group.fill("Migrate", Draft::block(None));
            return Ok(());
        }
        let reschedule = match self.job_type {
            JobType::Batch => ReschedulePolicy {
                attempts: 1,
                interval: DAY,
                delay: GoDuration::from_secs(5),
                delay_function: crate::DelayFunction::Constant,
                ..ReschedulePolicy::none()
            },
            _ => ReschedulePolicy::none(),
        };
        self.inherit(group, "ReschedulePolicy", Some(&drafted(&reschedule)))?;
        let restart = crate::RestartPolicy { attempts: 3, interval: DAY, ..Default::default() };
        self.inherit(
            group,
            "RestartPolicy",
            (self.job_type != JobType::System).then(|| drafted(&restart)).as_ref(),
        )
    }

    fn task(&mut self, task: &mut Draft, group: &Draft, base: &str) -> Result<(), Diagnostic> {
        self.charge(size_of::<crate::Task>() + base.len())?;
        self.inherit(task, "RestartPolicy", group.get("RestartPolicy"))?;
        if task.get("Vault").is_none() {
            self.inherit(task, "Vault", group.get("Vault").or(self.job.get("Vault")))?;
        }
        for secret in
            [group, self.job].into_iter().filter_map(|parent| parent.get("Secrets")).flat_map(Draft::items)
        {
            self.charge(secret.weight())?;
            task.push("Secrets", secret.clone());
        }
        if task.get("Lifecycle").is_some_and(|block| block.fields().iter().all(|(_, value)| value.is_blank()))
        {
            task.take("Lifecycle");
        }
        let blanks: [(_, &[_]); 3] = [
            ("Vault", &["Cluster"]),
            ("Consul", &["Cluster"]),
            ("CSIPluginConfig", &["MountDir", "StagePublishBaseDir", "HealthTimeout"]),
        ];
        for (name, blank) in blanks {
            task.get_mut(name).into_iter().for_each(|block| block.unset_blank(blank));
        }
        rules(task);
        resources(task);
        task.each("Artifacts").iter_mut().for_each(artifact);
        task.each("Templates").iter_mut().for_each(template);
        let base = format!("{base}-{}", task.text_of("Name").unwrap_or_default());
        task.each("Services").iter_mut().try_for_each(|service| self.service(service, &base))
    }

    fn service(&mut self, service: &mut Draft, default_name: &str) -> Result<(), Diagnostic> {
        self.charge(size_of::<crate::Service>() + default_name.len())?;
        service.unset_blank(&["Name", "AddressMode", "Provider", "Cluster", "OnUpdate"]);
        service.fill("Name", Draft::text(default_name));
        if let Some(weights) = service.get_mut("Weights") {
            weights.unset_blank(&["Passing", "Warning"]);
        }
        if let Some(sidecar) = service.get_mut("Connect").and_then(|connect| connect.get_mut("SidecarTask")) {
            resources(sidecar);
        }
        let mut checks = service.take_items("Checks");
        for check in &mut checks {
            self.charge(size_of::<crate::Check>())?;
            check.unset_blank(&["OnUpdate"]);
            if check.get("OnUpdate").is_none() {
                self.inherit(check, "OnUpdate", service.get("OnUpdate"))?;
            }
            if let Some(restart) = check.get_mut("CheckRestart") {
                restart.unset_blank(&["Limit", "IgnoreWarnings"]);
            }
            self.inherit(check, "CheckRestart", service.get("CheckRestart"))?;
            if let Some(restart) = check.get_mut("CheckRestart") {
                restart.fill("Grace", Content::Integer(GoDuration::from_secs(1).0));
            }
            for count in ["SuccessBeforePassing", "FailuresBeforeCritical", "FailuresBeforeWarning"] {
                if check.integer_of(count).is_some_and(i64::is_negative) {
                    check.take(count);
                }
            }
        }
        service.set("Checks", Content::List(checks));
        Ok(())
    }
}

fn rules(block: &mut Draft) {
    for name in ["Constraints", "Affinities"] {
        block.each(name).iter_mut().for_each(|rule| rule.unset_blank(&["Operand"]));
    }
}

/// A group's `count` and its policy's `min` each default to the other.
fn scaling(group: &mut Draft) {
    let Some(mut policy) = group.take("Scaling") else { return };
    group.fill("Count", policy.get("Min").cloned().unwrap_or(Content::Integer(1).into()));
    policy.fill("Min", Content::Integer(group.integer_of("Count").unwrap_or(1)));
    policy.fill("Enabled", Content::Flag(true));
    policy.unset_blank(&["Type"]);
    policy.fill("Type", Draft::text("horizontal"));
    group.set("Scaling", policy);
}

fn resources(task: &mut Draft) {
    match task.get_mut("Resources") {
        Some(resources) if resources.integer_of("Cores").is_some_and(|cores| cores != 0) => {
            resources.fill("CPU", Content::Integer(0));
        }
        _ => {}
    }
}

fn artifact(artifact: &mut Draft) {
    if artifact.text_of("GetterMode") == Some("file") {
        let source = artifact.text_of("GetterSource").unwrap_or_default();
        let destination = match source.rsplit('/').find(|name| !name.is_empty()) {
            Some(name) => format!("local/{name}"),
            None => "local".to_owned(),
        };
        artifact.fill("RelativeDest", Draft::text(destination));
    }
}

fn template(template: &mut Draft) {
    if template.text_of("ChangeMode") == Some("signal") {
        template.fill("ChangeSignal", Draft::text("SIGHUP"));
    }
    if let Some(Draft { content: Content::Text(signal), .. }) = template.get_mut("ChangeSignal") {
        signal.make_ascii_uppercase();
    }
}

/// A policy, as if it had been written out in full.
fn drafted(policy: &dyn Viewed) -> Draft {
    let mut draft = Draft::block(None);
    for member in policy.view().members() {
        match member.value.view() {
            View::Text(text) => draft.set(member.field.json, Draft::text(text)),
            View::Integer(number) | View::Duration(GoDuration(number)) => {
                draft.set(member.field.json, Content::Integer(number));
            }
            View::Flag(flag) => draft.set(member.field.json, Content::Flag(flag)),
            _ => {}
        }
    }
    draft
}
