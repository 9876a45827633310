//! Format 1 of the `spec` of `Baseline` and `Drift` objects, exactly as clusters hold it.
//!
//! These structs are frozen, and use no type of the rest of the program so that no refactoring changes their layout.
//! The records in `tests/released/` freeze the words, paths and objects inside them. An optional field may be added.
//! Anything else needs a new format and a migration.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

pub const FORMAT: u32 = 1;

/// The members that both kinds of record have.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Header {
    pub format: u32,
    pub target: Option<Target>,
    /// Set for every kind but Services and HPAs. The CRDs of release 0.1.0 would prune it inside `target`.
    pub target_api_version: Option<String>,
}

/// The audited object. Unless it is cluster-scoped, its namespace is the record's own, so that no record can speak for another's.
#[derive(Serialize, Deserialize)]
pub struct Target {
    pub kind: String,
    pub name: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct BaselineSpec {
    /// A Kubernetes object without its status, as is `good`.
    pub seen: Box<RawValue>,
    pub in_sync: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub good: Option<Box<RawValue>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<Baseline>,
    #[serde(default)]
    pub owner_generation: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<Acceptance>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pause: Option<Pause>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reverts: Option<Reverts>,
    #[serde(default)]
    pub history: BTreeMap<String, Tally>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner_kind: Option<String>,
    // Release 0.1.0 neither writes nor reads the rest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub owner_digest: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub delegated: Vec<Delegation>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub deferred: Vec<Deferral>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub successor: Option<Successor>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wipe: Option<Wipe>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lapsed_pause: Option<Pause>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub large_annotations: Option<LargeAnnotations>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub undeclared: Option<Undeclared>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Undeclared {
    pub creator: String,
    pub since: Timestamp,
    pub preexisting: bool,
    pub exposures: Vec<ExposingChange>,
}

#[derive(Serialize, Deserialize)]
pub struct ExposingChange {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u64>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub users: BTreeSet<String>,
    pub path: String,
    pub old: Option<Value>,
    pub new: Option<Value>,
    pub actor: Option<String>,
    pub exposure: Exposure,
}

#[derive(Serialize, Deserialize)]
pub struct Exposure {
    pub since: Timestamp,
    pub preexisting: bool,
    pub cause: String,
}

/// The annotations that `seen` and `good` leave out. Release 0.1.0 would take a digest in there for the value itself.
#[derive(Serialize, Deserialize)]
pub struct LargeAnnotations {
    /// Digests by key, as is `good`.
    pub seen: BTreeMap<String, String>,
    pub good: BTreeMap<String, String>,
    /// Those of the values that are needed and that `baseline` lacks.
    pub values: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wipe {
    pub path: String,
    pub spec_before: Value,
}

#[derive(Serialize, Deserialize)]
pub struct Successor {
    pub manager: String,
    pub time: Option<Timestamp>,
    pub after: String,
}

#[derive(Serialize, Deserialize)]
pub struct Delegation {
    pub field: Field,
    pub basis: Basis,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    Rule,
    Status,
}

#[derive(Serialize, Deserialize)]
pub struct Deferral {
    pub path: String,
    pub declared: Option<Value>,
    pub reason: DeferralReason,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DeferralReason {
    CopiedEdit,
    OtherVersion,
    DeployedPast,
    OwnerChanged,
    UntracedRemoval,
}

#[derive(Serialize, Deserialize)]
pub struct Baseline {
    pub authors: Vec<String>,
    pub claim: Claim,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub named: Vec<String>,
    pub document: Value,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Claim {
    Controller,
    Deployer,
    Mark,
}

#[derive(Serialize, Deserialize)]
pub struct Acceptance {
    pub at: Timestamp,
    pub fields: Vec<String>,
    pub author: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Pause {
    /// The start of the year 9000 if the annotation held no time.
    pub until: Timestamp,
    pub reason: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reverts {
    pub in_a_row: u32,
    pub last: Timestamp,
    pub fields: String,
    pub opponent: String,
    /// Release 0.1.0 neither writes nor reads it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub recent: Vec<RevertedField>,
}

#[derive(Serialize, Deserialize)]
pub struct RevertedField {
    pub at: Timestamp,
    pub path: String,
    pub actor: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// The expected and the actual value.
    pub values: Option<[String; 2]>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Tally {
    pub seen: u64,
    pub healed: u64,
    pub heal_micros: Vec<u64>,
    /// The ends other than a healing in time. `healed` includes those that are `late` or `on-reconcile`, as it does in
    /// release 0.1.0, which neither writes nor reads this.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub results: BTreeMap<String, u64>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DriftSpec {
    #[serde(default)]
    pub id: String,
    pub owner_kind: Option<String>,
    /// Release 0.1.0 neither writes nor reads it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
    #[serde(default)]
    pub fields: Vec<Field>,
    pub hold: Option<String>,
    pub hint: Option<String>,
    #[serde(default)]
    pub preexisting: bool,
    /// A hash of the last decision that was announced, or empty.
    #[serde(default)]
    pub told: String,
    // The rest is derived from the above, for `kubectl get drifts`.
    pub state: String,
    pub source: String,
    pub since: Timestamp,
    pub actor: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    pub summary: String,
    pub hold_message: Option<String>,
}

/// The `expected` of the field `missing`, which stands for a whole object.
pub const PRESENT: &str = "present";
/// The `ownerGeneration` of a write made before the controller had acted on its owner's last change.
pub const NOT_RECONCILED: i64 = -1;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Field {
    pub path: String,
    pub expected: Option<Value>,
    pub expected_known: bool,
    pub actual: Option<Value>,
    pub source: String,
    pub actor: Option<Actor>,
    pub cause: Cause,
    pub changed_at: Option<Timestamp>,
    pub matched: bool,
    /// The reason for `matched`. Release 0.1.0 neither writes nor reads it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evidence: Option<String>,
    pub owner_generation: i64,
    pub immutable: Option<String>,
    pub exposes: bool,
    pub report_only: bool,
    pub seen_at: Timestamp,
    pub gap: bool,
    // Release 0.1.0 neither writes nor reads these two. Each is left out where the rest of the record implies it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub preexisting: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exposure: Option<Exposure>,
    // Release 0.1.0 neither writes nor reads these two.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<u64>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub users: BTreeSet<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Actor {
    pub name: String,
    pub applied: bool,
    pub author: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Edited,
    Unapplied,
}
