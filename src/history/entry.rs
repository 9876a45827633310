//! Format 1 of a `HistoryEntry`, as the cluster and PostgreSQL hold it and as `history -o json` prints it.
//!
//! An optional member may be added. Words are kept as text, so that a later release's entries still open.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::drift::{Ending, SAMPLES, Tally};
use crate::kinds::HIDDEN;
use crate::model::{Healing, Provenance, is_subdomain, name_part, sha256};
use crate::records::API_VERSION;

pub const DEFINITION: &str = include_str!("../../deploy/helm/driftwarden/crds/historyentries.yaml");
pub const FORMAT: u32 = 1;
/// Selects the entries of one object.
pub const SUBJECT_LABEL: &str = "driftwarden.io/subject";
/// Repeats `time`, so that old entries are found by their metadata alone.
pub const TIME_ANNOTATION: &str = "driftwarden.io/time";

/// The values of `event` that this release writes.
pub struct Event;

impl Event {
    pub const DRIFT: &str = "drift";
    pub const EXPOSED: &str = "exposed";
    pub const UNDECLARED: &str = "undeclared";
    pub const CHANGED: &str = "changed";
    pub const DELETED: &str = "deleted";
    pub const PAUSED: &str = "paused";
    pub const RESUMED: &str = "resumed";
    pub const ACCEPTED: &str = "accepted";
    pub const MODE_CHANGED: &str = "mode-changed";
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct HistoryEntry {
    pub id: String,
    /// When it ended, or last happened.
    pub time: Timestamp,
    /// When it began.
    pub since: Timestamp,
    pub cluster: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub event: String,
    /// Set once a drift has ended.
    pub resolution: Option<String>,
    pub exposed: bool,
    /// What caused the exposure.
    pub cause: Option<String>,
    /// The rounds of a fight, and otherwise 1.
    pub count: u32,
    /// All users of `fields` in one line.
    pub user: Option<String>,
    pub summary: String,
    pub drift_id: Option<String>,
    pub fields: Vec<Change>,
    /// How many fields are past the limit.
    pub omitted_fields: usize,
    pub owner_kind: Option<String>,
    pub variant: Option<String>,
    /// How each field's drift ended, over all rounds. A field is named as in the `field` label.
    pub endings: BTreeMap<String, Endings>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Endings {
    pub count: u64,
    /// Of those, the ones that show something of the controller.
    pub results: BTreeMap<String, u64>,
    /// The latest healing times.
    pub heal_micros: Vec<u64>,
}

impl Endings {
    pub(super) fn of(Ending { healing, heal_micros, .. }: &Ending) -> Self {
        let results = healing.iter().map(|healing| (healing.to_string(), 1)).collect();
        Self { count: 1, results, heal_micros: Vec::from_iter(*heal_micros) }
    }

    pub(super) fn add(&mut self, later: &Self) {
        self.count = self.count.saturating_add(later.count);
        for (result, count) in &later.results {
            let total = self.results.entry(result.clone()).or_default();
            *total = total.saturating_add(*count);
        }
        self.heal_micros.extend(&later.heal_micros);
        self.heal_micros.drain(..self.heal_micros.len().saturating_sub(SAMPLES));
    }

    pub fn tally(&self) -> Tally {
        let results = self.results.iter().filter_map(|(word, count)| Some((Healing::named(word)?, *count))).collect();
        Tally { seen: self.count, results, heal_micros: self.heal_micros.clone() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Change {
    pub path: String,
    /// The old value; null if there was none, or if it is unknown.
    pub expected: Value,
    pub expected_known: bool,
    pub actual: Value,
    pub actor: Option<String>,
    /// `users` in one line.
    pub user: Option<String>,
    pub users: BTreeSet<String>,
    pub exposes: bool,
    /// The values may hold a password, and stay in the cluster.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub free_text: bool,
}

/// An entry with what it takes to write it exactly once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stored {
    pub format: u32,
    /// Rises with each change of the entry.
    pub revision: u32,
    /// A hash for each write that the entry has taken in, the latest last. Whichever replica or process comes to report
    /// such a write gives it the same hash.
    pub writes: Vec<String>,
    /// Those of `writes` whose end `endings` has counted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ended: Vec<String>,
    /// The writes were not seen one by one, as after a restart, so they may be stored already under other hashes.
    #[serde(skip)]
    pub is_found: bool,
    #[serde(flatten)]
    pub entry: HistoryEntry,
}

pub fn subject_label(kind: &str, name: &str) -> String {
    sha256(&format!("{kind}/{name}"))[..16].to_owned()
}

impl HistoryEntry {
    pub fn has_subject_of(&self, other: &Self) -> bool {
        (&self.kind, &self.namespace, &self.name) == (&other.kind, &other.namespace, &other.name)
    }

    /// Sets what follows from the fields.
    pub(super) fn sum_up(&mut self) {
        self.exposed = self.fields.iter().any(|field| field.exposes);
        let users = self.fields.iter().flat_map(|field| field.users.iter().cloned()).collect();
        self.user = Provenance { version: None, users }.user();
    }
}

impl Stored {
    /// Reads the `spec` of an object, or a row.
    pub fn read(spec: Value) -> Result<Self, String> {
        match spec["format"].as_u64() {
            Some(format) if format > FORMAT.into() => {
                Err(format!("it has format {format}, which needs a later release"))
            }
            _ => serde_json::from_value(spec).map_err(|error| error.to_string()),
        }
    }

    pub fn object_name(&self) -> String {
        let HistoryEntry { id, name, .. } = &self.entry;
        let head = if is_subdomain(name) { name.get(..200).unwrap_or(name).to_owned() } else { name_part(name, 200) };
        format!("{}-{id}", head.trim_end_matches(['.', '-']))
    }

    /// The entry as the database gets it.
    pub fn without_free_text(mut self) -> Self {
        for Change { expected, actual, .. } in self.entry.fields.iter_mut().filter(|field| field.free_text) {
            [expected, actual].into_iter().filter(|value| !value.is_null()).for_each(|value| *value = HIDDEN.into());
        }
        self
    }

    /// The whole API object, which replaces the one at `resource_version` or is new.
    pub fn encode(&self, resource_version: Option<&str>) -> Value {
        let HistoryEntry { time, kind, name, .. } = &self.entry;
        let metadata = json!({
            "name": self.object_name(),
            "resourceVersion": resource_version,
            "labels": {SUBJECT_LABEL: subject_label(kind, name)},
            "annotations": {TIME_ANNOTATION: time},
        });
        json!({"apiVersion": API_VERSION, "kind": "HistoryEntry", "metadata": metadata, "spec": self})
    }
}
