//! Each reason not to revert, in the metrics, the Drift object and `explain`.
//!
//! `paused`, `suspended`, `failed`, `watch-stale`, `going-away`, `gitops-tracked`, `owner-rejected`, `too-old` and
//! `cross-namespace` are shown beside the situations that cause them.

use super::owner::{self, OPERATOR};
use super::proxy::{Fault, Proxy};
use super::release;
use super::scene::{MANIFESTS, Scene, node_port, tamper, tampering, wait_until_restored};
use crate::support::fixtures::selecting;
use crate::support::{eventually, json, with};

#[test]
fn a_deployers_change_is_held() {
    let scene = Scene::new("deploy");
    let web = scene.deploy("web");
    let daemon = scene.daemon_with(&[node_port("web")]).start();
    web.merge("argocd-controller", tampering());
    scene.approve("web");
    scene.assert_held(&daemon, "web", "deploy");
    daemon.wait_for_state("web", "held");
    let note = scene.ns.wait_for_event("RevertBlocked", "web")["note"].to_string();
    assert!(note.contains("spec.publishNotReadyAddresses") && note.contains("argocd-controller"), "{note}");
    scene.assert_invariants(&daemon, &["web"]);
}

#[test]
fn a_baseline_alone_reverts_only_an_editors_change() {
    let scene = Scene::new("editors");
    let [scripted, edited] = ["scripted", "edited"].map(|name| scene.protect(owner::shop(&scene.ns, name).1));
    let daemon = scene.daemon().start();
    scripted.merge("some-controller", tampering());
    tamper(&edited);
    scene.assert_held(&daemon, "scripted", "not-an-editor");
    scene.assert_invariants(&daemon, &["scripted"]);
}

#[test]
fn an_edit_is_held_once_the_owner_has_changed_too() {
    let scene = Scene::new("owner-changed");
    let (shop, web) = owner::shop(&scene.ns, "web");
    scene.ns.set_mode("audit");
    let daemon = scene.daemon().start();
    tamper(&scene.protect(web));
    daemon.wait_for_state("web", "open");
    shop.edit(json!({"spec": {"publish": true}}));
    let drift = scene.ns.drift("svc-web");
    eventually("the hint to accept", || drift.field("/spec/hint").to_string().contains("accept"));
    scene.ns.set_mode("revert");
    scene.assert_held(&daemon, "web", "owner-changed");
    scene.assert_invariants(&daemon, &["web"]);
}

#[test]
fn a_foreign_value_at_first_sight_has_nothing_to_go_back_to() {
    let scene = Scene::new("first-sight");
    let (_, web) = owner::shop(&scene.ns, "web");
    tamper(&scene.protect(web));
    let daemon = scene.daemon().start();
    scene.assert_held(&daemon, "web", "unknown-expected");
    scene.assert_invariants(&daemon, &["web"]);
}

#[test]
fn a_manifest_that_was_never_deployed_is_not_rolled_out() {
    let scene = Scene::new("never-matched");
    let web = scene.deploy("web");
    let daemon = scene.daemon_with(&[with(node_port("web"), selecting("next")), node_port("unborn")]).start();
    for name in ["web", "unborn"] {
        scene.approve(name);
        daemon.wait_for_state(name, "unapplied");
    }
    scene.assert_invariants(&daemon, &["web", "unborn"]);

    web.edit(selecting("debug"));
    scene.approve("web");
    scene.assert_held(&daemon, "web", "never-matched");
    scene.assert_invariants(&daemon, &["web", "unborn"]);
}

#[test]
fn a_removal_from_before_the_start_is_of_unknown_age() {
    let scene = Scene::new("unknown-age");
    let web = scene.protect(scene.ns.deploy(&with(node_port("web"), tampering())));
    web.edit(json!({"spec": {"publishNotReadyAddresses": null}}));
    let daemon = scene.daemon().start();
    scene.assert_held(&daemon, "web", "unknown-age");
    scene.assert_invariants(&daemon, &["web"]);

    scene.ns.driftwarden(&["revert", "svc/web"]).succeeds();
    scene.assert_invariants(&daemon, &[]);
}

#[test]
fn a_rule_can_report_without_reverting() {
    let scene = Scene::new("report-only");
    let web = scene.deploy("web");
    let rule = "[[ignore]]\nname = 'web'\nfields = ['spec']\nreport = true\nreason = 'under review'";
    let daemon = scene.daemon().config(rule).start();
    tamper(&web);
    scene.assert_held(&daemon, "web", "report-only");
    scene.assert_invariants(&daemon, &["web"]);
}

#[test]
fn unreadable_intent_holds_until_it_is_repaired() {
    let scene = Scene::new("unreadable");
    let (_, web) = owner::shop(&scene.ns, "web");
    let daemon = scene.daemon().start();
    let annotate = |value| {
        web.merge(OPERATOR, json!({"metadata": {"annotations": {"banzaicloud.com/last-applied": value}}}));
    };
    annotate(Some("{ cut off"));
    tamper(&scene.protect(web.clone()));
    scene.assert_held(&daemon, "web", "intent-unreadable");
    scene.assert_invariants(&daemon, &["web"]);

    annotate(None);
    scene.assert_invariants(&daemon, &[]);
}

#[test]
fn a_broken_manifest_holds_until_it_is_repaired() {
    let scene = Scene::new("broken-manifest");
    let web = scene.deploy("web");
    let daemon = scene.daemon_with(&[node_port("web")]).start();
    scene.ns.write(MANIFESTS, "kind: [Service");
    daemon.wait_for_metric("intent_errors", &[("source", "manifest")], 1.0);
    tamper(&web);
    daemon.wait_for_hold("web", "intent-unreadable");
    scene.assert_invariants(&daemon, &["web"]);

    scene.declare(&[node_port("web")]);
    scene.assert_invariants(&daemon, &[]);
}

#[test]
fn a_pending_release_holds_until_helm_has_finished() {
    let scene = Scene::new("pending");
    let ns = &scene.ns;
    release::upgrade(ns, &[node_port("web"), node_port("api")]).succeeds();
    let web = scene.protect(ns.service("web"));
    let daemon = scene.daemon().start();

    let slow = Proxy::start(&ns.cluster, &ns.name);
    slow.inject(|call| call.patches("api").then_some(Fault::Delay));
    let upgrade = release::upgrade_as(&slow.kubeconfig, ns, &[node_port("web"), with(node_port("api"), tampering())]);
    let helm = std::thread::spawn(|| upgrade.succeeds());
    slow.wait_for("Helm's first write", |call| call.patches("api"));
    tamper(&web);
    scene.assert_held(&daemon, "web", "release-pending");
    scene.assert_invariants(&daemon, &["web"]);

    slow.heal();
    helm.join().expect("the upgrade succeeds");
    scene.approve("api");
    scene.assert_invariants(&daemon, &[]);
}

#[test]
fn a_failed_upgrade_holds_until_the_rollback() {
    let scene = Scene::new("failed-release");
    let ns = &scene.ns;
    release::upgrade(ns, &[node_port("web"), node_port("api")]).succeeds();
    let web = scene.protect(ns.service("web"));
    let daemon = scene.daemon().start();
    let invalid = with(node_port("api"), json!({"spec": {"sessionAffinity": "Sticky"}}));
    release::upgrade(ns, &[node_port("web"), invalid]).exits(1).says(&["Sticky"]);
    tamper(&web);
    scene.assert_held(&daemon, "web", "release-failed");
    scene.assert_invariants(&daemon, &["web"]);

    ns.helm(4, &["rollback", release::NAME, "1"]).succeeds();
    wait_until_restored(&web);
    scene.assert_invariants(&daemon, &[]);
}
