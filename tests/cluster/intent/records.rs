//! The Baseline and Drift objects: what outlives the daemon, and what is cleaned up.

use super::observing::*;
use super::operators::*;
use crate::support::*;

#[test]
fn after_a_kill_open_drifts_keep_their_age_and_are_not_announced_again() {
    let ns = namespace("kill");
    let web = widget_child(&ns, service("web"));
    let other = widget_child(&ns, service("other"));
    let mut daemon = ns.daemon().config(SHORT_HEAL_DEADLINE).start();
    web.edit(of_type("LoadBalancer"));
    ns.wait_for_event("ReconcileGap", "web");
    wait_for_field(&ns.drift("svc-web"), "/spec/state", "gap");
    wait_for_baseline(&ns, &daemon, "svc-web");
    let (record, start) = (ns.drift("svc-web").get(), daemon.metric("drift_start_timestamp_seconds", &[]));

    let table = ns.cluster.admin().kubectl(&["get", "drifts", "-A"]).succeeds();
    let row = table.stdout.lines().find(|line| line.starts_with(&format!("{} ", ns.name))).unwrap();
    for cell in ["svc-web", "gap", "spec.type changed from ClusterIP to LoadBalancer", "kubectl-edit", "Widget"] {
        assert!(row.contains(cell), "{table}");
    }

    daemon.restart();
    daemon.wait_for_state("web", "gap");
    assert_eq!(daemon.metric("drift_start_timestamp_seconds", &[]), start);
    // Events are published in order, so a repeat would come before this one.
    other.edit(of_type("NodePort"));
    ns.wait_for_event("DriftDetected", "other");
    assert_eq!(ns.events("web").len(), 2);
    assert_eq!(ns.drift("svc-web").get(), record);

    web.merge(WIDGETS, of_type("ClusterIP"));
    assert_has(
        &daemon.wait_for_trail("resolved", "web"),
        json!({"drift_id": record["spec"]["id"], "resolution": "healed"}),
    );
    assert_eq!(daemon.trail("detected", "web"), [Value::Null; 0]);
}

#[test]
fn what_changed_while_it_was_down_is_found_with_its_old_value() {
    let ns = namespace("down");
    ns.set_mode("revert");
    let edited = widget_child(&ns, hpa("edited"));
    let upgraded = widget_child(&ns, hpa("upgraded"));
    let trimmed = widget_child(&ns, with(service("trimmed"), ports(&[("http", 80), ("admin", 81)])));
    let mut daemon = ns.daemon().start();
    ["hpa-edited", "hpa-upgraded", "svc-trimmed"].iter().for_each(|name| wait_for_baseline(&ns, &daemon, name));
    daemon.kill();

    edited.edit(max_replicas(50));
    upgraded.merge(WIDGETS, max_replicas(20));
    trimmed.edit(ports(&[("http", 80)]));
    let verdicts = check(&ns);
    let old_value = json!({"expected": 8, "actual": 50, "actor": "kubectl-edit", "source": "baseline"});
    assert_has(finding(&verdicts, "hpa/edited", "spec.maxReplicas"), old_value);
    assert_eq!(verdicts.paths("hpa/upgraded"), [""; 0]);
    assert_eq!(finding(&verdicts, "svc/trimmed", "spec.ports[admin]")["expected"]["port"], 81);
    assert_eq!(verdicts.report["coverage"]["no_history"], 0);

    daemon.restart();
    wait_for_field(&edited, "/spec/maxReplicas", 8);
    assert_has(
        &daemon.wait_for_trail("detected", "trimmed"),
        json!({"fields": "spec.ports[admin]", "actor": "unknown"}),
    );
    assert_eq!(daemon.metrics().label_values("drift_detected_total", &[], "field"), ["spec.maxReplicas", "spec.ports"]);
    assert_eq!(upgraded.field("/spec/maxReplicas"), 20);
}

#[test]
fn records_are_written_only_on_change_and_go_with_their_object() {
    let ns = namespace("clean-up");
    let records = |kind| {
        let listed = ns.cluster.api.list("driftwarden.io/v1alpha1", kind, &ns.name);
        listed.iter().map(|record| record["metadata"]["name"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let [steady, early, late] = ["steady", "early", "late"].map(|name| ns.apply("argocd-controller", &service(name)));
    ns.deploy(&service("applied"));
    let mut daemon = ns.daemon().start();
    eventually_eq("the Baselines", ["svc-early", "svc-late", "svc-steady"], || records("Baseline"));
    let untouched = ns.baseline("svc-steady").get();
    let condition = json!({"type": "Seen", "status": "True", "reason": "Seen", "message": "", "lastTransitionTime": "2024-01-01T00:00:00Z"});
    steady.subresource("status").merge("cloud-controller", json!({"status": {"conditions": [condition]}}));

    early.edit(of_type("NodePort"));
    late.edit(of_type("NodePort"));
    eventually_eq("the Drifts", ["svc-early", "svc-late"], || records("Drift"));
    early.delete();
    assert_has(&daemon.wait_for_trail("resolved", "early"), json!({"resolution": "gone"}));
    eventually_eq("the Drifts", ["svc-late"], || records("Drift"));

    daemon.kill();
    late.delete();
    daemon.restart();
    eventually_eq("the Baselines", ["svc-steady"], || records("Baseline"));
    eventually_eq("the Drifts", [""; 0], || records("Drift"));
    assert_eq!(ns.baseline("svc-steady").get(), untouched);
}

#[test]
fn without_the_crds_state_stays_in_memory_until_they_are_installed() {
    let ns = Cluster::without_crds(&[]).namespace("no-crds");
    let api = ns.apply("argocd-controller", &hpa("api"));
    let daemon = ns.daemon().start();
    daemon.wait_for_log("what is lost", |line| line["message"].to_string().contains("a restart loses"));
    api.edit(max_replicas(50));
    daemon.wait_for_state("api", "open");
    ns.driftwarden(&["report"]).exits(2).says(&["driftwarden crds"]);

    let definitions = Run::driftwarden(&["crds"]).succeeds().stdout;
    ns.kubectl(&["apply", "-f", "-"]).stdin(definitions).succeeds();
    wait_for_field(&ns.drift("hpa-api"), "/spec/state", "open");
    wait_for_baseline(&ns, &daemon, "hpa-api");
    assert_has(finding(&check(&ns), "hpa/api", "spec.maxReplicas"), json!({"expected": 8}));
}

#[test]
fn a_baseline_stored_under_a_crd_that_tracks_each_field_outlives_the_upgrade_of_that_crd() {
    let cluster = Cluster::without_crds(&[]);
    let crds = fixtures::parse_yaml(&Run::driftwarden(&["crds"]).succeeds().stdout);
    let granular = |crd: &Value| crd.to_string().replace("atomic", "granular").parse::<Value>().unwrap();
    crds.iter().for_each(|crd| cluster.install_crd(&granular(crd)));
    let ns = cluster.namespace("upgraded");
    let web = ns.apply("kustomize-controller", &service("web"));
    let mut daemon = ns.daemon().start();
    wait_for_baseline(&ns, &daemon, "svc-web");
    let owned = || ns.baseline("svc-web").field("/metadata/managedFields/0/fieldsV1/f:spec");
    assert!(owned()["f:seen"].is_object());

    daemon.kill();
    crds.iter().for_each(|crd| cluster.install_crd(crd));
    web.edit(of_type("NodePort"));
    daemon.restart();
    assert!(daemon.wait_for_trail("detected", "web")["message"].to_string().contains("from ClusterIP to NodePort"));
    // The server takes a moment to use the new schema, and only a write shows it.
    let mut round = 0;
    eventually_eq("the record's ownership", json!({}), || {
        round += 1;
        web.merge("labeller", json!({"metadata": {"labels": {"round": round.to_string()}}}));
        owned()
    });
}
