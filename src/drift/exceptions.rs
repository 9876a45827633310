//! What is remembered of one object where its source of intent is not to be believed, or is silent.

use serde::Serialize;
use serde_json::Value;

use super::finding::Finding;
use crate::managers::Successor;
use crate::model::{Path, PathMap};

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Exceptions {
    pub delegations: Vec<Delegation>,
    pub deferrals: Vec<Deferral>,
    /// Who has taken the whole object over from its release or annotation.
    pub successor: Option<Successor>,
    pub wipe: Option<Wipe>,
}

impl Exceptions {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The paths that are deferred for this reason.
    pub fn deferred(&self, reason: DeferralReason) -> PathMap {
        PathMap::of(self.deferrals.iter().filter(|it| it.reason == reason).map(|it| &it.path))
    }
}

/// An edit that made the server clear values which the intent does not have, such as node ports. The last good version
/// may lack them too, since other drift can keep an object out of sync while it is deployed again.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Wipe {
    /// The edited field.
    pub path: Path,
    /// The normalized spec before the edit.
    pub spec_before: Value,
}

/// A value that a delegate wrote, which is now the expected one.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Delegation {
    /// `expected` is what the source said then, and `actual` is the delegate's value.
    pub finding: Finding,
    pub basis: Basis,
}

/// What makes a manager a delegate.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Basis {
    /// An ignore rule names it. The delegation ends with that rule.
    Rule,
    /// It kept the object's status when it wrote the value.
    Status,
}

/// A field on which a source is wrong or may be out of date, until it says something else.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Deferral {
    pub path: Path,
    /// What that source says.
    pub declared: Option<Value>,
    pub reason: DeferralReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum DeferralReason {
    /// The operator copied an editor's value into its last-applied annotation, so the baseline speaks instead.
    CopiedEdit,
    /// The operator's own write contradicted the profile from the start, so the next source speaks instead.
    OtherVersion,
    /// A deploy has moved on from the manifest's value. It is still expected, but no edit is reverted to it.
    DeployedPast,
    /// The owner changed while the field was drifted. If it asked for the drifted value, its operator had nothing to
    /// write, so the baseline may be out of date.
    OwnerChanged,
    /// The baseline has taken in a removal that named nobody. It may have been an editor's, so the author may still
    /// declare the field.
    UntracedRemoval,
}
