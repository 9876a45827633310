//! What a revert writes, and the changes that it leaves because they are not its to make.

use crate::support::*;

fn reverting(prefix: &str) -> Namespace {
    let ns = Cluster::shared().namespace(prefix);
    ns.set_mode("revert");
    ns
}

fn local_load_balancer() -> Value {
    with(service("web"), json!({"spec": {"type": "LoadBalancer", "externalTrafficPolicy": "Local"}}))
}

#[test]
fn a_revert_is_recorded_and_says_how_to_pause() {
    let ns = reverting("recorded");
    let web = ns.deploy(&service("web"));
    let declared = web.field("/spec");
    let daemon = ns.daemon().start();
    web.edit(with(of_type("LoadBalancer"), json!({"metadata": {"labels": {"added": "by-hand"}}})));

    let reverted = daemon.wait_for_trail("reverted", "web");
    assert_eq!([&reverted["fields"], &reverted["actor"]], ["spec.type", "kubectl-edit"]);
    assert_eq!(reverted["drift_id"], daemon.wait_for_trail("detected", "web")["drift_id"]);
    assert_eq!((web.field("/spec"), web.field("/metadata/labels/added")), (declared, json!("by-hand")));
    let note = ns.wait_for_event("DriftReverted", "web")["note"].to_string();
    for fragment in ["spec.type", "ClusterIP", "LoadBalancer", "kubectl-edit", "pause"] {
        assert!(note.contains(fragment), "{note} lacks {fragment}");
    }
    daemon.wait_for_metric("reverts_total", &[("kind", "Service"), ("result", "reverted")], 1.0);
    daemon.wait_for_metric("drift_resolved_total", &[("resolution", "reverted")], 1.0);
    assert!(daemon.metric("last_revert_timestamp_seconds", &[("name", "web")]) > 0.0);
}

#[test]
fn the_delay_leaves_room_for_somebody_else_to_undo_it() {
    let ns = reverting("delay");
    let (web, later) = (ns.deploy(&service("web")), ns.deploy(&service("later")));
    let daemon = ns.daemon().config("revert.delay = '1h'").start();
    web.edit(of_type("NodePort"));
    daemon.wait_for_state("web", "open");
    later.edit(of_type("NodePort"));
    ns.wait_for_event("DriftDetected", "later");
    web.merge("kubectl-patch", of_type("ClusterIP"));
    assert_eq!(daemon.wait_for_trail("resolved", "web")["resolution"], "undone");
    assert_eq!(daemon.metric("reverts_total", &[]), 0.0);
}

#[test]
fn what_a_change_of_type_wiped_returns_even_after_a_restart() {
    for (kind, restart) in [("ClusterIP", false), ("ExternalName", false), ("ClusterIP", true)] {
        let ns = reverting("wiped");
        let web = ns.deploy(&local_load_balancer());
        let allocated = web.field("/spec");
        let mut daemon = ns.daemon().start();
        if restart {
            eventually("the last good version to be stored", || ns.baseline("svc-web").try_get().is_some());
            daemon.kill();
        }
        let alias = (kind == "ExternalName").then_some("db.example.com");
        web.edit(json!({"spec": {"type": kind, "externalName": alias}}));
        if restart {
            daemon.restart();
        }
        daemon.wait_for_trail("reverted", "web");
        assert_eq!(web.field("/spec"), allocated, "by way of {kind}");
    }
}

#[test]
fn a_wiped_node_port_that_another_service_took_is_allocated_anew_and_the_others_return() {
    let ns = Cluster::shared().namespace("taken");
    let ports = json!([{"name": "http", "port": 80}, {"name": "admin", "port": 9000}]);
    let web = ns.deploy(&with(service("web"), json!({"spec": {"type": "NodePort", "ports": ports}})));
    let (node_port, other) = (web.field("/spec/ports/0/nodePort"), web.field("/spec/ports/1/nodePort"));
    let daemon = ns.daemon().start();
    web.edit(of_type("ClusterIP"));
    let squatter = json!({"spec": {"type": "NodePort", "ports": [{"port": 80, "nodePort": node_port}]}});
    let squatter = ns.create("kubectl-create", &with(service("squatter"), squatter));

    ns.set_mode("revert");
    daemon.wait_for_trail("reverted", "web");
    assert_eq!(web.field("/spec/type"), "NodePort");
    assert_eq!(web.field("/spec/ports/1/nodePort"), other);
    assert_eq!(squatter.field("/spec/ports/0/nodePort"), node_port);
}

#[test]
fn a_renamed_port_gets_its_name_and_its_node_port_back() {
    let ns = reverting("renamed");
    let web = ns.deploy(&with(service("web"), of_type("NodePort")));
    let ports = web.field("/spec/ports");
    let daemon = ns.daemon().start();
    web.update("kubectl-edit", |live| live["spec"]["ports"][0]["name"] = "renamed".into());
    daemon.wait_for_trail("reverted", "web");
    assert_eq!(web.field("/spec/ports"), ports);
}

/// Applied server-side, so that nobody owns the `targetPort` that the server fills in.
fn two_ports(ns: &Namespace) -> (Object, Daemon) {
    let ports = json!([{"name": "http", "port": 80}, {"name": "admin", "port": 9000}]);
    let manifest = with(service("web"), json!({"spec": {"ports": ports}}));
    let web = ns.apply("kustomize-controller", &manifest);
    (web, ns.daemon().manifests(&ns.write_manifests("web.yaml", &[manifest])).start())
}

#[test]
fn ports_that_swapped_names_get_their_own_targets_back() {
    let ns = reverting("swapped");
    let (web, daemon) = two_ports(&ns);
    let declared = web.field("/spec/ports");
    web.update("kubectl-edit", |live| {
        live["spec"]["ports"][0]["name"] = json!("admin");
        live["spec"]["ports"][1]["name"] = json!("http");
    });
    daemon.wait_for_trail("reverted", "web");
    assert_eq!(web.field("/spec/ports"), declared);
}

#[test]
fn taking_a_ports_name_away_is_no_deploy() {
    let ns = reverting("unnamed");
    let (web, daemon) = two_ports(&ns);
    let declared = web.field("/spec/ports");
    web.edit(json!({"spec": {"ports": [{"port": 80}]}}));
    assert_ne!(daemon.wait_for_trail("detected", "web")["actor"], "kustomize-controller");
    daemon.wait_for_trail("reverted", "web");
    assert_eq!(web.field("/spec/ports"), declared);
}

#[test]
fn a_pinned_node_port_returns_although_managed_fields_do_not_show_it_as_applied() {
    let ns = Cluster::shared().namespace("pinned");
    // The server records an empty protocol in the port's key as it came, and stores the port as TCP.
    let ports = json!([{"name": "http", "port": 80, "protocol": ""}]);
    let mut manifest = with(service("web"), json!({"spec": {"type": "NodePort", "ports": ports}}));
    let web = ns.apply("kustomize-controller", &manifest);
    let declared = web.field("/spec/ports");
    manifest["spec"]["ports"][0]["nodePort"] = declared[0]["nodePort"].clone();
    let daemon = ns.daemon().manifests(&ns.write_manifests("web.yaml", &[manifest])).start();
    for kind in ["ClusterIP", "NodePort"] {
        web.edit(json!({"spec": {"type": kind, "ports": [{"name": "http", "port": 81}]}}));
    }
    ns.set_mode("revert");
    daemon.wait_for_trail("reverted", "web");
    assert_eq!(web.field("/spec/ports"), declared);
}

#[test]
fn a_deleted_object_is_recreated_as_it_last_was() {
    let ns = reverting("recreate");
    let web = ns.deploy(&local_load_balancer());
    let before = web.merge("inventory", json!({"metadata": {"labels": {"scanned": "weekly"}}}));
    let daemon = ns.daemon().manifests(&ns.write_manifests("web.yaml", &[local_load_balancer()])).start();
    web.delete();
    daemon.wait_for_trail("reverted", "web");
    let after = web.get();
    assert_ne!(after["metadata"]["uid"], before["metadata"]["uid"]);
    assert_eq!([&after["spec"], &after["metadata"]["labels"]], [&before["spec"], &before["metadata"]["labels"]]);
}

#[test]
fn a_new_manifest_is_never_rolled_out() {
    let ns = reverting("rollout");
    let scaler = ns.deploy(&hpa("changed"));
    let deployed = scaler.get();
    let file = ns.write_manifests("all.yaml", &[hpa("changed")]);
    let canary = Canary::beside(&ns);
    let daemon = canary.daemon(&[&ns]).config("audit.settle = '200ms'").manifests(&file).start();

    ns.write_manifests("all.yaml", &[with(hpa("changed"), max_replicas(30)), service("new")]);
    daemon.wait_for_state("changed", "unapplied");
    daemon.wait_for_metric("drifted", &[("name", "new"), ("field", "missing")], 1.0);
    canary.wait_for_a_revert();
    assert_eq!((scaler.get(), ns.service("new").try_get()), (deployed, None));

    ns.kubectl_apply(&with(hpa("changed"), max_replicas(30))).succeeds();
    daemon.wait_for_metric("drifted", &[("name", "changed")], 0.0);
}

#[test]
fn an_apply_is_reported_and_reverted_only_when_the_config_asks() {
    let ns = reverting("applies");
    let names = ["client-side", "server-side"];
    let apply = |name: &str, bound| {
        let run = ns.kubectl_apply(&with(hpa(name), max_replicas(bound)));
        run.arg(format!("--server-side={}", name == "server-side")).succeeds();
    };
    names.iter().for_each(|name| apply(name, 8));
    let canary = Canary::beside(&ns);
    let file = ns.write_manifests("all.yaml", &names.map(hpa));
    let mut daemon = canary.daemon(&[&ns]).config("audit.settle = '200ms'").manifests(&file).start();

    for name in names {
        apply(name, 30);
        daemon.wait_for_hold(name, "deploy");
        ns.wait_for_event("RevertBlocked", name);
    }
    canary.wait_for_a_revert();
    let bounds = || names.map(|name| ns.hpa(name).field("/spec/maxReplicas"));
    assert_eq!(bounds(), [30, 30]);

    daemon.reconfigure("revert.applies = true");
    eventually_eq("both reverts", [8, 8], bounds);
}

#[test]
fn without_a_manifest_an_apply_is_the_new_intent() {
    let ns = reverting("new-intent");
    let scaler = ns.deploy(&hpa("web"));
    let daemon = ns.daemon().start();
    ns.kubectl_apply(&with(hpa("web"), max_replicas(12))).succeeds();
    scaler.edit(max_replicas(30));
    daemon.wait_for_trail("reverted", "web");
    assert_eq!(scaler.field("/spec/maxReplicas"), 12);
    assert_eq!(daemon.trail("detected", "web").len(), 1);
}

#[test]
fn without_the_right_to_patch_the_failure_names_it() {
    let ns = reverting("read-only");
    let web = ns.deploy(&service("web"));
    let rules = json!([
        {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]},
        {"apiGroups": ["events.k8s.io"], "resources": ["events"], "verbs": ["create"]},
    ]);
    let daemon = ns.daemon().kubeconfig(&ns.account("warden", rules)).start();
    web.edit(of_type("NodePort"));
    let note = ns.wait_for_event("RevertFailed", "web")["note"].to_string();
    assert!(note.contains("patch") && note.contains("services"), "{note}");
    daemon.wait_for_hold("web", "failed");
    assert_eq!(daemon.metrics().label_values("reverts_total", &[], "result"), ["failed"]);
}

#[test]
fn what_a_second_edit_leaves_out_of_a_removed_block_is_still_reverted() {
    let ns = Cluster::shared().namespace("half-back");
    let behavior = json!({"spec": {"behavior": {"scaleDown": {"stabilizationWindowSeconds": 60}}}});
    let scaler = ns.deploy(&with(hpa("web"), behavior));
    let declared = scaler.field("/spec");
    let daemon = ns.daemon().start();
    scaler.edit(json!({"spec": {"behavior": null}}));
    daemon.wait_for_trail("detected", "web");
    scaler.edit(json!({"spec": {"behavior": {"scaleUp": {"selectPolicy": "Min"}}}}));
    ns.set_mode("revert");
    eventually_eq("the revert", declared, || scaler.field("/spec"));
}

/// The update of a controller that builds the spec anew, and so omits all that the server keeps by itself.
fn put_as_declared(object: &Object, manager: &str, manifest: &Value) -> Value {
    object.update(manager, |live| live["spec"] = manifest["spec"].clone())
}

#[test]
fn an_edit_that_the_server_keeps_through_a_later_update_is_still_drift() {
    let ns = Cluster::private(&["--service-cluster-ip-range=10.96.0.0/16,fd00:10:96::/112"]).namespace("kept");
    let pinned = json!({"spec": {"ports": [{"name": "http", "port": 80, "targetPort": 8080, "nodePort": 30001}]}});
    let pinned = with(with(service("pinned"), of_type("NodePort")), pinned);
    let dual_stack = json!({"spec": {"ipFamilyPolicy": "RequireDualStack"}});
    let (web, node) = (ns.deploy(&service("web")), ns.deploy(&pinned));
    let declared = [&web, &node].map(|object| object.field("/spec"));
    // A deploy that stops declaring the policy leaves it unowned too, and is no edit.
    let deployed = ns.deploy(&with(service("deployed"), dual_stack.clone()));
    let mut daemon = ns.daemon().start();
    ns.kubectl_apply(&service("deployed")).succeeds();

    web.edit(dual_stack);
    node.update("kubectl-edit", |live| live["spec"]["ports"][0]["nodePort"] = 30002.into());
    let kept = put_as_declared(&web, "syncer", &service("web"));
    assert_eq!(kept["spec"]["clusterIPs"].as_array().map(Vec::len), Some(2));
    assert!(!kept["metadata"]["managedFields"].to_string().contains("f:ipFamilyPolicy"));
    let kept = put_as_declared(&node, "syncer", &with(service("pinned"), of_type("NodePort")));
    assert_eq!(kept["spec"]["ports"][0]["nodePort"], 30002);

    // Events of one kind are judged in order, so this one's Drift is written after the updates above were judged.
    ns.deploy(&service("later")).edit(of_type("NodePort"));
    eventually("the last Drift", || ns.drift("svc-later").try_get().is_some());
    daemon.wait_for_metric("records_pending", &[], 0.0);
    assert!(daemon.trail("resolved", "web").is_empty() && daemon.trail("resolved", "pinned").is_empty());
    let judged = verdict::Verdicts::of(ns.driftwarden(&["check"]));
    assert_eq!(judged.paths("svc/web"), ["spec.ipFamilyPolicy"]);
    assert_eq!(judged.paths("svc/pinned"), ["spec.ports[http].nodePort"]);
    assert!(judged.paths("svc/deployed").is_empty());

    daemon.restart();
    ns.set_mode("revert");
    eventually_eq("the reverts", declared, || [&web, &node].map(|object| object.field("/spec")));
    assert_eq!(daemon.wait_for_trail("reverted", "web")["actor"], "kubectl-edit");
    assert_eq!(deployed.field("/spec/ipFamilyPolicy"), "RequireDualStack");
}
