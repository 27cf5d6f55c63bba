//! `yamldecode`. It works from the parser's events, so that an alias is paid for before it is copied.

use std::collections::BTreeMap;

use yaml_rust2::{
    Event,
    parser::{Parser, Tag},
    scanner::TScalarStyle,
};

use super::{Function, Host, Map, Number, Outcome, Value, mistake};
use crate::limits::MAX_VALUE_DEPTH;

pub(super) const ALL: &[Function] = &[Function("yamldecode(string)", |args, host| {
    let text = args.text()?;
    // The parser may hold a token for every byte while it looks for the end of a key.
    host.spend(text.len(), 16)?;
    Decoder { parser: Parser::new_from_str(&text), anchors: BTreeMap::new(), host }.document()
})];

struct Decoder<'a, 'b> {
    parser: Parser<std::str::Chars<'a>>,
    anchors: BTreeMap<usize, Value>,
    host: &'a mut Host<'b>,
}

impl Decoder<'_, '_> {
    fn document(mut self) -> Outcome {
        let value = self.node(0)?.ok_or_else(|| mistake("there is no document"))?;
        if self.node(0)?.is_some() { Err(mistake("there is more than one document")) } else { Ok(value) }
    }

    /// `None` at the end of a sequence, a mapping or the text.
    fn node(&mut self, depth: usize) -> Outcome<Option<Value>> {
        if depth > MAX_VALUE_DEPTH {
            return Err(too_deep());
        }
        let (value, anchor) = loop {
            self.host.spend(1, size_of::<Value>())?;
            match self.parser.next_token().map_err(mistake)?.0 {
                Event::Nothing | Event::StreamStart | Event::DocumentStart | Event::DocumentEnd => {}
                Event::StreamEnd | Event::SequenceEnd | Event::MappingEnd => return Ok(None),
                Event::Scalar(text, style, anchor, tag) => break (scalar(text, style, tag.as_ref()), anchor),
                Event::SequenceStart(anchor, _) => break (self.sequence(depth)?, anchor),
                Event::MappingStart(anchor, _) => break (self.mapping(depth)?, anchor),
                Event::Alias(anchor) => {
                    let value = self
                        .anchors
                        .get(&anchor)
                        .ok_or_else(|| mistake("an alias is inside its own anchor"))?;
                    break (copy(value, self.host)?, 0);
                }
            }
        };
        if anchor != 0 {
            self.anchors.insert(anchor, copy(&value, self.host)?);
        }
        Ok(Some(value))
    }

    fn sequence(&mut self, depth: usize) -> Outcome {
        std::iter::from_fn(|| self.node(depth + 1).transpose()).collect()
    }

    fn mapping(&mut self, depth: usize) -> Outcome {
        self.host.spend(1, Value::MAP_BYTES)?;
        let mut map = Map::new();
        while let Some(key) = self.node(depth + 1)? {
            match (key.into_text()?, self.node(depth + 1)?.unwrap_or_default()) {
                (key, Value::Map(merged)) if key == "<<" => map.extend(merged),
                (key, value) => drop(map.insert(key, value)),
            }
        }
        Ok(map.into())
    }
}

fn too_deep() -> super::Failure {
    mistake(format!("it is nested more than {MAX_VALUE_DEPTH} levels deep"))
}

fn copy(value: &Value, host: &mut Host) -> Outcome {
    host.spend(1, value.weight(MAX_VALUE_DEPTH).ok_or_else(too_deep)?)?;
    Ok(value.clone())
}

/// By the rules of YAML 1.1, as in Nomad, so `yes` is true.
fn scalar(text: String, style: TScalarStyle, tag: Option<&Tag>) -> Value {
    if tag.map_or(style != TScalarStyle::Plain, |tag| tag.suffix == "str") {
        return text.into();
    }
    match text.as_str() {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => true.into(),
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => false.into(),
        _ => number(&text).map_or_else(|| text.into(), Value::Number),
    }
}

fn number(text: &str) -> Option<Number> {
    let in_base =
        |(prefix, base)| i128::from_str_radix(text.strip_prefix(prefix)?, base).ok().map(Number::Whole);
    [("0x", 16), ("0o", 8)].into_iter().find_map(in_base).or_else(|| Number::parse(text))
}
