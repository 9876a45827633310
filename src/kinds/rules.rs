//! What differs from one kind to another.

use serde_json::{Map, Value};

use super::{Node, Violation};
use crate::model::{Difference, ManagedFieldsEntry, Object, Parts, Path};

pub struct Names {
    pub kind: &'static str,
    /// What metrics, the log and JSON call it. It has the group too where another kind has the same name.
    pub title: &'static str,
    /// The shortest word that the commands take for it.
    pub short: &'static str,
    pub plural: &'static str,
    /// The version that objects are read and written through.
    pub api_version: &'static str,
    /// Those that manifests may use as well.
    pub other_versions: &'static [&'static str],
}

/// A field that a server drops silently if it is too old, or has the field's feature gate off.
pub struct GatedField {
    /// The way to it from the top of a document.
    pub fields: &'static [&'static str],
    /// The first minor version of Kubernetes that knows it.
    pub since_minor: u32,
}

/// How a value that nobody asked for got into an object.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Incidental {
    /// The server picked it.
    Allocated,
    /// The server defaulted it because of another field's value.
    Implied,
}

/// The specs that a revert is worked out from, all normalized.
pub struct Restoration<'a> {
    pub live: &'a Value,
    pub intent: &'a Value,
    /// The last version that was in sync, or null.
    pub good: &'a Value,
    /// The version before the edit that cleared allocated values, or null. Its other values may be drift.
    pub before_wipe: &'a Value,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    /// A person wrote it, so a misspelt field is an error.
    Checked,
    /// The API server has already accepted it, dropping any field that it does not know.
    Applied,
}

/// A `Value` here is a normalized document, unless it is called a spec or a target.
pub trait KindRules: Sync {
    fn names(&self) -> &Names;

    /// The structure of a document.
    fn schema(&self) -> &Node;

    /// Checks a declared document and brings it into the current API version. Returns the fields that the server would
    /// drop, where those are no error.
    fn read(&self, api_version: &str, document: &mut Value, strictness: Strictness) -> Result<Vec<Path>, Violation> {
        self.upgrade(api_version, document)?;
        if strictness == Strictness::Applied {
            self.schema().drop_unknown(document);
        }
        self.schema().validate(document, &mut Path::default()).map(|()| Vec::new())
    }

    /// Checks the value that is declared for one field.
    fn validate(&self, path: &Path, value: &Value) -> Result<(), Violation> {
        self.schema().at(path).validate(value, &mut path.clone())
    }

    /// The document as the API server would store it: without empty values, and with defaults.
    fn normalize(&self, document: Value) -> Value {
        let Parts { labels, annotations, spec, .. } = Parts::of(document);
        let mut spec = self.schema().member("spec").pruned_members(spec);
        self.fill_defaults(&mut spec);
        Parts { labels: strings(labels), annotations: strings(annotations), spec: spec.into(), rest: Map::new() }
            .into_document()
    }

    /// The field that `path` lies in. What is in one field is counted together, and held together.
    fn field(&self, path: &Path) -> Path {
        path.head()
    }

    /// Rewrites a document of an older API version in the current one.
    fn upgrade(&self, _api_version: &str, _document: &mut Value) -> Result<(), Violation> {
        Ok(())
    }

    /// A field that the server requires and a declared document lacks, which marks it as a patch.
    fn missing_required_field(&self, document: &Value) -> Option<String>;

    /// Fills in the server's defaults, and drops what the server would drop.
    fn fill_defaults(&self, _spec: &mut Map<String, Value>) {}

    /// Whether a difference is an allocated value, or only the side effect of another difference.
    fn is_side_effect(&self, _difference: &Difference, _intent: &Value, _live: &Value) -> bool {
        false
    }

    /// How the value at `path` came about, if the server chose it.
    fn incidental(&self, _path: &Path, _document: &Value) -> Option<Incidental> {
        None
    }

    /// Whether setting `path` can make the server default other fields.
    fn brings_defaults(&self, _path: &Path) -> bool {
        false
    }

    fn gated_fields(&self) -> &'static [GatedField] {
        &[]
    }

    /// Why no single patch can take `path` from `live` to `intent`; `None` if one can.
    fn immutable(&self, _path: &Path, _intent: &Value, _live: &Value) -> Option<&'static str> {
        None
    }

    /// The fields of `spec` that cannot be cleared, so that the server refuses any update that omits them.
    fn unclearable_fields(&self, _spec: &Value) -> Vec<Path> {
        Vec::new()
    }

    /// Whether the server keeps the value at `path` when an update omits it, and then records no owner for it.
    /// Allocated values are left out, since they are drift only where they are declared.
    fn is_kept_when_omitted(&self, _path: &Path) -> bool {
        false
    }

    /// A field that the server may give to whoever updates the object, even if the update leaves it as it is.
    fn taken_by_any_update(&self, _spec: &Value) -> Option<Path> {
        None
    }

    /// Rewrites that field in a spec to be applied, so that the server counts it as changed and stores the same.
    fn respell_taken(&self, _spec: &mut Value) {}

    /// The keys in `fieldsV1` under which a write through `api_version` may record `path`, one list for each place.
    /// `along` has the value after each step of `path`, as far as there is one.
    fn managed_field_routes(&self, path: &Path, along: &[&Value], api_version: &str) -> Vec<Vec<String>>;

    /// Where `api_version` splits a field into parts with owners of their own, the keys of the part that holds `path`.
    fn split_route(&self, _path: &Path, _api_version: &str) -> Option<Vec<String>> {
        None
    }

    /// The field that identifies the list item around `path` in a [`Path`], if the server uses another merge key.
    fn naming_field(&self, _path: &Path) -> Option<Path> {
        None
    }

    /// Whether the entry owns what whoever created the object gets, and what other writes rarely take all of.
    fn is_creator(&self, entry: &ManagedFieldsEntry, object: &Object) -> bool;

    /// Whether the entry owns what an apply of the whole object has, and one of a few fields usually lacks.
    fn declares_whole_object(&self, entry: &ManagedFieldsEntry) -> bool;

    /// The fields without which it is unsafe to give `path` the value `expected`.
    fn safeguards(&self, _path: &Path, _expected: Option<&Value>) -> Vec<Path> {
        Vec::new()
    }

    /// Makes a reverted spec valid, and restores the values that the server cleared because of the drift.
    fn repair(&self, _target: &mut Value, _from: &Restoration<'_>) {}

    /// Removes the allocated values that `intent` does not declare, which another object may have taken since.
    fn drop_allocations(&self, _spec: &mut Value, _intent: &Value) {}

    /// Whether an edit could make the server clear an allocated value that no manifest declares.
    fn has_allocations_to_remember(&self, _spec: &Value) -> bool {
        false
    }
}

/// The `managedFields` route of the first `depth` steps of `path`, none of which may be a list item.
pub(super) fn plain_route(path: &Path, depth: usize) -> Vec<String> {
    path.steps().iter().take(depth).map(|step| format!("f:{}", step.text())).collect()
}

/// Sets `field` unless it has a value.
pub(super) fn default_to(members: &mut Map<String, Value>, field: &str, value: impl Into<Value>) {
    if !members.contains_key(field) {
        members.insert(field.to_owned(), value.into());
    }
}

/// Labels or annotations as the server stores them.
pub(super) fn strings(section: Value) -> Value {
    Node::STRINGS.pruned(section).unwrap_or_else(|| Map::new().into())
}
