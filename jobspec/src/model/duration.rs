//! Durations as Go writes them: `1m30s` in a file, nanoseconds in JSON.

use std::{fmt, str::FromStr, time::Duration};

use serde::{Deserialize, Serialize};

const MICROSECOND: u64 = 1_000;
const MILLISECOND: u64 = 1_000_000;
const SECOND: u64 = 1_000_000_000;
const MINUTE: u64 = 60 * SECOND;
const HOUR: u64 = 60 * MINUTE;

/// Signed nanoseconds.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct GoDuration(pub i64);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a duration: write numbers with units (ns, us, ms, s, m, h), such as \"1m30s\"")]
pub struct DurationError(String);

impl GoDuration {
    pub const ZERO: Self = Self(0);

    pub const fn from_millis(millis: i64) -> Self {
        Self(millis.saturating_mul(MILLISECOND as i64))
    }

    pub const fn from_secs(seconds: i64) -> Self {
        Self(seconds.saturating_mul(SECOND as i64))
    }

    pub const fn is_zero(self) -> bool {
        self.0 == 0
    }

    /// A negative duration becomes zero.
    pub fn to_std(self) -> Duration {
        Duration::from_nanos(self.0.try_into().unwrap_or(0))
    }
}

impl From<GoDuration> for Duration {
    fn from(duration: GoDuration) -> Self {
        duration.to_std()
    }
}

impl From<Duration> for GoDuration {
    fn from(duration: Duration) -> Self {
        Self(duration.as_nanos().try_into().unwrap_or(i64::MAX))
    }
}

impl FromStr for GoDuration {
    type Err = DurationError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        parse(text).map(Self).ok_or_else(|| DurationError(text.to_owned()))
    }
}

fn parse(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0_i128;
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !numeric(c))?);
        let (unit, after) = after.split_at(after.find(numeric).unwrap_or(after.len()));
        total = total.checked_add(term(number, unit)?)?;
        if after.is_empty() {
            return (if text.starts_with('-') { -total } else { total }).try_into().ok();
        }
        rest = after;
    }
}

fn term(number: &str, unit: &str) -> Option<i128> {
    let unit = i128::from(match unit {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => MICROSECOND,
        "ms" => MILLISECOND,
        "s" => SECOND,
        "m" => MINUTE,
        "h" => HOUR,
        _ => return None,
    });
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if fraction.contains('.') || (whole.is_empty() && fraction.is_empty()) {
        return None;
    }
    // Digits past these are worth less than a nanosecond.
    let fraction = fraction.get(..18).unwrap_or(fraction);
    let scaled: i128 = format!("{whole}{fraction}").parse().ok()?;
    Some(scaled.checked_mul(unit)? / 10_i128.pow(fraction.len().try_into().ok()?))
}

impl fmt::Display for GoDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nanos = self.0.unsigned_abs();
        let seconds = || decimal(nanos % MINUTE, SECOND);
        let text = match nanos {
            0 => "0s".to_owned(),
            1..MICROSECOND => format!("{nanos}ns"),
            MICROSECOND..MILLISECOND => format!("{}\u{b5}s", decimal(nanos, MICROSECOND)),
            MILLISECOND..SECOND => format!("{}ms", decimal(nanos, MILLISECOND)),
            SECOND..MINUTE => format!("{}s", seconds()),
            MINUTE..HOUR => format!("{}m{}s", nanos / MINUTE, seconds()),
            HOUR.. => format!("{}h{}m{}s", nanos / HOUR, nanos % HOUR / MINUTE, seconds()),
        };
        f.pad(&if self.0 < 0 { format!("-{text}") } else { text })
    }
}

fn decimal(nanos: u64, unit: u64) -> String {
    let text = format!("{}.{:0digits$}", nanos / unit, nanos % unit, digits = unit.ilog10() as usize);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

impl fmt::Debug for GoDuration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_that_go_reads_is_read_and_shown_as_go_shows_it() {
        let cases = [
            ("0", "0s"),
            ("90s", "1m30s"),
            (".5s", "500ms"),
            ("1m1h", "1h1m0s"),
            ("1us", "1\u{b5}s"),
            ("-1.25h", "-1h15m0s"),
            ("+10.s", "10s"),
            ("1.0000000010000000000001s", "1.000000001s"),
        ];
        for (written, shown) in cases {
            assert_eq!(written.parse::<GoDuration>().unwrap().to_string(), shown);
        }
    }

    #[test]
    fn what_is_not_a_duration_is_refused() {
        for text in ["", "-", "5", "s", "1d", "1 s", "1.2.3s", ".s", "9999999999h"] {
            assert!(text.parse::<GoDuration>().is_err(), "{text}");
        }
    }
}
