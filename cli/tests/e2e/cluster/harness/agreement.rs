//! The rules that every test is held to.

use std::collections::BTreeSet;

use drover_proto::api::{
    Allocation, DesiredStatus, Evaluation, JobDetail, JobStub, Node, NodeStatus, RegisterResponse,
    ServiceRegistration,
};

use super::{
    Cluster, Member, Process,
    api::{self, is_running},
    host, settles,
};

const NONE: [&str; 0] = [];

impl Cluster {
    /// Ends a test. With no nudge the three views must come to agree, `drover audit` must find nothing,
    /// and evaluating every job again must change nothing. Then a purge must leave nothing at all.
    #[track_caller]
    pub(crate) fn finish(self) {
        self.await_agreement();
        let (before, jobs) = (self.roll(), self.get::<Vec<JobStub>>("/v1/jobs"));
        for job in jobs.iter().filter(|job| !job.stop) {
            self.call::<RegisterResponse>("PUT", &format!("/v1/job/{}/evaluate", job.id));
        }
        self.await_agreement();
        assert!(self.roll().is_subset(&before), "{before:#?}\nbecame {:#?}", self.roll());
        self.drover("audit");

        for job in jobs {
            self.drover(&format!("stop --purge {}", job.id));
        }
        self.await_agreement();
        assert_eq!((self.allocations(), self.deployments()), (vec![], vec![]));
        for member in self.servers.iter().chain(&self.agents) {
            assert!(!member.log().contains("panicked"), "{} panicked", member.name);
        }
    }

    #[track_caller]
    pub(crate) fn await_agreement(&self) {
        let ours: BTreeSet<_> = self.allocations().into_iter().map(|it| it.id).chain(self.starts()).collect();
        let disagreements = || {
            let allocations = self.allocations();
            [
                self.against_agents(),
                self.against_jobs(&allocations),
                self.against_catalogue(&allocations),
                self.against_hosts(&allocations, &ours),
            ]
            .concat()
        };
        settles(disagreements, NONE);
    }

    /// A node stays ready while its agent restarts, so each must also be within reach.
    fn against_agents(&self) -> Vec<String> {
        let server = self.http(self.leader());
        let answers = |node: &Node| {
            let path = format!("/v1/client/inventory?node_id={}", node.id);
            api::request(server, "GET", &path).is_some_and(|(status, _)| status == 200)
        };
        let (ready, up) = (self.nodes(NodeStatus::Ready), self.agents.iter().filter(|agent| agent.is_up()));
        let names = ready.iter().map(|node| node.name.clone());
        let mute =
            ready.iter().filter(|node| !answers(node)).map(|node| format!("{} does not answer", node.name));
        match compare("the ready nodes", names, up.map(|agent| agent.name.clone()).collect()) {
            Some(difference) => vec![difference],
            None => mute.collect(),
        }
    }

    fn against_jobs(&self, allocations: &[Allocation]) -> Vec<String> {
        let wanted = self.get::<Vec<JobStub>>("/v1/jobs").into_iter().filter(|job| !job.stop);
        let mut declared = Vec::new();
        for job in wanted.map(|job| self.get::<JobDetail>(&format!("/v1/job/{}", job.id)).spec) {
            for group in &job.task_groups {
                declared.extend((0..group.count()).map(|slot| format!("{}.{}[{slot}]", job.id, group.name)));
            }
        }
        let live = allocations.iter().filter(|it| !it.client_status.has_ended());
        let unsettled = live.clone().filter(|it| !is_running(it)).map(|it| format!("{} is unsettled", it.id));
        let active = self.deployments().into_iter().filter(|it| !it.status.has_ended());
        let active = active.map(|it| format!("a deployment of {} is {}", it.job_id, it.status));
        let slots = compare("the live slots", live.map(|it| it.name.clone()), declared);
        let open =
            self.get::<Vec<Evaluation>>("/v1/evaluations").into_iter().filter(|it| !it.status.has_ended());
        let open = open.map(|it| format!("an evaluation of {} is {}", it.job_id, it.status));
        unsettled.chain(active).chain(open).chain(slots).collect()
    }

    fn against_catalogue(&self, allocations: &[Allocation]) -> Vec<String> {
        let listed: BTreeSet<_> = self.catalogue().into_iter().map(|instance| instance.alloc_id).collect();
        compare("the listed allocations", listed.into_iter(), running(allocations)).into_iter().collect()
    }

    /// An agent that is down is not judged.
    fn against_hosts(&self, allocations: &[Allocation], ours: &BTreeSet<String>) -> Vec<String> {
        let agents = || self.agents.iter().filter(|agent| agent.is_up());
        let (running, mut processes) = (running(allocations), self.site.processes());
        processes.retain(|process| self.agent_of(process).is_up());
        let mains = processes.iter().filter(|it| it.is_main()).map(|it| it.allocation().to_owned());

        let mut found = Vec::new();
        found.extend(compare("the allocations with a task", mains, running.clone()));
        let strays = processes.iter().filter(|it| !running.iter().any(|id| id == it.allocation()));
        found.extend(strays.map(|it| format!("{it:?} is left")));

        let away: Vec<_> = self.agents.iter().filter(|it| !it.is_up()).flat_map(Member::folders).collect();
        let ended: Vec<_> = ours.iter().filter(|id| !running.contains(id) && !away.contains(id)).collect();
        let left = host::scaffolding().into_iter().filter(|it| ended.iter().any(|id| it.contains(*id)));
        found.extend(left.map(|it| format!("{it} is left")));
        let unknown =
            agents().flat_map(Member::folders).filter(|id| allocations.iter().all(|it| it.id != *id));
        found.extend(unknown.map(|id| format!("a folder is left of {id}")));
        found
    }

    /// Holds at every instant. What is listed before and after a look at the allocations was listed
    /// during it, since an allocation that has stopped never runs again.
    pub(crate) fn check_that_only_live_allocations_are_listed(&self) {
        let (before, allocations, after) = (self.catalogue(), self.allocations(), self.catalogue());
        let is_live = |listed: &ServiceRegistration| {
            let is_wanted =
                |it: &Allocation| it.desired_status == DesiredStatus::Run && !it.client_status.has_ended();
            allocations.iter().find(|it| it.id == listed.alloc_id).map(is_wanted)
        };
        for listed in &after {
            let was_listed = before.iter().any(|it| it.alloc_id == listed.alloc_id);
            assert!(is_live(listed).unwrap_or(!was_listed), "{listed:?} is listed beside {allocations:#?}");
        }
    }

    /// Holds at every instant. It takes two looks, since one is not instant.
    pub(crate) fn check_that_no_task_runs_twice(&self) {
        let (before, mut both) = (self.tasks(), self.tasks());
        both.retain(|task| before.contains(task));
        let key =
            |task: &Process| (task.allocation().to_owned(), task.variable("NOMAD_TASK_NAME").to_owned());
        assert_eq!(both.iter().map(key).collect::<BTreeSet<_>>().len(), both.len(), "{both:#?}");
    }
}

fn running(allocations: &[Allocation]) -> Vec<String> {
    allocations.iter().filter(|it| is_running(it)).map(|it| it.id.clone()).collect()
}

fn compare(what: &str, actual: impl Iterator<Item = String>, mut expected: Vec<String>) -> Option<String> {
    let mut actual: Vec<_> = actual.collect();
    actual.sort();
    expected.sort();
    (actual != expected).then(|| format!("{what} are {actual:?}, not {expected:?}"))
}
