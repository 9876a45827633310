use serde_json::{Value, json};

use super::*;
use crate::drift::History;
use crate::fixtures::{announced, at, finding, path};

const TYPE: &str = "spec.type";

fn entry(name: &str, results: Value) -> HistoryEntry {
    let count: u64 = results.as_object().unwrap().values().filter_map(Value::as_u64).sum();
    let entry = json!({
        "time": at(-10), "kind": "Service", "namespace": "db", "name": name, "owner_kind": "Component", "variant": name,
        "resolution": "healed", "fields": [{"path": TYPE}], "endings": {TYPE: {"count": count, "results": results}},
    });
    serde_json::from_value(entry).unwrap()
}

/// Redis has a gap now, and its Baseline has counted `seen` drifts, of which `healed` were healed in time.
fn records(seen: u64, healed: u64) -> BTreeMap<ObjectName, Recorded> {
    let (owner_kind, variant) = (Some("Component".to_owned()), Some("redis".to_owned()));
    let tally = Tally { seen, results: [(Healing::InTime, healed)].into(), heal_micros: Vec::new() };
    let history = History([(path(TYPE), tally)].into());
    let activity =
        Activity { history, owner_kind: owner_kind.clone(), variant: variant.clone(), ..Activity::default() };
    let fields = vec![Field { gap: true, ..announced(finding(TYPE)) }];
    let open = Drift { fields, owner_kind, variant, ..Drift::default() };
    [(("db".to_owned(), "Service".to_owned(), "redis".to_owned()), Recorded { activity, open })].into()
}

fn counts(rows: Vec<Row>) -> Vec<[u64; 4]> {
    rows.iter().map(|row| [row.seen, row.healed, row.never, row.open_gaps]).collect()
}

#[test]
fn a_drift_counts_once_whether_the_history_or_the_baseline_or_both_have_it() {
    let history = [entry("redis", json!({"healed": 2}))];
    assert_eq!(counts(rows(&history, &records(3, 2), None)), [[3, 2, 1, 1]]);
    assert_eq!(counts(rows(&[], &records(3, 2), None)), [[3, 2, 1, 1]]);
    assert_eq!(counts(rows(&history, &records(6, 5), None)), [[6, 5, 1, 1]], "three were evicted");
    assert_eq!(counts(rows(&history, &records(1, 0), None)), [[3, 2, 1, 1]], "the object was made again");
    assert_eq!(counts(rows(&history, &BTreeMap::new(), None)), [[2, 2, 0, 0]], "the object is gone");
    assert_eq!(counts(rows(&[], &records(6, 5), Some(at(-5)))), [[1, 0, 1, 1]], "only the gap is recent");
    let just_ended = [HistoryEntry { time: at(5), ..entry("redis", json!({"never": 1})) }];
    assert_eq!(counts(rows(&just_ended, &records(1, 0), None)), [[1, 0, 1, 0]]);
    let fight = [HistoryEntry { time: at(5), resolution: None, ..entry("redis", json!({"healed": 1})) }];
    assert_eq!(counts(rows(&fight, &records(2, 1), None)), [[2, 1, 1, 1]], "the second round has stayed");
    let namesake = [HistoryEntry { kind: "Service.example.com".into(), ..entry("redis", json!({"healed": 2})) }];
    assert_eq!(counts(rows(&namesake, &records(3, 2), None)), [[5, 4, 1, 1]], "another object with the same name");
}

#[test]
fn a_discrepancy_needs_one_variant_that_is_healed_and_one_that_is_known_not_to_be() {
    let prefix = "Component: Service spec.type is ";
    for (mysql, redis, expected) in [
        (json!({"healed": 2}), json!({"never": 1}), Some("healed for mysql, but never healed for redis.")),
        (
            json!({"on-reconcile": 1, "never": 1}),
            json!({"healed": 1, "reverted-first": 4}),
            Some("healed for redis, but healed only when the owner changes for mysql."),
        ),
        (
            json!({"healed": 1}),
            json!({"healed": 1, "late": 1}),
            Some("healed for mysql, but only sometimes healed in time for redis."),
        ),
        (json!({"healed": 2}), json!({"reverted-first": 1}), None),
        (json!({"on-reconcile": 1}), json!({"never": 1}), None),
        (json!({"healed": 1}), json!({"healed": 3}), None),
    ] {
        let rows = rows(&[entry("mysql", mysql), entry("redis", redis)], &BTreeMap::new(), None);
        let found = discrepancies(rows.iter().filter_map(|row| Some((&row.place, row.verdict?))));
        assert_eq!(found.first().map(|it| it.summary.clone()), expected.map(|text| format!("{prefix}{text}")));
    }
}
