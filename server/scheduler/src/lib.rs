//! Drover's scheduler: a pure function from the state and the time to plans.
//!
//! - `agenda` knows which jobs need a look, and when.
//! - `round` looks at a batch of them, against one `ledger` of the room that it has given out.
//! - `group` holds the rules: what each slot needs next.
//! - `placer` chooses nodes, and `ports` their ports.
//! - `preview` runs the same code on a copy of the state, for `drover plan`.

mod agenda;
mod group;
mod ledger;
mod placer;
mod ports;
mod preview;
mod round;

pub use agenda::Agenda;
pub use preview::{Forecast, Preview, preview};
