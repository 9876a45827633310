//! What is known about each drifted field, and the life of a drift from detection to resolution. No I/O.

mod attribution;
mod evidence;
mod exceptions;
mod exposure;
mod field_change;
mod finding;
mod history;
mod ledger;

pub use attribution::{Attribution, Continuity, Index as AttributionIndex};
pub use evidence::{Doubt, Evidence};
pub use exceptions::{Basis, Deferral, DeferralReason, Delegation, Exceptions, Wipe};
pub use exposure::{Exposure, Undeclared};
pub use field_change::{BriefChange, FieldChange};
pub use finding::{Cause, Expected, Finding, OwnerState, Write};
pub use history::{Controller, Ending, History, SAMPLES, Tally};
pub use ledger::{Clock, Drift, DriftId, Field, Observation, Replica, Sighting, Transition};
