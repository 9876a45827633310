//! Splits a document into labels, annotations, spec and the rest, and joins them again.

use serde_json::{Map, Value};

/// Whether a top-level member of an object is its `spec`, or stands beside that as `data` and `rules` do.
pub fn is_body_member(name: &str) -> bool {
    !["apiVersion", "kind", "metadata", "status"].contains(&name)
}

/// The audited parts of an object. An absent part is null.
pub struct Parts {
    pub labels: Value,
    pub annotations: Value,
    pub spec: Value,
    /// What some kinds have beside a spec or in its place, such as `data` or `rules`.
    pub rest: Map<String, Value>,
}

impl Parts {
    /// Takes the parts out of a document, or out of a whole manifest.
    pub fn of(document: Value) -> Self {
        let mut rest = if let Value::Object(members) = document { members } else { Map::new() };
        let [mut metadata, spec] = ["metadata", "spec"].map(|name| rest.remove(name).unwrap_or_default());
        rest.retain(|name, _| is_body_member(name));
        let [labels, annotations] =
            ["labels", "annotations"].map(|name| metadata.get_mut(name).map(Value::take).unwrap_or_default());
        Self { labels, annotations, spec, rest }
    }

    pub fn into_document(self) -> Value {
        // `json!` would copy each part.
        let metadata = Value::from_iter([("annotations", self.annotations), ("labels", self.labels)]);
        let mut members = self.rest;
        members.insert("metadata".to_owned(), metadata);
        if !self.spec.is_null() {
            members.insert("spec".to_owned(), self.spec);
        }
        members.into()
    }
}
