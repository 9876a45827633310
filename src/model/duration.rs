//! Lengths of time as people write them: `250ms`, `10s`, `1h30m`, `7d`.

use std::fmt;
use std::str::FromStr;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, SpanRelativeTo, Timestamp};
use serde::{Deserialize, Serialize};

use super::text::string_conversions;

/// Longer durations are refused, which keeps every sum of a timestamp and a duration in range.
const LONGEST: SignedDuration = SignedDuration::from_hours(24 * 3650);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Duration(SignedDuration);

#[derive(Debug, thiserror::Error, PartialEq)]
#[error("{0:?} is not a length of time between 0s and 3650d; write it like \"10s\", \"1h30m\" or \"7d\"")]
pub struct InvalidDuration(String);

impl Duration {
    pub const fn seconds(seconds: i64) -> Self {
        Self(SignedDuration::from_secs(seconds))
    }

    /// The moment this long after `start`.
    pub fn after(self, start: Timestamp) -> Timestamp {
        start.checked_add(self.0).unwrap_or(Timestamp::MAX)
    }

    /// The moment this long before `end`.
    pub fn before(self, end: Timestamp) -> Timestamp {
        end.checked_sub(self.0).unwrap_or(Timestamp::MIN)
    }

    /// This duration doubled `times` times, but no longer than `limit`.
    pub fn doubled(self, times: u32, limit: Self) -> Self {
        Self(self.0.saturating_mul(1 << times.min(30))).min(limit)
    }

    pub fn to_std(self) -> std::time::Duration {
        self.0.unsigned_abs()
    }
}

impl FromStr for Duration {
    type Err = InvalidDuration;

    fn from_str(text: &str) -> Result<Self, InvalidDuration> {
        let duration = text.parse::<jiff::Span>().and_then(|s| s.to_duration(SpanRelativeTo::days_are_24_hours()));
        match duration {
            Ok(duration) if !duration.is_negative() && duration <= LONGEST => Ok(Self(duration)),
            _ => Err(InvalidDuration(text.to_owned())),
        }
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{:#}", self.0).replace(' ', ""))
    }
}

string_conversions!(Duration);

/// Moves a time along with a clock that has been set, so that it stays as long ago or as far ahead.
pub fn shift(time: &mut Timestamp, step: SignedDuration) {
    *time = time.checked_add(step).unwrap_or(*time);
}

/// An elapsed time, rounded for reading: `40 ms`, `2.5 s`, `12 min`.
pub fn elapsed(seconds: f64) -> String {
    match seconds {
        ..1.0 => format!("{:.0} ms", seconds * 1000.0),
        ..120.0 => format!("{seconds:.1} s"),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        ..172_800.0 => format!("{:.0} h", seconds / 3600.0),
        _ => format!("{:.0} days", seconds / 86_400.0),
    }
}

/// A date or a time as people write it. Without an offset it is UTC.
pub fn parse_time(text: &str) -> Option<Timestamp> {
    text.parse().or_else(|_| TimeZone::UTC.to_timestamp(text.parse::<DateTime>()?)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_spellings_parse() {
        for (text, millis) in [("0s", 0), ("250ms", 250), ("1h30m", 5_400_000), ("7d", 604_800_000)] {
            let duration: Duration = text.parse().unwrap();
            assert_eq!(duration.to_std().as_millis(), millis);
            assert_eq!(duration.to_string().parse(), Ok(duration));
        }
    }

    #[test]
    fn negative_endless_and_bare_numbers_are_refused() {
        for text in ["-1s", "10", "", "99999d", "1 month"] {
            assert_eq!(text.parse::<Duration>(), Err(InvalidDuration(text.to_owned())));
        }
    }
}
