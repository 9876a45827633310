//! A pause, as annotations on an object or a namespace ask for it.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::model::duration::Duration;
use crate::model::text::{printable, shorten};
use crate::model::{Object, PAUSE_REASON, PAUSE_UNTIL};

/// Metrics and records need a time for every pause, and give this one, in the year 9000, to a pause with no end.
const FAR_FUTURE: Timestamp = Timestamp::constant(221_845_392_000, 0);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PauseEnd {
    At(Timestamp),
    /// The annotation holds no time. Whoever mistyped it still wants reverts stopped.
    WhenCorrected,
}

impl PauseEnd {
    pub fn time(self) -> Option<Timestamp> {
        match self {
            Self::At(time) => Some(time),
            Self::WhenCorrected => None,
        }
    }

    /// The time that metrics and records show.
    pub fn exported(self) -> Timestamp {
        self.time().unwrap_or(FAR_FUTURE)
    }

    pub fn from_exported(time: Timestamp) -> Self {
        if time == FAR_FUTURE { Self::WhenCorrected } else { Self::At(time) }
    }
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Pause {
    pub end: PauseEnd,
    pub reason: String,
}

impl Pause {
    pub fn new(end: &str, reason: &str) -> Self {
        let end = end.trim().parse().map_or(PauseEnd::WhenCorrected, PauseEnd::At);
        Self { end, reason: printable(&shorten(reason, 200)).into_owned() }
    }

    /// What the annotations say, which may lie in the past. `limit` is `max_pause`.
    pub fn read(object: &Object, limit: Option<Duration>) -> Option<Self> {
        let pause = Self::new(object.annotation(PAUSE_UNTIL)?, object.annotation(PAUSE_REASON).unwrap_or_default());
        Some(pause.limited(Self::written_at(object), limit))
    }

    /// The last write of whoever set the annotation.
    pub fn written_at(object: &Object) -> Option<Timestamp> {
        object.metadata_owners("annotations", PAUSE_UNTIL).filter_map(|entry| entry.time).max()
    }

    /// Ends no later than `limit` after it was set. A pause of unknown age stays as it is.
    pub fn limited(self, since: Option<Timestamp>, limit: Option<Duration>) -> Self {
        let Some((since, limit)) = since.zip(limit) else { return self };
        Self { end: self.end.min(PauseEnd::At(limit.after(since))), ..self }
    }

    pub fn is_in_force(&self, now: Timestamp) -> bool {
        self.end.time().is_none_or(|end| now < end)
    }
}
