//! Owners, and the objects that profiles reach from them.

use std::collections::BTreeMap;
use std::ops::Bound;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::Value;

use crate::intent::OwnerChange;
use crate::intent::profile::readable_status;
use crate::model::duration::{Duration, shift};
use crate::model::{OwnerVersion, Packed, sha256};
use crate::watch::WatchId;

/// How many of an owner's latest changes are remembered.
const REMEMBERED_CHANGES: usize = 4;

/// A namespace, which is empty for a cluster-scoped object, and a name.
pub type OwnerName = (Box<str>, Box<str>);

pub struct Owner {
    pub version: OwnerVersion,
    /// Only for the kinds that a profile reads.
    pub body: Option<Packed<Value>>,
    /// Of what a controller may read although changing it moves no generation.
    pub metadata_digest: u32,
    /// The latest time in the `managedFields` of its spec, if that is not the first. A removal moves no time.
    pub spec_changed_at: Option<Timestamp>,
    /// Its `status.observedGeneration` is up to date.
    is_observed: bool,
    /// The resource versions at which it changed, and when we saw that.
    changes: Vec<(OwnerPart, u64, Timestamp)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum OwnerPart {
    /// Its generation moved.
    Spec,
    /// Its `metadata_digest` did.
    Metadata,
}

impl Owner {
    pub fn changes_within(
        &self,
        part: OwnerPart,
        window: Duration,
        now: Timestamp,
    ) -> impl Iterator<Item = OwnerChange> {
        let recent = self.changes.iter().filter(move |(own, _, seen_at)| *own == part && now <= window.after(*seen_at));
        recent.map(|(_, resource_version, _)| OwnerChange::At(*resource_version))
    }

    /// Whether its spec is known to have changed after the write that has this resource version.
    pub fn has_changed_after(&self, write: Option<u64>) -> bool {
        self.changes.iter().any(|(part, at, _)| *part == OwnerPart::Spec && write.is_some_and(|write| *at > write))
    }

    /// Whether its spec has changed while this process watched it.
    pub fn was_seen_to_change(&self) -> bool {
        self.changes.iter().any(|(part, ..)| *part == OwnerPart::Spec)
    }

    /// Whether an operator that last wrote its child at `written` has acted on the present spec.
    pub fn is_reconciled_by(&self, written: Option<Timestamp>) -> bool {
        self.version.generation <= 1 || self.is_observed || self.spec_changed_at.is_some_and(|at| written > Some(at))
    }

    fn note_change(&mut self, part: OwnerPart, resource_version: Option<u64>, now: Timestamp) {
        if self.changes.iter().filter(|(own, ..)| *own == part).count() >= REMEMBERED_CHANGES
            && let Some(oldest) = self.changes.iter().position(|(own, ..)| *own == part)
        {
            self.changes.remove(oldest);
        }
        self.changes.extend(resource_version.map(|resource_version| (part, resource_version, now)));
    }
}

/// Boxed, because the nodes of a map that is filled in order stay half empty.
#[derive(Default)]
pub struct Owners(BTreeMap<WatchId, BTreeMap<OwnerName, Box<Owner>>>);

impl Owners {
    /// Stores an object, and says whether anything that a judgement reads has changed.
    pub fn insert(
        &mut self,
        watch: &WatchId,
        name: OwnerName,
        object: Value,
        keeps_body: bool,
        now: Timestamp,
    ) -> bool {
        let version = OwnerVersion::deserialize(&object["metadata"]).unwrap_or_default();
        let resource_version = object["metadata"]["resourceVersion"].as_str().and_then(|text| text.parse().ok());
        let mut owner = Owner {
            metadata_digest: metadata_digest(&object, &version),
            spec_changed_at: spec_changed_at(&object, &version),
            is_observed: object["status"]["observedGeneration"] == version.generation,
            body: keeps_body.then(|| pack(object)),
            changes: Vec::new(),
            version,
        };
        let objects = self.0.entry(watch.clone()).or_default();
        let Some(known) = objects.get_mut(&name) else {
            objects.insert(name, Box::new(owner));
            return true;
        };
        owner.changes = std::mem::take(&mut known.changes);
        let has_new_metadata = known.metadata_digest != owner.metadata_digest;
        if known.version.generation != owner.version.generation {
            owner.note_change(OwnerPart::Spec, resource_version, now);
        } else if has_new_metadata {
            owner.note_change(OwnerPart::Metadata, resource_version, now);
        }
        let has_changed = has_new_metadata || (&known.version, &known.body) != (&owner.version, &owner.body);
        **known = owner;
        has_changed
    }

    pub fn on_clock_step(&mut self, step: SignedDuration) {
        let changes = self.0.values_mut().flat_map(BTreeMap::values_mut).flat_map(|owner| &mut owner.changes);
        changes.for_each(|(_, _, seen_at)| shift(seen_at, step));
    }

    pub fn remove(&mut self, watch: &WatchId, name: &OwnerName) {
        if let Some(objects) = self.0.get_mut(watch) {
            objects.remove(name);
        }
    }

    pub fn get(&self, watch: &WatchId, namespace: &str, name: &str) -> Option<&Owner> {
        self.0.get(watch)?.get(&(namespace.into(), name.into())).map(Box::as_ref)
    }

    /// The names that a watch holds, in order, from the one after `last`.
    pub fn names_after(&self, watch: &WatchId, last: Option<&OwnerName>) -> impl Iterator<Item = &OwnerName> + use<'_> {
        let start = last.map_or(Bound::Unbounded, Bound::Excluded);
        let range = self.0.get(watch).map(|objects| objects.range::<OwnerName, _>((start, Bound::Unbounded)));
        range.into_iter().flatten().map(|(name, _)| name)
    }
}

fn managed_fields(object: &Value) -> impl Iterator<Item = &Value> {
    object["metadata"]["managedFields"].as_array().into_iter().flatten()
}

/// It is stored, so it must be the same in every process.
fn metadata_digest(object: &Value, version: &OwnerVersion) -> u32 {
    let metadata = &object["metadata"];
    let has_status = managed_fields(object).any(|entry| entry["subresource"] == "status");
    // A kind with no generation, such as a ConfigMap, shows a change of its content only in its resource version.
    let text = if version.generation == 0 && !has_status {
        metadata["resourceVersion"].to_string()
    } else {
        format!("{}{}", metadata["labels"], metadata["annotations"])
    };
    u32::from_str_radix(&sha256(&text)[..8], 16).expect("a SHA-256 is in hexadecimal")
}

fn spec_changed_at(object: &Value, version: &OwnerVersion) -> Option<Timestamp> {
    let writers =
        managed_fields(object).filter(|entry| version.generation > 1 && !entry["fieldsV1"]["f:spec"].is_null());
    writers.filter_map(|entry| entry["time"].as_str()?.parse().ok()).max()
}

/// Leaves out what changes often and no profile may read.
fn pack(mut object: Value) -> Packed<Value> {
    let status = serde_json::json!({"status": readable_status(&object["status"])});
    let unread = serde_json::json!({"status": null, "metadata": {
        "managedFields": null,
        "resourceVersion": null,
        "annotations": {crate::model::LAST_APPLIED: null},
    }});
    json_patch::merge(&mut object, &unread);
    json_patch::merge(&mut object, &status);
    Packed::new(&object)
}
