//! Constraints and affinities, compiled so that they can be tried on many nodes.

#[cfg(test)]
mod tests;
mod version;

use std::{cmp::Ordering, collections::BTreeSet, fmt};

use regex_lite::{Regex, RegexBuilder};
use version::{Dialect, Requirements};

use crate::{
    Affinity, Constraint,
    runtime::{Fingerprint, NodeId},
};

/// The memory that one compiled pattern may take. It also bounds the time that a match takes.
const MAX_PATTERN_BYTES: usize = 256 << 10;

/// A question that each node answers with yes or no.
#[derive(Clone, Debug)]
pub struct Rule {
    attribute: String,
    check: Check,
}

#[derive(Clone, Debug)]
enum Check {
    Always,
    IsSet(bool),
    Fixed(Test),
    /// The value is one of the node's own facts, so the test differs from node to node.
    OfNode(Operator, String),
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RuleError {
    #[error("{0:?} is not an operator")]
    Operator(String),
    #[error("`value` is not a usable regular expression: {0}")]
    Pattern(String),
    #[error("{0:?} is not a version requirement: write one such as \">= 1.2, < 2.0\"")]
    Version(String),
    #[error("`semver` has no `~>`: write a range such as \">= 1.2.0, < 1.3.0\", or use `version`")]
    PessimisticSemver,
    #[error("`distinct_hosts` must be true or false, not {0:?}")]
    Flag(String),
    #[error("`value` must be a whole number, 1 or more, not {0:?}")]
    Limit(String),
}

/// A constraint on where a job's other allocations are, rather than on a node alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distinct<'a> {
    Hosts,
    /// At most `limit` allocations on the nodes that share a value of `attribute`.
    Property {
        attribute: &'a str,
        limit: u32,
    },
}

impl Constraint {
    /// The rule of a [`Distinct`] constraint always holds.
    pub fn rule(&self) -> Result<Rule, RuleError> {
        let check = match self.operand.as_str() {
            "distinct_hosts" | "distinct_property" => self.read_distinct().map(|_| Check::Always)?,
            operator => Check::new(operator, &self.r_target)?,
        };
        Ok(Rule { attribute: self.l_target.clone(), check })
    }

    pub fn distinct(&self) -> Option<Distinct<'_>> {
        self.read_distinct().ok().flatten()
    }

    fn read_distinct(&self) -> Result<Option<Distinct<'_>>, RuleError> {
        let property = |limit| Some(Distinct::Property { attribute: &self.l_target, limit });
        match (self.operand.as_str(), self.r_target.as_str()) {
            ("distinct_hosts", "" | "1" | "t" | "T" | "true" | "True" | "TRUE") => Ok(Some(Distinct::Hosts)),
            ("distinct_hosts", "0" | "f" | "F" | "false" | "False" | "FALSE") => Ok(None),
            ("distinct_hosts", other) => Err(RuleError::Flag(other.to_owned())),
            ("distinct_property", "") => Ok(property(1)),
            ("distinct_property", limit) => match limit.parse::<u64>() {
                Ok(limit @ 1..) => Ok(property(limit.try_into().unwrap_or(u32::MAX))),
                _ => Err(RuleError::Limit(limit.to_owned())),
            },
            _ => Ok(None),
        }
    }
}

/// As in `${attr.kernel.name} = linux`.
impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [&self.l_target, &self.operand, &self.r_target].map(String::as_str);
        f.write_str(parts.join(" ").trim())
    }
}

impl Affinity {
    pub fn rule(&self) -> Result<Rule, RuleError> {
        Ok(Rule { attribute: self.l_target.clone(), check: Check::new(&self.operand, &self.r_target)? })
    }
}

impl Rule {
    /// A node that lacks the attribute passes only `!=` and `is_not_set`.
    pub fn holds(&self, node: NodeId, host: &Fingerprint) -> bool {
        let actual = host.resolve(node, &self.attribute);
        match &self.check {
            Check::Always => true,
            Check::IsSet(wanted) => actual.is_some() == *wanted,
            Check::Fixed(test) => test.passes(actual.as_deref()),
            Check::OfNode(operator, value) => match host.resolve(node, value) {
                Some(value) => Test::new(*operator, &value).is_ok_and(|test| test.passes(actual.as_deref())),
                None => matches!(operator, Operator::Differs) && actual.is_some(),
            },
        }
    }
}

impl Check {
    fn new(operator: &str, value: &str) -> Result<Self, RuleError> {
        let operator = match operator {
            "is_set" => return Ok(Self::IsSet(true)),
            "is_not_set" => return Ok(Self::IsSet(false)),
            "=" | "==" | "is" => Operator::Equals,
            "!=" | "not" => Operator::Differs,
            "<" => Operator::Order(Ordering::is_lt),
            "<=" => Operator::Order(Ordering::is_le),
            ">" => Operator::Order(Ordering::is_gt),
            ">=" => Operator::Order(Ordering::is_ge),
            "regexp" => Operator::Pattern,
            "version" => Operator::Version(Dialect::Version),
            "semver" => Operator::Version(Dialect::Semver),
            "set_contains" | "set_contains_all" => Operator::ContainsAll,
            "set_contains_any" => Operator::ContainsAny,
            other => return Err(RuleError::Operator(other.to_owned())),
        };
        if value.starts_with("${") {
            return Ok(Self::OfNode(operator, value.to_owned()));
        }
        Test::new(operator, value).map(Self::Fixed)
    }
}

#[derive(Clone, Copy, Debug)]
enum Operator {
    Equals,
    Differs,
    Order(fn(Ordering) -> bool),
    Pattern,
    Version(Dialect),
    ContainsAll,
    ContainsAny,
}

/// An operator with its value.
#[derive(Clone, Debug)]
enum Test {
    Equals(String),
    Differs(String),
    Order(fn(Ordering) -> bool, String),
    Pattern(Regex),
    Version(Requirements),
    ContainsAll(String),
    ContainsAny(String),
}

impl Test {
    fn new(operator: Operator, value: &str) -> Result<Self, RuleError> {
        Ok(match operator {
            Operator::Equals => Self::Equals(value.to_owned()),
            Operator::Differs => Self::Differs(value.to_owned()),
            Operator::Order(accepts) => Self::Order(accepts, value.to_owned()),
            Operator::Pattern => {
                let pattern = RegexBuilder::new(value).size_limit(MAX_PATTERN_BYTES).build();
                Self::Pattern(pattern.map_err(|error| RuleError::Pattern(error.to_string()))?)
            }
            Operator::Version(dialect) => Self::Version(Requirements::parse(value, dialect)?),
            Operator::ContainsAll => Self::ContainsAll(value.to_owned()),
            Operator::ContainsAny => Self::ContainsAny(value.to_owned()),
        })
    }

    fn passes(&self, actual: Option<&str>) -> bool {
        let Some(actual) = actual else { return matches!(self, Self::Differs(_)) };
        match self {
            Self::Equals(value) => actual == value,
            Self::Differs(value) => actual != value,
            Self::Order(accepts, value) => order(actual, value).is_some_and(accepts),
            Self::Pattern(pattern) => pattern.is_match(actual),
            Self::Version(requirements) => requirements.admit(actual),
            Self::ContainsAll(wanted) => set(wanted).is_subset(&set(actual)),
            Self::ContainsAny(wanted) => !set(wanted).is_disjoint(&set(actual)),
        }
    }
}

/// As whole numbers if both are, then as fractions, and otherwise as text.
fn order(left: &str, right: &str) -> Option<Ordering> {
    if let (Ok(left), Ok(right)) = (left.parse::<i64>(), right.parse::<i64>()) {
        return Some(left.cmp(&right));
    }
    match (left.parse::<f64>(), right.parse::<f64>()) {
        (Ok(left), Ok(right)) => left.partial_cmp(&right),
        _ => Some(left.cmp(right)),
    }
}

fn set(list: &str) -> BTreeSet<&str> {
    list.split(',').map(str::trim).collect()
}
