//! Replaces the values of a Secret by digests as soon as it is read, so that nothing further on can show or store one.
//!
//! The key of the digests is random and never leaves the process, so a digest confirms no guess at a value.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use serde_json::{Map, Value};

use crate::decode;
use crate::kinds::Key;
use crate::model::{LAST_APPLIED, Object};

static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);

/// It depends on the place too, or it would show that two Secrets have the same value.
fn digest(secret: &Key, name: &str, value: &[u8]) -> String {
    format!("(secret, digest {:016x})", KEY.hash_one((&secret.namespace, &secret.name, name, value)))
}

fn bytes(value: &Value) -> Vec<u8> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => text.clone().into_bytes(),
        other => other.to_string().into_bytes(),
    }
}

/// Tools copy a whole Secret into annotations of their own, so only those that are read keep their value.
fn conceal_annotation(secret: &Key, name: &str, value: &str) -> String {
    let is_switch =
        ["true", "false", "ignore", "disabled", "forever"].iter().any(|word| value.eq_ignore_ascii_case(word));
    if is_switch || name.starts_with("meta.helm.sh/") || name.starts_with("driftwarden.io/") {
        return value.to_owned();
    }
    match serde_json::from_str(value) {
        Ok(mut applied @ Value::Object(_)) if name == LAST_APPLIED => {
            conceal_manifest(secret, &mut applied);
            applied.to_string()
        }
        _ => digest(secret, name, value.as_bytes()),
    }
}

/// `stringData` wins over `data`, as it does on the server.
fn conceal_data(secret: &Key, members: &mut Map<String, Value>) {
    let mut data = Map::new();
    for section in ["data", "stringData"] {
        let entries = match members.remove(section).unwrap_or_default() {
            Value::Object(entries) => entries,
            Value::Null => continue,
            other => {
                members.insert("data".to_owned(), digest(secret, section, &bytes(&other)).into());
                return;
            }
        };
        for (name, value) in entries {
            let mut value = bytes(&value);
            if section == "data" {
                value.retain(|byte| !matches!(byte, b'\r' | b'\n'));
                value = decode::base64(&value).unwrap_or(value);
            }
            let digest = digest(secret, &name, &value);
            data.insert(name, digest.into());
        }
    }
    members.insert("data".to_owned(), data.into());
}

pub fn conceal_manifest(secret: &Key, manifest: &mut Value) {
    let Value::Object(members) = manifest else { return };
    conceal_data(secret, members);
    if let Some(Value::Object(annotations)) = manifest.pointer_mut("/metadata/annotations") {
        annotations.remove(LAST_APPLIED);
        for (name, value) in annotations {
            *value = conceal_annotation(secret, name, &String::from_utf8_lossy(&bytes(value))).into();
        }
    }
}

pub fn conceal_object(secret: &Key, object: &mut Object) {
    conceal_data(secret, &mut object.rest);
    // An operator's last-applied annotation would pass for a corrupt one.
    object.metadata.annotations.retain(|name, _| !name.ends_with("/last-applied"));
    for (name, value) in &mut object.metadata.annotations {
        *value = conceal_annotation(secret, name, value);
    }
}
