//! How one object's past drifts ended, field by field.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::finding::Cause;
use super::ledger::{Clock, Field};
use crate::kinds::Kind;
use crate::model::{Healing, Path, Resolution};

/// How many healing times are kept for each field.
pub const SAMPLES: usize = 32;

/// The end of one field's drift.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub field: Path,
    /// `None` if the object has no controller, or the drift ended before that could be told.
    pub healing: Option<Healing>,
    /// Set if the controller healed it by itself, in time or late.
    pub heal_micros: Option<u64>,
}

/// What is known of the controller of an object whose drift has ended.
pub struct Controller<'a> {
    pub has_owner_changed_during: &'a dyn Fn(&Field) -> bool,
}

impl Ending {
    /// One for each field that was edited.
    pub fn of(
        kind: Kind,
        resolution: Resolution,
        fields: &[Field],
        controller: Option<&Controller<'_>>,
        clock: &Clock,
    ) -> Vec<Self> {
        let ending = |(path, field): (Path, &Field)| {
            let healing = match controller {
                Some(controller) => controller.healing(resolution, field, clock),
                None => (resolution == Resolution::Healed).then_some(Healing::InTime),
            };
            let is_timed = matches!(healing, Some(Healing::InTime | Healing::Late));
            Self { field: path, healing, heal_micros: is_timed.then(|| micros(field.since(), clock.now)) }
        };
        edited(kind, fields).into_iter().map(ending).collect()
    }
}

impl Controller<'_> {
    fn healing(&self, resolution: Resolution, field: &Field, clock: &Clock) -> Option<Healing> {
        match resolution {
            Resolution::Healed if (self.has_owner_changed_during)(field) => Some(Healing::OnReconcile),
            Resolution::Healed if field.gap => Some(Healing::Late),
            // No daemon was running at the deadline, so nobody knows on which side of it the healing was.
            Resolution::Healed if clock.heal_deadline.after(field.since()) < clock.now => None,
            Resolution::Healed => Some(Healing::InTime),
            _ if field.gap => Some(Healing::Never),
            Resolution::Reverted => Some(Healing::RevertedFirst),
            Resolution::Undone | Resolution::Adopted | Resolution::Gone => None,
        }
    }
}

fn micros(from: Timestamp, to: Timestamp) -> u64 {
    u64::try_from(to.duration_since(from).as_micros()).unwrap_or_default()
}

/// The parts of one field count once, by the one that has been drifted longest.
fn edited(kind: Kind, fields: &[Field]) -> BTreeMap<Path, &Field> {
    let mut edits: Vec<_> = fields.iter().filter(|field| field.finding.cause == Cause::Edited).collect();
    edits.sort_by_key(|field| std::cmp::Reverse(field.since()));
    edits.into_iter().map(|field| (kind.field(&field.finding.path), field)).collect()
}

#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Tally {
    pub seen: u64,
    pub results: BTreeMap<Healing, u64>,
    /// The latest healing times, in microseconds.
    pub heal_micros: Vec<u64>,
}

impl Tally {
    pub fn count(&self, healing: Healing) -> u64 {
        self.results.get(&healing).copied().unwrap_or_default()
    }

    pub fn add(&mut self, other: &Self) {
        self.seen = self.seen.saturating_add(other.seen);
        for (healing, count) in &other.results {
            self.results.insert(*healing, self.count(*healing).saturating_add(*count));
        }
        self.heal_micros.extend(&other.heal_micros);
    }
}

/// Tallies by field.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct History(pub BTreeMap<Path, Tally>);

impl History {
    pub fn count_detected(&mut self, kind: Kind, fields: &[Field]) {
        edited(kind, fields).into_keys().for_each(|field| self.0.entry(field).or_default().seen += 1);
    }

    pub fn count_ended(&mut self, Ending { field, healing, heal_micros }: &Ending) {
        let Some(healing) = healing else { return };
        let tally = self.0.entry(field.clone()).or_default();
        // Several parts of one field can drift together and end apart.
        if tally.results.values().sum::<u64>() < tally.seen {
            *tally.results.entry(*healing).or_default() += 1;
        }
        tally.heal_micros.extend(heal_micros);
        tally.heal_micros.drain(..tally.heal_micros.len().saturating_sub(SAMPLES));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::drift::Replica;
    use crate::fixtures::{SERVICE, announced, at, finding};
    use crate::model::duration::Duration;

    #[test]
    fn an_end_says_what_the_controller_did() {
        use Resolution::*;
        for (resolution, second, gap, has_owner_changed, expected) in [
            (Healed, 1, false, false, Some(Healing::InTime)),
            (Healed, 69, true, false, Some(Healing::Late)),
            (Healed, 69, true, true, Some(Healing::OnReconcile)),
            (Healed, 1, false, true, Some(Healing::OnReconcile)),
            (Healed, 600, false, false, None),
            (Reverted, 10, false, false, Some(Healing::RevertedFirst)),
            (Reverted, 69, true, false, Some(Healing::Never)),
            (Gone, 69, true, false, Some(Healing::Never)),
            (Undone, 10, false, false, None),
        ] {
            let clock = Clock { now: at(second), heal_deadline: Duration::seconds(60), replica: Replica::Leader };
            let fields = ["spec.ports[a].port", "spec.ports[b]"].map(|path| Field { gap, ..announced(finding(path)) });
            let controller = Controller { has_owner_changed_during: &|_| has_owner_changed };
            let endings = Ending::of(SERVICE, resolution, &fields, Some(&controller), &clock);
            let seen = Vec::from_iter(endings.iter().map(|it| (it.field.to_string(), it.healing)));
            assert_eq!(seen, [("spec.ports".to_owned(), expected)], "{resolution} at {second}");
        }
    }
}
