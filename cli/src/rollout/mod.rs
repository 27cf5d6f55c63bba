//! Follows a change to a job until there is something final to say about it.
//!
//! `view` reads and watches; `verdict` and `story` are pure; `follow` joins them to the screen.

mod ending;
mod follow;
mod hold_up;
mod story;
mod verdict;
mod view;

pub(crate) use follow::{Follower, MAX_EXPLAINED, QUIET};
