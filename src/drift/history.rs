//! How one object's past drifts ended, field by field.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::finding::Cause;
use super::ledger::{Field, Transition};
use crate::kinds::Kind;
use crate::model::{Path, Resolution};

/// How many healing times are kept for each field.
const SAMPLES: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct Tally {
    pub seen: u64,
    pub healed: u64,
    /// The latest healing times, in microseconds.
    pub heal_micros: Vec<u64>,
}

/// Tallies by field.
#[derive(Clone, Debug, Default, PartialEq, Hash)]
pub struct History(pub BTreeMap<Path, Tally>);

impl History {
    pub fn count(&mut self, kind: Kind, transition: &Transition, now: Timestamp) {
        match transition {
            Transition::Detected(fields) => self.for_each(kind, fields, |tally, _| tally.seen += 1),
            Transition::Resolved(Resolution::Healed, fields) => self.for_each(kind, fields, |tally, field| {
                // Several parts of one field can drift together and heal apart.
                tally.healed = tally.seen.min(tally.healed + 1);
                tally
                    .heal_micros
                    .push(u64::try_from(now.duration_since(field.since()).as_micros()).unwrap_or_default());
                tally.heal_micros.drain(..tally.heal_micros.len().saturating_sub(SAMPLES));
            }),
            Transition::Resolved(..) | Transition::Gap(_) => {}
        }
    }

    fn for_each(&mut self, kind: Kind, fields: &[Field], update: impl Fn(&mut Tally, &Field)) {
        let mut counted = BTreeSet::new();
        for field in fields.iter().filter(|field| field.finding.cause == Cause::Edited) {
            let head = kind.field(&field.finding.path);
            if counted.insert(head.clone()) {
                update(self.0.entry(head).or_default(), field);
            }
        }
    }
}
