//! An API object, without its status.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use jiff::Timestamp;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{GroupKind, ManagedFieldsEntry, Parts, Reference, digest};

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// `spec` stays untyped, because a typed copy would drop the fields of newer servers.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Object {
    pub metadata: Metadata,
    pub spec: Value,
    /// What some kinds have beside a spec or in its place, such as `data` or `rules`.
    #[serde(flatten)]
    pub rest: Map<String, Value>,
    // These three are named only to keep them out of `rest`.
    #[serde(rename = "apiVersion", skip_serializing)]
    _api_version: IgnoredAny,
    #[serde(rename = "kind", skip_serializing)]
    _kind: IgnoredAny,
    #[serde(rename = "status", skip_serializing)]
    _status: IgnoredAny,
    /// Remembers whether its last-applied annotation is an export of itself, which is asked for each field.
    #[serde(skip)]
    pub is_applied_export: OnceLock<bool>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    pub namespace: String,
    pub uid: String,
    #[serde(skip_serializing_if = "is_default")]
    pub resource_version: String,
    #[serde(skip_serializing_if = "is_default")]
    pub creation_timestamp: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub deletion_timestamp: Option<Timestamp>,
    #[serde(skip_serializing_if = "is_default")]
    pub labels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub annotations: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub owner_references: Vec<OwnerReference>,
    #[serde(skip_serializing_if = "is_default")]
    pub finalizers: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub managed_fields: Vec<ManagedFieldsEntry>,
}

#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnerReference {
    pub api_version: String,
    pub kind: String,
    pub name: String,
    pub uid: String,
    #[serde(skip_serializing_if = "is_default")]
    pub controller: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub block_owner_deletion: Option<bool>,
}

impl OwnerReference {
    /// The owner of an object in `namespace`, and the API version that it is named by.
    pub fn target(&self, namespace: &str) -> (Reference, &str) {
        let (group, version) = self.api_version.split_once('/').unwrap_or(("", &self.api_version));
        let kind = GroupKind { group: group.to_owned(), kind: self.kind.clone() };
        (Reference { kind, namespace: namespace.to_owned(), name: self.name.clone() }, version)
    }
}

impl Object {
    pub fn with_metadata(metadata: Metadata) -> Self {
        Self { metadata, ..Self::default() }
    }

    pub fn controller(&self) -> Option<&OwnerReference> {
        self.metadata.owner_references.iter().find(|owner| owner.controller == Some(true))
    }

    /// The owners whose change may change the object: its controller, or else all of them.
    pub fn owners(&self) -> &[OwnerReference] {
        self.controller().map_or(&self.metadata.owner_references, std::slice::from_ref)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.get(key).map(String::as_str)
    }

    pub fn label(&self, key: &str) -> Option<&str> {
        self.metadata.labels.get(key).map(String::as_str)
    }

    /// The entries that did not come through a subresource, and are not about the status alone.
    pub fn writers(&self) -> impl Iterator<Item = &ManagedFieldsEntry> {
        self.metadata.managed_fields.iter().filter(|entry| entry.subresource.is_empty() && !entry.is_about_status())
    }

    /// False once `managedFields` have been cleared, after which the server no longer keeps them.
    pub fn has_writers(&self) -> bool {
        self.writers().next().is_some()
    }

    /// The entries that own one label or annotation; `section` is `labels` or `annotations`.
    pub fn metadata_owners(&self, section: &str, key: &str) -> impl Iterator<Item = &ManagedFieldsEntry> + use<'_> {
        let route = ["f:metadata".to_owned(), format!("f:{section}"), format!("f:{key}")];
        self.metadata.managed_fields.iter().filter(move |entry| entry.owns(&route))
    }

    /// The resource version as a number; `None` for a stored copy, which has none.
    pub fn resource_version(&self) -> Option<u64> {
        self.metadata.resource_version.parse().ok()
    }

    /// The parts that intent speaks of: labels, annotations, and all beside the metadata.
    pub fn document(&self) -> Value {
        let Metadata { labels, annotations, .. } = &self.metadata;
        let (spec, rest) = (self.spec.clone(), self.rest.clone());
        Parts { labels: json!(labels), annotations: json!(annotations), spec, rest }.into_document()
    }

    /// Changes with every write, except one that touches only the status. A manager's first write to the status
    /// counts if it has written the object too, since that can change what its earlier write means.
    pub fn fingerprint(&self) -> u64 {
        let m = &self.metadata;
        let entries = m.managed_fields.iter().filter(|entry| !entry.is_about_status());
        let entries: Vec<_> = entries.map(|entry| (&entry.manager, entry.time, entry.fields_digest())).collect();
        let statuses = m.managed_fields.iter().filter(|entry| entry.is_about_status()).map(|entry| &entry.manager);
        let keepers: Vec<_> = statuses.filter(|manager| entries.iter().any(|(writer, ..)| writer == manager)).collect();
        let metadata = (&m.uid, m.deletion_timestamp, &m.labels, &m.annotations, &m.owner_references, &m.finalizers);
        digest(&(metadata, entries, keepers, &self.spec, &self.rest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fingerprint(fields: &str) -> u64 {
        let text = format!(r#"{{"metadata": {{"managedFields": [{{"manager": "a", "fieldsV1": {fields}}}]}}}}"#);
        serde_json::from_str::<Object>(&text).unwrap().fingerprint()
    }

    #[test]
    fn a_fingerprint_has_what_is_owned_and_not_its_order() {
        let [http, https] = [80, 443].map(|port| format!(r#""k:{{\"port\":{port}}}""#));
        let owned = fingerprint(&format!(r#"{{{http}: {{"f:name": {{}}}}, {https}: {{"f:port": {{}}}}}}"#));
        assert_eq!(owned, fingerprint(&format!(r#"{{{https}:{{"f:port":{{}}}},{http}:{{"f:name":{{}}}}}}"#)));
        assert_ne!(owned, fingerprint(&format!(r#"{{{http}: {{"f:port": {{}}}}, {https}: {{"f:name": {{}}}}}}"#)));
    }
}
