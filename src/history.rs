//! What has happened, kept as data that outlives the object and the daemon. No I/O.

mod entry;
mod eviction;
mod filter;
mod merge;
mod of_journal;

pub use entry::{Change, DEFINITION, Event, HistoryEntry, SUBJECT_LABEL, Stored, TIME_ANNOTATION, subject_label};
pub use eviction::{Evicted, Kept, evictions};
pub use filter::Filter;
pub use merge::{Placement, place};
pub use of_journal::{changes_of, of_journal};

#[cfg(test)]
mod tests;
