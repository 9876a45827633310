//! The result of judging one object.

use jiff::Timestamp;
use serde_json::Value;

use super::attempt::Seen;
use super::compare::Comparison;
use super::context::Context;
use super::objects::{Conclusion, Deployer, Details, ObjectState, Retention};
use crate::compare::Snapshot;
use crate::config::Ignored;
use crate::drift::{Expected, Finding};
use crate::intent::Intent;
use crate::journal::{Entry, Fact, Subject};
use crate::kinds::Key;
use crate::model::Mode;
use crate::revert::{Decision, handback};

/// What was found, and what should follow from it. Nothing does until the engine commits it.
pub struct Judgement {
    pub key: Key,
    pub now: Timestamp,
    /// The object as it is, or as it last was.
    pub live: Snapshot,
    pub is_present: bool,
    /// The object has changed since its last judgement.
    pub has_changed: bool,
    /// Unpacked only for an object that something is or was wrong with.
    pub last_good: Option<Snapshot>,
    pub comparison: Comparison,
    pub mode: Mode,
    /// The findings that an ignore rule or the mode covers.
    pub ignored: Vec<(Finding, Ignored)>,
    pub details: Details,
    pub entries: Vec<Entry>,
    /// What to write now. A decision with no fields only hands back those of an earlier revert.
    pub write: Option<Decision>,
    /// When to judge the object again even if nothing happens.
    pub timer: Option<Timestamp>,
    pub retention: Retention,
    /// Set if the change being judged shows it.
    pub deployer: Option<Deployer>,
}

impl Judgement {
    pub fn intent(&self) -> Option<&Intent> {
        self.comparison.resolved.intent.as_ref()
    }

    /// The normalized live object with `findings` taken out.
    pub fn without(&self, findings: &[&Finding]) -> Value {
        let value = |expected: &Expected| {
            if *expected == Expected::Unknown { Some(expected.to_string().into()) } else { expected.value().cloned() }
        };
        let mut intended = self.live.normalized.value().clone();
        self.key.kind.set_all(&mut intended, findings.iter().map(|finding| (&finding.path, value(&finding.expected))));
        intended
    }

    /// Whether a revert has left fields with our field manager.
    pub(super) fn owes_hand_back(&self) -> bool {
        self.is_present && handback::is_owed(&self.live.object)
    }

    pub(super) fn seen(&self) -> Seen {
        Seen {
            resource_version: self.live.object.resource_version(),
            has_changed: self.has_changed,
            is_clean: self.details.drift.fields.is_empty() && !self.owes_hand_back(),
        }
    }

    /// Leaves in `state` what the next judgement starts from.
    pub(super) fn conclude(self, state: &mut ObjectState) {
        let is_in_sync = self.is_present
            && self.live.object.metadata.deletion_timestamp.is_none()
            && self.details.drift.fields.is_empty()
            && (self.mode != Mode::Off || self.details.ignored.is_empty());
        // Until our fields are handed back, the earlier version is what says to whom.
        let keeps_last_good = self.owes_hand_back() && state.versions.has_last_good();
        let is_good = is_in_sync && !keeps_last_good && self.retention != Retention::Undecided;
        let conclusion = Conclusion {
            source: self.comparison.resolved.source(),
            was_present: self.is_present,
            owner_generation: self.comparison.readings.generation(),
            owner_digest: self.comparison.readings.steady_metadata_digest(),
            baseline: self.comparison.baseline.map(Box::new),
            details: (self.details != Details::default()).then(|| Box::new(self.details)),
            retention: self.retention,
            deployer: self.deployer.map(Box::new).or_else(|| state.conclusion().deployer.clone()),
        };
        state.conclude(conclusion, is_good);
    }

    /// An entry of the journal about this object and its present drift.
    pub(super) fn entry(&self, context: Context<'_>, fact: Fact, findings: Vec<Finding>) -> Entry {
        let subject = Subject {
            owner_kind: self.comparison.owner_kind.clone(),
            variant: self.comparison.variant(&self.live),
            mode: Some(self.mode),
            is_namespace_terminating: context.view.is_terminating(&self.key.namespace),
            ..Subject::object(&self.key).with_uid(&self.live.object.metadata.uid)
        };
        Entry { drift_id: self.details.drift.id.clone(), findings, ..Entry::new(subject, fact, self.now) }
    }

    /// Asks for another judgement at `at`, unless that has passed or an earlier one is asked for.
    pub(super) fn wake_at(&mut self, at: Option<Timestamp>) {
        self.timer = self.timer.into_iter().chain(at.filter(|at| *at > self.now)).min();
    }
}
