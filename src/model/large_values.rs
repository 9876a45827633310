//! Lets a digest stand for a large annotation, whose value is then kept once, or not at all if nothing needs it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::object::Object;
use super::packed::Packed;
use super::sha256;

/// An object with fewer bytes of annotations than this keeps them all as they are.
const HEAVY_BYTES: usize = 8 << 10;
const LARGE_BYTES: usize = 256;
/// Digests are stored in records, so their form is part of that format.
const PREFIX: &str = "(driftwarden.io/sha256:";

pub fn is_digest(text: &str) -> bool {
    text.starts_with(PREFIX)
}

/// `None` for a short text, unless someone has made it look like a digest.
pub fn digest_of(text: &str) -> Option<String> {
    (text.len() >= LARGE_BYTES || is_digest(text)).then(|| format!("{PREFIX}{}, {} bytes)", sha256(text), text.len()))
}

/// The same for a large text and for its digest.
pub fn resting_form(value: &Value) -> Value {
    value.as_str().filter(|text| !is_digest(text)).and_then(digest_of).map_or_else(|| value.clone(), Value::from)
}

pub fn is_heavy(object: &Object) -> bool {
    object.metadata.annotations.values().map(String::len).sum::<usize>() >= HEAVY_BYTES
}

/// The values of a document's annotations.
pub fn annotations_of(document: &Value) -> impl Iterator<Item = &str> {
    document["metadata"]["annotations"].as_object().into_iter().flatten().filter_map(|(_, value)| value.as_str())
}

/// Values by their digests.
#[derive(Clone, Debug, Default)]
pub struct LargeValues(BTreeMap<String, Packed<String>>);

impl LargeValues {
    /// Keeps `text` if it is large, and says whether it is new.
    pub fn add(&mut self, text: &str) -> bool {
        let Some(digest) = digest_of(text).filter(|digest| !self.0.contains_key(digest)) else { return false };
        self.0.insert(digest, Packed::shared(text));
        true
    }

    pub fn extend(&mut self, other: &Self) {
        self.0.extend(other.0.iter().map(|(digest, value)| (digest.clone(), value.clone())));
    }

    /// Replaces each large annotation by its digest, and returns their values.
    pub fn take_from(object: &mut Object) -> Self {
        let mut values = Self::default();
        for text in object.metadata.annotations.values_mut() {
            if let Some(digest) = digest_of(text) {
                values.0.insert(digest.clone(), Packed::shared(text));
                *text = digest;
            }
        }
        values
    }

    /// Replaces a digest by its value, if that is kept.
    pub fn expand(&self, text: &mut String) {
        if let Some(value) = self.0.get(text.as_str()) {
            *text = value.get();
        }
    }

    pub fn keep_only(&mut self, digests: &BTreeSet<String>) {
        self.0.retain(|digest, _| digests.contains(digest));
    }

    pub fn values(&self) -> impl Iterator<Item = String> {
        self.0.values().map(Packed::get)
    }
}
