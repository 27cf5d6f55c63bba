//! Guesses at what a misspelt name should have been.

/// Longer than any name that Drover knows, and keeps the comparison quick.
const MAX_NAME_BYTES: usize = 64;

pub(crate) fn did_you_mean<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    if written.len() > MAX_NAME_BYTES {
        return None;
    }
    let written = written.to_lowercase();
    let tolerance = (written.len() / 3).max(1);
    known
        .into_iter()
        .filter(|name| name.len() <= MAX_NAME_BYTES)
        .map(|name| (strsim::osa_distance(&written, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= tolerance)
        .min()
        .map(|(_, name)| format!("did you mean `{name}`?"))
}
