//! Keeping a running task's templates up to date, and telling the task.

use std::{collections::BTreeSet, time::Duration};

use drover_jobspec::{
    ChangeScript, Template,
    runtime::{Index, Step},
};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use super::{
    Preparation, RETRY_PAUSE,
    templates::{Memory, digest},
};
use crate::{
    reconciler::Refusal,
    shell::{self, Session},
};

const REASON: &str = "a template changed";
/// Between two renderings, so that a service that flaps can't keep the node busy.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);

impl Preparation {
    /// Returns once nothing can change them any more.
    pub(super) async fn tend_templates(&self) {
        let (mut memory, mut after) = (self.recall().unwrap_or_default(), Index::default());
        while !memory.queries.is_empty() {
            let findings;
            (after, findings) = self.look_up(&memory.queries, after).await;
            if digest(&findings) == memory.findings {
                continue;
            }
            self.wait_for_quiet(&memory, after).await;
            match self.refresh(&memory).await {
                Ok(fresh) => (memory, after) = (fresh, Index::default()),
                // The task is better off with its old files than dead.
                Err(Refusal { cause, lasting }) => {
                    // Some may have been written, so even the findings of before call for another try.
                    memory.findings = if lasting { memory.findings } else { Default::default() };
                    self.tell(Step::Template, format!("The files stay as they were: {cause}"));
                    if !lasting {
                        after = Index::default();
                        sleep(RETRY_PAUSE).await;
                    }
                }
            }
            sleep(SHORTEST_PAUSE).await;
        }
    }

    /// As the `wait` blocks ask: until nothing has changed for `min`, and for `max` at most.
    async fn wait_for_quiet(&self, memory: &Memory, mut after: Index) {
        let waits = self.workload.task().templates.iter().filter_map(|it| it.wait.as_ref());
        let Some((least, most)) =
            waits.filter_map(|it| Some((it.min?.to_std(), it.max.map(|it| it.to_std())))).max()
        else {
            return;
        };
        let changes = async {
            while let Ok((index, _)) = timeout(least, self.look_up(&memory.queries, after)).await {
                after = index;
            }
        };
        let _ = timeout_at(Instant::now() + most.unwrap_or(least * 4), changes).await;
    }

    /// The change is recorded last, so that an agent that dies meanwhile leaves it to the next.
    async fn refresh(&self, before: &Memory) -> Result<Memory, Refusal> {
        let (after, _) = self.render(Some(before)).await?;
        let templates = self.workload.task().templates.iter().enumerate();
        let changed: Vec<_> = templates
            .filter(|(at, it)| it.change_mode != "noop" && before.digests.get(*at) != after.digests.get(*at))
            .map(|(_, it)| it)
            .collect();
        if let Some(splay) = changed.iter().map(|it| it.splay.to_std()).max() {
            sleep(splay.mul_f64(rand::random())).await;
            self.announce(&changed).await;
        }
        self.memorize(&after).map(|()| after)
    }

    async fn announce(&self, changed: &[&Template]) {
        let (id, task) = (self.workload.id(), || self.workload.task().name.clone());
        let with_mode = |mode: &'static str| changed.iter().filter(move |it| it.change_mode == mode);
        if changed.iter().any(|it| matches!(it.change_mode.as_str(), "" | "restart")) {
            let task = task();
            return self.remote.with(move |engine| drop(engine.restart(id, &task, REASON))).await;
        }
        for signal in with_mode("signal").map(|it| it.change_signal.clone()).collect::<BTreeSet<_>>() {
            let task = task();
            self.remote.with(move |engine| drop(engine.signal_running(id, &task, &signal, REASON))).await;
        }
        for script in with_mode("script").filter_map(|it| it.change_script.as_ref()) {
            match self.run_script(script).await {
                Ok(()) => self.tell(Step::Template, format!("Ran {}, since {REASON}", script.command)),
                Err(cause) => {
                    let (task, reason) =
                        (task(), format!("The change script {} failed: {cause}", script.command));
                    if script.fail_on_error {
                        return self.remote.with(move |engine| engine.fail(id, &task, reason)).await;
                    }
                    self.tell(Step::Template, reason);
                }
            }
        }
    }

    async fn run_script(&self, script: &ChangeScript) -> Result<(), String> {
        let environment = self.workload.environment(&Default::default());
        let command =
            [&script.command].into_iter().chain(&script.args).map(|it| environment.interpolate(it)).collect();
        let run = shell::run(
            &self.remote,
            self.workload.id(),
            &self.workload.task().name,
            Session::unattended(command),
        );
        match timeout(script.timeout.to_std(), run).await {
            Ok(Ok(0)) => Ok(()),
            Ok(Ok(code)) => Err(format!("it exited with code {code}")),
            Ok(Err(error)) => Err(error.to_string()),
            Err(_) => Err(format!("it took longer than {}", script.timeout)),
        }
    }
}
