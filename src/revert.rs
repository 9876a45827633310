//! What a revert writes, and the guards that decide whether it may. No I/O.

mod decision;
mod fight;
pub mod handback;
mod holds;
mod pause;
mod pause_list;
mod plan;
mod request;

pub use decision::Decision;
pub use fight::Reverts;
pub use holds::{Guards, Initiative};
pub use pause::{Pause, PauseEnd};
pub use pause_list::PauseList;
pub use plan::{Plan, Remembered, Verb, merge_patch};
pub use request::{Outcome, Precondition, RevertRequest};

#[cfg(test)]
mod tests;
