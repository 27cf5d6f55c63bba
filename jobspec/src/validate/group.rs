//! The rules for a `group` block.

use super::{Checker, Place};
use crate::{
    Diagnostic, Disconnect, GoDuration, JobType, ScalingPolicy, TaskGroup, Volume,
    limits::{MAX_MEMBERS, MAX_RULES, MAX_SERVICES, MAX_TAG_BYTES},
};

impl Checker<'_> {
    pub(super) fn group(&mut self, at: Place, group: &TaskGroup) {
        self.name(at.field("Name"), "the group's name", &group.name);
        self.at_least(at.field("Count"), group.count, 0);
        if self.job.job_type == JobType::System {
            self.require(
                group.count <= 1,
                at.field("Count"),
                "a system job runs once on each node, so `count` can't exceed 1",
            );
        }
        if self.job.job_type == JobType::Sysbatch && group.count > 1 {
            self.warn(
                at.field("Count"),
                Diagnostic::warning("a sysbatch job runs once on each node, whatever its `count`"),
            );
        }
        self.placement(at, &group.constraints, &group.affinities, &group.spreads);
        self.labels(at, "Meta", &group.meta);
        self.at_least(at.field("ShutdownDelay"), group.shutdown_delay, GoDuration::ZERO);
        self.within(
            at.field("EphemeralDisk").field("SizeMB"),
            group.ephemeral_disk.size_mb,
            10,
            u32::MAX.into(),
        );
        self.sizes(at, group);
        self.policies(at, group);
        self.networks(at, group);
        self.services(at, group);
        group.volumes.iter().for_each(|(name, volume)| self.volume(at.entry("Volumes", name), group, volume));
        group.disconnect.iter().for_each(|disconnect| self.disconnect(at.field("Disconnect"), disconnect));
        group.scaling.iter().for_each(|policy| self.scaling(at.field("Scaling"), group.count, policy));

        self.require(!group.tasks.is_empty(), at, "the group has no `task`");
        self.few(at, "tasks", group.tasks.len());
        self.unique(at, "Tasks", &group.tasks, |task| &task.name);
        self.each(at, "Tasks", &group.tasks, |this, at, task| this.task(at, group, task));
        if let Some((second, _)) = group.tasks.iter().enumerate().filter(|(_, task)| task.leader).nth(1) {
            self.error(
                at.item("Tasks", second).field("Leader"),
                "only one task of a group can be its leader",
            );
        }
        let has_main = group.tasks.is_empty() || group.tasks.iter().any(|task| task.lifecycle.is_none());
        self.needs(has_main, at, "the group needs a main task, which is one with no `lifecycle`");
    }

    /// What every server holds or works out for each allocation.
    fn sizes(&mut self, at: Place, group: &TaskGroup) {
        let job = self.job;
        let of_tasks = group.tasks.iter().map(|task| task.constraints.len() + task.affinities.len());
        let of_job = job.constraints.len() + job.affinities.len() + job.spreads.len();
        let own = group.constraints.len() + group.affinities.len() + group.spreads.len();
        let tags = group.all_services().flat_map(|(_, it)| it.tags.iter().chain(&it.canary_tags));
        let meta = group.all_services().flat_map(|(_, it)| it.meta.iter().chain(&it.canary_meta));
        let meta = meta.flat_map(|(key, value)| [key, value]);
        for (what, size, limit) in [
            ("constraints, affinities and spreads", of_tasks.sum::<usize>() + of_job + own, MAX_RULES),
            ("services", group.all_services().count(), MAX_SERVICES),
            (
                "bytes of tags and service meta",
                tags.chain(meta).map(|tag| tag.len() + 1).sum(),
                MAX_TAG_BYTES,
            ),
            ("ports", group.ports().count(), MAX_MEMBERS),
        ] {
            if size > limit {
                self.error(at, format!("the group's {size} {what} are past the limit of {limit}"));
            }
        }
    }

    fn volume(&mut self, at: Place, group: &TaskGroup, volume: &Volume) {
        self.needs_one_of(at.field("Type"), &volume.volume_type, &["host", "csi"]);
        self.given(at.field("Source"), &volume.source);
        if volume.per_alloc {
            self.require(
                group.update.canary == 0,
                at.field("PerAlloc"),
                "`per_alloc` can't be used with canaries",
            );
            self.require(!volume.sticky, at.field("PerAlloc"), "`per_alloc` can't be used with `sticky`");
        }
        if volume.volume_type == "csi" {
            self.given(at.field("AccessMode"), &volume.access_mode);
            self.given(at.field("AttachmentMode"), &volume.attachment_mode);
        }
    }

    fn disconnect(&mut self, at: Place, disconnect: &Disconnect) {
        let Disconnect { lost_after, stop_on_client_after, reconcile, .. } = disconnect;
        self.at_least(at.field("LostAfter"), *lost_after, GoDuration::ZERO);
        self.at_least(at.field("StopOnClientAfter"), *stop_on_client_after, GoDuration::ZERO);
        let has_one = lost_after.is_zero() || stop_on_client_after.is_zero();
        self.require(has_one, at, "set either `lost_after` or `stop_on_client_after`");
        self.one_of(
            at.field("Reconcile"),
            reconcile,
            &["best_score", "keep_original", "keep_replacement", "longest_running"],
        );
    }

    fn scaling(&mut self, at: Place, count: i64, policy: &ScalingPolicy) {
        let (min, Some(max)) = (policy.min.unwrap_or(0), policy.max) else {
            return self.error(at, "`max` is missing");
        };
        self.at_least(at.field("Min"), min, 0);
        self.require((min..=max).contains(&count), at, "the group's `count` must be from `min` to `max`");
    }
}
