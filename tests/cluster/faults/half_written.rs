//! Files that are caught while they are written, or are broken when the daemon starts.

use super::scene::{MANIFESTS, Scene, is_tampered, node_port, tamper, wait_until_restored};
use crate::support::namespace::replace_file;
use crate::support::{Daemon, eventually, eventually_eq, service};

#[track_caller]
fn wait_for_doubt(daemon: &Daemon) {
    daemon.wait_for_log("the doubt", |line| line["message"].as_str().is_some_and(|it| it.contains("half written")));
}

#[test]
fn the_kill_switch_holds_while_its_file_is_empty_and_lifts_once_that_lasts() {
    let scene = Scene::new("empty-config");
    let web = scene.deploy("web");
    let daemon = scene.daemon().config("max_mode = 'audit'").start();
    tamper(&web);
    daemon.wait_for_state("web", "open");

    let whole = std::fs::read_to_string(daemon.config_file()).unwrap();
    replace_file(&daemon.config_file(), "");
    wait_for_doubt(&daemon);
    replace_file(&daemon.config_file(), &whole);
    daemon.wait_for_log("the reload", |line| line["message"] == "reloaded the configuration");
    assert!(is_tampered(&web) && !daemon.log_text().contains("the mode is revert"));

    replace_file(&daemon.config_file(), &whole.replace("max_mode = \"audit\"", ""));
    wait_until_restored(&web);
}

#[test]
fn a_shorter_config_holds_reverts_at_once() {
    let scene = Scene::new("shorter-config");
    let web = scene.deploy("web");
    let daemon = scene.daemon().config("revert.delay = '1h'\naudit.settle = '10s'").start();
    tamper(&web);
    daemon.wait_for_state("web", "open");
    let whole = std::fs::read_to_string(daemon.config_file()).unwrap();
    replace_file(&daemon.config_file(), &whole.replace("settle = \"10s\"", ""));
    assert_eq!(daemon.wait_for_trail("held", "web")["reason"], "config-changing");
    daemon.wait_for_state("web", "open");
}

#[test]
fn a_manifest_that_is_empty_for_a_moment_ends_no_drift() {
    let scene = Scene::new("empty-manifest");
    let web = scene.protect(scene.ns.create("kubectl-create", &node_port("web")));
    let file = scene.ns.write_manifests("apps/web.yaml", &[node_port("web")]);
    scene.ns.write_manifests("apps/canary.yaml", &[service("canary")]);
    let mut daemon = scene.daemon().manifests(file.parent().unwrap()).config("revert.delay = '1h'").start();
    tamper(&web);
    daemon.wait_for_state("web", "open");

    replace_file(&file, "");
    wait_for_doubt(&daemon);
    scene.ns.write_manifests("apps/web.yaml", &[node_port("web")]);
    daemon.reconfigure("revert.delay = '100ms'");
    scene.assert_invariants(&daemon, &[]);
    assert_eq!(daemon.trail("detected", "web").len(), 1);
    assert_eq!(daemon.wait_for_trail("resolved", "web")["resolution"], "reverted");
}

#[test]
fn in_a_pod_it_starts_with_a_broken_manifest_and_holds_what_that_may_declare() {
    let scene = Scene::new("broken-at-start");
    let [open, later] = ["open", "later"].map(|name| scene.ns.create("kubectl-create", &node_port(name)));
    let (sound, applied) = (scene.deploy("sound"), scene.deploy("applied"));
    let declare = || scene.declare(&[node_port("open"), node_port("later")]);
    let others = scene.ns.write_manifests("sound.yaml", &[node_port("sound")]);
    let builder = scene.daemon().manifests(&declare()).manifests(&others);
    let first = builder.clone().config("max_mode = 'audit'").start();
    tamper(&open);
    eventually("the records", || {
        scene.ns.drift("svc-open").try_get().and(scene.ns.baseline("svc-later").try_get()).is_some()
    });
    first.terminate();

    scene.ns.write(MANIFESTS, "kind: Service\nspec: [unclosed\n");
    assert_eq!(builder.clone().spawn().wait_for_exit().code(), Some(2));
    let in_pod = builder.env("KUBERNETES_SERVICE_HOST", "127.0.0.1");
    assert_eq!(in_pod.clone().arg("--allow-broken-manifests=false").spawn().wait_for_exit().code(), Some(2));
    let daemon = in_pod.start();
    assert_eq!(daemon.metric("intent_errors", &[("source", "manifest")]), 1.0);
    assert!(daemon.log_text().contains("manifests.yaml:2"));
    [&later, &applied, &sound].into_iter().for_each(tamper);
    wait_until_restored(&sound);
    ["open", "applied"].iter().for_each(|name| daemon.wait_for_hold(name, "intent-unreadable"));
    assert!([&open, &later, &applied].into_iter().all(is_tampered));

    declare();
    [&open, &later, &applied].into_iter().for_each(wait_until_restored);
    assert_eq!(daemon.trail("detected", "open").len(), 0);
    eventually_eq("the errors", 0.0, || daemon.metric("intent_errors", &[]));
}
