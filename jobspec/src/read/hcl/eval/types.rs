//! The `type` of a variable.

use std::collections::BTreeMap;

use super::{Evaluated, Fault, Map, Mismatch, Value};
use crate::read::hcl::syntax::{Expr, Kind};

#[derive(Debug)]
pub(crate) enum Type {
    Any,
    Text,
    Number,
    Bool,
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>),
    Tuple(Vec<Type>),
    Object(BTreeMap<String, Type>),
}

/// Reads as the end of a sentence about the value.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unfit {
    #[error(transparent)]
    Kind(#[from] Mismatch),
    #[error("must have {0} items")]
    Length(usize),
    #[error("must have the attribute `{0}`")]
    Missing(String),
    #[error("has an item, at {0}, that {1}")]
    Inside(String, Box<Unfit>),
}

impl Type {
    pub(crate) fn of(expr: &Expr) -> Evaluated<Self> {
        let (name, arguments) = match &expr.kind {
            Kind::Variable(name) => (name.as_str(), &[][..]),
            Kind::Call(call) => (call.name.text.as_str(), call.arguments.as_slice()),
            _ => ("", &[][..]),
        };
        Ok(match (name, arguments) {
            ("any", []) => Self::Any,
            ("string", []) => Self::Text,
            ("number", []) => Self::Number,
            ("bool", []) => Self::Bool,
            ("list", [item]) => Self::List(Self::of(item)?.into()),
            ("set", [item]) => Self::Set(Self::of(item)?.into()),
            ("map", [item]) => Self::Map(Self::of(item)?.into()),
            ("tuple", [Expr { kind: Kind::List(items), .. }]) => {
                Self::Tuple(items.iter().map(Self::of).collect::<Evaluated<_>>()?)
            }
            ("object", [Expr { kind: Kind::Body(items), .. }]) => {
                let attributes =
                    items.iter().map(|item| Ok((item.name.text.clone(), Self::of(&item.value)?)));
                Self::Object(attributes.collect::<Evaluated<_>>()?)
            }
            _ => {
                let help = "write, without quotes, string, number, bool, any, list(T), set(T), map(T), \
                            tuple([T, ...]) or object({name = T, ...})";
                return Err(Fault::with_help(expr.at, "this is not a type", Some(help)));
            }
        })
    }

    /// The type that a default implies.
    pub(crate) fn implied_by(value: &Value) -> Option<Self> {
        match value {
            Value::Null => None,
            Value::Text(_) => Some(Self::Text),
            Value::Number(_) => Some(Self::Number),
            Value::Bool(_) => Some(Self::Bool),
            Value::List(_) | Value::Set(_) | Value::Map(_) => Some(Self::Any),
        }
    }

    pub(crate) fn convert(&self, value: Value) -> Result<Value, Unfit> {
        if value == Value::Null {
            return Ok(value);
        }
        Ok(match self {
            Self::Any => value,
            Self::Text => value.into_text()?.into(),
            Self::Number => value.to_number()?.into(),
            Self::Bool => value.to_bool()?.into(),
            Self::List(item) => item.convert_all(value)?.into(),
            Self::Set(item) => Value::set(item.convert_all(value)?),
            Self::Map(item) => {
                let (keys, mut values): (Vec<_>, Vec<_>) = value.into_map()?.into_iter().unzip();
                Value::unify(&mut values);
                let entry = |(key, value): (String, _)| Ok((key.clone(), item.convert_at(&key, value)?));
                keys.into_iter().zip(values).map(entry).collect::<Result<Map, Unfit>>()?.into()
            }
            Self::Tuple(types) => {
                let items = value.into_list()?;
                if items.len() != types.len() {
                    return Err(Unfit::Length(types.len()));
                }
                let each = types.iter().zip(items).enumerate();
                each.map(|(index, (wanted, item))| wanted.convert_at(&index, item))
                    .collect::<Result<_, _>>()?
            }
            Self::Object(types) => {
                let mut given = value.into_map()?;
                let attribute = |(name, wanted): (&String, &Self)| {
                    let value = given.remove(name).ok_or_else(|| Unfit::Missing(name.clone()))?;
                    Ok((name.clone(), wanted.convert_at(name, value)?))
                };
                types.iter().map(attribute).collect::<Result<Map, Unfit>>()?.into()
            }
        })
    }

    fn convert_all(&self, list: Value) -> Result<Vec<Value>, Unfit> {
        let mut items = list.into_list()?;
        Value::unify(&mut items);
        items.into_iter().enumerate().map(|(index, item)| self.convert_at(&index, item)).collect()
    }

    fn convert_at(&self, place: &dyn std::fmt::Debug, value: Value) -> Result<Value, Unfit> {
        self.convert(value).map_err(|unfit| Unfit::Inside(format!("{place:?}"), Box::new(unfit)))
    }
}
