//! When a periodic job is due.

use croner::{Cron, parser::CronParser};
use jiff::tz::{TimeZone, TimeZoneDatabase};

use crate::{Periodic, runtime::Timestamp};

/// In nanoseconds, as a [`Timestamp`] counts.
const SECOND: i64 = 1_000_000_000;

#[derive(Debug, thiserror::Error)]
pub(crate) enum ScheduleError {
    #[error(
        "{0:?} is not a schedule: write 5 to 7 fields, as in \"0 3 * * *\", or a word such as \"@daily\""
    )]
    Shape(String),
    #[error("{0:?} is not a schedule: {1}")]
    Field(String, croner::CronError),
    #[error("{0:?} is not a time zone: write a name such as \"UTC\" or \"Europe/Berlin\"")]
    Zone(String),
}

impl Periodic {
    /// The first launch later than `time`. `None` if it is disabled, or never due again.
    ///
    /// A time of day that daylight saving skips is skipped, and one that it repeats is due twice.
    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let zone = zone(&self.time_zone).ok().filter(|_| self.enabled)?;
        let from = jiff::Timestamp::from_second(time.0.div_euclid(SECOND) + 1).ok()?;
        let crons = self.specs.iter().chain([&self.spec]).filter_map(|text| cron(text).ok());
        crons.filter_map(|cron| first_from(&cron, &zone, from)).min()
    }
}

/// Searches one stretch of constant offset at a time, since within each the wall clock is steady.
fn first_from(cron: &Cron, zone: &TimeZone, mut from: jiff::Timestamp) -> Option<Timestamp> {
    loop {
        let offset = zone.to_offset(from);
        let on_the_wall = cron.find_next_occurrence(&offset.to_datetime(from), true).ok()?;
        let found = offset.to_timestamp(on_the_wall).ok()?;
        let due = Timestamp(found.as_second().checked_mul(SECOND)?);
        match zone.following(from).next().map(|change| change.timestamp()) {
            Some(change) if change <= found => from = change,
            _ => return Some(due),
        }
    }
}

/// Five fields start with the minute. A sixth is the year, and a seventh puts the second in front.
pub(crate) fn cron(text: &str) -> Result<Cron, ScheduleError> {
    let whole = match text.split_whitespace().count() {
        1 if text.trim_start().starts_with('@') => text.to_owned(),
        5 | 7 => text.to_owned(),
        6 => format!("0 {text}"),
        _ => return Err(ScheduleError::Shape(text.to_owned())),
    };
    let parser = CronParser::builder().sloppy_ranges(true).build();
    parser.parse(&whole).map_err(|error| ScheduleError::Field(text.to_owned(), error))
}

/// From the database inside the binary, so that every server agrees whatever its host has.
pub(crate) fn zone(name: &str) -> Result<TimeZone, ScheduleError> {
    let zone = TimeZoneDatabase::bundled().get(name).ok().filter(|zone| !zone.is_unknown());
    zone.ok_or_else(|| ScheduleError::Zone(name.to_owned()))
}
