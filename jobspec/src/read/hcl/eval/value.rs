//! The values of expressions, and the conversions that HCL makes between them.

use std::{cmp::Ordering, collections::BTreeMap};

use unicode_normalization::UnicodeNormalization;

use super::Number;

pub(crate) type Map = BTreeMap<String, Value>;

/// Lists and tuples are one kind here, and so are maps and objects.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Value {
    #[default]
    Null,
    Bool(bool),
    Number(Number),
    Text(String),
    List(Vec<Value>),
    /// Sorted, with no duplicates.
    Set(Vec<Value>),
    Map(Map),
}

/// A value of the wrong kind. It reads as the end of a sentence about that value.
#[derive(Debug, thiserror::Error)]
#[error("must be {expected}, not {found}")]
pub(crate) struct Mismatch {
    expected: &'static str,
    found: String,
}

impl Value {
    /// Even a map of one entry takes a whole node of its tree.
    pub(crate) const MAP_BYTES: usize = 512;

    /// HCL composes accents, so that two spellings of one letter are equal.
    pub(crate) fn normalised(text: &str) -> Self {
        Self::Text(if text.is_ascii() { text.to_owned() } else { text.nfc().collect() })
    }

    pub(crate) fn set(mut items: Vec<Self>) -> Self {
        items.sort_by(Self::compare);
        items.dedup();
        Self::Set(items)
    }

    pub(crate) fn mismatch(&self, expected: &'static str) -> Mismatch {
        let found = match self {
            Self::Null => "null".to_owned(),
            Self::Bool(flag) => flag.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Text(text) => format!("{:?}", text.split_at(text.floor_char_boundary(60)).0),
            Self::List(_) => "a list".to_owned(),
            Self::Set(_) => "a set".to_owned(),
            Self::Map(_) => "a map".to_owned(),
        };
        Mismatch { expected, found }
    }

    pub(crate) fn into_text(self) -> Result<String, Mismatch> {
        match self {
            Self::Text(text) => Ok(text),
            Self::Number(number) => Ok(number.to_string()),
            Self::Bool(flag) => Ok(flag.to_string()),
            other => Err(other.mismatch("a string")),
        }
    }

    pub(crate) fn to_number(&self) -> Result<Number, Mismatch> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text) => Number::parse(text),
            _ => None,
        }
        .ok_or_else(|| self.mismatch("a number"))
    }

    pub(crate) fn to_integer(&self) -> Result<i64, Mismatch> {
        self.to_number().ok().and_then(Number::to_i64).ok_or_else(|| self.mismatch("a whole number"))
    }

    pub(crate) fn to_bool(&self) -> Result<bool, Mismatch> {
        match self {
            Self::Bool(flag) => Ok(*flag),
            Self::Text(text) if matches!(text.as_str(), "true" | "1") => Ok(true),
            Self::Text(text) if matches!(text.as_str(), "false" | "0") => Ok(false),
            other => Err(other.mismatch("true or false")),
        }
    }

    pub(crate) fn into_list(self) -> Result<Vec<Self>, Mismatch> {
        match self {
            Self::List(items) | Self::Set(items) => Ok(items),
            other => Err(other.mismatch("a list")),
        }
    }

    pub(crate) fn into_map(self) -> Result<Map, Mismatch> {
        if let Self::Map(entries) = self { Ok(entries) } else { Err(self.mismatch("a map")) }
    }

    /// The keys and values that a loop sees.
    pub(crate) fn into_entries(self) -> Result<Vec<(Self, Self)>, Mismatch> {
        match self {
            Self::List(items) => {
                Ok(items.into_iter().enumerate().map(|(index, item)| (index.into(), item)).collect())
            }
            Self::Set(items) => Ok(items.into_iter().map(|item| (item.clone(), item)).collect()),
            Self::Map(entries) => Ok(entries.into_iter().map(|(key, value)| (key.into(), value)).collect()),
            other => Err(other.mismatch("a list or a map")),
        }
    }

    /// Where values must share a type, one string among numbers and bools makes them all strings.
    pub(crate) fn unify(values: &mut [Self]) {
        if values.iter().any(|value| matches!(value, Self::Text(_))) {
            for value in values.iter_mut().filter(|value| matches!(value, Self::Number(_) | Self::Bool(_))) {
                *value = std::mem::take(value).into_text().map_or(Self::Null, Self::Text);
            }
        }
    }

    /// Roughly the bytes that a copy takes; `None` if it is nested more than `depth` levels.
    pub(crate) fn weight(&self, depth: usize) -> Option<usize> {
        let inner: Option<usize> = match self {
            Self::Null | Self::Bool(_) | Self::Number(_) => Some(0),
            Self::Text(text) => Some(text.len()),
            Self::List(items) | Self::Set(items) => {
                items.iter().map(|item| item.weight(depth.checked_sub(1)?)).sum()
            }
            Self::Map(entries) => {
                let entry =
                    |(key, value): (&String, &Self)| Some(key.len() + value.weight(depth.checked_sub(1)?)?);
                entries.iter().map(entry).sum::<Option<usize>>().map(|bytes| bytes + Self::MAP_BYTES)
            }
        };
        Some(size_of::<Self>() + inner?)
    }

    /// A total order, which agrees with `==`.
    pub(crate) fn compare(&self, other: &Self) -> Ordering {
        fn first(mut orders: impl Iterator<Item = Ordering>, lengths: (usize, usize)) -> Ordering {
            orders.find(|order| order.is_ne()).unwrap_or(lengths.0.cmp(&lengths.1))
        }
        match (self, other) {
            (Self::Bool(left), Self::Bool(right)) => left.cmp(right),
            (Self::Number(left), Self::Number(right)) => left.compare(*right),
            (Self::Text(left), Self::Text(right)) => left.cmp(right),
            (Self::List(left), Self::List(right)) | (Self::Set(left), Self::Set(right)) => {
                first(left.iter().zip(right).map(|(a, b)| a.compare(b)), (left.len(), right.len()))
            }
            (Self::Map(left), Self::Map(right)) => {
                let entries =
                    left.iter().zip(right).map(|(a, b)| a.0.cmp(b.0).then_with(|| a.1.compare(b.1)));
                first(entries, (left.len(), right.len()))
            }
            _ => self.rank().cmp(&other.rank()),
        }
    }

    fn rank(&self) -> u8 {
        match self {
            Self::Bool(_) => 0,
            Self::Number(_) => 1,
            Self::Text(_) => 2,
            Self::List(_) => 3,
            Self::Set(_) => 4,
            Self::Map(_) => 5,
            Self::Null => 6,
        }
    }

    pub(crate) fn into_json(self) -> serde_json::Value {
        match self {
            Self::Null => serde_json::Value::Null,
            Self::Bool(flag) => flag.into(),
            Self::Number(number) => number.to_i64().map_or_else(|| number.to_f64().into(), Into::into),
            Self::Text(text) => text.into(),
            Self::List(items) | Self::Set(items) => items.into_iter().map(Self::into_json).collect(),
            Self::Map(entries) => entries.into_iter().map(|(key, value)| (key, value.into_json())).collect(),
        }
    }
}

impl From<serde_json::Value> for Value {
    fn from(json: serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => Self::Bool(flag),
            Json::Number(number) => Number::parse(&number.to_string()).map_or(Self::Null, Self::Number),
            Json::String(text) => Self::Text(text),
            Json::Array(items) => items.into_iter().collect(),
            Json::Object(entries) => {
                Self::Map(entries.into_iter().map(|(key, value)| (key, value.into())).collect())
            }
        }
    }
}

macro_rules! conversions {
    ($($type:ty => $convert:expr;)*) => {$(
        impl From<$type> for Value {
            fn from(value: $type) -> Self {
                let convert: fn($type) -> Self = $convert;
                convert(value)
            }
        }
    )*};
}

conversions! {
    bool => Value::Bool;
    Number => Value::Number;
    usize => |count| Value::Number(Number::Whole(count as i128));
    String => Value::Text;
    &str => |text| Value::Text(text.to_owned());
    Vec<Value> => Value::List;
    Map => Value::Map;
}

impl<T: Into<Self>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
