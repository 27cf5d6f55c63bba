//! `format` and `formatlist`, with the verbs of Go's `printf` that HCL has.

use std::{iter::Peekable, str::Chars};

use unicode_segmentation::UnicodeSegmentation;

use super::{Arguments, Function, Host, Number, Outcome, Value, encoding, mistake};

pub(super) const ALL: &[Function] = &[
    Function("format(layout, value, ...)", |args, host| {
        let (layout, values) = (args.text()?, args.all(Arguments::value)?);
        Ok(format(&layout, &values.iter().collect::<Vec<_>>(), host)?.into())
    }),
    Function("formatlist(layout, list or value, ...)", format_each),
];

/// Rust's formatter takes no more digits than this, and no float has them.
const MAX_PRECISION: usize = 1000;

fn format_each(args: &mut Arguments, host: &mut Host) -> Outcome {
    fn items(value: &Value) -> Option<&Vec<Value>> {
        if let Value::List(items) | Value::Set(items) = value { Some(items) } else { None }
    }
    let (layout, values) = (args.text()?, args.all(Arguments::value)?);
    let mut lengths = values.iter().filter_map(items).map(Vec::len);
    let length = lengths.next().unwrap_or(1);
    if lengths.any(|other| other != length) {
        return Err(mistake("the lists must all have the same length"));
    }
    host.spend(length, layout.len() + values.len())?;
    let row = |index: usize| {
        let row: Vec<_> = values
            .iter()
            .map(|value| items(value).and_then(|items| items.get(index)).unwrap_or(value))
            .collect();
        format(&layout, &row, host)
    };
    (0..length).map(row).collect()
}

fn format(layout: &str, values: &[&Value], host: &mut Host) -> Outcome<String> {
    let (mut text, mut next, mut used) = (String::new(), 0, 0);
    let mut layout = layout.chars().peekable();
    while let Some(character) = layout.next() {
        if character != '%' || layout.next_if_eq(&'%').is_some() {
            text.push(character);
            continue;
        }
        let verb = Verb::parse(&mut layout)
            .ok_or_else(|| mistake("a `%` starts no verb: write `%%` for a percent sign"))?;
        let position = verb.position.unwrap_or(next);
        let value =
            values.get(position).ok_or_else(|| mistake("the layout needs more values than were given"))?;
        next = position + 1;
        used = used.max(next);
        host.spend(1, verb.width)?;
        host.spend(
            1,
            value.weight(usize::MAX).unwrap_or(0) + verb.precision.unwrap_or(0).min(MAX_PRECISION),
        )?;
        text += &verb.apply(value)?;
    }
    if used < values.len() { Err(mistake("there are more values than the layout uses")) } else { Ok(text) }
}

/// `%[flags][width][.precision][[position]]letter`
struct Verb {
    flags: String,
    width: usize,
    precision: Option<usize>,
    position: Option<usize>,
    letter: char,
}

impl Verb {
    fn parse(layout: &mut Peekable<Chars>) -> Option<Self> {
        fn number(layout: &mut Peekable<Chars>) -> usize {
            let digits = std::iter::from_fn(|| layout.next_if(char::is_ascii_digit)?.to_digit(10));
            digits.fold(0, |sum: usize, digit| sum.saturating_mul(10).saturating_add(digit as usize))
        }
        let flags = std::iter::from_fn(|| layout.next_if(|c| "#0-+ ".contains(*c))).collect();
        let width = number(layout);
        let precision = layout.next_if_eq(&'.').map(|_| number(layout));
        let position = match layout.next_if_eq(&'[') {
            Some(_) => Some(number(layout).checked_sub(1).filter(|_| layout.next() == Some(']'))?),
            None => None,
        };
        Some(Self { flags, width, precision, position, letter: layout.next()? })
    }

    fn apply(&self, value: &Value) -> Outcome<String> {
        let text = || -> Outcome<String> {
            let whole = value.clone().into_text()?;
            Ok(whole
                .graphemes(true)
                .take(self.precision.filter(|most| *most > 0).unwrap_or(usize::MAX))
                .collect())
        };
        let body = match (self.letter, value) {
            ('v', Value::Text(text)) if !self.flags.contains('#') => text.clone(),
            ('v', Value::Number(number)) if !self.flags.contains('#') => general(number.to_f64(), None),
            ('v', _) => encoding::json(value),
            ('t', _) => return Ok(value.to_bool()?.to_string()),
            ('s', _) => text()?,
            ('q', _) => encoding::quoted(&text()?),
            ('b' | 'd' | 'o' | 'x' | 'X', _) => return self.integer(value),
            ('e' | 'E' | 'f' | 'g' | 'G', _) => return Ok(self.real(value.to_number()?.to_f64())),
            (other, _) => return Err(mistake(format!("`%{other}` is not a verb"))),
        };
        Ok(self.padded("", &body))
    }

    fn integer(&self, value: &Value) -> Outcome<String> {
        let Number::Whole(whole) = value.to_number()? else {
            return Err(value.mismatch("a whole number").into());
        };
        let size = whole.unsigned_abs();
        let (base, digits) = match self.letter {
            'b' => ("0b", format!("{size:b}")),
            'o' => ("0", format!("{size:o}")),
            'x' => ("0x", format!("{size:x}")),
            'X' => ("0X", format!("{size:X}")),
            _ => ("", size.to_string()),
        };
        let prefix = [self.sign(whole < 0), if self.flags.contains('#') { base } else { "" }].concat();
        let least = self.precision.unwrap_or(0).min(MAX_PRECISION);
        Ok(self.padded(&prefix, &format!("{digits:0>least$}")))
    }

    fn real(&self, real: f64) -> String {
        let (size, precision) = (real.abs(), self.precision.map(|precision| precision.min(MAX_PRECISION)));
        let digits = match self.letter {
            'f' => format!("{size:.*}", precision.unwrap_or(6)),
            'e' | 'E' => scientific(&format!("{size:.*e}", precision.unwrap_or(6))),
            _ => general(size, precision),
        };
        self.padded(
            self.sign(real < 0.0),
            &if self.letter.is_uppercase() { digits.to_uppercase() } else { digits },
        )
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        let shown = ["+", " "].into_iter().find(|flag| self.flags.contains(flag));
        if is_negative { "-" } else { shown.unwrap_or_default() }
    }

    fn padded(&self, prefix: &str, body: &str) -> String {
        let missing = self.width.saturating_sub(prefix.len() + body.graphemes(true).count());
        if self.flags.contains('-') {
            [prefix, body, &" ".repeat(missing)].concat()
        } else if self.flags.contains('0') {
            [prefix, &"0".repeat(missing), body].concat()
        } else {
            [&" ".repeat(missing), prefix, body].concat()
        }
    }
}

/// From Rust's `1.5e3` to Go's `1.5e+03`.
fn scientific(rust: &str) -> String {
    let (digits, exponent) = rust.split_once('e').unwrap_or((rust, "0"));
    format!("{digits}e{:+03}", exponent.parse::<i32>().unwrap_or(0))
}

/// `%g`: scientific only for large and small exponents.
fn general(real: f64, precision: Option<usize>) -> String {
    let round = |digits: usize| format!("{real:.*e}", digits.max(1) - 1).parse().unwrap_or(real);
    let real = precision.map_or(real, round);
    let shortest = format!("{real:e}");
    let exponent: i64 = shortest.rsplit('e').next().and_then(|exponent| exponent.parse().ok()).unwrap_or(0);
    let limit = precision.map_or(6, |digits| digits.max(1) as i64);
    if (-4..limit).contains(&exponent) { real.to_string() } else { scientific(&shortest) }
}
