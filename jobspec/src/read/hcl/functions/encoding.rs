//! Functions to and from base64, CSV, JSON and URLs.

use std::collections::BTreeSet;

use base64::{Engine, prelude::BASE64_STANDARD};

use super::{Arguments, Function, Host, Map, Outcome, Value, mistake};

pub(super) const ALL: &[Function] = &[
    Function("base64decode(string)", |args, _| {
        let bytes = BASE64_STANDARD.decode(args.text()?.replace(['\r', '\n'], "")).map_err(mistake)?;
        Ok(String::from_utf8(bytes).map_err(|_| mistake("the result is not UTF-8 text"))?.into())
    }),
    Function("base64encode(string)", |args, _| Ok(BASE64_STANDARD.encode(args.text()?).into())),
    Function("csvdecode(string)", csv_rows),
    Function("jsondecode(string)", |args, host| {
        let text = args.text()?;
        host.spend(text.matches([',', '[']).count(), size_of::<Value>())?;
        host.spend(text.matches('{').count(), Value::MAP_BYTES)?;
        Ok(serde_json::from_str::<serde_json::Value>(&text).map_err(mistake)?.into())
    }),
    Function("jsonencode(value)", |args, _| Ok(json(&args.value()?).into())),
    Function("urlencode(string)", |args, _| {
        let encode = |byte: u8| match byte {
            b' ' => "+".to_owned(),
            _ if byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte) => char::from(byte).to_string(),
            _ => format!("%{byte:02X}"),
        };
        Ok(args.text()?.bytes().map(encode).collect::<String>().into())
    }),
];

/// Byte for byte as Go writes it, since the text often ends up in a file or a checksum.
pub(super) fn json(value: &Value) -> String {
    let joined = |parts: Vec<String>| parts.join(",");
    match value {
        Value::Null => "null".to_owned(),
        Value::Bool(flag) => flag.to_string(),
        Value::Number(number) => number.to_string(),
        Value::Text(text) => quoted(text),
        Value::List(items) | Value::Set(items) => format!("[{}]", joined(items.iter().map(json).collect())),
        Value::Map(entries) => {
            let entry = |(key, value): (&String, _)| format!("{}:{}", quoted(key), json(value));
            format!("{{{}}}", joined(entries.iter().map(entry).collect()))
        }
    }
}

pub(super) fn quoted(text: &str) -> String {
    let mut quoted = String::new();
    for character in serde_json::Value::from(text).to_string().chars() {
        match character {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                quoted.push_str(&format!("\\u{:04x}", u32::from(character)))
            }
            plain => quoted.push(plain),
        }
    }
    quoted
}

fn csv_rows(args: &mut Arguments, host: &mut Host) -> Outcome {
    let text = args.text()?;
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers().map_err(mistake)?.clone();
    if header.is_empty() || header.iter().collect::<BTreeSet<_>>().len() != header.len() {
        return Err(mistake("the first line must name the columns, each differently"));
    }
    let row = |record: csv::Result<csv::StringRecord>| {
        host.spend(1, Value::MAP_BYTES + header.as_slice().len() + header.len() * size_of::<Value>())?;
        let record = record.map_err(mistake)?;
        Ok(header.iter().zip(&record).map(|(name, field)| (name.to_owned(), field.into())).collect::<Map>())
    };
    reader.records().map(row).collect()
}
