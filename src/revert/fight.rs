//! Notices when reverts of one object keep being undone.

use jiff::Timestamp;

use crate::drift::BriefChange;
use crate::kinds::Kind;
use crate::model::duration::Duration;

/// Drift this soon after a revert continues a fight. It covers an opponent that writes every ten minutes.
const ROUND: Duration = Duration::seconds(15 * 60);
const FIRST_SUSPENSION: Duration = Duration::seconds(30 * 60);
const LONGEST_SUSPENSION: Duration = Duration::seconds(24 * 3600);
/// How long a revert stays in the metrics.
const SHOWN_FOR: Duration = Duration::seconds(3600);
const MAX_RECENT: usize = 16;

/// An object's latest run of reverts.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Reverts {
    pub in_a_row: u32,
    pub last: Timestamp,
    /// The fields of the last one, comma-separated.
    pub fields: String,
    pub opponent: String,
    /// What the latest reverts undid, field by field and the oldest first, each with the time of its revert.
    pub recent: Vec<(Timestamp, BriefChange)>,
}

impl Reverts {
    /// The run after one more revert, at `now`, of drift that began at `drifted`. `undone` has one change for each field.
    pub fn after(
        kind: Kind,
        earlier: Option<&Self>,
        drifted: Timestamp,
        now: Timestamp,
        undone: Vec<BriefChange>,
    ) -> Self {
        let run = earlier.filter(|earlier| earlier.is_continued_by(drifted)).map_or(0, |earlier| earlier.in_a_row);
        let fields = undone.iter().map(|change| kind.field(&change.path).to_string()).collect::<Vec<_>>().join(",");
        let opponent = undone.first().map(|change| change.actor.clone()).unwrap_or_default();
        let mut recent = earlier.map(|earlier| earlier.recent.clone()).unwrap_or_default();
        recent.extend(undone.into_iter().map(|change| (now, change)));
        recent.drain(..recent.len().saturating_sub(MAX_RECENT));
        Self { in_a_row: run.saturating_add(1), last: now, fields, opponent, recent }
    }

    /// What was undone within the time that a revert is shown for. A record of the first release has only its last.
    pub fn shown(&self, now: Timestamp) -> Vec<(Timestamp, BriefChange)> {
        if self.recent.is_empty() {
            let change =
                |path| (self.last, BriefChange { path, actor: self.opponent.clone(), user: None, values: None });
            return self.fields.split(',').filter_map(|field| field.parse().ok()).map(change).collect();
        }
        let recent = self.recent.iter().map(|(at, change)| (self.last.min(*at), change.clone()));
        recent.filter(|(at, _)| now < SHOWN_FOR.after(*at)).collect()
    }

    fn is_continued_by(&self, drifted: Timestamp) -> bool {
        drifted <= ROUND.after(self.last)
    }

    /// Until when drift that began at `drifted` is left alone. Each further round doubles the wait.
    pub fn suspension(&self, drifted: Timestamp, limit: u32) -> Option<Timestamp> {
        if !self.is_continued_by(drifted) {
            return None;
        }
        let excess = self.in_a_row.checked_sub(limit)?;
        Some(FIRST_SUSPENSION.doubled(excess, LONGEST_SUSPENSION).after(self.last))
    }

    pub fn shown_until(&self) -> Timestamp {
        SHOWN_FOR.after(self.last)
    }
}
