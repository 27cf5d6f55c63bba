//! Which allocation and task a user means.

use std::collections::HashMap;

use drover_jobspec::PROXY;
use drover_proto::api::Allocation;

use crate::{
    client::{Client, DeclaredJob, JobName, Route},
    describe::allocation::{self, Phase, is_live, slot},
    outcome::Error,
    terminal::{Line, table, words::short},
};

#[derive(clap::Args)]
pub(crate) struct Subject {
    /// A job's name, or the start of an allocation's id
    #[arg(value_name = "JOB|ALLOCATION")]
    pub(super) subject: String,
    /// One of its tasks
    pub(super) task: Option<String>,
}

impl Subject {
    pub(super) async fn allocation(&self, client: &Client) -> Result<Allocation, Error> {
        self.choose_allocation(self.candidates(client).await?)
    }

    async fn candidates(&self, client: &Client) -> Result<Vec<Allocation>, Error> {
        let job = client.target().job(&self.subject);
        if let Some(job) = runner(client, &job).await? {
            let allocations: Vec<_> = client.get(&job.allocations()).await?;
            if allocations.is_empty() {
                let status = client.target().command_for(&["status"], &job);
                return Err(Error::Inapplicable(format!("{job} has no allocations: see `{status}`")));
            }
            return Ok(most_relevant(allocations, self.task.as_deref()));
        }
        let could_be_id = !job.id.is_empty() && job.id.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
        if could_be_id {
            let route = Route::new(&["allocations"]).with("namespace", client.target().namespace_or_all());
            let allocations: Vec<_> = client.get(&route.with("prefix", &job.id)).await?;
            if !allocations.is_empty() {
                return Ok(allocations);
            }
        }
        Err(match client.no_such_job(&job).await {
            Error::NoSuchJob { job, advice } if could_be_id => {
                Error::NoSuchJob { job, advice: format!("Nor does an allocation's id start so. {advice}") }
            }
            error => error,
        })
    }

    fn choose_allocation(&self, candidates: Vec<Allocation>) -> Result<Allocation, Error> {
        let candidates = match <[Allocation; 1]>::try_from(candidates) {
            Ok([only]) => return Ok(only),
            Err(several) => several,
        };
        let mut candidates: Vec<_> = candidates.iter().collect();
        allocation::sort(&mut candidates);
        let row = |a: &&Allocation| {
            let [job, slot, node] = [a.job_id.as_str(), slot(a), &a.node_name].map(Line::plain);
            [
                Line::plain(short(&a.id)).indented(1),
                job,
                slot,
                Line::plain(format!("v{}", a.job_version)),
                node,
                Phase::of(a).line(),
            ]
        };
        Err(Error::Ambiguous {
            question: format!("{:?} could mean any of these allocations. Name one by its id:", self.subject),
            candidates: table([""; 6], candidates.iter().map(row)),
        })
    }

    pub(super) fn choose_task<'a>(&'a self, allocation: &'a Allocation) -> Result<&'a str, Error> {
        let (id, tasks) = (short(&allocation.id), allocation.task_states.keys().collect::<Vec<_>>());
        let question = match (&self.task, tasks.as_slice()) {
            (_, []) => {
                return Err(Error::Inapplicable(format!("allocation {id} ended before any task started")));
            }
            (Some(task), tasks) if tasks.contains(&task) => return Ok(task),
            (None, [only]) => return Ok(only),
            (None, [own, proxy] | [proxy, own]) if *proxy == PROXY => return Ok(own),
            (Some(task), _) => format!("allocation {id} has no task {task:?}. It has:"),
            (None, _) => format!("allocation {id} has several tasks. Name one:"),
        };
        Err(Error::Ambiguous {
            question,
            candidates: tasks.iter().map(|task| Line::plain(task).indented(1)).collect(),
        })
    }
}

/// The job itself or, if it only makes children, the newest of those.
async fn runner(client: &Client, job: &JobName) -> Result<Option<JobName>, Error> {
    let Some(declared) = client.find::<DeclaredJob>(&job.route()).await? else { return Ok(None) };
    let children = if declared.is_parent() { client.children(job).await? } else { Vec::new() };
    Ok(Some(children.first().map_or_else(|| job.clone(), |child| JobName::new(&child.namespace, &child.id))))
}

/// Those with the task, if any has it. Of those the live ones, or else the last of each slot.
fn most_relevant(mut allocations: Vec<Allocation>, task: Option<&str>) -> Vec<Allocation> {
    let has_task =
        |allocation: &Allocation| task.is_some_and(|task| allocation.task_states.contains_key(task));
    if allocations.iter().any(has_task) {
        allocations.retain(has_task);
    }
    if allocations.iter().any(is_live) {
        allocations.retain(is_live);
        return allocations;
    }
    allocations.sort_by_key(|allocation| allocation.create_index);
    let by_slot: HashMap<_, _> = allocations.iter().map(|a| (allocation::place(a), a)).collect();
    by_slot.into_values().cloned().collect()
}
