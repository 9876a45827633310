//! Reads a manifest, wherever it came from, as the declaration of one object.

use serde_json::Value;

use crate::kinds::{Key, Kind, Kinds, Node, Strictness, Violation, has_placeholder, secrets};
use crate::model::text::{printable, shorten, suggestion};
use crate::model::{Parts, Path, is_name, size};

/// Every field of ObjectMeta, with one that old exports still have.
const METADATA: [&str; 16] = [
    "name",
    "namespace",
    "labels",
    "annotations",
    "generateName",
    "finalizers",
    "ownerReferences",
    "managedFields",
    "uid",
    "resourceVersion",
    "generation",
    "creationTimestamp",
    "deletionTimestamp",
    "deletionGracePeriodSeconds",
    "selfLink",
    "clusterName",
];

#[derive(Debug)]
pub struct Declaration {
    pub key: Key,
    pub document: Value,
    /// The fields that the server's schema lacks, where that is no error.
    pub dropped: Vec<Path>,
}

/// Whether a tool keeps its own state in this annotation, which is therefore never intent.
pub fn is_bookkeeping(annotation: &str) -> bool {
    annotation.ends_with("/last-applied")
        || ["kubectl.kubernetes.io/", "driftwarden.io/"].iter().any(|prefix| annotation.starts_with(prefix))
}

impl Declaration {
    /// The manifests in a parsed document, looking inside lists. Those of audited kinds come with their kind.
    pub fn candidates(mut value: Value, kinds: &Kinds) -> Vec<(Option<Kind>, Value)> {
        let text = |name: &str| value[name].as_str().unwrap_or_default().to_owned();
        let (api_version, kind) = (text("apiVersion"), text("kind"));
        if let (Some(item_kind), Some(Value::Array(items))) = (kind.strip_suffix("List"), value.get_mut("items")) {
            // The items of a typed list, such as the API's own ServiceList, leave their type out.
            for item in items.iter_mut().filter_map(Value::as_object_mut) {
                item.entry("apiVersion").or_insert_with(|| api_version.as_str().into());
                item.entry("kind").or_insert_with(|| item_kind.into());
            }
            return items.drain(..).flat_map(|item| Self::candidates(item, kinds)).collect();
        }
        let audited = kinds.of(&api_version, &kind);
        let is_object = !api_version.is_empty() && !kind.is_empty() && value["metadata"].is_object();
        if audited.is_some() || is_object { vec![(audited, value)] } else { Vec::new() }
    }

    /// Reads a manifest that names its object; `namespace` fills in for a missing one.
    pub fn read(kind: Kind, mut manifest: Value, namespace: &str, strictness: Strictness) -> Result<Self, Violation> {
        let identity = |field| {
            let value = &manifest["metadata"][field];
            Node::Text.validate(value, &mut Path::of(&["metadata", field]))?;
            Ok(value.as_str().filter(|text| !text.is_empty()))
        };
        let name =
            identity("name")?.ok_or_else(|| violation("metadata", format!("this {kind} has no metadata.name")))?;
        let key = Key::placed(kind, identity("namespace")?.unwrap_or(namespace), name);
        if strictness == Strictness::Checked {
            check_envelope(&key, &manifest)?;
        }
        if kind.is_secret() {
            secrets::conceal_manifest(&key, &mut manifest);
        }
        let (document, dropped) = document(kind, manifest, strictness)?;
        Ok(Self { key, document, dropped })
    }
}

fn violation(near: &str, message: String) -> Violation {
    Violation { near: near.to_owned(), message }
}

fn check_envelope(key: &Key, manifest: &Value) -> Result<(), Violation> {
    const MEMBERS: [&str; 5] = ["apiVersion", "kind", "metadata", "spec", "status"];
    let names = key.kind.names();
    let version = manifest["apiVersion"].as_str().unwrap_or_default();
    if version != names.api_version && !names.other_versions.contains(&version) {
        let message = format!("{key} has apiVersion \"{}\"; use {}", printable(version), names.api_version);
        return Err(violation("kind", message));
    }
    // Some kinds, such as Roles, take nearly any name.
    let is_own_name = is_name(&key.name)
        || (key.kind.is_discovered() && !has_placeholder(&key.name) && !key.name.contains(['/', '%']));
    let names = [(&*key.name, is_own_name), (&*key.namespace, key.is_cluster_scoped() || is_name(&key.namespace))];
    if let Some((name, _)) = names.into_iter().find(|(_, is_valid)| !is_valid) {
        let message = format!("\"{}\" is not a Kubernetes name; is it a placeholder?", printable(name));
        return Err(violation(name, message));
    }
    if !key.kind.is_discovered() {
        check_members(manifest, "", &MEMBERS)?;
    }
    check_members(&manifest["metadata"], "metadata.", &METADATA)
}

fn check_members(value: &Value, prefix: &str, known: &[&str]) -> Result<(), Violation> {
    let mut names = value.as_object().into_iter().flat_map(|members| members.keys());
    let Some(name) = names.find(|name| !known.contains(&name.as_str())) else { return Ok(()) };
    let hint = suggestion(name, known.iter().copied());
    Err(violation(name, format!("unknown field {prefix}{}{hint}", printable(name))))
}

/// Refuses a near miss of an audited kind, so that a typo in `kind` or `apiVersion` does not hide an object.
pub fn check_type(value: &Value) -> Result<(), Violation> {
    let Some(version) = value["apiVersion"].as_str() else { return Ok(()) };
    if !value["metadata"].is_object() || !value["spec"].is_object() {
        return Ok(());
    }
    let kind = value["kind"].as_str().unwrap_or_default();
    // Only the built-in groups have no dot, and none of them has another kind so close to an audited one.
    if version.contains('.') || Kinds::default().of(version, kind).is_some() {
        return Ok(());
    }
    if kind.is_empty() {
        return Err(violation("apiVersion", "this object has no kind".to_owned()));
    }
    let is_near = |ours: &str| {
        ours.len().abs_diff(kind.len()) <= 1 && strsim::osa_distance(&ours.to_lowercase(), &kind.to_lowercase()) <= 1
    };
    let Some(names) = Kind::DEFAULT.iter().map(|kind| kind.names()).find(|names| is_near(names.kind)) else {
        return Ok(());
    };
    let written = printable(&format!("{kind} in {}", shorten(version, 80))).into_owned();
    let near = if kind == names.kind { "apiVersion" } else { kind };
    Err(violation(near, format!("there is no {written}; did you mean {} in {}?", names.kind, names.api_version)))
}

/// The audited part of a manifest in the current API version, and the fields that were dropped from it.
pub fn document(kind: Kind, manifest: Value, strictness: Strictness) -> Result<(Value, Vec<Path>), Violation> {
    let api_version = manifest["apiVersion"].as_str().unwrap_or_default().to_owned();
    let mut parts = Parts::of(manifest);
    if let Value::Object(annotations) = &mut parts.annotations {
        annotations.retain(|key, _| !is_bookkeeping(key));
    }
    let mut document = parts.into_document();
    if let Some(message) = size::excess_of_document(&document) {
        return Err(Violation { near: "spec".to_owned(), message });
    }
    let dropped = kind.read(&api_version, &mut document, strictness)?;
    Ok((document, dropped))
}
