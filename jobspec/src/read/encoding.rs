//! From bytes, as any editor saved them, to text.

use super::Source;
use crate::{Diagnostic, diagnostic::Document, limits::MAX_FILE_BYTES};

/// Takes UTF-8 and UTF-16, with or without a byte order mark, and any line ending.
pub(super) fn decode(source: Source<'_>) -> Result<Document, Diagnostic> {
    let Source { name, bytes } = source;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(Diagnostic::error(format!(
            "{name} is larger than the limit of {} MiB",
            MAX_FILE_BYTES >> 20
        ))
        .help("keep large content out of the job, and let the task fetch it"));
    }
    let text = match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => return Err(unreadable(name, "is UTF-32")),
        [0xFF, 0xFE, ..] | [1..=0x7F, 0, ..] => utf16(source, u16::from_le_bytes)?,
        [0xFE, 0xFF, ..] | [0, 1..=0x7F, ..] => utf16(source, u16::from_be_bytes)?,
        _ => utf8(source)?,
    };
    // A script in a heredoc must not change with the editor that saved it.
    let text = text.trim_start_matches('\u{feff}');
    let text = if text.contains('\n') { text.replace("\r\n", "\n") } else { text.replace('\r', "\n") };
    Ok(Document { name: name.to_owned(), text })
}

fn utf8(source: Source<'_>) -> Result<String, Diagnostic> {
    str::from_utf8(source.bytes).map(str::to_owned).map_err(|error| {
        let text = String::from_utf8_lossy(source.bytes).into_owned();
        let start = error.valid_up_to();
        unreadable(source.name, "is not UTF-8, and may be Latin-1 or Windows-1252").at(
            &Document { name: source.name.to_owned(), text },
            (start..start + '\u{fffd}'.len_utf8()).into(),
        )
    })
}

fn utf16(source: Source<'_>, unit: fn([u8; 2]) -> u16) -> Result<String, Diagnostic> {
    let (pairs, rest) = source.bytes.as_chunks();
    char::decode_utf16(pairs.iter().copied().map(unit))
        .collect::<Result<String, _>>()
        .ok()
        .filter(|_| rest.is_empty())
        .ok_or_else(|| unreadable(source.name, "starts as UTF-16 but is damaged"))
}

fn unreadable(name: &str, cause: &str) -> Diagnostic {
    Diagnostic::error(format!("{name} {cause}")).help("save it as UTF-8")
}
