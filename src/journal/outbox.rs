//! Numbers the journal's entries, and keeps them until the sinks take them.

use serde::{Deserialize, Serialize};

use super::entry::{Entry, Fact};
use crate::drift::Replica;

/// An entry with its place among those of this process.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Numbered {
    pub sequence: u64,
    #[serde(flatten)]
    pub entry: Entry,
}

/// Every replica sees the same cluster, so only the leader publishes what happens there.
#[derive(Default)]
pub struct Outbox {
    entries: Vec<Numbered>,
    published: u64,
}

impl Outbox {
    pub fn publish(&mut self, entries: impl IntoIterator<Item = Entry>, replica: Replica) {
        for entry in entries {
            if replica == Replica::Leader || is_known_only_here(&entry.fact) {
                self.published += 1;
                self.entries.push(Numbered { sequence: self.published, entry });
            }
        }
    }

    pub fn published(&self) -> u64 {
        self.published
    }

    pub fn take(&mut self) -> Vec<Numbered> {
        std::mem::take(&mut self.entries)
    }
}

/// No other replica can tell of this process's own writes, even if it has lost the Lease since, or of what it cannot read.
fn is_known_only_here(fact: &Fact) -> bool {
    matches!(fact, Fact::Reverted { .. } | Fact::RevertFailed { .. } | Fact::Unreadable { .. })
}
