//! What every history is held to: `always` after each step, and `soon` once the faults have ended.

mod always;
mod placement;
mod settled;
mod soon;

pub(crate) use always::{Judge, action, through_snapshot};
use drover_jobspec::runtime::{AllocId, NodeId};
use drover_state::Violation;

pub(crate) type Checked<T = ()> = Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Invariant(#[from] Violation),
    #[error("a refused request changed something")]
    RefusalLeftATrace,
    #[error("{0:?} has more placed on it than it can hold")]
    Overcommitted(NodeId),
    #[error("{0:?} was placed on a node that its job rules out")]
    Misplaced(AllocId),
    #[error("{0:?} runs a slot that had finished")]
    FinishedSlotRuns(AllocId),
    #[error("{0:?} was preempted, and not by a system job well above it")]
    WronglyPreempted(AllocId),

    #[error("{0:?} came back, or changed, after it had ended or was told to stop")]
    Revived(AllocId),
    #[error("{0:?} runs a version that has not been promoted")]
    VersionLeaked(AllocId),
    #[error("{0:?} was replaced while max_parallel slots were unproven")]
    TooParallel(AllocId),
    #[error("{0:?} was rescheduled early, or once too often")]
    RescheduledWrongly(AllocId),
    #[error("the state is not the same after a snapshot and a restore")]
    SnapshotDiffers,
    #[error("with garbage collection the cluster runs other allocations than without it")]
    CollectionChangedADecision,

    #[error("task {1:?} of {0:?} was launched while it ran")]
    RunsTwice(AllocId, String),
    #[error("{0:?} was launched after it had finished")]
    FinishedRestarts(AllocId),
    #[error("{0:?} was stopped though it was wanted and well")]
    WantedTaskStopped(AllocId),
    #[error("{0:?} was reported ended, or its folder removed, while it had processes")]
    EndedWhileAlive(AllocId),

    #[error("{0:?} still ran past the bound for a stop")]
    StopTooSlow(AllocId),
    #[error("the cluster did not settle: {0}")]
    Unsettled(String),
    #[error("after every job was purged, there remained {0}")]
    LeftBehind(String),
    #[error("events followed each other without end, and no time passed")]
    Spinning,

    #[error("the script has a mistake: {0}")]
    Script(String),
}

fn ensure(holds: bool, failure: impl FnOnce() -> Failure) -> Checked {
    if holds { Ok(()) } else { Err(failure()) }
}
