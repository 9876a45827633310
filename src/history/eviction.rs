//! Chooses the entries that have to leave the cluster, and notes that they have.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::entry::{FORMAT, SUBJECT_LABEL};
use crate::config;
use crate::records::API_VERSION;

/// When an entry happened, and the name of its object.
pub type Kept = (Timestamp, Box<str>);

/// What a namespace has lost. It is stored beside the entries, so that whoever can read those learns of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evicted {
    pub namespace: String,
    pub count: usize,
    /// That of the latest entry to go. The namespace's history is whole from then on.
    pub time: Timestamp,
}

impl Evicted {
    /// The name of its object, and the value of its subject label.
    pub const NAME: &str = "evicted";

    /// An entry that an interrupted pass has counted is not counted again.
    pub fn add(&mut self, entries: &[Kept]) {
        self.count += entries.iter().filter(|(time, _)| *time > self.time).count();
        self.time = entries.iter().map(|(time, _)| *time).fold(self.time, Timestamp::max);
    }

    pub fn encode(&self, resource_version: Option<&str>) -> Value {
        let metadata =
            json!({"name": Self::NAME, "resourceVersion": resource_version, "labels": {SUBJECT_LABEL: Self::NAME}});
        let summary = format!("{} entries up to this time have been evicted", self.count);
        let spec =
            json!({"format": FORMAT, "event": Self::NAME, "count": self.count, "time": self.time, "summary": summary});
        json!({"apiVersion": API_VERSION, "kind": "HistoryEntry", "metadata": metadata, "spec": spec})
    }
}

/// Takes the entries that have to go out of `kept`, which is by namespace. Past `max_entries`, the namespaces with the
/// most entries lose theirs first.
pub fn evictions(
    kept: &mut BTreeMap<String, Vec<Kept>>,
    limits: &config::History,
    now: Timestamp,
) -> BTreeMap<String, Vec<Kept>> {
    let oldest = limits.retention.before(now);
    let young: Vec<_> =
        kept.values().map(|entries| entries.iter().filter(|(time, _)| *time >= oldest).count()).collect();
    let total_with = |share: usize| young.iter().map(|count| share.min(*count)).sum::<usize>();
    let mut share = limits.max_per_namespace.get().min(young.iter().copied().max().unwrap_or(0));
    let limit = limits.max_entries.get();
    // A fiftieth more goes than has to, or every further entry would have all namespaces listed again.
    let goal = if total_with(share) > limit { limit - limit / 50 } else { limit };
    while total_with(share) > goal {
        share -= 1;
    }
    let mut room = goal - total_with(share);

    let mut evicted = BTreeMap::new();
    for ((namespace, entries), young) in kept.iter_mut().zip(&young) {
        let has_one_more = room > 0 && share < limits.max_per_namespace.get().min(*young);
        room -= usize::from(has_one_more);
        entries.sort();
        let staying = share.min(*young) + usize::from(has_one_more);
        if staying < entries.len() {
            evicted.insert(namespace.clone(), entries.drain(..entries.len() - staying).collect());
        }
    }
    evicted
}
