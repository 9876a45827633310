//! The notes, hints and reasons that a judgement or a revert gives.

use crate::drift::{Doubt, Evidence};
use crate::kinds::Key;
use crate::model::Path;
use crate::model::text::printable;

/// The reason for ignoring a finding in mode `off`.
pub const NOT_AUDITED: &str = "it is not audited";

pub fn rewritten_by_admission(path: &Path) -> String {
    format!("the server accepted the patch, but admission rewrote {path}")
}

pub fn too_large(excess: &str) -> String {
    format!("it is too large to be judged: {excess}")
}

pub fn unanswered(reason: &str) -> String {
    format!("{reason}; it may have been stored all the same")
}

pub fn always_superseded(subject: &str) -> String {
    format!("at each attempt, {subject} is no longer as the watch shows it")
}

/// It gives only the class of the error, whose own text could quote a Secret.
pub fn undecodable(name: &str, watch: &impl std::fmt::Display, error: &serde_json::Error) -> String {
    format!("{} in the watch of {watch} cannot be decoded ({:?} error)", printable(name), error.classify())
}

/// The hint for a child with an immutable field that its owner does not declare.
pub fn owner_may_be_stuck(path: &Path) -> String {
    format!("its owner may be stuck: {path} is set, immutable and not declared, so an update that omits it fails")
}

/// The hint for a child whose owner may want the drifted value.
pub fn copied_edit(path: &Path) -> String {
    format!("the operator has copied an editor's {path} into its annotation, so the baseline speaks for that field")
}

pub fn profile_is_contradicted(path: &Path) -> String {
    format!(
        "the operator's own write contradicts the profile on {path}, and is used instead; the profile may be for another version"
    )
}

pub fn stored_otherwise(path: &Path) -> String {
    format!("the deploy's own write has stored another {path} than it declares, as when admission rewrites it")
}

pub const AUTOSCALED: &str = "an HPA targets it, so spec.replicas is that HPA's";

pub const KEEPS_STATUS: &str = "its writer keeps the object's status";

pub fn owner_has_changed(key: &Key) -> String {
    format!("its owner has changed too; if it wants this value, run `driftwarden accept {}`", key.argument())
}

/// What shows that the object once had the expected value, or why nothing does.
pub const fn evidence(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::PreviousVersion => "the version before the change had the expected value",
        Evidence::LastGoodVersion => "the last good version had the expected value",
        Evidence::LastApplied => "the last-applied annotation has the expected value",
        Evidence::Baseline => "the intent was learned from this object",
        Evidence::AuthorsLastWrite => "the author's last write had the expected value",
        Evidence::ForeignManager => "the live value belongs to a manager that does not deploy this object",
        Evidence::SeenBeforeDeletion => "the object was seen before its deletion",
        Evidence::Recorded => "the Drift record says that the object had the expected value",
        Evidence::None(Doubt::IntentChanged) => "none; the intent has changed",
        Evidence::None(Doubt::ReplacedDeploy) => "none; the change replaced a deployed value",
        Evidence::None(Doubt::ReplacedIgnored) => "none; the change replaced a value that was ignored",
        Evidence::None(Doubt::UnseenWrite) => {
            "none; the change may have replaced a deploy or a delegate's value, unseen"
        }
        Evidence::None(Doubt::LeftByDeploy) => "none; a later deploy left the live value, and may have moved on",
        Evidence::None(Doubt::OtherValueSeen) => "none; the object had another value before",
        Evidence::None(Doubt::NoEarlierVersion) => "none; no earlier version of the object is known",
        Evidence::None(Doubt::DeletionNotSeen) => "none; the object was not seen while this intent wanted it",
        Evidence::None(Doubt::NamespaceDeleted) => "none; the object went with its namespace",
        Evidence::None(Doubt::Recorded) => "none, according to the Drift record",
    }
}
