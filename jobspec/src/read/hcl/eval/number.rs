//! Numbers. Whole ones are exact, since people write long IDs without quotes.

use std::{cmp::Ordering, fmt};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Whole(i128),
    /// Finite, and not a number that `Whole` can hold.
    Real(f64),
}

impl Number {
    /// `None` for an infinity or a NaN.
    pub(crate) fn real(real: f64) -> Option<Self> {
        let is_whole = real.fract() == 0.0 && real.abs() < 1e38;
        real.is_finite().then_some(if is_whole { Self::Whole(real as i128) } else { Self::Real(real) })
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        text.parse().ok().map(Self::Whole).or_else(|| Self::real(text.parse().ok()?))
    }

    pub(crate) fn to_f64(self) -> f64 {
        match self {
            Self::Whole(whole) => whole as f64,
            Self::Real(real) => real,
        }
    }

    pub(crate) fn to_i64(self) -> Option<i64> {
        if let Self::Whole(whole) = self { whole.try_into().ok() } else { None }
    }

    pub(crate) fn compare(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Whole(left), Self::Whole(right)) => left.cmp(&right),
            _ => self.to_f64().total_cmp(&other.to_f64()),
        }
    }

    /// Exact where it can be. Otherwise rounded to the digits that a float is sure of, so that
    /// 0.1 + 0.2 is 0.3, as it is in Nomad's wider arithmetic.
    pub(crate) fn combine(
        self,
        other: Self,
        exact: fn(i128, i128) -> Option<i128>,
        approximate: fn(f64, f64) -> f64,
    ) -> Option<Self> {
        if let (Self::Whole(left), Self::Whole(right)) = (self, other)
            && let Some(whole) = exact(left, right)
        {
            return Some(Self::Whole(whole));
        }
        Self::parse(&format!("{:.14e}", approximate(self.to_f64(), other.to_f64())))
    }

    pub(crate) fn divide(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Whole(left), Self::Whole(right)) if left.checked_rem(right) == Some(0) => {
                left.checked_div(right).map(Self::Whole)
            }
            _ => Self::real(self.to_f64() / other.to_f64()),
        }
    }

    pub(crate) fn negate(self) -> Option<Self> {
        match self {
            Self::Whole(whole) => whole.checked_neg().map(Self::Whole),
            Self::Real(real) => Self::real(-real),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole(whole) => whole.fmt(f),
            Self::Real(real) => real.fmt(f),
        }
    }
}
