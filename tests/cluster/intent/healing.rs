//! How the audit ends a drift, and what it says of an owner's own changes.

use super::observing::*;
use super::operators::*;
use crate::support::*;

#[test]
fn every_healing_is_counted_however_brief() {
    let ns = namespace("brief");
    let api = widget_child(&ns, hpa("api"));
    let daemon = ns.daemon().start();
    // While it is stopped, each edit is healed before the daemon can read it.
    daemon.signal("STOP");
    for count in 20..30 {
        api.edit(max_replicas(count));
        api.merge(WIDGETS, max_replicas(8));
    }
    daemon.signal("CONT");
    let healed = [("owner_kind", "Widget"), ("resolution", "healed")];
    daemon.wait_for_metric("drift_resolved_total", &healed, 10.0);
    assert_eq!(daemon.metric("drift_duration_seconds_count", &healed), 10.0);
    assert_eq!(daemon.metric("drift_detected_total", &[]), 10.0);
}

#[test]
fn deleting_and_recreating_heals_and_a_persons_repair_does_not() {
    let ns = namespace("recreated");
    let example = Example::create(&ns, "mattermost");
    let (chat, daemon) = (ns.service("chat-lb"), ns.daemon().start());
    let resolutions = || trail_of(&daemon, "resolved", "chat-lb", "resolution");

    chat.edit(of_type("NodePort"));
    chat.delete();
    ns.create("mattermost-operator", example.child("chat-lb"));
    eventually_eq("the resolutions", ["healed"], resolutions);
    chat.edit(of_type("NodePort"));
    chat.edit(of_type("LoadBalancer"));
    eventually_eq("the resolutions", ["healed", "undone"], resolutions);
    assert_eq!(trail_of(&daemon, "detected", "chat-lb", "fields"), ["spec.type"; 2]);
}

#[test]
fn only_a_controllers_child_has_a_gap() {
    let ns = namespace("gap");
    let (loose, child) = (ns.deploy(&hpa("loose")), widget_child(&ns, hpa("child")));
    let daemon = ns.daemon().config(SHORT_HEAL_DEADLINE).start();
    loose.edit(max_replicas(50));
    child.edit(max_replicas(50));
    let event = ns.wait_for_event("ReconcileGap", "child");
    assert_eq!(event["type"], "Warning");
    assert!(event["note"].as_str().unwrap().contains("spec.maxReplicas changed from 8 to 50"), "{event}");
    daemon.wait_for_state("child", "gap");
    daemon.wait_for_state("loose", "open");
}

/// Gives the example's external Service another port in the NifiCluster.
fn declare_port(ns: &Namespace, port: u16) {
    ns.object("nifi.konpyutaika.com/v1", "NifiCluster", "flow").update("kubectl-edit", |cluster| {
        cluster["spec"]["externalServices"][0]["spec"]["portConfigs"][0]["port"] = json!(port);
    });
}

#[test]
fn an_owners_change_and_the_operators_update_are_no_drift_in_either_order() {
    let ns = namespace("followed");
    ns.set_mode("revert");
    Example::create(&ns, "nifikop");
    let (ingest, daemon) = (ns.service("flow-ingest"), ns.daemon().start());
    let update = |port: u16| ingest.update("manager", |service| service["spec"]["ports"][0]["port"] = json!(port));
    declare_port(&ns, 81);
    update(81);
    // Watches have no order among themselves, so the daemon can see it this way round too.
    update(82);
    declare_port(&ns, 82);
    assert_nothing_was_drift(&ns, &daemon, &ingest);
    assert_eq!(ingest.field("/spec/ports/0/port"), 82);
}

#[test]
fn a_child_that_is_wanted_again_after_scale_in_is_the_operators_to_create() {
    let ns = namespace("scale-in");
    ns.set_mode("revert");
    Example::create(&ns, "nifikop-variants");
    let daemon = ns.daemon().config("audit.settle = '500ms'").start();
    let owner = ns.object("nifi.konpyutaika.com/v1", "NifiCluster", "etl");
    owner.edit(json!({"spec": {"nodes": [{"id": 0}]}}));
    daemon.wait_for_metric("objects", &[("source", "profile")], 3.0);
    ns.service("etl-7-node").delete();
    daemon.wait_for_metric("objects", &[], 3.0);
    owner.edit(json!({"spec": {"nodes": [{"id": 0}, {"id": 7}]}}));
    daemon.wait_for_state("etl-7-node", "unapplied");
    assert_eq!(ns.service("etl-7-node").try_get(), None);
}

#[test]
fn a_change_that_is_still_settling_does_not_affect_the_revert_of_an_edit() {
    let ns = namespace("settling");
    ns.set_mode("revert");
    Example::create(&ns, "nifikop");
    let (ingest, daemon) = (ns.service("flow-ingest"), ns.daemon().config("audit.settle = '1h'").start());
    ingest.update("manager", |service| service["spec"]["ports"][0]["port"] = json!(81));
    ingest.edit(json!({"spec": {"externalIPs": ["192.0.2.1"]}}));
    daemon.wait_for_metric("reverts_total", &[], 1.0);
    assert_eq!(daemon.metrics().label_values("reverts_total", &[], "result"), ["reverted"]);
    assert_eq!(daemon.trail("held", "flow-ingest"), [Value::Null; 0]);
}

#[test]
fn an_owners_change_that_is_not_followed_is_unapplied_and_never_rolled_out() {
    let ns = namespace("unapplied");
    ns.set_mode("revert");
    Example::create(&ns, "nifikop");
    let canary = Canary::beside(&ns);
    let daemon = canary.daemon(&[&ns]).config("audit.settle = '500ms'").config(SHORT_HEAL_DEADLINE).start();
    declare_port(&ns, 81);
    daemon.wait_for_state("flow-ingest", "unapplied");
    canary.wait_for_a_revert();
    let ingest = ns.service("flow-ingest");
    assert_eq!(ingest.field("/spec/ports/0/port"), 80);
    assert_eq!(daemon.trail("gap", "flow-ingest"), [Value::Null; 0]);

    ingest.update("manager", |service| service["spec"]["ports"][0]["port"] = json!(81));
    daemon.wait_for_trail("resolved", "flow-ingest");
}
