//! Finds out which edits an operator repairs, by making them. This is the part without I/O: which edits to make, what
//! has become of one, and how to put the object back.

mod edits;
mod mark;
mod ownership;
mod restraint;
mod service;
mod trial;
mod undo;
mod values;

pub use edits::{Edit, Operation, Plan, Subject};
pub use mark::Mark;
pub use ownership::{restoring_owners, without_manager};
pub use trial::{Standing, Trial, Writers};
pub use undo::{OwnerName, Undo, is_undo_name, undo_name};

use crate::kinds::Kind;
use crate::model::Object;

/// The field manager of its edits.
pub const MANAGER: &str = "driftwarden-probe";
/// The field manager of its annotation on an owner, which may be under another probe's edit.
pub const TOUCH_MANAGER: &str = "driftwarden-probe-touch";
/// The label with which a namespace allows it, the annotation that it touches an owner with, and the key that it adds.
pub const KEY: &str = "driftwarden.io/probe";
pub const ALLOWED: &str = "allowed";

pub fn is_allowed_in(namespace: &Object) -> bool {
    namespace.label(KEY) == Some(ALLOWED)
}

pub fn is_load_balancer(kind: Kind, object: &Object) -> bool {
    kind == Kind::Service && object.spec["type"] == "LoadBalancer"
}

#[cfg(test)]
mod tests;
