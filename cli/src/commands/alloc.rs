//! `drover alloc`

use drover_proto::api::{Allocation, FileInfo, Stats};
use serde_json::{Value, json};

use super::{age, now, subject::Subject};
use crate::{
    cli::Remote,
    client::{Client, Route, Target},
    outcome::{Error, Exit},
    terminal::{self, Line, table, words::short},
};

#[derive(clap::Subcommand)]
pub(crate) enum Alloc {
    /// List a folder of an allocation, or print a file
    Fs(Remote<Fs>),
    /// Send a signal to its running tasks
    Signal(Remote<Signal>),
    /// Restart its running tasks where they are
    Restart(Remote<Subject>),
    /// Show the memory and CPU that its tasks use
    Stats(Remote<Subject>),
}

#[derive(clap::Args)]
pub(crate) struct Fs {
    /// A job's name, or the start of an allocation's id
    #[arg(value_name = "JOB|ALLOCATION")]
    subject: String,
    /// From the allocation's folder
    #[arg(default_value = "/")]
    path: String,
}

#[derive(clap::Args)]
pub(crate) struct Signal {
    /// Such as SIGHUP
    #[arg(short, long)]
    signal: String,
    #[command(flatten)]
    subject: Subject,
}

impl Alloc {
    pub(crate) fn execute(self, target: Target) -> Result<Exit, Error> {
        match self {
            Self::Fs(it) => it.execute(target, fs),
            Self::Signal(it) => it.execute(target, signal),
            Self::Restart(it) => it.execute(target, restart),
            Self::Stats(it) => it.execute(target, stats),
        }
    }
}

pub(super) fn route(allocation: &Allocation, action: &str) -> Route {
    Route::new(&["client", "allocation", &allocation.id, action]).with("namespace", &allocation.namespace)
}

async fn fs(Fs { subject, path }: Fs, client: &Client) -> Result<Exit, Error> {
    let allocation = Subject { subject, task: None }.allocation(client).await?;
    let route = |action| {
        Route::new(&["client", "fs", action, &allocation.id])
            .with("namespace", &allocation.namespace)
            .with("path", &path)
    };
    if !client.get::<FileInfo>(&route("stat")).await?.is_dir {
        return super::logs::pass_on(client, &route("cat")).await;
    }
    let (files, now): (Vec<FileInfo>, _) = (client.get(&route("ls")).await?, now());
    let row = |it: &FileInfo| {
        let name = format!("{}{}", it.name, if it.is_dir { "/" } else { "" });
        [
            Line::plain(&it.file_mode),
            Line::plain(it.size.to_string()),
            age(now, it.mod_time.0),
            Line::plain(name),
        ]
    };
    terminal::print(&table(["MODE", "BYTES", "CHANGED", "NAME"], files.iter().map(row)))?;
    Ok(Exit::Success)
}

async fn signal(Signal { signal, subject }: Signal, client: &Client) -> Result<Exit, Error> {
    let body = json!({ "Task": subject.task.as_deref().unwrap_or_default(), "Signal": signal });
    order(client, &subject, "signal", &body, "Signalled").await
}

async fn restart(subject: Subject, client: &Client) -> Result<Exit, Error> {
    order(
        client,
        &subject,
        "restart",
        &json!({ "TaskName": subject.task.as_deref().unwrap_or_default() }),
        "Restarting",
    )
    .await
}

async fn order(
    client: &Client,
    subject: &Subject,
    action: &str,
    body: &Value,
    done: &str,
) -> Result<Exit, Error> {
    let allocation = subject.allocation(client).await?;
    client.put::<Value>(&route(&allocation, action), body).await?;
    let tasks = subject.task.as_ref().map_or("the running tasks".to_owned(), |task| format!("task {task}"));
    terminal::print(&[Line::plain(format!("{done} {tasks} of allocation {}", short(&allocation.id)))])?;
    Ok(Exit::Success)
}

async fn stats(subject: Subject, client: &Client) -> Result<Exit, Error> {
    let allocation = subject.allocation(client).await?;
    let only = subject.task.as_ref().map(|_| subject.choose_task(&allocation)).transpose()?;
    let tasks = client.get::<Stats>(&route(&allocation, "stats")).await?.tasks.unwrap_or_default();
    let row = |(task, stats): (&String, &Stats)| {
        let (kib, percent) =
            (stats.resource_usage.memory_stats.rss >> 10, stats.resource_usage.cpu_stats.percent);
        [task.clone(), format!("{}.{} MiB", kib >> 10, kib % 1024 * 10 / 1024), format!("{percent:.1}%")]
            .map(Line::plain)
    };
    terminal::print(&table(
        ["TASK", "MEMORY", "CPU"],
        tasks.iter().filter(|(task, _)| only.is_none_or(|it| it == *task)).map(row),
    ))?;
    Ok(Exit::Success)
}
