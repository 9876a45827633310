//! The rules that ship for controllers which change Services and HPAs on purpose.

use super::observing::*;
use super::operators::namespace;
use crate::support::verdict::reference;
use crate::support::*;

/// `manager`'s change is no drift, and outlives the revert of a person's. Without the default rules it is drift.
fn is_tolerated(manifest: Value, manager: &str, change: Value) {
    let ns = namespace("ignored");
    ns.set_mode("revert");
    let (object, id) = (ns.deploy(&manifest), reference(&manifest, &manifest["metadata"]["name"]));
    let daemon = ns.daemon().start();
    let changed = object.merge(manager, change);
    assert_eq!(check(&ns).paths(&id), [""; 0]);
    let config = ns.write("config.toml", "audit.default_ignores = false");
    ns.driftwarden(&["check", "--config"]).arg(config).exits(1).says(&[manager]);

    let (edit, path) = match manifest["kind"].as_str() {
        Some("Service") => (json!({"spec": {"externalIPs": ["192.0.2.1"]}}), "spec.externalIPs"),
        _ => (json!({"spec": {"scaleTargetRef": {"name": "other"}}}), "spec.scaleTargetRef.name"),
    };
    object.edit(edit);
    daemon.wait_for_trail("reverted", object.name());
    assert_eq!(trail_of(&daemon, "detected", object.name(), "fields"), [path]);
    assert_eq!(object.field("/spec"), changed["spec"]);
}

#[test]
fn argo_rollouts_pins_the_selector_to_a_revision() {
    let change = json!({"spec": {"selector": {"rollouts-pod-template-hash": "5d8f"}}});
    is_tolerated(service("web"), "rollouts-controller", change);
}

#[test]
fn flagger_replaces_the_selector_and_the_ports() {
    let change = with(ports(&[("primary", 9898)]), json!({"spec": {"selector": {"app": "web-primary"}}}));
    is_tolerated(service("web"), "flagger", change);
}

#[test]
fn keda_takes_an_hpa_over() {
    let target = json!({"type": "AverageValue", "averageValue": "5"});
    let metric = json!({"type": "External", "external": {"metric": {"name": "s0-queue"}, "target": target}});
    is_tolerated(hpa("api"), "keda", json!({"spec": {"minReplicas": 1, "maxReplicas": 100, "metrics": [metric]}}));
}

#[test]
fn kube_vip_records_its_address() {
    let metadata =
        json!({"labels": {"implementation": "kube-vip"}, "annotations": {"kube-vip.io/loadbalancerIPs": "192.0.2.7"}});
    let change = json!({"metadata": metadata, "spec": {"loadBalancerIP": "192.0.2.7"}});
    is_tolerated(with(service("web"), of_type("LoadBalancer")), "kube-vip-cloud-provider", change);
}

fn downscaled() -> Value {
    json!({"metadata": {"annotations": {"downscaler/original-replicas": "2"}}, "spec": {"minReplicas": 1}})
}

#[test]
fn kube_downscaler_lowers_the_minimum() {
    is_tolerated(hpa("api"), "pykube-ng", downscaled());
}

#[test]
fn the_same_changes_by_a_person_are_drift() {
    let ns = namespace("not-ignored");
    ns.deploy(&hpa("api")).edit(downscaled());
    let web = ns.deploy(&with(service("web"), of_type("LoadBalancer")));
    web.edit(json!({"spec": {"loadBalancerIP": "192.0.2.7", "selector": {"app": "web-primary"}}}));
    let verdicts = check(&ns);
    assert_eq!(verdicts.paths("hpa/api"), ["spec.minReplicas"]);
    assert_eq!(verdicts.paths("svc/web"), ["spec.loadBalancerIP", r#"spec.selector["app"]"#]);
}
