//! What has happened, as typed entries. The log, Events and metrics are sinks of it. No I/O.

mod advice;
mod entry;
mod outbox;
pub mod wording;

pub use advice::advice;
pub use entry::{Entry, Fact, Subject, Suspension};
pub use outbox::Outbox;

#[cfg(test)]
mod tests;
