//! The functions on numbers, lists and JSON.

use std::{collections::BTreeMap, str::FromStr};

use gotmpl::Value;
use serde_json::Value as Json;

use super::arguments::{Arguments, Outcome, list, map};

const MAX_LOOP: i64 = 1_000_000;

pub(super) fn call(name: &str, given: Arguments<'_>) -> Outcome {
    let found = || {
        Ok::<_, String>((
            given.list(0)?.iter().filter(|it| given.list(1).is_ok_and(|all| all.contains(it))).count(),
            given.list(0)?.len(),
        ))
    };
    Ok(Some(match name {
        "add" => arithmetic(given, i64::checked_add, |a, b| a + b)?,
        "subtract" => arithmetic(given, i64::checked_sub, |a, b| a - b)?,
        "multiply" => arithmetic(given, i64::checked_mul, |a, b| a * b)?,
        "divide" => arithmetic(given, i64::checked_div, |a, b| a / b)?,
        "modulo" => arithmetic(given, i64::checked_rem, |a, b| a % b)?,
        "minimum" => arithmetic(given, |a, b| Some(a.min(b)), f64::min)?,
        "maximum" => arithmetic(given, |a, b| Some(a.max(b)), f64::max)?,
        "loop" => {
            let (from, to) =
                if given.0.len() > 1 { (bound(given, 0)?, bound(given, 1)?) } else { (0, bound(given, 0)?) };
            if to.saturating_sub(from) > MAX_LOOP {
                return Err(format!("it can count at most {MAX_LOOP} numbers"));
            }
            list((from..to).map(Value::Int))
        }
        "parseBool" => Value::Bool(match given.text(0)? {
            "1" | "t" | "T" | "true" | "True" | "TRUE" => true,
            "" | "0" | "f" | "F" | "false" | "False" | "FALSE" => false,
            _ => return Err("the text is neither true nor false".into()),
        }),
        "parseInt" => Value::Int(parse(given.text(0)?)?),
        "parseUint" => Value::Uint(parse(given.text(0)?)?),
        "parseFloat" => Value::Float(parse(given.text(0)?)?),
        "parseJSON" if given.text(0)?.is_empty() => BTreeMap::<String, Value>::new().into(),
        "parseJSON" => from_json(serde_json::from_str(given.text(0)?).map_err(|error| error.to_string())?),
        "toJSON" => escaped(&to_json(given.any(0)?).to_string()),
        "toJSONPretty" => escaped(&format!("{:#}", to_json(given.any(0)?))),
        "toUnescapedJSON" => to_json(given.any(0)?).to_string().into(),
        "contains" => Value::Bool(holds(given.any(1)?, given.any(0)?)),
        "in" => Value::Bool(holds(given.any(0)?, given.any(1)?)),
        "containsAll" => Value::Bool(found().map(|(some, all)| some == all)?),
        "containsNotAll" => Value::Bool(found().map(|(some, all)| some < all)?),
        "containsAny" => Value::Bool(found()?.0 > 0),
        "containsNone" => Value::Bool(found()?.0 == 0),
        "byTag" => by_tag(given.list(0)?),
        "sprig_list" => list(given.0.iter().cloned()),
        "sprig_append" => list(given.list(0)?.iter().chain([given.any(1)?]).cloned()),
        "sprig_first" => given.list(0)?.first().cloned().unwrap_or(Value::Nil),
        "sprig_last" => given.list(0)?.last().cloned().unwrap_or(Value::Nil),
        "sprig_default" => given.0.get(1).filter(|it| it.is_truthy()).unwrap_or(given.any(0)?).clone(),
        "sprig_empty" => Value::Bool(!given.any(0)?.is_truthy()),
        "sprig_ternary" => given.any(usize::from(!given.any(2)?.is_truthy()))?.clone(),
        "sprig_sortAlpha" => {
            let mut texts: Vec<_> = given.list(0)?.iter().map(Value::to_string).collect();
            texts.sort();
            list(texts)
        }
        "sprig_uniq" => {
            let all = given.list(0)?;
            list(all.iter().enumerate().filter(|(at, it)| !all[..*at].contains(it)).map(|(_, it)| it.clone()))
        }
        _ => return Ok(None),
    }))
}

/// `10 | subtract 2` is 8.
fn arithmetic(
    given: Arguments<'_>,
    whole: fn(i64, i64) -> Option<i64>,
    real: fn(f64, f64) -> f64,
) -> Result<Value, String> {
    if given.0.iter().any(|it| matches!(it, Value::Float(_))) {
        return Ok(Value::Float(real(given.number(1)?, given.number(0)?)));
    }
    whole(given.whole(1)?, given.whole(0)?)
        .map(Value::Int)
        .ok_or_else(|| "the result is too large, or undefined".into())
}

fn bound(given: Arguments<'_>, at: usize) -> Result<i64, String> {
    given.any(at)?.as_str().map_or_else(|| given.whole(at), parse)
}

/// The text may be a secret, so the error does not quote it.
fn parse<T: FromStr + Default>(text: &str) -> Result<T, String> {
    if text.is_empty() {
        Ok(T::default())
    } else {
        text.parse().map_err(|_| "the text is no such number".into())
    }
}

fn holds(whole: &Value, part: &Value) -> bool {
    match whole {
        Value::List(items) => items.contains(part),
        Value::String(text) => part.as_str().is_some_and(|part| text.contains(part)),
        _ => false,
    }
}

fn by_tag(services: &[Value]) -> Value {
    let mut groups = BTreeMap::<String, Vec<Value>>::new();
    for service in services {
        if let Some(Value::List(tags)) = service.field("Tags") {
            tags.iter().for_each(|tag| groups.entry(tag.to_string()).or_default().push(service.clone()));
        }
    }
    map(groups)
}

/// As Go writes JSON.
fn escaped(json: &str) -> Value {
    json.replace('<', "\\u003c").replace('>', "\\u003e").replace('&', "\\u0026").into()
}

fn to_json(value: &Value) -> Json {
    match value {
        Value::Bool(it) => (*it).into(),
        Value::Int(it) => (*it).into(),
        Value::Uint(it) => (*it).into(),
        Value::Float(it) => (*it).into(),
        Value::String(it) => (**it).into(),
        Value::List(items) => items.iter().map(to_json).collect(),
        Value::Map(entries) => entries.iter().map(|(key, it)| (&**key, to_json(it))).collect(),
        _ => Json::Null,
    }
}

fn from_json(json: Json) -> Value {
    match json {
        Json::Null => Value::Nil,
        Json::Bool(it) => Value::Bool(it),
        Json::Number(it) => {
            it.as_i64().map_or_else(|| Value::Float(it.as_f64().unwrap_or_default()), Value::Int)
        }
        Json::String(it) => it.into(),
        Json::Array(items) => list(items.into_iter().map(from_json)),
        Json::Object(entries) => map(entries.into_iter().map(|(key, it)| (key, from_json(it)))),
    }
}
