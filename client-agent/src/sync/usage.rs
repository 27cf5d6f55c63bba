//! What tasks and the host use. The share of a core is measured over a moment, so nothing runs between questions.

use std::time::{Duration, Instant};

use drover_jobspec::runtime::AllocId;
use drover_proto::agent::{Failure, HostUsage, TaskUsage, Usage};
use futures_util::future::join_all;

use crate::{
    engine::{Absent, Engine, Remote},
    host::{
        Whereabouts,
        usage::{self, Meter},
    },
};

const MOMENT: Duration = Duration::from_millis(200);

pub(super) async fn of_allocation(id: AllocId, remote: &Remote) -> Result<Usage, Failure> {
    let tasks = match remote.with(move |engine| engine.running(id, "")).await {
        Err(Absent::NoneRunning) => Vec::new(),
        tasks => tasks?,
    };
    let measure = |task: String| async move {
        let (before, began) = (meter(id, task.clone(), remote).await?, Instant::now());
        tokio::time::sleep(MOMENT).await;
        let after = meter(id, task.clone(), remote).await?;
        Some(TaskUsage {
            task,
            memory_bytes: after.memory_bytes,
            cpu_percent: after.cpu_percent(before, began.elapsed()),
        })
    };
    Ok(Usage { tasks: join_all(tasks.into_iter().map(measure)).await.into_iter().flatten().collect() })
}

pub(super) async fn of_host(remote: &Remote) -> HostUsage {
    let (before, began) = (Meter::of_host(), Instant::now());
    tokio::time::sleep(MOMENT).await;
    usage::of_host(&remote.node.layout.data_dir, Meter::of_host().cpu_percent(before, began.elapsed()))
}

/// `None` if the task has just ended.
async fn meter(id: AllocId, task: String, remote: &Remote) -> Option<Meter> {
    let find = move |engine: &mut Engine| {
        Some((engine.host.whereabouts(id, &task).ok()??, engine.host.pids(id, &task).ok()?))
    };
    match remote.with(find).await? {
        (Whereabouts::Container(id), _) => remote.node.docker.as_ref()?.meter(&id).await.ok(),
        (Whereabouts::Process { .. }, pids) => Some(Meter::of_processes(&pids)),
    }
}
