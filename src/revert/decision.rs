//! Decides which drifted fields are restored together, and when.

use std::collections::HashMap;

use jiff::Timestamp;

use super::holds::{Guards, Initiative};
use crate::drift::{Field, Finding};
use crate::kinds::Kind;
use crate::model::{Hold, Path};

#[derive(Debug, Default)]
pub struct Decision {
    /// The fields to restore.
    pub fields: Vec<Field>,
    /// For a missing object: the drift that it had, and comes back without.
    pub drift_before_deletion: Vec<Finding>,
    /// The fields that a guard keeps as they are.
    pub held: Vec<(Path, Hold)>,
    /// What delays `fields`, which are not held.
    pub retry_hold: Option<Hold>,
    /// When to write, or when a suspension ends.
    pub due: Option<Timestamp>,
}

impl Decision {
    pub fn new(fields: &[Field], guards: &Guards<'_>) -> Self {
        let mut decision = Self::default();
        let mut candidates: Vec<_> = fields.iter().filter(|field| field.finding.is_missing_object()).collect();
        if candidates.is_empty() {
            candidates.extend(fields);
        } else {
            let earlier = fields.iter().map(|field| &field.finding).filter(|finding| !finding.is_missing_object());
            decision.drift_before_deletion =
                earlier.filter(|finding| guards.field_hold(finding).is_none()).cloned().collect();
        }

        candidates.retain(|field| field.finding.immutable.is_none());
        let object_hold = guards.object_hold();
        let own_holds: Vec<_> = candidates.iter().map(|field| guards.field_hold(&field.finding)).collect();
        let shared = SharedHolds::of(
            guards.key.kind,
            candidates.iter().zip(&own_holds).filter_map(|(field, hold)| Some((&field.finding, (*hold)?))),
        );
        for (field, own) in candidates.into_iter().zip(own_holds) {
            match object_hold.or_else(|| shared.on(guards.key.kind, &field.finding).chain(own).min()) {
                Some(hold) => decision.held.push((field.finding.path.clone(), hold)),
                None => decision.fields.push(field.clone()),
            }
        }
        if guards.initiative == Initiative::Automatic {
            decision.schedule(guards);
        }
        decision
    }

    fn schedule(&mut self, guards: &Guards<'_>) {
        let Some(drifted) = self.fields.iter().map(Field::since).min() else { return };
        if let Some((hold, until)) = guards.fight_hold(drifted) {
            self.held.extend(self.fields.drain(..).map(|field| (field.finding.path, hold)));
            self.due = Some(until);
        } else {
            let delays = self.fields.iter().map(|field| guards.settings.delay.after(field.seen_at));
            self.due = delays.chain(self.fields.iter().filter_map(|field| field.silent_until)).max();
            self.retry_hold = guards.retry_hold();
        }
    }

    /// The weightiest reason why something is not restored.
    pub fn hold(&self) -> Option<Hold> {
        self.held.iter().map(|(_, hold)| *hold).min()
    }

    /// Whether there are fields to restore, and their time has come.
    pub fn is_due(&self, now: Timestamp) -> bool {
        !self.fields.is_empty() && self.due.is_some_and(|due| due <= now)
    }
}

/// The holds that stop other findings too, each the weightiest in its field.
#[derive(Default)]
struct SharedHolds {
    /// Half of a renamed port, or of a rewritten selector, is a state that nobody ever asked for.
    on_same_field: HashMap<Path, Hold>,
    /// Those on declared values, which may be what makes another field safe.
    on_declared: HashMap<Path, Hold>,
}

impl SharedHolds {
    fn of<'a>(kind: Kind, held: impl Iterator<Item = (&'a Finding, Hold)>) -> Self {
        let mut shared = Self::default();
        for (Finding { path, expected, actual, report_only, .. }, hold) in held {
            let add = |holds: &mut HashMap<Path, Hold>| {
                holds.entry(kind.field(path)).and_modify(|other| *other = hold.min(*other)).or_insert(hold);
            };
            if path.is_in_body() && !report_only {
                add(&mut shared.on_same_field);
            }
            if expected.value().is_some() || (!expected.is_known() && actual.is_none()) {
                add(&mut shared.on_declared);
            }
        }
        shared
    }

    fn on(&self, kind: Kind, Finding { path, expected, .. }: &Finding) -> impl Iterator<Item = Hold> {
        let safeguards = kind.safeguards(path, expected.value()).into_iter();
        safeguards
            .filter_map(|field| self.on_declared.get(&field))
            .chain(self.on_same_field.get(&kind.field(path)))
            .copied()
    }
}
