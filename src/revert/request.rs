//! A revert that is ready to be sent, and how sending it ended.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::handback::PreviousOwners;
use super::plan::Plan;
use crate::compare::{self, Declared, Snapshot, Watched};
use crate::drift::{DriftId, Field, Finding};
use crate::intent::helm::ReleaseState;
use crate::kinds::Key;
use crate::managers;
use crate::model::duration::Duration;
use crate::model::{MANAGER, Object, OwnerVersion, Path, PathMap, Reference};

/// Something that a revert rests on, to be read afresh before it because watches have no order among themselves.
#[derive(Clone, Debug)]
pub enum Precondition {
    /// The object is in this state, or does not exist.
    Related(Reference, Option<OwnerVersion>),
    Release(ReleaseState),
    /// The namespace has this mode label, and is neither paused nor being deleted. The duration is `max_pause`.
    Namespace(Arc<str>, Option<String>, Option<Duration>),
    /// The namespace's list of pauses has none for the object or the namespace.
    NotListedAsPaused(Key, Option<Duration>),
}

#[derive(Clone, Debug)]
pub struct RevertRequest {
    pub key: Key,
    /// `None` if only a hand-back is left to do.
    pub plan: Option<Plan>,
    pub preconditions: Vec<Precondition>,
    pub previous_owners: PreviousOwners,
    pub fields: Vec<Field>,
    /// Some drift is left that this request does not touch.
    pub is_partial: bool,
    /// These three name the object and its drift in the journal.
    pub uid: String,
    pub owner_kind: Option<String>,
    pub drift_id: Option<DriftId>,
    /// The intent and the watched keys, by which the server's answer is checked.
    pub intent: Value,
    pub watched: Watched,
    /// The server's refusal may quote the object, whose free text is to stay out of the log and Events.
    pub hides_free_text: bool,
    pub issued: Timestamp,
}

#[derive(Debug)]
pub enum Outcome {
    /// The server's answer to the revert, and the resource version after the hand-back.
    Written(Box<Object>, Option<u64>),
    /// Nothing was written, because this has changed: the object, a precondition or the leader.
    Superseded(&'static str),
    /// The server said no, for this reason.
    Refused(String),
    /// The server could not be asked, or was too busy and wants us to wait this long. Nothing was written.
    Unreachable(String, std::time::Duration),
    /// The revert was sent, and may have been stored. The server may have said how long to wait.
    Unanswered(String, std::time::Duration),
}

impl Precondition {
    /// What it is about, for a message.
    pub fn subject(&self) -> &'static str {
        match self {
            Self::Related(..) => "its owner",
            Self::Release(_) => "its Helm release",
            Self::Namespace(..) => "its namespace",
            Self::NotListedAsPaused(..) => "its namespace's list of pauses",
        }
    }
}

impl RevertRequest {
    /// Of the version that it was worked out from.
    pub fn resource_version(&self) -> Option<u64> {
        self.previous_owners.judged.as_ref()?.object.resource_version()
    }

    /// Whether `next`, the version after that one, is this revert's work. A removal names no writer.
    pub fn has_produced(&self, next: &Object) -> bool {
        let Some(judged) = &self.previous_owners.judged else { return false };
        let writers: Vec<_> = next.writers().filter(|entry| managers::has_written(entry, judged)).collect();
        let is_ours = writers.iter().any(|entry| entry.manager == MANAGER)
            || (writers.is_empty() && next.metadata.uid == self.uid);
        is_ours && self.unrestored(next).len() < self.fields.len()
    }

    /// The fields that are still drifted in the object that came back, because admission rewrote the revert.
    pub fn unrestored(&self, result: &Object) -> Vec<Path> {
        let kind = self.key.kind;
        let declared = Declared { document: &self.intent, normalized: &kind.normalize(self.intent.clone()) };
        let result = Snapshot::new(kind, result.clone());
        let left = compare::drift(&declared, &result, &self.watched);
        let left = PathMap::of(left.iter().map(|difference| &difference.path));
        // An undeclared value that admission has put straight back has no owner, and so is not among the differences.
        let is_left = |Finding { path, actual, .. }: &&Finding| {
            left.overlaps(path) || (!path.is_missing() && kind.same(path, result.get(path), actual.as_ref()))
        };
        self.fields.iter().map(|field| &field.finding).filter(is_left).map(|finding| finding.path.clone()).collect()
    }
}
