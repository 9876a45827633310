use super::*;
use crate::drift::{Doubt, Evidence, Expected, Finding, OwnerState};
use crate::fixtures::{SERVICE, announced, finding, missing_object};

/// Records as the first format's release wrote them. These files never change.
const BASELINE: &str = include_str!("format-1-baseline.json");
const DRIFT: &str = include_str!("format-1-drift.json");

fn read(object: &Value) -> Result<(Key, Content, u64), String> {
    let text = object.to_string();
    let stored: Stored<'_> = serde_json::from_str(&text).unwrap();
    let kind = if object["kind"] == "Drift" { RecordKind::Drift } else { RecordKind::Baseline };
    stored.read(kind).map(|(content, digest)| (stored.key(&Kinds::default(), "ops").unwrap(), content, digest))
}

/// Reads a record into the program's own types, and writes it again.
fn rewritten(object: &Value) -> Value {
    let (key, content, digest) = read(object).unwrap();
    let record = match content {
        Content::Drift(drift) => Record::Drift(Box::new(DriftRecord::of(&key, &drift).unwrap())),
        Content::Baseline(record) => Record::Baseline(record),
    };
    let encoded = record.encode(&key, &key.namespace, None);
    let is_reworded = SENTENCES.iter().any(|member| encoded["spec"][member] != object["spec"][member]);
    let digest = if is_reworded { read(&encoded).unwrap().2 } else { digest };
    assert_eq!(record.digest(), digest, "a record that has only been read would be written again");
    encoded
}

/// They are for `kubectl get`, and are written afresh from the other members in each release's own words.
const SENTENCES: [&str; 2] = ["summary", "holdMessage"];

fn without_wording(mut object: Value) -> Value {
    for member in SENTENCES {
        if let Some(sentence) = object["spec"].get_mut(member).filter(|sentence| sentence.is_string()) {
            *sentence = "a sentence".into();
        }
    }
    object
}

fn stored_drift(key: &Key, finding: Finding) -> Value {
    let drift = Drift { fields: vec![announced(finding)], ..Drift::default() };
    Record::Drift(Box::new(DriftRecord::of(key, &drift).unwrap())).encode(key, &key.namespace, None)
}

fn first_finding(object: &Value) -> Finding {
    let Ok((_, Content::Drift(mut drift), _)) = read(object) else { panic!("{object}") };
    drift.fields.remove(0).finding
}

#[test]
fn first_format_records_open_whole() {
    for text in [BASELINE, DRIFT] {
        let written = serde_json::from_str(text).unwrap();
        assert_eq!(without_wording(rewritten(&written)), without_wording(written));
    }
}

#[test]
fn every_record_of_the_first_release_is_written_back_as_it_was() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/released/records");
    let files: Vec<_> = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(files.len() > 30, "{files:?}");
    for file in files {
        let written: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
        assert_eq!(
            without_nulls(without_wording(rewritten(&written))["spec"].take()),
            without_nulls(without_wording(written.clone())["spec"].take()),
            "{file:?}"
        );
    }
}

/// The API server drops a null in a member that the CRD names.
fn without_nulls(mut spec: Value) -> Value {
    spec.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    spec
}

#[test]
fn typed_states_keep_their_first_format_spelling() {
    let edit = || finding("spec.type");
    let mut lagging = edit();
    lagging.write.owner = OwnerState::NotReconciled;
    for (finding, spelling) in [
        (Finding { expected: Expected::Unknown, ..edit() }, json!({"expected": null, "expectedKnown": false})),
        (Finding { expected: Expected::Absent, ..edit() }, json!({"expected": null, "expectedKnown": true})),
        (missing_object(), json!({"path": "missing", "expected": "present", "expectedKnown": true})),
        (lagging, json!({"ownerGeneration": -1})),
        (Finding { evidence: Evidence::LastApplied, ..edit() }, json!({"matched": true, "evidence": "last-applied"})),
        (Finding { evidence: Evidence::None(Doubt::ReplacedDeploy), ..edit() }, json!({"matched": false})),
    ] {
        let object = stored_drift(&Key::new(SERVICE, "db", "redis"), finding.clone());
        for (name, value) in spelling.as_object().unwrap() {
            assert_eq!(object["spec"]["fields"][0].get(name), Some(value), "{name} of {finding:?}");
        }
        assert_eq!(first_finding(&object), finding);
    }
}

#[test]
fn matched_decides_where_the_reason_is_unknown_or_contradicts_it() {
    for (matched, word, expected) in [
        (true, "from-a-later-release", Evidence::Recorded),
        (true, "replaced-deploy", Evidence::Recorded),
        (false, "last-applied", Evidence::None(Doubt::Recorded)),
    ] {
        let mut object: Value = serde_json::from_str(DRIFT).unwrap();
        json_patch::merge(&mut object["spec"]["fields"][0], &json!({"matched": matched, "evidence": word}));
        assert_eq!(first_finding(&object).evidence, expected, "{word}");
    }
}

#[test]
fn a_newer_format_or_a_bad_value_is_refused_by_name() {
    for (text, change, reason) in [
        (DRIFT, json!({"format": 2}), "Drift shop/svc-0 is corrupt or too new (it has format 2"),
        (DRIFT, json!({"hold": "moon"}), "unknown hold `moon`"),
        (BASELINE, json!({"history": {"spec..type": {}}}), "is not a field path"),
        (BASELINE, json!({"seen": 1}), "Baseline shop/svc-0 is corrupt"),
    ] {
        let mut object: Value = serde_json::from_str(text).unwrap();
        json_patch::merge(&mut object["spec"], &change);
        let error = read(&object).err().unwrap();
        assert!(error.contains(reason), "{error}");
    }
}

#[test]
fn the_longest_names_fit_and_lead_back_to_their_object() {
    let key = Key::new(SERVICE, "db", &"a".repeat(253));
    assert!(name(&key).len() <= 253);
    assert_eq!(read(&stored_drift(&key, finding("spec.type"))).unwrap().0, key);
}

#[test]
fn a_hyphen_in_a_kind_and_a_dot_in_a_name_lead_back_to_their_object() {
    let kind = crate::fixtures::discovered("example.com", "My-Kind");
    for key in [Key::new(kind, "db", "web"), Key::new(crate::fixtures::HPA, "db", "web.v2")] {
        let text = stored_drift(&key, finding("spec.type")).to_string();
        let stored: Stored<'_> = serde_json::from_str(&text).unwrap();
        assert_eq!(stored.key(&Kinds::with(kind), "ops"), Some(key));
    }
}
