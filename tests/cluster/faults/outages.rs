//! An API server that dies, falls silent, forgets or refuses.

use super::proxy::Fault;
use super::scene::{Scene, Traffic, assert_memory_is_bounded, is_tampered, node_port, tamper, tampering};
use crate::support::{Cluster, Daemon, eventually, eventually_eq, with};

const IMPATIENT: &str = "watch.stale_after = '4s'";

#[track_caller]
fn wait_until_blind(daemon: &Daemon) {
    eventually_eq("the watch of Services", [0.0], || {
        let metrics = daemon.metrics();
        metrics.series("watch_up", &[("resource", "services")]).iter().map(|up| up.value).collect::<Vec<_>>()
    });
    assert_eq!([daemon.get("/readyz").0, daemon.get("/healthz").0], [503, 200]);
    assert_eq!(daemon.metric("objects_unknown", &[]), daemon.metric("objects", &[]));
}

#[test]
fn the_api_server_is_killed_and_restarted() {
    let cluster = Cluster::private(&[]);
    let scene = Scene::on(&cluster, "outage");
    let traffic = Traffic::prepare(&scene);
    let daemon = cluster.daemon().config("[leader]\nenabled = true\nlease_duration = '5s'").start();
    scene.wait_for_canary();
    cluster.kill_api_server();
    wait_until_blind(&daemon);
    daemon.wait_for_metric("leader", &[], 0.0);

    // Stopped, the daemon cannot be back before the changes are made.
    daemon.signal("STOP");
    cluster.start_api_server();
    traffic.send();
    daemon.signal("CONT");
    traffic.assert_invariants(&daemon);
}

#[test]
fn a_silent_watch_makes_objects_unknown_and_holds_reverts() {
    let scene = Scene::new("silence");
    let traffic = Traffic::prepare(&scene);
    let known = scene.deploy("known");
    scene.ns.set_mode("audit");
    let daemon = scene.daemon().config(IMPATIENT).start();
    tamper(&known);
    daemon.wait_for_state("known", "open");

    scene.proxy.inject(|call| call.reads("services").then_some(Fault::Silence));
    traffic.send();
    wait_until_blind(&daemon);
    let (_, reason) = daemon.get("/readyz");
    assert!(reason.contains("services"), "{reason}");
    scene.ns.set_mode("revert");
    scene.assert_held(&daemon, "known", "watch-stale");
    assert!(is_tampered(&known));

    scene.proxy.heal();
    traffic.assert_invariants(&daemon);
}

#[test]
fn lists_find_drift_while_every_watch_is_silent() {
    let scene = Scene::new("half-silence");
    let traffic = Traffic::prepare(&scene);
    let daemon = scene.daemon().config(IMPATIENT).start();
    scene.proxy.inject(|call| call.watches("services").then_some(Fault::Silence));
    traffic.send();
    eventually("a failed watch to be counted", || daemon.metric("errors_total", &[("component", "watch")]) > 0.0);
    daemon.wait_for_trail("detected", "edited");

    scene.proxy.heal();
    traffic.assert_invariants(&daemon);
}

fn changes_in_a_gap_are_found(gone: Fault) {
    let scene = Scene::new("gap");
    let traffic = Traffic::prepare(&scene);
    let [declared, retired, replaced] = ["declared", "retired", "replaced"].map(|name| scene.deploy(name));
    let daemon = scene.daemon_with(&[node_port("declared")]).start();

    scene.proxy.inject(|call| call.reads("services").then_some(Fault::Delay));
    traffic.send();
    scene.delete(&declared);
    retired.delete();
    replaced.delete();
    scene.ns.deploy(&with(node_port("replaced"), tampering()));
    tamper(&scene.deploy("newcomer"));
    ["retired", "replaced"].into_iter().for_each(|name| scene.approve(name));

    scene.proxy.inject(move |call| call.watches("services").then_some(gone));
    daemon.wait_for_trail("detected", "declared");
    assert!(!scene.proxy.calls(|call| call.lists("services")).is_empty());
    scene.proxy.heal();
    traffic.assert_invariants(&daemon);
    assert_eq!(daemon.metric("objects", &[]), 7.0);
}

#[test]
fn edits_and_deletions_before_a_410_in_the_stream_are_found() {
    changes_in_a_gap_are_found(Fault::Expiry);
}

#[test]
fn edits_and_deletions_before_a_410_status_are_found() {
    changes_in_a_gap_are_found(Fault::Status(410));
}

fn a_storm_passes(code: u16) {
    let scene = Scene::new("storm");
    let traffic = Traffic::prepare(&scene);
    let daemon = scene.daemon().config(IMPATIENT).start();

    // Writes fail first, so that reverts, records and Events are all waiting when the watches fail too.
    scene.proxy.inject(move |call| call.is_write().then_some(Fault::Status(code)));
    traffic.send();
    eventually("a second attempt", || scene.proxy.calls(|call| call.patches("edited")).len() >= 2);
    scene.proxy.inject(move |_| Some(Fault::Status(code)));
    wait_until_blind(&daemon);
    let attempts = |plural| scene.proxy.calls(|call| call.reads(plural)).len();
    eventually("several attempts to watch", || attempts("services") >= 3);
    // Nothing spins: whatever else is retried keeps to about the pace of one watch that backs off.
    let all = scene.proxy.calls(|_| true);
    assert!(all.len() < 30 * attempts("services"), "{all:#?}");
    assert_memory_is_bounded(&daemon);
    scene.assert_no_harm();

    scene.proxy.heal();
    traffic.assert_invariants(&daemon);
    assert_eq!(daemon.trail("detected", "edited").len(), 1);
}

#[test]
fn a_storm_of_429s_passes() {
    a_storm_passes(429);
}

#[test]
fn a_storm_of_500s_passes() {
    a_storm_passes(500);
}

#[test]
fn a_daemon_that_starts_in_a_storm_becomes_ready_after_it() {
    let scene = Scene::new("stormy-start");
    let traffic = Traffic::prepare(&scene);
    traffic.send();
    scene.proxy.inject(|_| Some(Fault::Status(500)));
    let daemon = scene.daemon().spawn();
    eventually("a failed list", || daemon.metric("errors_total", &[("component", "watch")]) > 0.0);
    assert_eq!(daemon.get("/readyz").0, 503);
    scene.proxy.heal();
    traffic.assert_invariants(&daemon);
}
