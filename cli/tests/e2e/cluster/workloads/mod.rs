//! Each driver, and what comes with a task, on the real kernel and Docker Engine.

mod artifacts;
mod containers;
mod faults;
mod isolation;
mod looking_in;
mod networks;
mod templates;
