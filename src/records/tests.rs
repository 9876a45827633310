use super::*;
use crate::fixtures::SERVICE;

/// Records as the first format's release wrote them. These files never change.
const BASELINE: &str = include_str!("format-1-baseline.json");
const DRIFT: &str = include_str!("format-1-drift.json");

fn reopened<T: DeserializeOwned + Serialize>(kind: RecordKind, text: &str) -> Value {
    let stored: Stored<'_> = serde_json::from_str(text).unwrap();
    encode(kind, &stored.key().unwrap(), 0, &stored.content::<T>(kind).unwrap())
}

#[test]
fn first_format_records_open_whole() {
    let written = |text| serde_json::from_str::<Value>(text).unwrap();
    assert_eq!(reopened::<BaselineRecord>(RecordKind::Baseline, BASELINE), written(BASELINE));
    assert_eq!(reopened::<DriftRecord>(RecordKind::Drift, DRIFT), written(DRIFT));
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let text = r#"{"metadata": {"namespace": "db", "name": "svc-redis"}, "spec": {"format": 2}}"#;
    let error =
        serde_json::from_str::<Stored<'_>>(text).unwrap().content::<DriftRecord>(RecordKind::Drift).unwrap_err();
    assert!(error.contains("Drift db/svc-redis") && error.contains("format 2"), "{error}");
}

#[test]
fn the_longest_names_fit_and_lead_back_to_their_object() {
    let key = Key::new(SERVICE, "db", &"a".repeat(253));
    let text = encode(RecordKind::Drift, &key, 0, &json!({})).to_string();
    assert!(name(&key).len() <= 253);
    assert_eq!(serde_json::from_str::<Stored<'_>>(&text).unwrap().key(), Some(key));
}
