//! Keeps the journal's entries until the sinks take them.

use super::entry::{Entry, Fact};
use crate::drift::Replica;

/// Every replica sees the same cluster, so only the leader publishes what happens there.
#[derive(Default)]
pub struct Outbox {
    entries: Vec<Entry>,
    published: u64,
}

impl Outbox {
    pub fn publish(&mut self, entries: impl IntoIterator<Item = Entry>, replica: Replica) {
        for entry in entries {
            if replica == Replica::Leader || is_known_only_here(&entry.fact) {
                self.published += 1;
                self.entries.push(entry);
            }
        }
    }

    pub fn published(&self) -> u64 {
        self.published
    }

    pub fn take(&mut self) -> Vec<Entry> {
        std::mem::take(&mut self.entries)
    }
}

/// No other replica can tell of this process's own writes, even if it has lost the Lease since, or of what it cannot read.
fn is_known_only_here(fact: &Fact) -> bool {
    matches!(fact, Fact::Reverted { .. } | Fact::RevertFailed { .. } | Fact::Unreadable { .. })
}
