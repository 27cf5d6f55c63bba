//! The functions on text. As in Go's pipelines, the subject is the last argument.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE, Engine};
use gotmpl::Value;
use regex_lite::Regex;
use sha2::Digest;

use super::arguments::{Arguments, Outcome, list, map};

pub(super) fn call(name: &str, given: Arguments<'_>) -> Outcome {
    let text = |at| given.text(at);
    let regex = || Regex::new(text(0)?).map_err(|error| error.to_string());
    let each = |show: fn(&Value) -> String| given.0.iter().map(show).collect::<Vec<_>>().join(" ");
    Ok(Some(match name {
        "toLower" | "sprig_lower" => text(0)?.to_lowercase().into(),
        "toUpper" | "sprig_upper" => text(0)?.to_uppercase().into(),
        "toTitle" => title(text(0)?).into(),
        "trimSpace" | "sprig_trim" => text(0)?.trim().into(),
        "trim" => text(1)?.trim_matches(&*text(0)?.chars().collect::<Vec<_>>()).into(),
        "trimPrefix" => text(1)?.strip_prefix(text(0)?).unwrap_or(text(1)?).into(),
        "trimSuffix" => text(1)?.strip_suffix(text(0)?).unwrap_or(text(1)?).into(),
        "replaceAll" | "sprig_replace" => text(2)?.replace(text(0)?, text(1)?).into(),
        "regexMatch" => Value::Bool(regex()?.is_match(text(1)?)),
        "regexReplaceAll" => regex()?.replace_all(text(2)?, text(1)?).as_ref().into(),
        "split" if text(1)?.trim().is_empty() => Vec::new().into(),
        "split" => list(text(1)?.trim().split(text(0)?)),
        "sprig_splitList" => list(text(1)?.split(text(0)?)),
        "splitToMap" => {
            let within = text(1)?;
            map(text(2)?
                .trim()
                .split(text(0)?)
                .filter(|it| !it.is_empty())
                .map(|it| it.split_once(within).unwrap_or((it, ""))))
        }
        "join" | "sprig_join" => {
            given.list(1)?.iter().map(Value::to_string).collect::<Vec<_>>().join(text(0)?).into()
        }
        "indent" => indent(given, |line| line != "\n")?.into(),
        "sprig_indent" => indent(given, |_| true)?.into(),
        "sprig_nindent" => format!("\n{}", indent(given, |_| true)?).into(),
        "base64Encode" | "sprig_b64enc" => BASE64_STANDARD.encode(text(0)?).into(),
        "base64URLEncode" => BASE64_URL_SAFE.encode(text(0)?).into(),
        "base64Decode" | "sprig_b64dec" => decode(&BASE64_STANDARD, text(0)?)?.into(),
        "base64URLDecode" => decode(&BASE64_URL_SAFE, text(0)?)?.into(),
        "md5sum" => format!("{:x}", md5::Md5::digest(text(0)?)).into(),
        "sha256Hex" => format!("{:x}", sha2::Sha256::digest(text(0)?)).into(),
        "sprig_contains" => Value::Bool(text(1)?.contains(text(0)?)),
        "sprig_hasPrefix" => Value::Bool(text(1)?.starts_with(text(0)?)),
        "sprig_hasSuffix" => Value::Bool(text(1)?.ends_with(text(0)?)),
        "sprig_nospace" => text(0)?.split_whitespace().collect::<String>().into(),
        "sprig_cat" | "sprig_toString" => each(Value::to_string).into(),
        "sprig_quote" => each(|it| serde_json::Value::from(it.to_string()).to_string()).into(),
        "sprig_squote" => each(|it| format!("'{it}'")).into(),
        "sprig_trunc" => {
            let (length, letters) = (given.whole(0)?, text(1)?.chars());
            let kept = usize::try_from(length.unsigned_abs()).unwrap_or(usize::MAX);
            let skipped = if length < 0 { letters.clone().count().saturating_sub(kept) } else { 0 };
            letters.skip(skipped).take(kept).collect::<String>().into()
        }
        _ => return Ok(None),
    }))
}

fn title(text: &str) -> String {
    let words = text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_');
    words
        .flat_map(|word| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)))
        .collect()
}

fn indent(given: Arguments<'_>, is_indented: fn(&str) -> bool) -> Result<String, String> {
    let margin = " ".repeat(given.count(0)?);
    Ok(given
        .text(1)?
        .split_inclusive('\n')
        .flat_map(|line| [if is_indented(line) { &margin } else { "" }, line])
        .collect())
}

fn decode(alphabet: &impl Engine, text: &str) -> Result<String, String> {
    let bytes = alphabet.decode(text.replace(['\r', '\n'], "")).map_err(|_| "this is not base64")?;
    String::from_utf8(bytes).map_err(|_| "the result is not text: get binary files as artifacts".into())
}
