//! Another writer gets in between a read and the write that rests on it.

use super::proxy::{Call, Fault};
use super::scene::{Scene, node_port, tamper, tampering};
use crate::support::{Daemon, Object, eventually, json, with};

/// Edits `web`, and runs `write` after the daemon has sent its revert and before the server gets it.
fn race(scene: &Scene, write: impl FnOnce(&Object)) -> Daemon {
    let web = scene.deploy("web");
    let daemon = scene.daemon().start();
    scene.proxy.inject(|call| call.patches("web").then_some(Fault::Delay));
    tamper(&web);
    scene.proxy.wait_for("the revert", |call| call.patches("web"));
    write(&web);
    scene.proxy.heal();
    scene.assert_invariants(&daemon, &[]);
    assert!(daemon.trail("revert-failed", "web").is_empty());
    daemon
}

#[test]
fn a_deploy_between_judgement_and_patch_wins() {
    let scene = Scene::new("race-deploy");
    race(&scene, |_| {
        scene.ns.kubectl_apply(&with(node_port("web"), tampering())).succeeds();
        scene.approve("web");
    });
}

#[test]
fn a_replacement_between_judgement_and_patch_is_left_alone() {
    let scene = Scene::new("race-replace");
    race(&scene, |web| {
        web.delete();
        scene.ns.deploy(&with(node_port("web"), tampering()));
        scene.approve("web");
    });
}

#[test]
fn an_unrelated_write_between_judgement_and_patch_is_kept() {
    let scene = Scene::new("race-label");
    let daemon = race(&scene, |web| _ = web.merge("labeller", json!({"metadata": {"labels": {"team": "shop"}}})));
    assert_eq!(scene.ns.service("web").field("/metadata/labels/team"), "shop");
    daemon.wait_for_trail_count("reverted", "web", 1);
}

#[test]
fn accept_tries_again_when_the_daemon_has_written_the_baseline_first() {
    let scene = Scene::new("accept-conflict");
    let web = scene.ns.apply("kustomize-controller", &node_port("web"));
    let record = scene.ns.baseline("svc-web");
    let daemon = scene.ns.daemon().config("max_mode = 'audit'").start();
    tamper(&web);
    daemon.wait_for_trail("detected", "web");
    eventually("the Baseline", || record.try_get().is_some());
    let is_store = |call: &Call| call.is_write() && call.path.contains("/baselines/");
    scene.proxy.inject(move |call| is_store(call).then_some(Fault::Delay));
    std::thread::scope(|threads| {
        threads.spawn(|| scene.proxy.kubeconfig.driftwarden(&["accept", "svc/web"]).succeeds());
        scene.proxy.wait_for("the write of the baseline", is_store);
        record.edit(json!({"metadata": {"labels": {"written": "first"}}}));
        scene.proxy.heal();
    });
    assert!(scene.proxy.calls(is_store).len() > 1);
    daemon.wait_for_trail("accepted", "web");
}
