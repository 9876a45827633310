//! The value of `--since` and `--until`.

use std::str::FromStr;

use jiff::Timestamp;

use crate::model::duration::{Duration, parse_time};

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

    fn from_str(text: &str) -> Result<Self, &'static str> {
        let at = parse_time(text).map(Self::At);
        at.or_else(|| text.parse().map(Self::Ago).ok()).ok_or("write it like 30d, 2027-01-31 or 2027-01-31T18:00:00Z")
    }
}
