//! The user's commands, one to a file.

mod deployment;
mod gc;
mod logs;
mod plan;
mod promote;
mod run;
mod status;
mod stop;
mod validate;
mod waiting;

pub(crate) use deployment::Deployment;
pub(crate) use gc::Gc;
pub(crate) use logs::Logs;
pub(crate) use plan::Plan;
pub(crate) use promote::Promote;
pub(crate) use run::{Run, submit};
pub(crate) use status::Status;
pub(crate) use stop::Stop;
pub(crate) use validate::Validate;
