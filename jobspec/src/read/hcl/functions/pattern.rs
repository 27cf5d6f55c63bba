//! Regular expressions, and the globs that are made into them.

use regex_lite::{Regex, RegexBuilder};

use super::{Arguments, Function, Host, Outcome, mistake};

pub(super) const ALL: &[Function] = &[Function("regex_replace(string, pattern, replacement)", replace)];

const MAX_COMPILED_BYTES: usize = 64 << 10;

fn compile(pattern: &str, host: &mut Host) -> Outcome<Regex> {
    host.spend(1, MAX_COMPILED_BYTES / 8)?;
    let compiled = RegexBuilder::new(pattern).size_limit(MAX_COMPILED_BYTES).build();
    compiled.map_err(|error| mistake(format!("the pattern is not valid: {error}")))
}

fn replace(args: &mut Arguments, host: &mut Host) -> Outcome {
    let (text, pattern, replacement) = (args.text()?, args.text()?, args.text()?);
    let regex = compile(&pattern, host)?;
    // A search steps through the text with every state of the pattern, and a counted repeat makes many.
    let states = if pattern.contains('{') { 256 + pattern.len() } else { pattern.len() };
    host.spend(text.len(), 1 + states / 8)?;
    let references = replacement.matches('$').count();
    let (mut result, mut copied) = (String::new(), 0);
    for found in regex.captures_iter(&text) {
        let Some(whole) = found.get(0) else { continue };
        // Each search may read on to the end of the text before it settles on a match.
        host.spend(1, replacement.len() + (text.len() - whole.end()) / 64)?;
        host.spend(references, whole.len())?;
        result.push_str(text.get(copied..whole.start()).unwrap_or_default());
        found.expand(&replacement, &mut result);
        copied = whole.end();
    }
    Ok((result + text.get(copied..).unwrap_or_default()).into())
}

/// `*`, `**`, `?`, `[class]` and `{one,other}`.
pub(super) fn glob(glob: &str, host: &mut Host) -> Outcome<Regex> {
    let forms = [
        ("**/", "(?:.*/)?"),
        ("**", ".*"),
        ("*", "[^/]*"),
        ("?", "[^/]"),
        ("[!", "[^"),
        ("[^", "[^"),
        ("[", "["),
        ("]", "]"),
        ("-", "-"),
        ("{", "(?:"),
        ("}", ")"),
    ];
    let (mut pattern, mut rest, mut open) = (String::new(), glob, 0_usize);
    while let Some(next) = rest.chars().next() {
        let form =
            forms.iter().chain((open > 0).then_some(&(",", "|"))).find(|(form, _)| rest.starts_with(form));
        let escaped = rest.strip_prefix('\\').and_then(|rest| rest.chars().next());
        rest = rest
            .split_at(
                form.map_or(escaped.map_or(next.len_utf8(), |c| 1 + c.len_utf8()), |(form, _)| form.len()),
            )
            .1;
        match form {
            Some((_, translated)) => pattern.push_str(translated),
            None => pattern.push_str(&regex_lite::escape(&escaped.unwrap_or(next).to_string())),
        }
        open = (open + usize::from(next == '{')).saturating_sub(usize::from(next == '}'));
    }
    compile(&format!("^{pattern}$"), host)
}
