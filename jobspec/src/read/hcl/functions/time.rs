//! Functions of RFC 3339 timestamps.

use jiff::{SignedDuration, civil::DateTime, fmt::temporal::Pieces};

use super::{Arguments, Function, Host, Outcome, mistake};
use crate::GoDuration;

pub(super) const ALL: &[Function] = &[
    Function("formatdate(layout, timestamp)", format_date),
    Function("timeadd(timestamp, duration)", |args, _| {
        let moment = Moment::parse(&args.text()?)?;
        let GoDuration(nanos) = args.text()?.parse().map_err(mistake)?;
        let local = moment.local.checked_add(SignedDuration::from_nanos(nanos)).map_err(mistake)?;
        Ok(Moment { local, ..moment }.format("YYYY-MM-DD'T'hh:mm:ssZ")?.into())
    }),
];

struct Moment {
    local: DateTime,
    offset_minutes: i32,
}

fn format_date(args: &mut Arguments, _: &mut Host) -> Outcome {
    let layout = args.text()?;
    Ok(Moment::parse(&args.text()?)?.format(&layout)?.into())
}

impl Moment {
    fn parse(text: &str) -> Outcome<Self> {
        let moment = Pieces::parse(text).ok().and_then(|pieces| {
            let local = pieces.date().to_datetime(pieces.time()?);
            Some(Self { local, offset_minutes: pieces.to_numeric_offset()?.seconds() / 60 })
        });
        moment.ok_or_else(|| mistake(format!("{text:?} is not a timestamp such as \"2030-01-02T15:04:05Z\"")))
    }

    /// Letters are codes. Text goes in single quotes, and two of those make one.
    fn format(&self, layout: &str) -> Outcome<String> {
        let (mut text, mut is_quoted) = (String::new(), false);
        let mut letters = layout.chars().peekable();
        while let Some(letter) = letters.next() {
            if letter == '\'' && letters.next_if_eq(&'\'').is_none() {
                is_quoted = !is_quoted;
            } else if is_quoted || !letter.is_ascii_alphabetic() {
                text.push(letter);
            } else {
                let count = 1 + std::iter::from_fn(|| letters.next_if_eq(&letter)).count();
                let unknown = || {
                    mistake(format!(
                        "{count} of `{letter}` is no code of a layout: put text in single quotes"
                    ))
                };
                text += &self.part(letter, count).ok_or_else(unknown)?;
            }
        }
        if is_quoted { Err(mistake("a quote in the layout is never closed")) } else { Ok(text) }
    }

    fn part(&self, letter: char, count: usize) -> Option<String> {
        let directive = match (letter, count) {
            ('Y', 4) => "%Y",
            ('Y', 2) => return Some(format!("{:02}", self.local.year() % 100)),
            ('M', 4) => "%B",
            ('M', 3) => "%b",
            ('E', 4) => "%A",
            ('E', 3) => "%a",
            ('A', 2) => "%p",
            ('a', 2) => "%P",
            ('Z', 1 | 3..=5) => return Some(self.zone(count)),
            (_, 1 | 2) => return self.number(letter).map(|number| format!("{number:0count$}")),
            _ => return None,
        };
        jiff::fmt::strtime::format(directive, self.local).ok()
    }

    fn number(&self, letter: char) -> Option<i8> {
        let Self { local, .. } = self;
        match letter {
            'M' => Some(local.month()),
            'D' => Some(local.day()),
            'h' => Some(local.hour()),
            'H' => Some((local.hour() + 11) % 12 + 1),
            'm' => Some(local.minute()),
            's' => Some(local.second()),
            _ => None,
        }
    }

    fn zone(&self, count: usize) -> String {
        let sign = if self.offset_minutes < 0 { '-' } else { '+' };
        let (hours, minutes) = (self.offset_minutes.abs() / 60, self.offset_minutes.abs() % 60);
        match (count, self.offset_minutes) {
            (1, 0) => "Z".to_owned(),
            (3, 0) => "UTC".to_owned(),
            (3 | 4, _) => format!("{sign}{hours:02}{minutes:02}"),
            _ => format!("{sign}{hours:02}:{minutes:02}"),
        }
    }
}
