//! One drifted field: its values, the write that caused it, and the evidence for a revert.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::evidence::Evidence;
use crate::managers::Writer;
use crate::model::text::{printable, show, show_pair};
use crate::model::{Path, Provenance, Source};

/// What the intent says of a field.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Expected {
    Value(Value),
    /// The field should not be set.
    Absent,
    /// A foreign value was there at first sight, so nobody knows what it replaced.
    Unknown,
    /// The finding is about the whole object, which should exist.
    Exists,
}

impl Expected {
    /// The value to restore, if there is one.
    pub fn value(&self) -> Option<&Value> {
        match self {
            Self::Value(value) => Some(value),
            Self::Absent | Self::Unknown | Self::Exists => None,
        }
    }

    /// It and the actual value for people to read, cut so that their difference shows.
    pub fn show_with(&self, actual: Option<&Value>) -> [String; 2] {
        match self {
            Self::Value(expected) => show_pair(Some(expected), actual),
            _ => [self.to_string(), show(actual)],
        }
    }

    pub fn is_known(&self) -> bool {
        *self != Self::Unknown
    }
}

impl From<Option<Value>> for Expected {
    fn from(value: Option<Value>) -> Self {
        value.map_or(Self::Absent, Self::Value)
    }
}

impl std::fmt::Display for Expected {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Value(_) | Self::Absent => f.write_str(&show(self.value())),
            Self::Unknown => f.write_str("(unknown)"),
            Self::Exists => f.write_str("present"),
        }
    }
}

/// Which side moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// The object was changed.
    Edited,
    /// The intent moved, or probably did, and the object has not followed.
    Unapplied,
}

/// The state of an object's owner when the object was written.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OwnerState {
    /// The sum of the generations of the owner and of what its profile reads, which moves when any of their specs does.
    Generation(i64),
    /// The owner had changed, and its controller had not yet written the object.
    NotReconciled,
}

/// The write that caused a finding, as far as it is known.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Write {
    /// `None` for a removal or a deletion, of which `managedFields` keep no trace.
    pub writer: Option<Writer>,
    pub at: Option<Timestamp>,
    pub owner: OwnerState,
    pub provenance: Provenance,
}

impl Write {
    pub fn manager(&self) -> Option<&str> {
        self.writer.as_ref().map(|writer| writer.manager.as_str())
    }

    /// Whether the owner has changed since the write or just before it, and so may want the value.
    pub fn has_owner_changed(&self, generation: i64) -> bool {
        self.owner != OwnerState::Generation(generation)
    }
}

/// A difference that counts as drift.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub path: Path,
    pub expected: Expected,
    /// `None` means that the field is absent.
    pub actual: Option<Value>,
    pub source: Source,
    pub cause: Cause,
    pub write: Write,
    pub evidence: Evidence,
    /// Why no patch can restore the field.
    pub immutable: Option<String>,
    /// The live value lets the object be reached from further away than the expected one.
    pub exposes: bool,
    /// An ignore rule stops its revert but not its report.
    pub report_only: bool,
}

impl Finding {
    /// Of an object that was seen before.
    pub fn deletion(source: Source, at: Timestamp, provenance: Provenance) -> Self {
        Self {
            path: Path::missing(),
            expected: Expected::Exists,
            actual: None,
            cause: Cause::Edited,
            write: Write { writer: None, at: Some(at), owner: OwnerState::NotReconciled, provenance },
            evidence: Evidence::SeenBeforeDeletion,
            immutable: None,
            exposes: false,
            report_only: false,
            source,
        }
    }

    /// Whether the drift is that the whole object is missing.
    pub fn is_missing_object(&self) -> bool {
        self.expected == Expected::Exists
    }

    /// The field manager's name, safe to print.
    pub fn actor_name(&self) -> String {
        printable(self.write.manager().unwrap_or("unknown")).into_owned()
    }
}
