//! Progress as it happens: a story that grows line by line, and on a terminal a summary below it
//! that is redrawn in place.

use std::{io, time::Duration};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::{Line, OutputError, can_redraw, print, render, takes_colour};

pub(crate) enum Live {
    Terminal(ProgressBar),
    Plain,
    /// Standard output is kept for JSON.
    Silent,
}

impl Live {
    pub(crate) fn start(silent: bool) -> Self {
        if silent {
            return Self::Silent;
        }
        match ProgressStyle::with_template("{spinner} {elapsed:>3} {msg}") {
            Ok(style) if can_redraw(&io::stdout()) => {
                let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stdout());
                bar.set_style(style.tick_chars("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏ "));
                bar.enable_steady_tick(Duration::from_millis(100));
                Self::Terminal(bar)
            }
            _ => Self::Plain,
        }
    }

    /// Adds lines that stay.
    pub(crate) fn tell(&self, lines: &[Line]) -> Result<(), OutputError> {
        match self {
            Self::Terminal(bar) if !lines.is_empty() => bar.suspend(|| print(lines)),
            Self::Plain => print(lines),
            Self::Terminal(_) | Self::Silent => Ok(()),
        }
    }

    /// Replaces the summary.
    pub(crate) fn show(&self, lines: &[Line]) {
        if let Self::Terminal(bar) = self {
            bar.set_message(render(lines, takes_colour(&io::stdout())).trim_end().to_owned());
        }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        if let Self::Terminal(bar) = self {
            bar.finish_and_clear();
        }
    }
}
