mod holds;

use serde_json::{Value, json};

use super::*;
use crate::compare::{self, Declared};
use crate::drift::Finding;
use crate::fixtures::{SERVICE, at, finding, path, version, yaml};

#[test]
fn one_large_revert_shows_no_more_fields_than_many_small_ones() {
    let change = |index| {
        let path = path(&format!("spec.field{index}"));
        crate::drift::BriefChange { path, actor: String::new(), user: None, values: None }
    };
    let reverts = Reverts::after(SERVICE, None, at(0), at(1), (0..40).map(change).collect());
    assert_eq!(reverts.shown(at(2)).len(), 16);
}

fn plan(declared: &str, good: &str, live: &str) -> Plan {
    plan_after_wipe(declared, good, &Value::Null, live)
}

fn plan_after_wipe(declared: &str, good: &str, before_wipe: &Value, live: &str) -> Plan {
    let document = json!({"spec": yaml(declared)});
    let (normalized, live) = (SERVICE.normalize(document.clone()), version(SERVICE, &format!("spec: {live}")));
    let differences =
        compare::drift(&Declared { document: &document, normalized: &normalized }, &live, &compare::Watched::default());
    let findings: Vec<_> = differences
        .into_iter()
        .map(|d| Finding { path: d.path, expected: d.expected.into(), ..finding("x") })
        .collect();
    Plan::patch(
        &live,
        &normalized,
        Remembered { good: &version(SERVICE, &format!("spec: {good}")).normalized["spec"], before_wipe },
        &findings.iter().collect::<Vec<_>>(),
    )
}

#[test]
fn what_the_drift_wiped_returns_with_a_fallback_for_taken_ports() {
    let good = "{type: LoadBalancer, loadBalancerClass: injected, ports: [{port: 80, nodePort: 30080}]}";
    let Plan { body, fallback, .. } = plan("{type: LoadBalancer, ports: [{port: 80}]}", good, "{ports: [{port: 80}]}");
    let kept =
        |patch: &Value| (patch["spec"]["loadBalancerClass"].clone(), patch["spec"]["ports"][0]["nodePort"].clone());
    assert_eq!(kept(&body), (json!("injected"), json!(30080)));
    assert_eq!(kept(&fallback.unwrap()), (json!("injected"), Value::Null));
}

#[test]
fn only_the_node_port_that_is_taken_is_given_up() {
    let spec = |kind: &str, [a, b]: [&str; 2]| {
        format!("{{type: {kind}, ports: [{{name: a, port: 80, {a}}}, {{name: b, port: 81, {b}}}]}}")
    };
    let (first, good) = ("spec.ports[0].nodePort", spec("NodePort", ["nodePort: 30001", "nodePort: 30002"]));
    for (pinned, refusals, expected) in [
        ("", vec![Some(first)], Some(json!([null, 30002]))),
        ("", vec![Some(first), Some("spec.ports[1].nodePort")], Some(json!([null, null]))),
        ("", vec![Some(first), Some(first)], Some(json!([null, null]))),
        ("", vec![None], Some(json!([null, null]))),
        ("", vec![None, None], None),
        ("nodePort: 30001", vec![Some(first)], Some(json!([30001, null]))),
        ("nodePort: 30001", vec![Some(first), Some(first)], None),
    ] {
        let whole = plan(&spec("NodePort", [pinned, ""]), &good, &spec("ClusterIP", ["", ""]));
        let last = refusals.iter().try_fold(whole, |plan, field| plan.without_allocation(*field));
        let node_ports = last.map(|plan| json!([0, 1].map(|index| &plan.body["spec"]["ports"][index]["nodePort"])));
        assert_eq!(node_ports, expected, "{pinned} {refusals:?}");
    }
}

#[test]
fn node_ports_return_as_they_were_before_the_edit_unless_only_drift_had_allocated_them() {
    let ports = |a: &str, b: &str| format!("ports: [{{name: a, port: 80, {a}}}, {{name: b, port: 81, {b}}}]");
    let (bare, before_wipe) = (ports("", ""), yaml(&ports("nodePort: 30002", "nodePort: 30003")));
    for (declared, old, expected) in [
        ("type: NodePort", "nodePort: 30001", json!([30002, 30003])),
        ("type: LoadBalancer, allocateLoadBalancerNodePorts: false", "", json!([null, null])),
    ] {
        let good = format!("{{{declared}, {}}}", ports(old, ""));
        let plan = plan_after_wipe(&format!("{{{declared}, {bare}}}"), &good, &before_wipe, &format!("{{{bare}}}"));
        let node_ports = |patch: &Value| json!([0, 1].map(|index| &patch["spec"]["ports"][index]["nodePort"]));
        assert_eq!(node_ports(&plan.body), expected, "{declared}");
        assert_eq!(node_ports(plan.fallback.as_ref().unwrap_or(&plan.body)), json!([null, null]), "{declared}");
    }
}

#[test]
fn a_node_port_that_an_edit_moved_to_another_port_is_not_asked_for_twice() {
    let declared = "{type: NodePort, ports: [{name: a, port: 80}, {name: b, port: 81}]}";
    let good = "{type: NodePort, ports: [{name: a, port: 80, nodePort: 30080}, {name: b, port: 81, nodePort: 30081}]}";
    let live = "{type: NodePort, ports: [{name: a, port: 80, nodePort: 30081}]}";
    let ports = &plan(declared, good, live).body["spec"]["ports"];
    assert_eq!(json!([ports[0]["nodePort"], ports[1]["nodePort"]]), json!([30081, null]));
}

#[test]
fn a_renamed_port_keeps_its_node_port() {
    let live = "{type: NodePort, ports: [{name: b, port: 80, nodePort: 30080}]}";
    let ports = &plan("{type: NodePort, ports: [{name: a, port: 80}]}", "{}", live).body["spec"]["ports"];
    assert_eq!(*ports, yaml("[{name: a, port: 80, targetPort: 80, protocol: TCP, nodePort: 30080}]"));
}

#[test]
fn a_patch_names_only_what_drifted() {
    let body = plan("{selector: {a: x}}", "{}", "{clusterIP: 10.0.0.1, selector: {a: x, b: z}}").body;
    assert_eq!(body, yaml("{metadata: {resourceVersion: ''}, spec: {selector: {b: null}}}"));
}

#[test]
fn a_child_can_be_recreated_without_blocking_its_owners_deletion() {
    let owners = "[{kind: A, controller: true, blockOwnerDeletion: true}, {kind: B}]";
    let child = version(SERVICE, &format!("metadata: {{ownerReferences: {owners}}}\nspec: {{clusterIP: 10.0.0.1}}"));
    let plan = Plan::recreate(&child, &Value::Null, Remembered::default(), &[]).without_blocking_owners().unwrap();
    for body in [&plan.body, plan.fallback.as_ref().unwrap()] {
        let owners = &body["metadata"]["ownerReferences"];
        assert_eq!((owners[0].get("blockOwnerDeletion"), &owners[0]["controller"]), (None, &json!(true)));
        assert_eq!(owners[1]["kind"], "B");
    }
    assert!(plan.without_blocking_owners().is_none());
}
