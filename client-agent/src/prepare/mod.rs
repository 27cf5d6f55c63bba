//! Getting one run of a task ready. It can be dropped at any point: every step may be repeated, and all that
//! it makes is found again by the allocation's id.

mod artifacts;
mod container;
mod nameserver;
mod proxy;
pub(crate) mod templates;
pub(crate) mod tend;

use std::{fmt::Display, time::Duration};

use drover_jobspec::{
    Driver, Labels, PROXY,
    runtime::{Step, TaskEventKind},
};

use crate::{
    drivers::program,
    engine::Remote,
    errand::{Errand, Place},
    host::note,
    network,
    reconciler::Refusal,
    supervisor::Runnable,
    workload::Workload,
};

/// How long a start waits for the servers before it makes do with the files of the run before.
const PATIENCE: Duration = Duration::from_secs(2);
/// After a failure that may pass, such as a full disk.
const RETRY_PAUSE: Duration = Duration::from_secs(5);

pub(crate) struct Preparation {
    pub workload: Workload,
    pub remote: Remote,
}

/// What to start, if nothing that can take long must come first.
pub(crate) fn at_once(workload: &Workload) -> Option<Result<Runnable, Refusal>> {
    let is_plain =
        workload.driver != Driver::Docker && workload.group().bridge().is_none() && !needs_files(workload);
    is_plain.then(|| runnable(workload, &Labels::new()))
}

fn needs_files(workload: &Workload) -> bool {
    !workload.task().artifacts.is_empty() || !workload.task().templates.is_empty()
}

fn runnable(workload: &Workload, variables: &Labels) -> Result<Runnable, Refusal> {
    Ok(Runnable::Program(Box::new(program::of(workload, variables)?)))
}

impl Preparation {
    pub(crate) async fn run(&self) -> Result<Runnable, Refusal> {
        let workload = &self.workload;
        workload
            .node
            .layout
            .create_private_dir(workload.id())
            .map_err(failed("make the allocation's folder"))?;
        let holder = self.connect().await?;
        if workload.task().is_proxy() {
            return self.prepare_proxy().await;
        }
        if needs_files(workload) || workload.driver == Driver::Docker {
            let furnished = Errand::Furnish(self.place(), workload.furnishing()?).run::<()>().await;
            furnished.map_err(while_trying("make the task's folders"))?;
        }
        self.fetch_artifacts().await?;
        let variables = self.render_templates().await?;
        let nameserver = self.open_nameserver(&variables).await?;
        self.await_proxy().await;
        match workload.driver {
            Driver::Docker => self.create_container(&variables, holder.as_deref(), nameserver).await,
            Driver::Exec | Driver::RawExec => runnable(workload, &variables),
        }
    }

    /// Keeps what a running task depends on up to date. Returns once nothing of that can change any more.
    pub(crate) async fn tend(&self) {
        if self.workload.task().is_proxy() {
            return self.tend_proxy().await;
        }
        tokio::join!(self.reopen_nameservers(), self.tend_templates());
    }

    /// Returns the container that holds the allocation's network, if one does.
    async fn connect(&self) -> Result<Option<String>, Refusal> {
        if self.workload.group().bridge().is_none() {
            return Ok(None);
        }
        let network = network::ensure(self.workload.clone())
            .await
            .map_err(failed("set up the allocation's network"))?;
        if network.is_new {
            let id = self.workload.id();
            let reason = "its network was lost, and has been made again";
            self.remote
                .with(move |engine| ["", PROXY].map(|task| engine.restart(id, task, reason).ok()))
                .await;
        }
        Ok(network.holder)
    }

    fn place(&self) -> Place {
        let (workload, task) = (&self.workload, self.workload.task().name.clone());
        Place {
            alloc_dir: workload.alloc_dir(),
            task,
            user: workload.user(&workload.environment(&Labels::new())),
        }
    }

    fn tell(&self, step: Step, message: String) {
        let (id, task) = (self.workload.id(), self.workload.task().name.clone());
        self.remote.tell(move |engine| engine.note(id, &task, TaskEventKind::Progress { step, message }));
    }

    /// Keeps a note of this kind about the task, for later runs and agents. It is whole or as it was.
    fn remember(&self, kind: &str, content: &[u8]) -> Result<(), Refusal> {
        note::replace(&self.workload.private_file(kind), content).map_err(failed("write in the data folder"))
    }
}

fn failed<E: Display>(step: impl Display) -> impl FnOnce(E) -> Refusal {
    move |error| Refusal::passing(format!("can't {step}: {error}"))
}

fn while_trying(step: impl Display) -> impl FnOnce(Refusal) -> Refusal {
    move |refusal| Refusal { cause: format!("can't {step}: {}", refusal.cause), ..refusal }
}
