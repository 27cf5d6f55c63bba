//! The scheduler's reasons. Every command prints them from here, and words none of its own.

use std::collections::HashSet;

use drover_proto::api::{Reason, Topic};

use crate::terminal::{Line, Tone};

pub(crate) fn lines(reasons: &[Reason]) -> Vec<Line> {
    let line = |reason: &Reason| match reason.topic {
        Topic::Standing | Topic::Rollout | Topic::Stop | Topic::Drain => Line::plain(&reason.text),
        _ => Line::new(Tone::Warning, &reason.text),
    };
    reasons.iter().map(line).collect()
}

/// What a command that waits has already told.
#[derive(Default)]
pub(crate) struct Told(HashSet<String>);

impl Told {
    /// A reason is not news for having counted down.
    pub(crate) fn news(&mut self, mut reasons: Vec<Reason>) -> Vec<Line> {
        let gist = |text: &str| text.chars().filter(|c| !c.is_ascii_digit()).collect();
        reasons.retain(|reason| reason.topic != Topic::Standing && self.0.insert(gist(&reason.text)));
        lines(&reasons)
    }
}
