//! The value of `--since` and `--until`.

use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::model::duration::Duration;

#[derive(Clone, Copy)]
pub enum Moment {
    Ago(Duration),
    At(Timestamp),
}

impl Moment {
    pub fn resolve(self, now: Timestamp) -> Timestamp {
        match self {
            Self::Ago(length) => length.before(now),
            Self::At(time) => time,
        }
    }
}

impl FromStr for Moment {
    type Err = &'static str;

    /// A time without an offset is UTC.
    fn from_str(text: &str) -> Result<Self, &'static str> {
        let in_utc = |_| TimeZone::UTC.to_timestamp(text.parse::<DateTime>()?);
        let at = text.parse().or_else(in_utc).map(Self::At).ok();
        at.or_else(|| text.parse().map(Self::Ago).ok()).ok_or("write it like 30d, 2027-01-31 or 2027-01-31T18:00:00Z")
    }
}
