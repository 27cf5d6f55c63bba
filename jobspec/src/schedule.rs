//! When a periodic job is due.

use croner::{Cron, parser::CronParser};
use jiff::tz::{TimeZone, TimeZoneDatabase};

use crate::{Periodic, runtime::Timestamp};

/// In nanoseconds, as a [`Timestamp`] counts.
const SECOND: i64 = 1_000_000_000;
const LONG_NAMES: &str = "january february march april june july august september october november \
                          december sunday monday tuesday wednesday thursday friday saturday";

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
    // The parser takes `?` only for days, and names only by their first three letters.
    let mut whole = whole.to_lowercase().replace('?', "*");
    for name in LONG_NAMES.split(' ') {
        whole = whole.replace(name, name.get(..3).unwrap_or(name));
    }
    let parser = CronParser::builder().sloppy_ranges(true).build();
    parser.parse(&whole).map_err(|error| ScheduleError::Field(text.to_owned(), error))
}

/// From the database inside the binary, so that every server agrees whatever its host has.
pub(crate) fn zone(name: &str) -> Result<TimeZone, ScheduleError> {
    let zone = TimeZoneDatabase::bundled().get(name).ok().filter(|zone| !zone.is_unknown());
    zone.ok_or_else(|| ScheduleError::Zone(name.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A schedule, its time zone, and its first launch after noon on Friday, 25 December 2026.
    const CASES: &[(&str, &str, &str)] = &[
        ("0 3 * * *", "UTC", "2026-12-26T03:00:00Z"),
        ("0 3 * * *", "Asia/Kolkata", "2026-12-25T21:30:00Z"),
        ("5 3 * * * 2028", "UTC", "2028-01-01T03:05:00Z"),
        ("7 5 3 * * * *", "UTC", "2026-12-26T03:05:07Z"),
        ("10/20 3 * * mon-wed", "UTC", "2026-12-28T03:10:00Z"),
        ("0 0 ? * 7", "UTC", "2026-12-27T00:00:00Z"),
        ("0 0 15 * TUE", "UTC", "2026-12-29T00:00:00Z"),
        ("0 0 L FEB *", "UTC", "2027-02-28T00:00:00Z"),
        ("0 0 2W * *", "UTC", "2027-01-01T00:00:00Z"),
        ("0 0 * * 5L", "UTC", "2027-01-29T00:00:00Z"),
        ("0 0 * * 1#2", "UTC", "2027-01-11T00:00:00Z"),
        ("0 0 1 march *", "UTC", "2027-03-01T00:00:00Z"),
        ("0 0 * * Monday", "UTC", "2026-12-28T00:00:00Z"),
        ("? 3 * * *", "UTC", "2026-12-26T03:00:00Z"),
        ("0 0 */2 * 1", "UTC", "2026-12-27T00:00:00Z"),
        ("0 0 LW * *", "UTC", "2026-12-31T00:00:00Z"),
        ("0 0 1 1 * */5", "UTC", "2030-01-01T00:00:00Z"),
        ("@daily", "UTC", "2026-12-26T00:00:00Z"),
        ("@weekly", "UTC", "2026-12-27T00:00:00Z"),
        ("@yearly", "Europe/Berlin", "2026-12-31T23:00:00Z"),
        // That night has no half past two.
        ("30 2 14 3 *", "America/New_York", "2028-03-14T06:30:00Z"),
        ("0 0 30 2 *", "UTC", "never"),
        ("0 0 * * * 2020", "UTC", "never"),
    ];

    fn periodic(cron: &str, zone: &str) -> Periodic {
        Periodic { spec: cron.into(), time_zone: zone.into(), ..Periodic::default() }
    }

    fn next(periodic: &Periodic, after: &str) -> String {
        let after = after.parse::<jiff::Timestamp>().unwrap().as_nanosecond().try_into().unwrap();
        let show = |time: Timestamp| jiff::Timestamp::from_nanosecond(time.0.into()).unwrap().to_string();
        periodic.next_after(Timestamp(after)).map_or("never".to_owned(), show)
    }

    #[test]
    fn a_schedule_is_read_as_nomad_reads_it() {
        for (cron, zone, due) in CASES {
            assert_eq!(next(&periodic(cron, zone), "2026-12-25T12:00:00Z"), *due, "{cron}");
        }
    }

    #[test]
    fn a_time_that_daylight_saving_repeats_is_due_twice() {
        let nightly = periodic("30 1 * * *", "America/New_York");
        assert_eq!(next(&nightly, "2027-11-07T05:29:59.9Z"), "2027-11-07T05:30:00Z");
        assert_eq!(next(&nightly, "2027-11-07T05:30:00Z"), "2027-11-07T06:30:00Z");
        assert_eq!(next(&nightly, "2027-11-07T06:30:00Z"), "2027-11-08T06:30:00Z");
    }

    #[test]
    fn the_earliest_of_several_schedules_is_next_unless_the_job_is_disabled() {
        let several = Periodic { specs: vec!["@daily".into(), "@hourly".into()], ..Periodic::default() };
        assert_eq!(next(&several, "2027-01-01T00:00:00Z"), "2027-01-01T01:00:00Z");
        assert_eq!(next(&Periodic { enabled: false, ..several }, "2027-01-01T00:00:00Z"), "never");
    }

    #[test]
    fn the_end_of_time_has_no_launch() {
        assert_eq!(periodic("@hourly", "Europe/Berlin").next_after(Timestamp(i64::MAX)), None);
    }
}
