//! The command line, and which runtime each command gets.

use std::env;

use clap::{CommandFactory, Parser, Subcommand};
use tokio::runtime::{Builder, Runtime};

use crate::{
    audit::Audit,
    client::{Client, Target},
    commands::{
        Alloc, Deployment, Dispatch, Exec, Gc, History, Launch, Logs, Node, Plan, Promote, Restart, Retry,
        Revert, Run, Scale, Start, Status, Stop, Validate, Var, Why,
    },
    daemon::{Agent, Dev, Hello, Server},
    outcome::{Error, Exit},
};

/// A workload scheduler that runs Nomad's job files and leaves nothing behind
#[derive(Parser)]
#[command(name = "drover", version, after_help = "To try it: drover dev examples/hello.nomad")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    target: Target,
}

#[derive(Subcommand)]
enum Command {
    /// Run a whole cluster in this process, until Ctrl-C
    #[command(after_help = "Example: drover dev examples/hello.nomad")]
    Dev(Dev),
    /// Submit a job, and follow its rollout
    #[command(after_help = "Example: drover run --var release=2 web.nomad")]
    Run(Remote<Run>),
    /// Show what running a job file would change
    #[command(after_help = "Example: drover plan web.nomad")]
    Plan(Remote<Plan>),
    /// Check job files, or folders of them, without a server
    #[command(after_help = "Example: drover validate --quiet jobs/")]
    Validate(Validate),
    /// Accept a job's canaries, and follow the rest of the rollout
    #[command(after_help = "Example: drover promote web")]
    Promote(Remote<Promote>),
    /// Fail, pause or resume a job's rollout
    #[command(subcommand, after_help = "Example: drover deployment fail web")]
    Deployment(Deployment),
    /// Stop a job, and wait until its processes are gone
    #[command(after_help = "Example: drover stop --purge web")]
    Stop(Remote<Stop>),
    /// Run a stopped job again
    #[command(after_help = "Example: drover start web")]
    Start(Remote<Start>),
    /// Replace a job's allocations with fresh ones, as a rollout
    #[command(after_help = "Example: drover restart --group frontend web")]
    Restart(Remote<Restart>),
    /// Change how many allocations a group has
    #[command(after_help = "Example: drover scale web frontend 5")]
    Scale(Remote<Scale>),
    /// Replace a job's failed allocations now, even if their attempts are used up
    #[command(after_help = "Example: drover retry web")]
    Retry(Remote<Retry>),
    /// List a job's versions
    #[command(after_help = "Example: drover history --diff web")]
    History(Remote<History>),
    /// Run an earlier version of a job
    #[command(after_help = "Example: drover revert web 3")]
    Revert(Remote<Revert>),
    /// Run a parameterized job once
    #[command(after_help = "Example: drover dispatch --meta size=small resize photo.json")]
    Dispatch(Remote<Dispatch>),
    /// Run a periodic job now
    #[command(after_help = "Example: drover launch backup")]
    Launch(Remote<Launch>),
    /// Show the cluster, or one job
    #[command(after_help = "Example: drover status web")]
    Status(Remote<Status>),
    /// Say why a job isn't where it should be
    #[command(after_help = "Example: drover why web")]
    Why(Remote<Why>),
    /// Print a task's output
    #[command(after_help = "Example: drover logs -f --stderr web")]
    Logs(Remote<Logs>),
    /// Run a command in a task
    #[command(after_help = "Example: drover exec web sh")]
    Exec(Remote<Exec>),
    /// Read an allocation's files, signal or restart its tasks, or show what they use
    #[command(subcommand, after_help = "Example: drover alloc fs web server/local")]
    Alloc(Alloc),
    /// Keep settings and secrets for templates to read
    #[command(subcommand, after_help = "Example: drover var put nomad/jobs/web password=@password.txt")]
    Var(Var),
    /// Show, drain, enable, disable or purge a node
    #[command(subcommand, after_help = "Example: drover node drain --deadline 10m worker-1")]
    Node(Node),
    /// Remove what has ended, without waiting for it to age
    #[command(after_help = "Example: drover gc --dry-run")]
    Gc(Remote<Gc>),
    /// Look for orphans in a Drover or Nomad cluster, changing nothing
    #[command(after_help = "Example: drover audit --json")]
    Audit(Remote<Audit>),
    /// Run a server
    #[command(after_help = "Example: drover server --data-dir /var/lib/drover/server")]
    Server(Server),
    /// Run an agent, which runs tasks on this host
    #[command(
        after_help = "Example: drover agent --data-dir /var/lib/drover/agent --servers a:4647 --raw-exec"
    )]
    Agent(Box<Agent>),
    #[command(hide = true)]
    Hello(Hello),
}

/// A command that talks to a cluster.
#[derive(clap::Args)]
pub(crate) struct Remote<A: clap::Args> {
    #[command(flatten)]
    arguments: A,
    #[command(flatten)]
    target: Target,
}

impl<A: clap::Args> Remote<A> {
    pub(crate) fn execute(
        self,
        outer: Target,
        command: impl AsyncFnOnce(A, &Client) -> Result<Exit, Error>,
    ) -> Result<Exit, Error> {
        let client = self.target.or(outer).client()?;
        block_on(Builder::new_current_thread(), command(self.arguments, &client))
    }
}

pub(crate) fn main() -> Exit {
    match Cli::try_parse() {
        Ok(cli) => execute(cli).unwrap_or_else(|error| {
            error.report();
            failure()
        }),
        Err(message) => {
            // Help that can't be printed has no reader.
            let _ = message.print();
            if message.use_stderr() { failure() } else { Exit::Success }
        }
    }
}

fn execute(Cli { command, target }: Cli) -> Result<Exit, Error> {
    match command {
        Command::Run(run) => run.execute(target, Run::execute),
        Command::Plan(plan) => plan.execute(target, Plan::execute),
        Command::Promote(promote) => promote.execute(target, Promote::execute),
        Command::Deployment(Deployment::Fail(job)) => job.execute(target, Deployment::fail),
        Command::Deployment(Deployment::Pause(job)) => job.execute(target, Deployment::pause),
        Command::Deployment(Deployment::Resume(job)) => job.execute(target, Deployment::resume),
        Command::Stop(stop) => stop.execute(target, Stop::execute),
        Command::Start(start) => start.execute(target, Start::execute),
        Command::Restart(restart) => restart.execute(target, Restart::execute),
        Command::Scale(scale) => scale.execute(target, Scale::execute),
        Command::Retry(retry) => retry.execute(target, Retry::execute),
        Command::History(history) => history.execute(target, History::execute),
        Command::Revert(revert) => revert.execute(target, Revert::execute),
        Command::Dispatch(dispatch) => dispatch.execute(target, Dispatch::execute),
        Command::Launch(launch) => launch.execute(target, Launch::execute),
        Command::Why(why) => why.execute(target, Why::execute),
        Command::Node(node) => node.execute(target),
        Command::Status(status) => status.execute(target, Status::execute),
        Command::Logs(logs) => logs.execute(target, Logs::execute),
        Command::Exec(exec) => exec.execute(target, Exec::execute),
        Command::Alloc(alloc) => alloc.execute(target),
        Command::Var(var) => var.execute(target),
        Command::Gc(gc) => gc.execute(target, Gc::execute),
        Command::Audit(audit) => audit.execute(target, Audit::execute),
        _ if target != Target::default() => Err(Error::Usage(
            "--address and --namespace are only for commands that talk to a cluster".to_owned(),
        )),
        Command::Validate(validate) => validate.execute(),
        Command::Dev(dev) => {
            let prepared = dev.prepare()?;
            block_on(Builder::new_multi_thread(), prepared.execute())
        }
        Command::Server(server) => block_on(Builder::new_multi_thread(), server.execute()),
        Command::Agent(agent) => block_on(Builder::new_multi_thread(), agent.execute()),
        Command::Hello(hello) => block_on(Builder::new_current_thread(), hello.execute()),
    }
}

fn block_on(mut builder: Builder, command: impl Future<Output = Result<Exit, Error>>) -> Result<Exit, Error> {
    let runtime: Runtime = builder.enable_all().build().map_err(Error::host("start a runtime"))?;
    let outcome = runtime.block_on(command);
    // The command has waited for all that matters. A name lookup that hangs must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

fn failure() -> Exit {
    let lenient = Cli::command().ignore_errors(true).try_get_matches_from(env::args_os());
    match lenient.as_ref().map(clap::ArgMatches::subcommand_name) {
        Ok(Some("plan")) => Exit::PlanFailure,
        _ => Exit::Failure,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_arguments_are_consistent() {
        Cli::command().debug_assert();
    }
}
