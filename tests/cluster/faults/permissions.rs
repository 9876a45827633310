//! Running on a Role alone, and on one that changes.

use super::owner;
use super::scene::{Scene, Traffic, is_tampered};
use crate::support::fixtures::rule;
use crate::support::{Cluster, Daemon, Kubeconfig, eventually, eventually_eq, json};

const ALL: &[&str] = &["get", "list", "watch", "patch", "create"];

/// Binds the daemon's account to a Role with these verbs on Services.
fn grant(scene: &Scene, verbs: &[&str]) -> Kubeconfig {
    let rules = json!([
        rule("", &["services"], verbs),
        rule("autoscaling", &["horizontalpodautoscalers"], ALL),
        rule("", &["namespaces"], &["get", "watch"]),
        rule("", &["secrets"], &["list", "watch"]),
        rule("faults.example.com", &["shops"], &["list", "watch"]),
        rule("driftwarden.io", &["baselines", "drifts"], &["get", "list", "watch", "create", "update", "delete"]),
        rule("events.k8s.io", &["events"], &["create"]),
        rule("coordination.k8s.io", &["leases"], &["get", "create", "update"]),
    ]);
    scene.ns.account("driftwarden", rules)
}

/// Takes a verb away, and waits until the authorizer knows.
fn revoke(scene: &Scene, verb: &str) {
    let account = grant(scene, &ALL.iter().copied().filter(|kept| *kept != verb).collect::<Vec<_>>());
    eventually("the right to go", || {
        account.kubectl(&["auth", "can-i", verb, "services"]).output().stdout.starts_with("no")
    });
}

fn start(scene: &Scene, config: &str) -> Daemon {
    scene.ns.daemon().kubeconfig(&grant(scene, ALL)).config(config).start()
}

#[test]
fn a_role_alone_is_enough_for_one_namespace() {
    let scene = Scene::new("role");
    let traffic = Traffic::prepare(&scene);
    let daemon = start(&scene, "leader.enabled = true");
    traffic.send();
    traffic.assert_invariants(&daemon);
    scene.ns.wait_for_event("DriftReverted", "edited");
    assert_eq!(daemon.metric("errors_total", &[]), 0.0, "{}", daemon.log_text());

    scene.ns.set_mode("audit");
    daemon.wait_for_metric("namespace_mode", &[("mode", "audit")], 1.0);
}

#[test]
fn the_right_to_patch_is_removed_and_restored() {
    let scene = Scene::new("no-patch");
    let traffic = Traffic::prepare(&scene);
    let daemon = start(&scene, "");
    revoke(&scene, "patch");
    traffic.send();
    let note = scene.ns.wait_for_event("RevertFailed", "edited")["note"].to_string();
    assert!(note.contains("cannot patch") && note.contains("Grant patch on services"), "{note}");
    scene.assert_held(&daemon, "edited", "failed");

    grant(&scene, ALL);
    traffic.assert_invariants(&daemon);
}

#[test]
fn the_right_to_watch_is_removed_and_restored() {
    let scene = Scene::new("no-watch");
    let traffic = Traffic::prepare(&scene);
    let daemon = start(&scene, "watch.stale_after = '4s'");
    // A watch that is open outlives the right, so the daemon learns of the loss when it renews one.
    let account = grant(&scene, &["get", "patch", "create"]);
    eventually_eq("/readyz", 503, || daemon.get("/readyz").0);
    daemon.wait_for_metric("watch_up", &[("resource", "services")], 0.0);
    daemon.wait_for_metric("objects_unknown", &[("kind", "Service")], 4.0);
    assert_eq!(daemon.metric("errors_total", &[("component", "forbidden")]), 1.0);
    account.driftwarden(&["check"]).exits(2).says(&["forbidden"]);
    traffic.send();
    assert!(is_tampered(&traffic.edited));

    grant(&scene, ALL);
    traffic.assert_invariants(&daemon);
    assert_eq!(daemon.metric("objects_unknown", &[]), 0.0);
}

#[test]
fn a_child_is_recreated_where_blocking_its_owners_deletion_takes_a_right() {
    let cluster = Cluster::private(&["--enable-admission-plugins=OwnerReferencesPermissionEnforcement"]);
    let scene = Scene::on(&cluster, "owner-rights");
    let (shop, child) = owner::shop(&scene.ns, "shop");
    let child = scene.protect(child);
    let daemon = start(&scene, &owner::profile_config(&scene.ns));
    revoke(&scene, "create");
    scene.delete(&child);
    let note = scene.ns.wait_for_event("RevertFailed", "shop")["note"].to_string();
    assert!(note.contains("Grant create on services"), "{note}");

    grant(&scene, ALL);
    scene.assert_invariants(&daemon, &[]);
    let reference = child.field("/metadata/ownerReferences/0");
    assert_eq!([&reference["uid"], &reference["controller"]], [&shop.field("/metadata/uid"), &json!(true)]);
    assert_eq!(reference.get("blockOwnerDeletion"), None);
    eventually_eq("the hand-back", owner::OPERATOR, || child.field("/metadata/managedFields/0/manager"));
}
