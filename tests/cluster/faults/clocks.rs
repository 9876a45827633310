//! A daemon or a command on a machine whose clock is wrong. libfaketime moves that process's wall clock alone.

use std::ffi::OsString;

use jiff::{SignedDuration, Timestamp};

use super::scene::{Scene, is_tampered, node_port, tamper, wait_until_restored};
use crate::support::{Daemon, DaemonBuilder, Run, eventually, eventually_eq, json, tool};

/// The variables that make a process's clock off by what the scene's file `clock` says, such as `+2h`.
fn wrong_clock(scene: &Scene, offset: &str) -> [(&'static str, OsString); 4] {
    [
        ("LD_PRELOAD", tool("libfaketime").into()),
        ("FAKETIME_TIMESTAMP_FILE", scene.ns.write("clock", offset).into()),
        ("FAKETIME_NO_CACHE", "1".into()),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1".into()),
    ]
}

fn daemon_at(scene: &Scene, offset: &str) -> DaemonBuilder {
    wrong_clock(scene, offset).into_iter().fold(scene.daemon(), |daemon, (name, value)| daemon.env(name, value))
}

fn command_at(scene: &Scene, offset: &str, args: &[&str]) -> Run {
    // Through the proxy, since the server's certificate is not yet valid for a clock that is behind.
    wrong_clock(scene, offset)
        .into_iter()
        .fold(scene.proxy.kubeconfig.driftwarden(args), |run, (name, value)| run.env(name, value))
}

/// How many hours the line's own timestamp is ahead.
fn hours_ahead(daemon: &Daemon, event: &str, name: &str) -> i64 {
    let logged: Timestamp = daemon.wait_for_trail(event, name)["timestamp"].as_str().unwrap().parse().unwrap();
    (logged.duration_since(Timestamp::now()) + SignedDuration::from_mins(30)).as_hours()
}

#[test]
fn a_clock_that_jumps_ahead_and_back_ends_no_pause_and_stalls_no_revert() {
    let scene = Scene::new("clock-jump");
    let [paused, web] = ["paused", "web"].map(|name| scene.deploy(name));
    let daemon = daemon_at(&scene, "+0").config("revert.max_per_minute = 2").start();
    scene.ns.driftwarden(&["pause", "svc/paused", "--for", "1h"]).succeeds();
    tamper(&paused);
    daemon.wait_for_hold("paused", "paused");

    scene.ns.write("clock", "+2h");
    tamper(&web);
    assert_eq!(hours_ahead(&daemon, "reverted", "web"), 2);
    scene.wait_for_canary();
    scene.ns.write("clock", "+0");
    // The rate limit is used up, and opens again after a minute rather than after two hours.
    tamper(&web);
    wait_until_restored(&web);
    assert!(is_tampered(&paused) && daemon.trail("resumed", "paused").is_empty());
}

#[test]
fn a_clock_that_is_wrong_from_the_start_gives_way_to_the_servers() {
    let scene = Scene::new("clock-wrong");
    let web = scene.deploy("web");
    command_at(&scene, "-2h", &["pause", &format!("ns/{}", scene.ns.name), "--for", "1h"]).succeeds();
    tamper(&web);
    let daemon = daemon_at(&scene, "+2h").start();
    assert_eq!(hours_ahead(&daemon, "held", "web"), 2);
    daemon.wait_for_hold("web", "paused");
    assert!(daemon.log_text().contains("this machine's clock is off the API server's"));
}

#[test]
fn an_accept_counts_whatever_time_the_one_before_it_has() {
    let scene = Scene::new("clock-accept");
    scene.ns.set_mode("audit");
    let (web, record) = (scene.ns.apply("kustomize-controller", &node_port("web")), scene.ns.baseline("svc-web"));
    let daemon = scene.daemon().start();
    eventually("the Baseline", || record.try_get().is_some());
    // What an earlier release wrote from a machine whose clock was ahead.
    record.merge("tests", json!({"spec": {"accepted": {"at": "2999-01-01T00:00:00Z", "fields": []}}}));
    daemon.wait_for_trail("accepted", "web");

    tamper(&web);
    daemon.wait_for_trail("detected", "web");
    scene.ns.driftwarden(&["accept", "svc/web"]).succeeds();
    assert_eq!(daemon.wait_for_trail("resolved", "web")["resolution"], "adopted");
    eventually_eq("the baseline", true, || record.field("/spec/baseline/document/spec/publishNotReadyAddresses"));
}
