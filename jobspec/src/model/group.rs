//! The `group` block: tasks that are placed together.

use std::collections::BTreeMap;

use super::{
    Affinity, Constraint, Consul, Disconnect, EphemeralDisk, GoDuration, Labels, MigrateStrategy, Network,
    PortRequest, ReschedulePolicy, RestartPolicy, ScalingPolicy, Service, Spread, Task, UpdateStrategy,
    Volume, unsigned,
};
use crate::runtime::Room;

blocks! {
    pub struct TaskGroup {
        name: String as "Name" in label;
        count: i64 as "Count" = 1;
        tasks: Vec<Task> as "Tasks" in "task";
        constraints: Vec<Constraint> as "Constraints" in "constraint";
        affinities: Vec<Affinity> as "Affinities" in "affinity";
        spreads: Vec<Spread> as "Spreads" in "spread";
        volumes: BTreeMap<String, Volume> as "Volumes" in "volume";
        /// What the tasks inherited. Only the tasks' own copies have any effect.
        restart_policy: RestartPolicy as "RestartPolicy" in "restart";
        /// [`ReschedulePolicy::none`] for the job types that have none.
        reschedule_policy: ReschedulePolicy as "ReschedulePolicy" in "reschedule";
        /// [`UpdateStrategy::none`] for the job types that have none.
        update: UpdateStrategy as "Update";
        migrate: Option<MigrateStrategy> as "Migrate";
        disconnect: Option<Box<Disconnect>> as "Disconnect";
        ephemeral_disk: EphemeralDisk as "EphemeralDisk";
        networks: Vec<Network> as "Networks" in "network";
        meta: Labels as "Meta";
        services: Vec<Service> as "Services" in "service";
        shutdown_delay: GoDuration as "ShutdownDelay";
        stop_after_client_disconnect: GoDuration as "StopAfterClientDisconnect";
        max_client_disconnect: GoDuration as "MaxClientDisconnect";
        prevent_reschedule_on_lost: bool as "PreventRescheduleOnLost";
        scaling: Option<Box<ScalingPolicy>> as "Scaling";
        consul: Option<Box<Consul>> as "Consul";
    }
}

impl TaskGroup {
    pub fn count(&self) -> u32 {
        unsigned(self.count)
    }

    pub fn task(&self, name: &str) -> Option<&Task> {
        self.tasks.iter().find(|task| task.name == name)
    }

    /// The most that one allocation needs at any moment. Tasks that never run together share room.
    pub fn room(&self) -> Room {
        let sum = |runs: fn(&Task) -> bool| {
            self.tasks.iter().filter(|task| runs(task)).map(Task::room).fold(Room::default(), Room::plus)
        };
        let phases = [sum(Task::runs_before_main), sum(Task::runs_with_main), sum(Task::runs_after_main)];
        Room {
            cpu_mhz: phases.iter().map(|room| room.cpu_mhz).max().unwrap_or(0),
            memory_mb: phases.iter().map(|room| room.memory_mb).max().unwrap_or(0),
            disk_mb: self.ephemeral_disk.size_mb().into(),
        }
    }

    /// Every port of one allocation: the group's, those in its tasks' `resources`, and its proxy's.
    ///
    /// Validation makes sure that no two share a label.
    pub fn ports(&self) -> impl Iterator<Item = PortRequest<'_>> {
        let of_tasks = self.tasks.iter().flat_map(|task| &task.resources.networks);
        self.networks.iter().chain(of_tasks).flat_map(Network::ports).chain(self.proxy_port())
    }

    /// The `network` block that gives each allocation a network namespace of its own, if one does.
    pub fn bridge(&self) -> Option<&Network> {
        self.networks.first().filter(|network| network.mode == "bridge")
    }

    /// Whether any service is out of use while this task is down. See [`Service::is_backed`].
    pub fn serves_through(&self, task: &Task) -> bool {
        let needs =
            |it: &Service| it.named_task(self).map_or(task.hook().is_none(), |it| it.name == task.name);
        task.is_proxy() || !task.services.is_empty() || self.services.iter().any(needs)
    }

    /// The group's services, then each task's, with the task that owns it.
    pub fn all_services(&self) -> impl Iterator<Item = (Option<&Task>, &Service)> {
        let of_tasks =
            self.tasks.iter().flat_map(|task| task.services.iter().map(move |service| (Some(task), service)));
        self.services.iter().map(|service| (None, service)).chain(of_tasks)
    }
}
