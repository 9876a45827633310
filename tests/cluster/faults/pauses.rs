//! A pause stops reverts and never detection, whether a command or an annotation asks for it.

use jiff::{SignedDuration, Timestamp};

use super::owner::{self, OPERATOR};
use super::scene::{Scene, tamper};
use crate::support::{Run, json};

const UNTIL: &str = "driftwarden.io/pause-until";

fn annotate(scene: &Scene, target: &str, annotations: &[&str]) -> Run {
    scene.ns.kubectl(&["annotate", "--overwrite", target]).args(annotations)
}

fn until(seconds: i64) -> String {
    format!("{UNTIL}={:.0}", Timestamp::now() + SignedDuration::from_secs(seconds))
}

#[derive(Clone, Copy)]
enum Means {
    Command,
    Kubectl,
}

/// `subject` names what is paused, in the log and in the metrics. `covered` are the Services that it spares.
fn pause_and_resume(scene: &Scene, means: Means, (kind, subject): (&str, &str), covered: &[&str]) {
    let target = format!("{kind}/{subject}");
    let (pause, resume) = match means {
        Means::Command => (
            scene.ns.driftwarden(&["pause", &target, "--for", "2h", "--reason", "incident 7"]),
            scene.ns.driftwarden(&["resume", &target]),
        ),
        Means::Kubectl => (
            annotate(scene, &target, &[&until(7200), "driftwarden.io/pause-reason=incident 7"]),
            annotate(scene, &target, &[&format!("{UNTIL}-")]),
        ),
    };
    let services = ["web", "api"].map(|name| scene.deploy(name));
    let daemon = scene.daemon().start();
    pause.succeeds();
    let line = daemon.wait_for_trail("paused", subject);
    assert!(line["message"].to_string().contains("incident 7"), "{line}");
    assert!(daemon.metric("pause_until_timestamp_seconds", &[("name", subject)]) > Timestamp::now().as_second() as f64);

    services.iter().for_each(tamper);
    scene.ns.wait_for_event("DriftDetected", "web");
    covered.iter().for_each(|name| scene.assert_held(&daemon, name, "paused"));
    scene.ns.driftwarden(&["explain", "svc/web"]).succeeds().says(&["incident 7"]);
    if kind == "svc" {
        scene.assert_invariants(&daemon, covered);
    }
    assert_eq!(scene.proxy.calls(|call| covered.iter().any(|name| call.patches(name))).len(), 0);

    resume.succeeds();
    daemon.wait_for_trail("resumed", subject);
    scene.assert_invariants(&daemon, &[]);
    assert!(daemon.metrics().series("pause_until_timestamp_seconds", &[]).is_empty());
}

#[test]
fn an_object_is_paused_and_resumed_by_command() {
    pause_and_resume(&Scene::new("pause"), Means::Command, ("svc", "web"), &["web"]);
}

#[test]
fn an_object_is_paused_and_resumed_by_kubectl() {
    pause_and_resume(&Scene::new("pause"), Means::Kubectl, ("svc", "web"), &["web"]);
}

#[test]
fn a_namespace_is_paused_and_resumed_by_command() {
    let scene = Scene::new("pause");
    pause_and_resume(&scene, Means::Command, ("ns", &scene.ns.name), &["web", "api"]);
}

#[test]
fn a_namespace_is_paused_and_resumed_by_kubectl() {
    let scene = Scene::new("pause");
    pause_and_resume(&scene, Means::Kubectl, ("ns", &scene.ns.name), &["web", "api"]);
}

#[test]
fn a_pause_outlives_an_owners_rewrite_and_a_restart() {
    let scene = Scene::new("pause-rewrite");
    let web = scene.protect(owner::shop(&scene.ns, "web").1);
    let mut daemon = scene.daemon().start();
    scene.ns.driftwarden(&["pause", "svc/web", "--for", "2h", "--reason", "debugging"]).succeeds();
    let rewritten = web.update(OPERATOR, |service| service["metadata"]["annotations"] = json!({}));
    assert!(rewritten["metadata"]["annotations"][UNTIL].is_null());
    tamper(&web);
    scene.assert_held(&daemon, "web", "paused");
    scene.assert_invariants(&daemon, &["web"]);

    daemon.restart();
    scene.assert_held(&daemon, "web", "paused");
    scene.assert_invariants(&daemon, &["web"]);

    scene.ns.driftwarden(&["resume", "svc/web"]).succeeds();
    scene.assert_invariants(&daemon, &[]);
}

#[test]
fn a_pause_warns_before_it_ends_on_an_open_drift_and_then_ends() {
    let scene = Scene::new("pause-expiry");
    let [web, _] = ["web", "calm"].map(|name| scene.deploy(name));
    let daemon = scene.daemon().start();
    annotate(&scene, "svc/web", &[&until(7200)]).succeeds();
    tamper(&web);
    daemon.wait_for_hold("web", "paused");
    assert!(daemon.trail("pause-expiring", "web").is_empty());

    // The warning is due ten minutes before the end.
    for target in ["svc/calm", "svc/web"] {
        annotate(&scene, target, &[&until(602)]).succeeds();
    }
    let warning = scene.ns.wait_for_event("PauseExpiring", "web");
    assert_eq!(warning["type"], "Warning");
    scene.assert_invariants(&daemon, &["web"]);
    assert_eq!(["web", "calm"].map(|name| daemon.trail("pause-expiring", name).len()), [1, 0]);

    annotate(&scene, "svc/web", &[&until(3)]).succeeds();
    daemon.wait_for_trail("resumed", "web");
    scene.assert_invariants(&daemon, &[]);
}

#[test]
fn a_mistyped_time_still_pauses_and_says_so() {
    let scene = Scene::new("pause-typo");
    let web = scene.deploy("web");
    let daemon = scene.daemon().start();
    annotate(&scene, "svc/web", &[&format!("{UNTIL}=tomorrow")]).succeeds();
    tamper(&web);
    scene.ns.wait_for_event("InvalidPause", "web");
    scene.assert_held(&daemon, "web", "paused");
    scene.assert_invariants(&daemon, &["web"]);
}
