//! Random HPAs, and random edits of them.

use super::Generator;
use super::dice::{Dice, without_nulls};
use crate::support::{Namespace, Value, json, with};

pub const GENERATOR: Generator = Generator { manifest, edit, handle: Namespace::hpa, fields: &FIELDS };

const FIELDS: [&str; 5] = ["behavior", "maxReplicas", "metrics", "minReplicas", "scaleTargetRef"];

fn manifest(dice: &mut Dice, name: &str) -> Value {
    let (version, spec) = if dice.one_in(6) {
        let percent = dice.pick(json!([null, 50, 80, 150]));
        let only_v1 = json!({"metrics": null, "behavior": null, "targetCPUUtilizationPercentage": percent});
        ("autoscaling/v1", with(spec(dice), only_v1))
    } else {
        ("autoscaling/v2", spec(dice))
    };
    let metadata = dice.metadata(name);
    without_nulls(json!({"apiVersion": version, "kind": "HorizontalPodAutoscaler", "metadata": metadata, "spec": spec}))
}

fn spec(dice: &mut Dice) -> Value {
    let behavior = |dice: &mut Dice| json!({"scaleUp": dice.maybe(2, rules), "scaleDown": dice.maybe(2, rules)});
    let metrics: Vec<_> = (0..dice.number(0..=4)).map(|_| metric(dice)).collect();
    let scales_to_zero = metrics.iter().any(|metric| metric["type"] == "External") && dice.one_in(3);
    without_nulls(json!({
        "scaleTargetRef": workload(dice),
        "minReplicas": if scales_to_zero { json!(0) } else { dice.pick(json!([null, 1, 2, 3])) },
        "maxReplicas": dice.number(3..=20),
        "metrics": if dice.one_in(8) { Value::Null } else { metrics.into() },
        "behavior": dice.maybe(2, behavior),
    }))
}

fn workload(dice: &mut Dice) -> Value {
    let kind = dice.pick(json!([
        {"apiVersion": "apps/v1", "kind": "Deployment"},
        {"apiVersion": "apps/v1", "kind": "StatefulSet"},
        {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"},
        {"kind": "ReplicationController"},
    ]));
    with(kind, json!({"name": dice.pick(json!(["web", "worker"]))}))
}

fn metric(dice: &mut Dice) -> Value {
    let resource = dice.pick(json!(["cpu", "memory"]));
    let (kind, key, source) = match dice.number(1..=6) {
        1 | 2 => ("Resource", "resource", json!({"name": resource, "target": target(dice, "Utilization")})),
        3 => {
            let container = dice.pick(json!(["app", "sidecar"]));
            let source = json!({"name": resource, "container": container, "target": target(dice, "Utilization")});
            ("ContainerResource", "containerResource", source)
        }
        4 => ("Pods", "pods", json!({"metric": identifier(dice), "target": target(dice, "AverageValue")})),
        5 => {
            let source =
                json!({"describedObject": workload(dice), "metric": identifier(dice), "target": target(dice, "Value")});
            ("Object", "object", source)
        }
        _ => ("External", "external", json!({"metric": identifier(dice), "target": target(dice, "Value")})),
    };
    json!({"type": kind, key: source})
}

fn identifier(dice: &mut Dice) -> Value {
    let selector = dice.pick(json!([
        null,
        null,
        {},
        {"matchLabels": {}},
        {"matchLabels": {"queue": "orders"}},
        {"matchLabels": {"queue": "mail"}},
        {"matchExpressions": [{"key": "zone", "operator": "In", "values": ["a", "b"]}]},
        {"matchExpressions": [{"key": "zone", "operator": "Exists", "values": []}]},
    ]));
    json!({"name": dice.pick(json!(["backlog", "requests_per_second"])), "selector": selector})
}

/// Every source takes an average value; `other` is the second type of target that this one takes.
fn target(dice: &mut Dice, other: &str) -> Value {
    match (dice.one_in(2), other) {
        (true, "Utilization") => json!({"type": other, "averageUtilization": dice.pick(json!([50, 65, 80, 200]))}),
        (true, "Value") => json!({"type": other, "value": quantity(dice)}),
        _ => json!({"type": "AverageValue", "averageValue": quantity(dice)}),
    }
}

/// The spellings of one amount share a canonical form, so that the server's text tells whether an amount changed.
fn quantity(dice: &mut Dice) -> Value {
    dice.pick(json!([
        "1", "1000m", 1, "1.0", "+1", "250m", "0.25", 0.25, ".25", "1Gi", "1024Mi", "1.5Gi", "1536Mi", "2k", 2000,
        "2000", "0.002M", "3e3", "30e2", "1500u", "0.0015", "100n", "0.1n", "7E", "5Ti", "0.5Ki",
    ]))
}

fn rules(dice: &mut Dice) -> Value {
    let policies = json!([
        {"type": "Pods", "value": 4, "periodSeconds": 15},
        {"type": "Pods", "value": 1, "periodSeconds": 60},
        {"type": "Percent", "value": 100, "periodSeconds": 15},
        {"type": "Percent", "value": 10, "periodSeconds": 60},
    ]);
    json!({
        "stabilizationWindowSeconds": dice.pick(json!([null, null, 0, 60, 300])),
        "selectPolicy": dice.pick(json!([null, null, "Max", "Min", "Disabled"])),
        "policies": dice.maybe(2, |dice| dice.several(policies, 1..=3).into()),
        "tolerance": dice.pick(json!([null, null, null, "50m", 0.05, "0.2", 0])),
    })
}

fn edit(dice: &mut Dice, live: &mut Value) {
    match dice.number(1..=6) {
        1 => live["metrics"].as_array_mut().expect("the server adds a metric").push(without_nulls(metric(dice))),
        2 => live["metrics"][0] = without_nulls(metric(dice)),
        3 => {
            let direction = if dice.one_in(2) { "scaleUp" } else { "scaleDown" };
            json_patch::merge(live, &json!({"behavior": {direction: rules(dice)}}));
        }
        _ => {
            let other = spec(dice);
            for field in dice.several(json!(FIELDS), 1..=2) {
                let field = field.as_str().expect("a name");
                live[field] = other[field].clone();
            }
        }
    }
}
