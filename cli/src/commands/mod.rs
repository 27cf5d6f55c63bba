//! The user's commands, one to a file.

mod alloc;
mod children;
mod deployment;
mod exec;
mod gc;
mod history;
mod logs;
mod node;
mod plan;
mod promote;
mod restart;
mod retry;
mod revert;
mod run;
mod scale;
mod status;
mod stop;
mod subject;
mod validate;
mod var;
mod waiting;
mod why;

use std::time::SystemTime;

use drover_jobspec::runtime::Timestamp;

pub(crate) use alloc::Alloc;
pub(crate) use children::{Dispatch, Launch};
pub(crate) use deployment::Deployment;
pub(crate) use exec::Exec;
pub(crate) use gc::Gc;
pub(crate) use history::History;
pub(crate) use logs::Logs;
pub(crate) use node::Node;
pub(crate) use plan::Plan;
pub(crate) use promote::Promote;
pub(crate) use restart::Restart;
pub(crate) use retry::Retry;
pub(crate) use revert::{Revert, Start};
pub(crate) use run::{Run, submit};
pub(crate) use scale::Scale;
pub(crate) use status::Status;
pub(crate) use stop::Stop;
pub(crate) use validate::Validate;
pub(crate) use var::Var;
pub(crate) use why::Why;

use crate::terminal::{Line, Tone, words};

fn now() -> Timestamp {
    SystemTime::now().into()
}

/// The parts that have anything in them, with a blank line between.
fn sections<const N: usize>(parts: [Vec<Line>; N]) -> Vec<Line> {
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(&Line::blank())
}

fn age(now: Timestamp, then: Timestamp) -> Line {
    Line::new(Tone::Faint, format!("{} ago", words::roughly(now.since(then))))
}
