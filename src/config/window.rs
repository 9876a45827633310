//! Maintenance windows: recurring spans in which nothing is reverted automatically.

use croner::Cron;
use croner::parser::{CronParser, Seconds, Year};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use crate::model::duration::Duration;
use crate::model::text::{printable, shorten};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Window {
    /// Globs; with none, every namespace.
    #[serde(default)]
    pub namespaces: Vec<String>,
    pub schedule: Schedule,
    pub duration: Duration,
    #[serde(default)]
    pub time_zone: Zone,
    #[serde(default)]
    pub reason: String,
}

/// One time that a window is open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Opening {
    pub start: Timestamp,
    pub end: Timestamp,
}

impl Opening {
    pub fn contains(self, now: Timestamp) -> bool {
        (self.start..self.end).contains(&now)
    }

    /// When the window next opens or closes.
    pub fn next_change(self, now: Timestamp) -> Timestamp {
        if now < self.start { self.start } else { self.end }
    }
}

impl Window {
    pub fn covers(&self, namespace: &str) -> bool {
        self.namespaces.is_empty() || self.namespaces.iter().any(|glob| WildMatch::new(glob).matches(namespace))
    }

    /// The latest opening if it has yet to end, or else the next. `duration` is elapsed time, whatever the clocks do.
    pub fn opening(&self, now: Timestamp) -> Option<Opening> {
        let second = Timestamp::from_second(now.as_second()).ok()?.to_zoned(self.time_zone.0.clone());
        let from = |start: jiff::Zoned| Opening { start: start.timestamp(), end: self.end_of(start) };
        let latest = self.schedule.0.find_previous_occurrence(&second, true).ok().map(from);
        latest
            .filter(|it| it.contains(now))
            .or_else(|| self.schedule.0.find_next_occurrence(&second, false).ok().map(from))
    }

    /// Openings that touch or overlap are one. Those of a window that never closes are followed only so far.
    fn end_of(&self, start: jiff::Zoned) -> Timestamp {
        const MOST_JOINED: usize = 64;
        let next = |last: &jiff::Zoned| {
            let next = self.schedule.0.find_next_occurrence(last, false).ok();
            next.filter(|next| next.timestamp() <= self.duration.after(last.timestamp()))
        };
        let last = std::iter::successors(Some(start.clone()), next).take(MOST_JOINED).last().unwrap_or(start);
        self.duration.after(last.timestamp())
    }

    /// Its globs in one line, safe to print.
    pub fn namespace_globs(&self) -> String {
        if self.namespaces.is_empty() { "*".to_owned() } else { printable(&self.namespaces.join(",")).into_owned() }
    }

    /// Its reason, or else its schedule, safe to print.
    pub fn title(&self) -> String {
        let title = if self.reason.is_empty() { self.schedule.to_string() } else { self.reason.clone() };
        shorten(&printable(&title), 200).into_owned()
    }
}

/// The five fields of a CronJob's schedule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Schedule(Box<Cron>, String);

impl std::str::FromStr for Schedule {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parser =
            CronParser::builder().seconds(Seconds::Disallowed).year(Year::Disallowed).sloppy_ranges(true).build();
        let cron = parser.parse(text).map_err(|error| {
            format!("{text:?} is not a schedule like \"0 22 * * FRI\" (minute, hour, day, month, weekday): {error}")
        })?;
        if cron.find_next_occurrence(&Timestamp::UNIX_EPOCH.to_zoned(TimeZone::UTC), true).is_err() {
            return Err(format!("the schedule {text:?} names no day that exists"));
        }
        Ok(Self(Box::new(cron), text.to_owned()))
    }
}

impl std::fmt::Display for Schedule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.1)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Zone(TimeZone);

impl Default for Zone {
    fn default() -> Self {
        Self(TimeZone::UTC)
    }
}

impl std::str::FromStr for Zone {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        // The built-in database, so that the daemon and a command agree whatever their machines have.
        let zone = jiff::tz::TimeZoneDatabase::bundled().get(name).ok().filter(|zone| zone.iana_name().is_some());
        zone.map(Self).ok_or_else(|| format!("{name:?} is not a time zone like \"Europe/Berlin\" or \"UTC\""))
    }
}

impl std::fmt::Display for Zone {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0.iana_name().unwrap_or("UTC"))
    }
}

crate::model::text::string_conversions!(Schedule);
crate::model::text::string_conversions!(Zone);

#[cfg(test)]
mod tests {
    use jiff::SignedDuration;
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::seeded;

    fn window(schedule: &str, duration: &str, zone: &str) -> Window {
        toml::from_str(&format!("schedule = '{schedule}'\nduration = '{duration}'\ntime_zone = '{zone}'")).unwrap()
    }

    fn utc(text: &str) -> Timestamp {
        format!("{text}Z").parse().unwrap()
    }

    /// Berlin's clocks go forward on 2027-03-28 at 02:00, and back on 2027-10-31 at 03:00.
    #[test]
    fn a_window_follows_local_time_through_daylight_saving() {
        for (schedule, now, start, end) in [
            ("0 22 * * FRI", "2027-03-24T00:00", "2027-03-26T21:00", "2027-03-27T01:00"),
            ("0 22 * * 5", "2027-03-27T01:00", "2027-04-02T20:00", "2027-04-03T00:00"),
            ("0 8,12 * * *", "2027-01-01T08:00", "2027-01-01T07:00", "2027-01-01T15:00"),
            // The night is an hour shorter or longer, and the window is not.
            ("0 0 * * SUN", "2027-03-28T02:59", "2027-03-27T23:00", "2027-03-28T03:00"),
            ("0 0 * * 0", "2027-10-31T01:59", "2027-10-30T22:00", "2027-10-31T02:00"),
            // A start that the clocks skip comes right after the gap, seen from before it and from after it.
            ("30 2 * * *", "2027-03-28T00:30", "2027-03-28T01:00", "2027-03-28T05:00"),
            ("30 2 * * *", "2027-03-28T01:00", "2027-03-28T01:00", "2027-03-28T05:00"),
            // Of several starts in a day, a skipped one is left out.
            ("30 2,14 * * *", "2027-03-28T04:00", "2027-03-28T12:30", "2027-03-28T16:30"),
            // A start that comes twice counts the first time.
            ("30 2 * * *", "2027-10-31T01:45", "2027-10-31T00:30", "2027-10-31T04:30"),
            ("30 2 * * *", "2027-10-31T04:30", "2027-11-01T01:30", "2027-11-01T05:30"),
        ] {
            let opening = window(schedule, "4h", "Europe/Berlin").opening(utc(now));
            assert_eq!(opening, Some(Opening { start: utc(start), end: utc(end) }), "{schedule} at {now}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        /// The daemon sleeps until the next change, so nothing may change before it.
        #[test]
        fn what_is_foretold_holds_until_the_next_change(
            schedule in "(0|30|\\*/20) (0|1|2|3|\\*|1-3) \\* \\* (\\*|SUN|6)",
            zone in "Europe/Berlin|America/New_York|Australia/Lord_Howe",
            day in "2027-(03-13|03-27|04-03|10-02|10-30|11-06)",
            millis in 0..172_800_000_i64,
            part in 0.0..1.0,
        ) {
            let window = window(&schedule, "10m", &zone);
            let now = utc(&format!("{day}T00:00")) + SignedDuration::from_millis(millis);
            let opening = window.opening(now).unwrap();
            let later = now + opening.next_change(now).duration_since(now).mul_f64(part);
            prop_assert!(now < opening.end && window.opening(opening.start) == Some(opening));
            prop_assert_eq!(window.opening(later).unwrap().contains(later), opening.contains(now));
        }
    }
}
