//! A quick pass over HCL2 that makes up for three gaps in `hcl-edit`:
//!
//! - It ends a heredoc at any line that starts with the delimiter, such as `EOF)`. Those lines are
//!   masked, moving no byte. A heredoc's text is later taken from the original.
//! - It gives no place for a `%{` that starts no directive.
//! - Its time grows with the square of an object's keys.

use super::SyntaxError;
use crate::{
    Diagnostic,
    limits::{MAX_ENTRIES, MAX_NESTING},
};

const DIRECTIVES: [&str; 5] = ["if", "else", "endif", "for", "endfor"];

enum Context<'a> {
    Code { entries: usize },
    Quoted,
    Heredoc { delimiter: &'a str },
}

enum Move<'a> {
    Stay,
    Enter(Context<'a>),
    Leave,
}

/// The text to give the parser.
pub(super) fn masked(text: &str) -> Result<String, SyntaxError> {
    let mut masked = text.to_owned();
    let mut contexts = vec![Context::Code { entries: 0 }];
    let mut offset = 0;
    // Past this depth, or after a `}` too many, the parser stops with an error of its own.
    while contexts.len() <= 4 * MAX_NESTING
        && let Some(context) = contexts.last_mut()
        && let Some((before, rest)) = text.split_at_checked(offset).filter(|(_, rest)| !rest.is_empty())
    {
        let (length, next) = match context {
            Context::Code { entries } => {
                *entries += usize::from(rest.starts_with(['=', ':']));
                if *entries > MAX_ENTRIES {
                    let message = format!("this block or object is past the limit of {MAX_ENTRIES} entries");
                    return Err(SyntaxError {
                        is_limit: true,
                        ..SyntaxError::new(Diagnostic::error(message), offset)
                    });
                }
                in_code(rest)
            }
            Context::Quoted if rest.starts_with(['"', '\n']) => (1, Move::Leave),
            Context::Quoted if rest.starts_with('\\') => (2, Move::Stay),
            Context::Heredoc { delimiter } if before.ends_with('\n') => {
                let line = rest.split('\n').next().unwrap_or_default();
                let first = offset + line.len() - line.trim_start().len();
                match line.trim().strip_prefix(*delimiter) {
                    Some("") => (line.len(), Move::Leave),
                    Some(_) => {
                        masked.replace_range(first..=first, "?");
                        (1, Move::Stay)
                    }
                    None => in_template(rest, offset)?,
                }
            }
            Context::Quoted | Context::Heredoc { .. } => in_template(rest, offset)?,
        };
        offset = text.ceil_char_boundary(offset + length);
        match next {
            Move::Stay => {}
            Move::Enter(context) => contexts.push(context),
            Move::Leave => drop(contexts.pop()),
        }
    }
    Ok(masked)
}

fn in_code(rest: &str) -> (usize, Move<'_>) {
    match rest.as_bytes() {
        [b'#', ..] | [b'/', b'/', ..] => (rest.find('\n').unwrap_or(rest.len()), Move::Stay),
        [b'/', b'*', ..] => (rest.split_at(2).1.find("*/").map_or(rest.len(), |end| end + 4), Move::Stay),
        [b'"', ..] => (1, Move::Enter(Context::Quoted)),
        [b'{', ..] => (1, Move::Enter(Context::Code { entries: 0 })),
        [b'}', ..] => (1, Move::Leave),
        [b'<', b'<', after @ ..] => {
            let start = if after.starts_with(b"-") { 3 } else { 2 };
            match word(rest.split_at(start).1) {
                "" => (start, Move::Stay),
                delimiter => (start + delimiter.len(), Move::Enter(Context::Heredoc { delimiter })),
            }
        }
        _ => (1, Move::Stay),
    }
}

fn in_template(rest: &str, offset: usize) -> Result<(usize, Move<'static>), SyntaxError> {
    if let Some(directive) = rest.strip_prefix("%{")
        && !DIRECTIVES.contains(&word(directive.trim_start_matches('~').trim_start()))
    {
        let error =
            Diagnostic::error("`%{` must start an `if` or a `for`").help("write `%%{` for the text `%{`");
        return Err(SyntaxError::new(error, offset));
    }
    Ok(match rest.as_bytes() {
        [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => (3, Move::Stay),
        [b'$' | b'%', b'{', ..] => (2, Move::Enter(Context::Code { entries: 0 })),
        _ => (1, Move::Stay),
    })
}

/// The identifier that the text starts with, if its first letter is one byte.
fn word(text: &str) -> &str {
    let word = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-').next();
    word.filter(|word| word.starts_with(|c: char| c.is_ascii())).unwrap_or_default()
}
