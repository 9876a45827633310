//! What is kept for each object between judgements.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::versions::{Presence, Versions};
use crate::drift::{Drift, DriftId, Exceptions, Expected, Finding, Transition, Undeclared};
use crate::intent::{Baseline, Problem};
use crate::kinds::{Key, Kind};
use crate::model::Source;
use crate::model::duration::shift;
use crate::model::large_values::{digest_of, is_digest};
use crate::records::{Acceptance, Activity, BaselineRecord, Content, DriftRecord, Record, RecordKind};

/// All that only an object with drift or a past needs. Most have neither, and so no `Details` at all.
#[derive(Clone, Default, PartialEq)]
pub struct Details {
    pub drift: Drift,
    /// Differences that a rule or the mode hides, kept for their attribution.
    pub ignored: Vec<Finding>,
    pub exceptions: Exceptions,
    /// Ends of drift that a standby saw, and that no leader is known to have announced.
    pub pending_transitions: Vec<(Option<DriftId>, Transition)>,
    pub problems: Vec<Problem>,
    pub activity: Activity,
    /// The end of the pause whose expiry has been announced.
    pub announced_pause_end: Option<Timestamp>,
}

impl Details {
    /// The expected and the actual value of each finding about an annotation.
    fn annotation_values(&mut self) -> impl Iterator<Item = &mut String> {
        let open = self.drift.fields.iter_mut().map(|field| &mut field.finding);
        let delegated = self.exceptions.delegations.iter_mut().map(|delegation| &mut delegation.finding);
        let findings = open.chain(&mut self.ignored).chain(delegated).filter(|it| it.path.is_annotation());
        let values = findings.flat_map(|Finding { expected, actual, .. }| {
            let expected = if let Expected::Value(value) = expected { Some(value) } else { None };
            expected.into_iter().chain(actual)
        });
        values.filter_map(|value| if let Value::String(text) = value { Some(text) } else { None })
    }
}

/// What is to become of an object's state and of its `Baseline` object.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Retention {
    /// A restart would lose nothing that the object itself does not show.
    #[default]
    InMemory,
    Stored,
    /// The object is not audited. Switching a namespace off writes nothing and loses nothing.
    Frozen,
    /// The same for an object that only an unread manifest may speak for. Its last good version stays as it is too.
    Undecided,
    /// The object is gone and not wanted, so its records are deleted and then its state.
    Expired,
}

/// The user who last deployed an object, and its field manager.
#[derive(Clone)]
pub struct Deployer {
    pub user: String,
    pub manager: String,
}

/// What a judgement leaves for the next one.
#[derive(Clone, Default)]
pub struct Conclusion {
    /// `None` for an unmanaged object.
    pub source: Option<Source>,
    pub was_present: bool,
    pub baseline: Option<Box<Baseline>>,
    pub owner_generation: i64,
    pub owner_digest: Option<u32>,
    pub details: Option<Box<Details>>,
    pub retention: Retention,
    pub deployer: Option<Box<Deployer>>,
}

/// How much a record that has arrived counts for.
#[derive(Clone, Copy, PartialEq)]
pub enum Authority {
    /// We did not know of it, so it may be older than all that we have seen for ourselves.
    Earlier,
    /// The leader wrote it, and we are a standby.
    Leader,
    /// We write the records, so only a person's `accept` is news.
    Ours,
}

#[derive(Clone, Default)]
pub struct ObjectState {
    pub versions: Versions,
    conclusion: Conclusion,
}

impl ObjectState {
    pub fn is_present(&self) -> bool {
        self.versions.presence() == Presence::Present
    }

    pub fn conclusion(&self) -> &Conclusion {
        &self.conclusion
    }

    pub fn details(&self) -> Option<&Details> {
        self.conclusion.details.as_deref()
    }

    /// The drift, if one is open.
    pub fn drift(&self) -> Option<&Drift> {
        self.details().map(|details| &details.drift).filter(|drift| !drift.fields.is_empty())
    }

    /// What is known of the object, if it exists and is undeclared.
    pub fn undeclared(&self) -> Option<&Undeclared> {
        self.details()?.activity.undeclared.as_deref().filter(|_| self.is_present())
    }

    pub fn conclude(&mut self, conclusion: Conclusion, is_good: bool) {
        self.versions.mark_judged(is_good);
        self.conclusion = conclusion;
    }

    /// Gives the findings the values that they rest without, as far as those are kept.
    pub fn expand_findings(&mut self) {
        for text in self.conclusion.details.iter_mut().flat_map(|details| details.annotation_values()) {
            if is_digest(text) {
                self.versions.large_values_mut().expand(text);
            }
        }
    }

    /// Leaves digests in the findings, and keeps only the large values that have the `needed` digests.
    pub fn rest(&mut self, needed: &BTreeSet<String>) {
        self.versions.large_values_mut().keep_only(needed);
        for text in self.conclusion.details.iter_mut().flat_map(|details| details.annotation_values()) {
            if let Some(digest) = digest_of(text).filter(|_| !is_digest(text)) {
                *text = digest;
            }
        }
    }

    pub fn activity_mut(&mut self) -> &mut Activity {
        &mut self.conclusion.details.get_or_insert_default().activity
    }

    /// What the object's record of this kind should hold; `None` if there should be none.
    pub fn record(&self, kind: RecordKind, key: &Key) -> Option<Record> {
        match kind {
            RecordKind::Drift => DriftRecord::of(key, self.drift()?).map(Box::new).map(Record::Drift),
            RecordKind::Baseline if self.conclusion.retention == Retention::Stored => {
                self.baseline_record().map(Box::new).map(Record::Baseline)
            }
            RecordKind::Baseline => None,
        }
    }

    pub fn baseline_record(&self) -> Option<BaselineRecord> {
        let (seen, fingerprint, last_good) = self.versions.for_record()?;
        Some(BaselineRecord {
            baseline: self.conclusion.baseline.as_deref().cloned(),
            owner_generation: self.conclusion.owner_generation,
            owner_digest: self.conclusion.owner_digest,
            exceptions: self.details().map(|details| details.exceptions.clone()).unwrap_or_default(),
            activity: self.details().map(|details| details.activity.clone()).unwrap_or_default(),
            large_values: self.versions.large_values().cloned(),
            seen,
            fingerprint,
            last_good,
        })
    }

    pub fn on_clock_step(&mut self, step: SignedDuration) {
        self.versions.on_clock_step(step);
        let Some(Details { drift, activity, .. }) = self.conclusion.details.as_deref_mut() else { return };
        drift.on_clock_step(step);
        activity.reverts.iter_mut().for_each(|reverts| shift(&mut reverts.last, step));
    }

    /// Takes in a record, and returns its acceptance if a person has just made that. A time in it that lies ahead was
    /// read from a wrong clock, and would stall a revert until then.
    pub fn take_record(&mut self, content: Content, authority: Authority, now: Timestamp) -> Option<Acceptance> {
        match content {
            Content::Drift(_) if authority == Authority::Ours => None,
            Content::Drift(mut drift) => {
                drift.fields.iter_mut().for_each(|field| field.seen_at = field.seen_at.min(now));
                let details = self.conclusion.details.get_or_insert_default();
                details.drift = drift;
                details.pending_transitions.clear();
                None
            }
            Content::Baseline(mut record) => {
                record.activity.reverts.iter_mut().for_each(|reverts| reverts.last = reverts.last.min(now));
                self.take_baseline_record(*record, authority)
            }
        }
    }

    fn take_baseline_record(&mut self, record: BaselineRecord, authority: Authority) -> Option<Acceptance> {
        // Every write of a record is conditional, so another acceptance is a later one, whatever its clock said.
        let known = self.details().and_then(|details| details.activity.accepted.as_ref());
        let is_new = |accepted: &Acceptance| authority != Authority::Earlier && Some(accepted) != known;
        let accepted = record.activity.accepted.clone().filter(is_new);
        let is_accepted = accepted.is_some();
        if authority == Authority::Earlier || is_accepted {
            self.versions.restore(&record);
            self.conclusion.baseline = record.baseline.map(Box::new);
            self.conclusion.owner_generation = record.owner_generation;
            self.conclusion.owner_digest = record.owner_digest;
            if self.details().is_some() || !record.exceptions.is_empty() {
                self.conclusion.details.get_or_insert_default().exceptions = record.exceptions;
            }
        }
        if authority != Authority::Ours && (self.details().is_some() || record.activity != Activity::default()) {
            *self.activity_mut() = record.activity;
        } else if is_accepted {
            self.activity_mut().accepted.clone_from(&accepted);
        }
        accepted
    }
}

/// Boxed, because the nodes of a map that is filled in order stay half empty.
#[derive(Default)]
pub struct ObjectTable(BTreeMap<Key, Box<ObjectState>>);

impl ObjectTable {
    pub fn get(&self, key: &Key) -> Option<&ObjectState> {
        self.0.get(key).map(Box::as_ref)
    }

    pub fn get_with_key(&self, key: &Key) -> Option<(&Key, &ObjectState)> {
        self.0.get_key_value(key).map(|(key, state)| (key, state.as_ref()))
    }

    pub fn get_mut(&mut self, key: &Key) -> Option<&mut ObjectState> {
        self.0.get_mut(key).map(Box::as_mut)
    }

    /// The object's state, new if it has none, and the table's own key, whose allocation every index shares.
    pub fn track(&mut self, key: Key) -> (Key, &mut ObjectState) {
        let entry = self.0.entry(key);
        (entry.key().clone(), entry.or_default())
    }

    /// Has an object judged by a later definition of its kind, and returns its new key.
    pub fn redefine(&mut self, key: &Key, kind: Kind) -> Key {
        let redefined = Key::new(kind, std::sync::Arc::clone(&key.namespace), &key.name);
        if let Some(state) = self.0.remove(key) {
            self.0.insert(redefined.clone(), state);
        }
        redefined
    }

    pub fn remove(&mut self, key: &Key) {
        self.0.remove(key);
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Key, &ObjectState)> {
        self.0.iter().map(|(key, state)| (key, state.as_ref()))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Key, &mut ObjectState)> {
        self.0.iter_mut().map(|(key, state)| (key, state.as_mut()))
    }

    pub fn keys_in(&self, namespace: &str) -> impl Iterator<Item = &Key> {
        self.0.range(Key::first_in(namespace)..).map(|(key, _)| key).take_while(move |key| *key.namespace == *namespace)
    }
}
