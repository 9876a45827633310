//! One entry of the journal. It holds data only; `wording` turns it into a sentence.

use std::borrow::Cow;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::drift::{DriftId, Ending, Expected, FieldChange, Finding};
use crate::kinds::{Key, Kind};
use crate::model::duration::Duration;
use crate::model::{ExposureCause, Hold, Mode, Path, Provenance, Resolution, Source};
use crate::revert::{Pause, PauseEnd};

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub time: Timestamp,
    pub subject: Subject,
    pub fact: Fact,
    pub drift_id: Option<DriftId>,
    pub findings: Vec<Finding>,
    /// For a fact that is not about fields, each of which has its own.
    pub provenance: Provenance,
}

impl Entry {
    /// An entry that is not about a drift.
    pub fn new(subject: Subject, fact: Fact, time: Timestamp) -> Self {
        Self { time, subject, fact, drift_id: None, findings: Vec::new(), provenance: Provenance::default() }
    }

    /// The entry for the log, Events and the database, which more people read than may read the object.
    pub fn without_free_text(&self) -> Cow<'_, Self> {
        let Some(kind) = self.subject.kind.and_then(Kind::discovered) else { return Cow::Borrowed(self) };
        let hide = |path: &Path, old: &mut Expected, new: &mut Option<Value>| {
            let old = if let Expected::Value(value) = old { Some(value) } else { None };
            old.into_iter().chain(new).for_each(|value| *value = kind.without_free_text(path, value));
        };
        let mut entry = self.clone();
        entry.findings.iter_mut().for_each(|it| hide(&it.path, &mut it.expected, &mut it.actual));
        if let Fact::Changed { changes } = &mut entry.fact {
            changes.iter_mut().for_each(|it| hide(&it.path, &mut it.old, &mut it.new));
        }
        Cow::Owned(entry)
    }

    /// The users behind the fact, or else behind the first of its fields that has any. It is safe to print.
    pub fn user(&self) -> Option<String> {
        let of_findings = self.findings.iter().map(|finding| &finding.write.provenance);
        let of_changes = self.fact.changes().iter().map(|change| &change.provenance);
        [&self.provenance].into_iter().chain(of_findings).chain(of_changes).find_map(Provenance::user)
    }
}

/// The object or namespace that an entry is about, as it was then.
#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    /// `None` for a namespace.
    pub kind: Option<Kind>,
    pub namespace: Arc<str>,
    pub name: Arc<str>,
    pub uid: Option<String>,
    pub owner_kind: Option<String>,
    pub variant: Option<String>,
    /// The mode in force, where the object was judged.
    pub mode: Option<Mode>,
    /// The server refuses an Event in such a namespace.
    pub is_namespace_terminating: bool,
}

impl Subject {
    pub fn namespace(name: &Arc<str>) -> Self {
        Self {
            kind: None,
            namespace: Arc::clone(name),
            name: Arc::clone(name),
            uid: None,
            owner_kind: None,
            variant: None,
            mode: None,
            is_namespace_terminating: false,
        }
    }

    pub fn object(key: &Key) -> Self {
        Self { kind: Some(key.kind), name: (*key.name).into(), ..Self::namespace(&key.namespace) }
    }

    /// Sets the uid, which an object that has never been seen does not have.
    pub fn with_uid(self, uid: &str) -> Self {
        Self { uid: (!uid.is_empty()).then(|| uid.to_owned()), ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "fact", rename_all = "kebab-case")]
pub enum Fact {
    Detected,
    Gap {
        heal_deadline: Duration,
        hint: Option<String>,
    },
    Resolved {
        resolution: Resolution,
        seconds: f64,
        endings: Vec<Ending>,
    },
    Reverted {
        is_partial: bool,
    },
    DryRun,
    /// With no findings, it was the hand-back that failed.
    RevertFailed {
        reason: String,
        is_repeat: bool,
    },
    /// Only immutable fields are left.
    Blocked,
    Held {
        hold: Hold,
    },
    Suspended(Suspension),
    Exposed {
        cause: ExposureCause,
        changes: Vec<FieldChange>,
    },
    /// An editor has made an object that no source speaks for. It is reached from outside through `ways_in`.
    Undeclared {
        creator: String,
        ways_in: Vec<FieldChange>,
    },
    /// An undeclared object has changed.
    Changed {
        changes: Vec<FieldChange>,
    },
    /// An object has gone that need not exist. `None` is the source of an undeclared one.
    Deleted {
        source: Option<Source>,
    },
    Paused(Pause),
    PauseExpiring {
        until: Timestamp,
    },
    Resumed,
    Accepted {
        fields: Vec<Path>,
        author: Option<String>,
    },
    ModeChanged {
        /// `None` when a leader first sees the namespace, whose mode may have been this for long.
        previous: Option<Mode>,
        mode: Mode,
        decided_by: String,
    },
    InvalidMode {
        label: String,
    },
    InvalidPause,
    /// The object is past this limit, and is not judged.
    TooLarge {
        excess: String,
    },
    /// Something that a watch delivered cannot be read. The reason is the reader's error.
    Unreadable {
        reason: String,
    },
    /// A source that should speak for the object cannot be read.
    IntentUnreadable {
        source: Source,
        reason: String,
    },
}

/// The fight that has suspended an object's reverts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suspension {
    pub reverts: u32,
    pub opponent: String,
    pub until: Timestamp,
}

impl Fact {
    /// What has happened if `earlier` has given way to `current`.
    pub fn of_pause(earlier: Option<&Pause>, current: Option<&Pause>) -> Option<Self> {
        if earlier == current {
            return None;
        }
        Some(match current {
            Some(Pause { end: PauseEnd::WhenCorrected, .. }) => Self::InvalidPause,
            Some(pause) => Self::Paused(pause.clone()),
            None => Self::Resumed,
        })
    }

    /// The changes that the fact is about, where those are not an entry's findings.
    pub fn changes(&self) -> &[FieldChange] {
        match self {
            Self::Exposed { changes, .. } | Self::Changed { changes } | Self::Undeclared { ways_in: changes, .. } => {
                changes
            }
            _ => &[],
        }
    }

    /// The hold that the fact announces.
    pub fn hold(&self) -> Option<Hold> {
        match self {
            Self::Held { hold } => Some(*hold),
            Self::Suspended(_) => Some(Hold::Suspended),
            _ => None,
        }
    }
}
