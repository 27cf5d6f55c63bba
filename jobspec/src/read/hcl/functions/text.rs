//! Functions of strings.

use std::collections::BTreeSet;

use unicode_segmentation::UnicodeSegmentation;

use super::{Arguments, Function, Host, Outcome, Value};

pub(super) const ALL: &[Function] = &[
    Function("chomp(string)", |args, _| Ok(args.text()?.trim_end_matches(['\n', '\r']).into())),
    Function("indent(spaces, string)", |args, host| {
        let (spaces, text) = (args.size()?, args.text()?);
        host.spend(spaces, 1)?;
        replace(&text, "\n", &format!("\n{}", " ".repeat(spaces)), host)
    }),
    Function("join(separator, list, ...)", |args, host| {
        let (separator, mut parts) = (args.text()?, args.texts()?);
        parts.extend(args.all(Arguments::texts)?.concat());
        host.spend(parts.len(), separator.len())?;
        Ok(parts.join(&separator).into())
    }),
    Function("lower(string)", |args, _| Ok(recase(&args.text()?, char::to_lowercase))),
    Function("replace(string, old, new)", |args, host| {
        replace(&args.text()?, &args.text()?, &args.text()?, host)
    }),
    Function("split(separator, string)", split),
    Function("strlen(string)", |args, _| Ok(args.text()?.graphemes(true).count().into())),
    Function("strrev(string)", |args, _| Ok(args.text()?.graphemes(true).rev().collect::<String>().into())),
    Function("substr(string, offset, length)", substring),
    Function("title(string)", |args, _| {
        let text = args.text()?;
        let words = text.split_inclusive(|c: char| {
            c.is_whitespace() || (c.is_ascii() && !c.is_alphanumeric() && c != '_')
        });
        let letters = words.flat_map(|word| word.char_indices());
        Ok(letters
            .map(|(at, c)| if at == 0 { one(c, char::to_uppercase) } else { c })
            .collect::<String>()
            .into())
    }),
    Function("trim(string, characters)", |args, _| {
        let (text, unwanted) = (args.text()?, args.text()?.chars().collect::<BTreeSet<_>>());
        Ok(text.trim_matches(|c| unwanted.contains(&c)).into())
    }),
    Function("trimprefix(string, prefix)", |args, _| {
        let text = args.text()?;
        Ok(text.strip_prefix(&args.text()?).unwrap_or(&text).into())
    }),
    Function("trimspace(string)", |args, _| Ok(args.text()?.trim().into())),
    Function("trimsuffix(string, suffix)", |args, _| {
        let text = args.text()?;
        Ok(text.strip_suffix(&args.text()?).unwrap_or(&text).into())
    }),
    Function("upper(string)", |args, _| Ok(recase(&args.text()?, char::to_uppercase))),
];

/// As in Go, a letter with no single counterpart, such as ß, stays as it is.
fn one<I: ExactSizeIterator<Item = char>>(letter: char, change: fn(char) -> I) -> char {
    Some(change(letter))
        .filter(|changed| changed.len() == 1)
        .and_then(|mut changed| changed.next())
        .unwrap_or(letter)
}

fn recase<I: ExactSizeIterator<Item = char>>(text: &str, change: fn(char) -> I) -> Value {
    text.chars().map(|letter| one(letter, change)).collect::<String>().into()
}

fn replace(text: &str, old: &str, new: &str, host: &mut Host) -> Outcome {
    host.spend(text.matches(old).count(), new.len())?;
    Ok(text.replace(old, new).into())
}

fn split(args: &mut Arguments, host: &mut Host) -> Outcome {
    let (separator, text) = (args.text()?, args.text()?);
    host.spend(text.matches(&separator).count(), size_of::<Value>())?;
    Ok(text.split(&separator).filter(|part| !(separator.is_empty() && part.is_empty())).collect())
}

/// A negative offset counts from the end, and a negative length takes the rest.
fn substring(args: &mut Arguments, _: &mut Host) -> Outcome {
    let (text, offset, length) = (args.text()?, args.integer()?, args.integer()?);
    let from_end = || text.graphemes(true).count().saturating_sub(offset.unsigned_abs() as usize);
    let rest = text.graphemes(true).skip(usize::try_from(offset).unwrap_or_else(|_| from_end()));
    Ok(rest.take(usize::try_from(length).unwrap_or(usize::MAX)).collect::<String>().into())
}
