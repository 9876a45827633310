//! Intent from the last-applied annotations of kubectl and of k8s-objectmatcher.

use std::io::Cursor;

use serde_json::Value;

use super::declaration;
use super::{Answer, Intent, Problem};
use crate::compare::Snapshot;
use crate::decode::{self, Error, MAX_ANNOTATION_BYTES};
use crate::kinds::Strictness;
use crate::managers::{Roles, Successor, Superseded};
use crate::model::text::{printable, shorten};
use crate::model::{LAST_APPLIED, Source};

/// An operator picks its own key, so another that ends the same way is tried but never blamed.
const OBJECTMATCHER_KEYS: [&str; 2] = ["banzaicloud.com/last-applied", "mattermost.com/last-applied"];

pub(super) fn resolve(version: &Snapshot, roles: &Roles, successor: Option<&Successor>) -> Answer<Intent> {
    let mut answer = Answer::default();
    let annotations = &version.object.metadata.annotations;
    let operators = annotations.iter().filter(|(key, _)| key.ends_with("/last-applied"));
    for (key, text) in operators.chain(annotations.get_key_value(LAST_APPLIED)) {
        let manifest = unpack(text).map_err(|error| error.to_string());
        if let Some(other) = manifest.as_ref().ok().and_then(|manifest| other_subject(version, key, manifest, roles)) {
            answer.notes.push(format!("the annotation {key} is skipped: it was copied from {other}"));
            continue;
        }
        let is_json = manifest.is_ok();
        match manifest.and_then(|manifest| read(version, manifest)) {
            Ok(document) => match roles.supersedes_annotation(version, key, successor) {
                None => {
                    return Answer { found: Some(Intent::new(Source::Annotation, key.clone(), document)), ..answer };
                }
                Some(reason) => {
                    answer.notes.push(format!("the annotation {key} is skipped: {}", describe(&reason)));
                    if let Superseded::TakenOver(successor) = reason {
                        answer.successor = Some(successor);
                    }
                }
            },
            // Its CRD may have changed since.
            Err(reason) if version.kind.is_discovered() && is_json => {
                answer.notes.push(format!("the annotation {key} is skipped: {reason}"));
            }
            Err(reason) if key == LAST_APPLIED || OBJECTMATCHER_KEYS.contains(&key.as_str()) => {
                let message = format!("the annotation {key} is corrupt: {reason}");
                answer.problems.push(Problem { source: Source::Annotation, message });
            }
            Err(_) => {}
        }
    }
    answer
}

/// The other object that `manifest` is about, if any. Controllers copy an owner's annotations onto its children.
fn other_subject(version: &Snapshot, key: &str, manifest: &Value, roles: &Roles) -> Option<String> {
    let object = &version.object;
    let (own_kind, own_name) = (version.kind.names().kind, object.metadata.name.as_str());
    let [kind, name, namespace] = [
        (&manifest["kind"], own_kind),
        (&manifest["metadata"]["name"], own_name),
        (&manifest["metadata"]["namespace"], &object.metadata.namespace),
    ]
    .map(|(given, own)| given.as_str().filter(|text| !text.is_empty()).unwrap_or(own));
    let quoted = |text| printable(&shorten(text, 64)).to_string();
    if (kind, name) != (own_kind, own_name) {
        return Some(format!("{} {}", quoted(kind), quoted(name)));
    }
    // A replicator keeps the kind and the name. An operator owns its annotation anyway, so there this shows no copy.
    let is_replicated = key == LAST_APPLIED
        && namespace != object.metadata.namespace
        && object.metadata_owners("annotations", key).any(|entry| roles.is_program(entry));
    is_replicated.then(|| format!("the namespace {}", quoted(namespace)))
}

/// The live object decides kind, name and namespace; the annotation only says what is in it.
fn read(version: &Snapshot, manifest: Value) -> Result<Value, String> {
    let (document, _) = declaration::document(version.kind, manifest, Strictness::Applied).map_err(|v| v.message)?;
    match version.kind.missing_required_field(&document) {
        Some(field) => Err(format!("it has no {field}, so it is not a whole {}", version.kind)),
        None => Ok(document),
    }
}

/// Reads plain JSON, base64 of JSON, or base64 of a ZIP archive with one JSON entry.
fn unpack(text: &str) -> Result<Value, Error> {
    let unreadable = |error: &dyn std::fmt::Display| Error::Unreadable(error.to_string());
    let json = |bytes: &[u8]| serde_json::from_slice(bytes).map_err(|error| unreadable(&error));
    if text.trim_start().starts_with('{') {
        return json(text.as_bytes());
    }
    let bytes = decode::base64(text.trim())?;
    if !bytes.starts_with(b"PK") {
        return json(&bytes);
    }
    let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|error| unreadable(&error))?;
    let entry = archive.by_index(0).map_err(|error| unreadable(&error))?;
    json(&decode::capped(entry, MAX_ANNOTATION_BYTES)?)
}

fn describe(reason: &Superseded) -> String {
    match reason {
        Superseded::RewrittenByHand(writer) => format!("{} rewrote it", printable(writer)),
        Superseded::Exported(writer) => format!("{} applied an export of the live object", printable(writer)),
        Superseded::NotByTheAuthor { writer, author } => {
            format!("{} wrote it, but {} manages the object", printable(writer), printable(author))
        }
        Superseded::TakenOver(successor) => format!("{} has taken the object over", printable(&successor.manager)),
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use base64::Engine;
    use base64::engine::general_purpose::STANDARD;
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::fixtures::{SERVICE, seeded, version};

    fn zipped(content: &[u8]) -> Vec<u8> {
        let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
        archive.start_file("original", zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(content).unwrap();
        archive.finish().unwrap().into_inner()
    }

    #[test]
    fn every_encoding_gives_the_same_value() {
        let plain = r#"{"spec":{"type":"NodePort"}}"#;
        for text in [plain.to_owned(), STANDARD.encode(plain), STANDARD.encode(zipped(plain.as_bytes()))] {
            assert_eq!(unpack(&text), Ok(json!({"spec": {"type": "NodePort"}})));
        }
    }

    #[test]
    fn an_annotation_that_was_copied_from_another_object_is_skipped_and_no_problem() {
        for (kind, name, namespace, is_own) in [
            ("Service", "web", "shop", true),
            ("Widget", "web", "shop", false),
            ("Service", "api", "shop", false),
            ("Service", "web", "other", false),
        ] {
            let applied = json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": {"ports": [{"port": 80}]}});
            let entry = json!({"manager": "copier", "fieldsV1": {"f:metadata": {"f:annotations": {format!("f:{LAST_APPLIED}"): {}}}}});
            let metadata = json!({"name": "web", "namespace": "shop", "annotations": {LAST_APPLIED: applied.to_string()}, "managedFields": [entry]});
            let live = version(SERVICE, &json!({"metadata": metadata}).to_string());
            let answer = resolve(&live, &Roles::new(Vec::new(), Vec::new(), false), None);
            assert_eq!(
                (answer.found.is_some(), answer.notes.is_empty(), answer.problems.len()),
                (is_own, is_own, 0),
                "{applied}"
            );
        }
    }

    #[test]
    fn a_zip_bomb_is_refused() {
        assert_eq!(unpack(&STANDARD.encode(zipped(&vec![b' '; 3 << 20]))), Err(Error::TooLarge(MAX_ANNOTATION_BYTES)));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_damaged_archive_never_gives_another_value(at in any::<prop::sample::Index>(), byte in any::<u8>()) {
            let mut bytes = zipped(br#"{"a":1}"#);
            *at.get_mut(&mut bytes) = byte;
            if let Ok(value) = unpack(&STANDARD.encode(bytes)) {
                prop_assert_eq!(value, json!({"a": 1}));
            }
        }
    }
}
