//! Everything that the core knows about each audited kind. A new kind is one file, listed in [`Kind::ALL`].
//!
//! The core works on *documents*, the audited part of an object: `{metadata: {labels, annotations}, spec}`.
//! [`Kind::normalize`] drops a document's empty values and fills in its defaults, as the API server does when it stores
//! an object. Only *normalized* documents can be compared.

mod hpa;
mod indexed;
mod key;
mod schema;
mod service;

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use indexed::Indexed;
pub use key::Key;
pub use schema::{Node, Violation};

use crate::model::text::string_conversions;
use crate::model::{Difference, ManagedFieldsEntry, Parts, Path};

pub struct Names {
    pub kind: &'static str,
    /// kubectl's short name.
    pub short: &'static str,
    pub plural: &'static str,
    /// The version that objects are read and written through.
    pub api_version: &'static str,
    /// Older versions that manifests may still use.
    pub older_versions: &'static [&'static str],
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

/// What differs from one kind to another. Every `Value` here is a normalized `spec`, unless it is called a document.
pub trait KindRules: Sync {
    fn names(&self) -> &'static Names;

    /// The structure of `spec`.
    fn schema(&self) -> &'static Node;

    /// Rewrites a document of an older API version in the current one.
    fn upgrade(&self, _api_version: &str, _document: &mut Value) -> Result<(), Violation> {
        Ok(())
    }

    /// A field that the server requires and `spec` lacks, which marks it as a patch rather than an object.
    fn missing_required_field(&self, spec: &Value) -> Option<&'static str>;

    /// Fills in the server's defaults, and drops what the server would drop.
    fn fill_defaults(&self, spec: &mut Map<String, Value>);

    /// Whether a difference is an allocated value, or only the side effect of another difference.
    fn is_side_effect(&self, _difference: &Difference, _intent: &Value, _live: &Value) -> bool {
        false
    }

    /// How the value at `path` came about, if the server chose it.
    fn incidental(&self, _path: &Path, _spec: &Value) -> Option<Incidental> {
        None
    }

    /// Whether setting `path` can make the server default other fields.
    fn brings_defaults(&self, _path: &Path) -> bool {
        false
    }

    fn gated_fields(&self) -> &'static [GatedField];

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
    /// `item` is the item of a keyed list at or around `path`.
    fn managed_field_routes(&self, path: &Path, item: Option<&Value>, api_version: &str) -> Vec<Vec<String>>;

    /// Where `api_version` splits a field into parts with owners of their own, the keys of the part that holds `path`.
    fn split_route(&self, _path: &Path, _api_version: &str) -> Option<Vec<String>> {
        None
    }

    /// The field that identifies the list item around `path` in a [`Path`], if the server uses another merge key.
    fn naming_field(&self, _path: &Path) -> Option<Path> {
        None
    }

    /// Whether the entry owns what whoever created the object gets, and what other writes rarely take all of.
    fn is_creator(&self, entry: &ManagedFieldsEntry, spec: &Value) -> bool;

    /// The `spec` field that an apply of the whole object has, and one of a few fields usually lacks.
    fn core_field(&self) -> &'static str;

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

/// An audited kind.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Kind(u8);

static RULES: [&dyn KindRules; 2] = [&service::Service, &hpa::Hpa];

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not an audited kind; use {choices}", choices = Kind::choices())]
pub struct UnknownKind(String);

impl Kind {
    pub const ALL: [Self; 2] = [Self(0), Self(1)];

    /// The audited kind of a manifest. A kind of the same name in another API group is not one.
    pub fn of(api_version: &str, kind: &str) -> Option<Self> {
        let group = |version| str::split_once(version, '/').map(|(group, _)| group);
        Self::ALL.into_iter().find(|k| k.names().kind == kind && group(k.names().api_version) == group(api_version))
    }

    fn choices() -> String {
        Self::ALL.map(|kind| format!("{kind} ({})", kind.names().short)).join(" or ")
    }

    /// The document as the API server would store it: without empty values, and with defaults.
    pub fn normalize(self, document: Value) -> Value {
        let Parts { labels, annotations, spec } = Parts::of(document);
        let map = |section| Node::Map.pruned(section).unwrap_or_else(|| Map::new().into());
        let mut spec = self.schema().pruned_members(spec);
        self.fill_defaults(&mut spec);
        Parts { labels: map(labels), annotations: map(annotations), spec: spec.into() }.into_document()
    }

    /// The normalized document, for looking up many paths.
    pub fn normalized(self, document: Value) -> Indexed {
        Indexed::new(self, self.normalize(document))
    }

    /// The structure of one top-level member of a document.
    pub fn section(self, name: &str) -> &'static Node {
        static METADATA: Node = Node::Struct(&[("labels", Node::Map), ("annotations", Node::Map)]);
        match name {
            "spec" => self.schema(),
            "metadata" => &METADATA,
            _ => &Node::Opaque,
        }
    }

    /// The structure at `path`, which is opaque for a field that this release does not know.
    pub fn node(self, path: &Path) -> &'static Node {
        path.steps().iter().skip(1).fold(self.section(path.text(0)), |node, step| node.member(step.text()))
    }

    pub fn get<'a>(self, document: &'a Value, path: &Path) -> Option<&'a Value> {
        let (first, rest) = path.steps().split_first()?;
        self.section(first.text()).get(document.get(first.text())?, rest)
    }

    /// Sets the value at `path`, or removes it if `value` is `None`.
    pub fn set(self, document: &mut Value, path: &Path, value: Option<Value>) {
        if let (Some((first, rest)), Some(members)) = (path.steps().split_first(), document.as_object_mut()) {
            self.section(first.text()).set(members.entry(first.text()).or_insert(Value::Null), rest, value);
        }
    }

    /// Whether two values at `path` mean the same.
    pub fn same(self, path: &Path, a: Option<&Value>, b: Option<&Value>) -> bool {
        match (a, b) {
            (Some(a), Some(b)) => self.node(path).same(a, b),
            _ => a.is_none() && b.is_none(),
        }
    }
}

impl std::ops::Deref for Kind {
    type Target = dyn KindRules;

    fn deref(&self) -> &Self::Target {
        RULES[usize::from(self.0)]
    }
}

impl std::str::FromStr for Kind {
    type Err = UnknownKind;

    /// Accepts the spellings that kubectl does: `svc`, `Service`, `services`, `hpa.autoscaling`.
    fn from_str(text: &str) -> Result<Self, UnknownKind> {
        let (word, group) = text.split_once('.').unwrap_or((text, ""));
        let is_named = |kind: &Self| {
            let names = kind.names();
            [names.kind, names.short, names.plural].iter().any(|name| name.eq_ignore_ascii_case(word))
                && names.api_version.starts_with(group)
        };
        Self::ALL.into_iter().find(is_named).ok_or_else(|| UnknownKind(text.to_owned()))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.names().kind)
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

string_conversions!(Kind);

/// The `managedFields` route of the first `depth` steps of `path`, none of which may be a list item.
fn plain_route(path: &Path, depth: usize) -> Vec<String> {
    path.steps().iter().take(depth).map(|step| format!("f:{}", step.text())).collect()
}

/// Sets `field` unless it has a value.
fn default_to(members: &mut Map<String, Value>, field: &str, value: impl Into<Value>) {
    if !members.contains_key(field) {
        members.insert(field.to_owned(), value.into());
    }
}
