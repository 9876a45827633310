//! Changes that look like drift and must never be undone.

use jiff::{SignedDuration, Timestamp};

use super::proxy::{Call, Fault};
use super::release;
use super::scene::{Scene, node_port, tamper, tampering};
use crate::support::{eventually, eventually_eq, hpa, json, max_replicas, service, with};

#[test]
fn a_ci_apply_that_is_ahead_of_git_sync_stays() {
    let scene = Scene::new("ci");
    let names = ["client-side", "server-side"];
    scene.deploy(names[0]);
    scene.ns.kubectl_apply(&node_port(names[1])).arg("--server-side").succeeds();
    let daemon = scene.daemon_with(&names.map(node_port)).start();
    let next = names.map(|name| with(node_port(name), tampering()));
    scene.ns.kubectl_apply(&next[0]).succeeds();
    scene.ns.kubectl_apply(&next[1]).arg("--server-side").succeeds();
    for name in names {
        scene.approve(name);
        scene.assert_held(&daemon, name, "deploy");
    }
    scene.assert_invariants(&daemon, &names);

    scene.declare(&next);
    scene.assert_invariants(&daemon, &[]);
    assert_eq!(daemon.metric("drift_resolved_total", &[("resolution", "adopted")]), 2.0);
}

#[test]
fn a_ci_apply_that_only_removes_a_field_stays() {
    let scene = Scene::new("ci-removal");
    let before = with(node_port("web"), tampering());
    scene.ns.deploy(&before);
    let daemon = scene.daemon_with(&[before]).start();
    scene.ns.kubectl_apply(&node_port("web")).succeeds();
    scene.approve("web");
    scene.assert_held(&daemon, "web", "deploy");
    scene.assert_invariants(&daemon, &["web"]);
}

#[test]
fn a_ci_removal_stays_when_only_a_relist_shows_it() {
    let scene = Scene::new("ci-in-a-gap");
    let before = with(node_port("web"), tampering());
    scene.ns.deploy(&before);
    let daemon = scene.daemon_with(&[before]).start();
    scene.proxy.inject(|call| call.reads("services").then_some(Fault::Delay));
    scene.ns.kubectl_apply(&node_port("web")).succeeds();
    scene.approve("web");
    scene.proxy.inject(|call| call.watches("services").then_some(Fault::Expiry));
    daemon.wait_for_trail("detected", "web");
    scene.proxy.heal();
    scene.assert_held(&daemon, "web", "deploy");
    scene.assert_invariants(&daemon, &["web"]);
}

#[test]
fn an_edit_stays_when_the_end_of_revert_mode_is_heard_of_late() {
    let scene = Scene::new("late-mode");
    let web = scene.deploy("web");
    let daemon = scene.daemon().config("revert.delay = '2s'").start();
    scene.proxy.inject(|call| call.path.contains("/watch/namespaces/").then_some(Fault::Delay));
    scene.ns.set_mode("audit");
    tamper(&web);
    scene.approve("web");
    let namespace = scene.ns.itself().path();
    eventually("a second attempt", || scene.proxy.calls(|call| call.path == namespace).len() >= 2);
    scene.proxy.heal();
    daemon.wait_for_metric("namespace_mode", &[("mode", "audit")], 1.0);
    scene.assert_no_harm();
}

#[test]
fn an_argo_cd_prune_stays() {
    let scene = Scene::new("prune");
    let tracking = json!({"metadata": {"annotations": {"argocd.argoproj.io/tracking-id": "shop:/Service:shop/web"}}});
    let web = scene.ns.apply("argocd-controller", &with(node_port("web"), tracking));
    let daemon = scene.daemon_with(&[node_port("web")]).start();
    web.delete();
    scene.approve("web");
    scene.assert_held(&daemon, "web", "gitops-tracked");
    scene.assert_invariants(&daemon, &["web"]);

    scene.declare(&[service("canary")]);
    scene.assert_invariants(&daemon, &[]);
}

/// Takes a release through an upgrade that changes, adds and drops objects, a rollback and an uninstall.
fn helm_has_its_way(scene: &Scene, secrets: Option<Fault>) {
    let ns = &scene.ns;
    let first = [with(node_port("web"), tampering()), node_port("dropped"), hpa("web")];
    let second = [node_port("web"), node_port("added"), with(hpa("web"), max_replicas(20))];
    release::upgrade(ns, &first).succeeds();
    let daemon = scene.daemon().config("audit.settle = '100ms'").start();
    let steps = [
        release::upgrade(ns, &second),
        ns.helm(4, &["rollback", release::NAME, "1"]),
        ns.helm(4, &["uninstall", release::NAME]),
    ];
    for step in steps {
        scene.proxy.inject(move |call| secrets.filter(|_| call.watches("secrets")));
        step.succeeds();
        ["web", "dropped", "added"].into_iter().for_each(|name| scene.approve(name));
        if secrets.is_some() {
            scene.proxy.wait_for("a fresh read of the release", |call| call.lists("secrets"));
        }
        scene.proxy.heal();
        scene.assert_invariants(&daemon, &[]);
        let is_audited = |call: &Call| call.path.contains("/services") || call.path.contains("/horizontalpod");
        let writes = scene.proxy.calls(|call| call.is_write() && is_audited(call) && !call.patches("canary"));
        assert!(writes.is_empty(), "{writes:#?}");
    }
}

#[test]
fn a_helm_upgrade_rollback_and_uninstall_stay() {
    helm_has_its_way(&Scene::new("helm"), None);
}

#[test]
fn helms_changes_stay_when_the_release_is_heard_of_late() {
    helm_has_its_way(&Scene::new("helm-late"), Some(Fault::Delay));
}

#[test]
fn a_month_old_hotfix_stays_when_the_namespace_is_switched_to_revert() {
    let scene = Scene::new("hotfix");
    scene.ns.set_mode("audit");
    let [old, fresh] = ["old", "fresh"].map(|name| scene.deploy(name));
    [&old, &fresh].into_iter().for_each(tamper);
    let mut entries = old.field("/metadata/managedFields");
    for entry in entries.as_array_mut().expect("managed fields") {
        let days = if entry["manager"] == "kubectl-edit" { 30 } else { 60 };
        entry["time"] = format!("{:.0}", Timestamp::now() - SignedDuration::from_hours(24 * days)).into();
    }
    // The server drops a write that changes nothing but these times.
    old.merge("tests", json!({"metadata": {"managedFields": entries, "labels": {"aged": "true"}}}));
    scene.approve("old");
    let mut daemon = scene.daemon().start();
    daemon.wait_for_state("old", "open");

    scene.ns.set_mode("revert");
    scene.assert_held(&daemon, "old", "too-old");
    scene.assert_invariants(&daemon, &["old"]);
    daemon.restart();
    scene.assert_invariants(&daemon, &["old"]);
}

#[test]
fn the_selector_key_of_argo_rollouts_survives_the_revert_of_a_selector_edit() {
    let scene = Scene::new("rollouts");
    let web = scene.deploy("web");
    let daemon = scene.daemon().start();
    let point_at = |hash| {
        web.merge("rollouts-controller", json!({"spec": {"selector": {"rollouts-pod-template-hash": hash}}}));
    };
    point_at("5d8f");
    scene.protect(web.clone());
    web.edit(json!({"spec": {"selector": {"app": "debug", "extra": "key"}}}));
    scene.assert_invariants(&daemon, &[]);

    // A promotion between the edit and its revert: the key keeps its new value, not that of the last good version.
    scene.proxy.inject(|call| call.patches("web").then_some(Fault::Delay));
    web.edit(json!({"spec": {"selector": {"app": "debug"}}}));
    scene.proxy.wait_for("the revert", |call| call.patches("web"));
    point_at("7c4b");
    scene.proxy.heal();
    let promoted = json!({"app": "web", "rollouts-pod-template-hash": "7c4b"});
    eventually_eq("the selector", promoted, || web.field("/spec/selector"));
}
