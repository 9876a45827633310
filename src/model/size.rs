//! The largest object that is judged. Judging is close to linear in its size, and shares a thread with the probes.

use serde_json::Value;

use super::object::Object;

/// A port has four or five values.
const MAX_VALUES: usize = 20_000;
/// Of `managedFields` and of `ownerReferences`, whose entries are compared with one another.
const MAX_ENTRIES: usize = 100;

pub const TOO_DEEP: &str = "it cannot be read, as when it is nested past the limit of 127 levels";

fn count(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.iter().map(count).sum::<usize>().max(1),
        Value::Object(members) => members.values().map(count).sum::<usize>().max(1),
        _ => 1,
    }
}

fn too_many_values(values: usize) -> Option<String> {
    (values > MAX_VALUES)
        .then(|| format!("its labels, annotations and spec hold {values} values, and the limit is {MAX_VALUES}"))
}

/// The limit that a declared document is past, if any.
pub fn excess_of_document(document: &Value) -> Option<String> {
    too_many_values(count(document))
}

/// The limit that a live object is past, if any.
pub fn excess(Object { metadata, spec, rest, .. }: &Object) -> Option<String> {
    let lists =
        [("managedFields", metadata.managed_fields.len()), ("ownerReferences", metadata.owner_references.len())];
    match lists.into_iter().find(|(_, entries)| *entries > MAX_ENTRIES) {
        Some((name, entries)) => Some(format!("its {name} has {entries} entries, and the limit is {MAX_ENTRIES}")),
        None => {
            let body: usize = rest.values().chain([spec]).map(count).sum();
            too_many_values(metadata.labels.len() + metadata.annotations.len() + body)
        }
    }
}

/// About how long a value is as JSON.
pub fn bytes(value: &Value) -> usize {
    match value {
        Value::String(text) => text.len() + 3,
        Value::Array(items) => items.iter().map(bytes).sum::<usize>() + 3,
        Value::Object(members) => members.iter().map(|(name, value)| name.len() + 3 + bytes(value)).sum::<usize>() + 3,
        _ => 8,
    }
}
