//! What is remembered of an exposure, and of an object that nothing declares.

use jiff::Timestamp;

use super::field_change::FieldChange;
use crate::model::ExposureCause;

/// A field can be drifted for long before it exposes anything, so this has a start of its own.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub struct Exposure {
    pub since: Timestamp,
    pub predates_install: bool,
    pub cause: ExposureCause,
    pub is_announced: bool,
}

impl Exposure {
    pub fn pages(&self) -> bool {
        !self.predates_install && matches!(self.cause, ExposureCause::Drift | ExposureCause::Undeclared)
    }
}

/// An object that an editor made, and that no source speaks for.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Undeclared {
    pub creator: String,
    pub since: Timestamp,
    pub predates_install: bool,
    pub is_announced: bool,
    /// The changes that still let it be reached from outside, the oldest first.
    pub exposures: Vec<(FieldChange, Exposure)>,
}

impl Undeclared {
    pub fn ways_in(&self) -> impl Iterator<Item = &FieldChange> {
        self.exposures.iter().map(|(change, _)| change)
    }
}
