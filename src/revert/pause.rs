//! A pause, as annotations on an object or a namespace ask for it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::text::{printable, shorten};
use crate::model::{Object, PAUSE_REASON, PAUSE_UNTIL};

/// The start of the year 9000.
const ENDLESS: Timestamp = Timestamp::constant(221_845_392_000, 0);

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Pause {
    pub until: Timestamp,
    pub reason: String,
}

impl Pause {
    /// What the annotations say, which may lie in the past. Whoever mistypes the time still wants reverts stopped.
    pub fn read(object: &Object) -> Option<Self> {
        let until = object.annotation(PAUSE_UNTIL)?.trim().parse().unwrap_or(ENDLESS);
        let reason = printable(&shorten(object.annotation(PAUSE_REASON).unwrap_or_default(), 200)).into_owned();
        Some(Self { until, reason })
    }

    /// Whether the annotation holds no time, so that the pause lasts until it is corrected.
    pub fn is_invalid(&self) -> bool {
        self.until == ENDLESS
    }
}

impl std::fmt::Display for Pause {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.is_invalid() {
            return write!(f, "reverts are paused until {PAUSE_UNTIL} holds a time like 2027-01-31T18:00:00Z");
        }
        let separator = if self.reason.is_empty() { "" } else { ": " };
        write!(f, "reverts are paused until {}{separator}{}", self.until, self.reason)
    }
}
