//! Version numbers as hosts write them (`v1.2`, `17.03.1-ce`), and requirements on them.

use std::cmp::Ordering;

use super::RuleError;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    /// Has `~>`. A pre-release is in a range only if the range names a pre-release of the same numbers.
    Version,
    /// A pre-release simply comes before its release.
    Semver,
}

/// All of which must hold, as in `>= 1.2, < 2.0`.
#[derive(Clone, Debug)]
pub(super) struct Requirements {
    dialect: Dialect,
    all: Vec<(Relation, Version)>,
}

#[derive(Clone, Copy, Debug)]
enum Relation {
    Identity(fn(Ordering) -> bool),
    Range(fn(Ordering) -> bool),
    /// `~>`: only the last number that is written may grow.
    Pessimistic,
}

/// Each comes before any that it starts with.
const RELATIONS: [(&str, Relation); 8] = [
    ("~>", Relation::Pessimistic),
    (">=", Relation::Range(Ordering::is_ge)),
    ("<=", Relation::Range(Ordering::is_le)),
    (">", Relation::Range(Ordering::is_gt)),
    ("<", Relation::Range(Ordering::is_lt)),
    ("!=", Relation::Identity(Ordering::is_ne)),
    ("=", Relation::Identity(Ordering::is_eq)),
    ("", Relation::Identity(Ordering::is_eq)),
];

impl Requirements {
    pub(super) fn parse(text: &str, dialect: Dialect) -> Result<Self, RuleError> {
        let one = |text: &str| {
            let text = text.trim();
            let parsed = RELATIONS
                .iter()
                .find_map(|(sign, relation)| Some((*relation, text.strip_prefix(sign)?)))
                .and_then(|(relation, rest)| Some((relation, Version::parse(rest.trim_start())?)));
            match parsed {
                Some((Relation::Pessimistic, _)) if dialect == Dialect::Semver => {
                    Err(RuleError::PessimisticSemver)
                }
                parsed => parsed.ok_or_else(|| RuleError::Version(text.to_owned())),
            }
        };
        Ok(Self { dialect, all: text.split(',').map(one).collect::<Result<_, _>>()? })
    }

    /// Text that is no version meets no requirement.
    pub(super) fn admit(&self, text: &str) -> bool {
        let Some(actual) = Version::parse(text) else { return false };
        self.all.iter().all(|(relation, bound)| {
            let order = actual.compare(bound);
            let in_reach = self.dialect == Dialect::Semver
                || !actual.is_pre_release()
                || (bound.is_pre_release() && actual.compare_numbers(bound).is_eq());
            match relation {
                Relation::Identity(accepts) => accepts(order),
                Relation::Range(accepts) => in_reach && accepts(order),
                Relation::Pessimistic => {
                    let fixed = bound.numbers.len().saturating_sub(1);
                    in_reach
                        && actual.is_pre_release() == bound.is_pre_release()
                        && order.is_ge()
                        && (0..fixed).all(|place| actual.number(place) == bound.number(place))
                }
            }
        })
    }
}

#[derive(Clone, Debug)]
struct Version {
    numbers: Vec<u64>,
    pre_release: Vec<Identifier>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Word(String),
}

impl Version {
    fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix('v').unwrap_or(text);
        let (text, build) = text.split_once('+').map_or((text, None), |(text, build)| (text, Some(build)));
        let end = text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len());
        let (numbers, rest) = text.split_at_checked(end)?;
        let pre_release = match rest {
            "" => Vec::new(),
            rest => identifiers(rest.strip_prefix('-').unwrap_or(rest))?,
        };
        let numbers = numbers.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
        build.is_none_or(|build| identifiers(build).is_some()).then_some(Self { numbers, pre_release })
    }

    fn is_pre_release(&self) -> bool {
        !self.pre_release.is_empty()
    }

    fn number(&self, place: usize) -> u64 {
        self.numbers.get(place).copied().unwrap_or(0)
    }

    fn compare_numbers(&self, other: &Self) -> Ordering {
        let places = 0..self.numbers.len().max(other.numbers.len());
        places.clone().map(|place| self.number(place)).cmp(places.map(|place| other.number(place)))
    }

    fn compare(&self, other: &Self) -> Ordering {
        self.compare_numbers(other)
            .then(other.is_pre_release().cmp(&self.is_pre_release()))
            .then_with(|| self.pre_release.cmp(&other.pre_release))
    }
}

fn identifiers(text: &str) -> Option<Vec<Identifier>> {
    let one = |word: &str| {
        let is_plain =
            !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-~".contains(c));
        is_plain.then(|| word.parse().map_or_else(|_| Identifier::Word(word.to_owned()), Identifier::Number))
    };
    text.split('.').map(one).collect()
}
