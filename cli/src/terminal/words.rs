//! Small pieces of English and of shell.

use std::{fmt::Display, time::Duration};

use super::line::steers_terminal;

/// `1 node`, `2 nodes`, `2 canaries`, `2 processes`.
pub(crate) fn count(number: impl Display, noun: &str) -> String {
    let number = number.to_string();
    match noun.strip_suffix('y') {
        _ if number == "1" => format!("1 {noun}"),
        Some(stem) => format!("{number} {stem}ies"),
        None if noun.ends_with(['s', 'h']) => format!("{number} {noun}es"),
        None => format!("{number} {noun}s"),
    }
}

/// The first eight digits of an id, which is how people see and type it.
pub(crate) fn short(id: impl Display) -> String {
    id.to_string().chars().take(8).collect()
}

/// In its largest whole unit: `45s`, `3m`, `2h`, `10d`.
pub(crate) fn roughly(duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// `a, b, c and 7 more`.
pub(crate) fn some_of(items: impl IntoIterator<Item = impl Display>) -> String {
    const SHOWN: usize = 8;
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(SHOWN).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A command line that a shell splits into exactly these words.
pub(crate) fn shell(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words.into_iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

fn quote(word: &str) -> String {
    let is_bare = |c: char| c.is_ascii_alphanumeric() || "-_./:=@,+".contains(c);
    if !word.is_empty() && word.chars().all(is_bare) {
        word.to_owned()
    } else if word.chars().any(steers_terminal) {
        // Plain quotes would need the character itself, which is never printed.
        let escape = |byte| match char::from(byte) {
            c if is_bare(c) => c.to_string(),
            _ => format!("\\{byte:03o}"),
        };
        format!("$'{}'", word.bytes().map(escape).collect::<String>())
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_each_word_back_unchanged() {
        assert_eq!(shell(["stop", "web-1", "", "a b; $(c)", "it's"]), r"stop web-1 '' 'a b; $(c)' 'it'\''s'");
        assert_eq!(shell(["a\n'é"]), r"$'a\012\047\303\251'");
    }

    #[test]
    fn nouns_agree_with_their_number() {
        assert_eq!([count(1, "canary"), count(2, "canary")], ["1 canary", "2 canaries"]);
        assert_eq!([count(0, "node"), count(3, "process")], ["0 nodes", "3 processes"]);
    }
}
