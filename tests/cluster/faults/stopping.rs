//! The trail has every write, whatever interrupts the daemon.

use super::proxy::{Call, Fault};
use super::scene::{Scene, is_tampered, tamper, wait_until_restored};
use crate::support::fixtures::headless;
use crate::support::{Daemon, Value, eventually, json};

fn last_line(daemon: &Daemon) -> Value {
    daemon.wait_for_log("the last line", |line| line["message"] == "stopped")
}

#[test]
fn through_stops_in_a_flood_every_revert_has_its_line_and_its_event_or_is_counted() {
    let scene = Scene::new("stopped-flood");
    let manifest = |number| headless(&format!("web-{number}"));
    let services: Vec<_> = (0..120).map(|number| scene.ns.deploy(&manifest(number))).collect();
    services.iter().for_each(tamper);
    let (mut lines, mut dropped) = (0, 0);
    for _ in 0..3 {
        let daemon = scene.daemon().config("revert.max_per_minute = 100000").spawn();
        let logged = || daemon.log().iter().filter(|line| line["event"] == "reverted").count();
        let waiting = services.len() - lines;
        eventually("some reverts", || logged() >= waiting.min(10) && daemon.get("/healthz").0 == 200);
        assert!(daemon.terminate().success());
        (lines, dropped) =
            (lines + logged(), dropped + last_line(&daemon)["events_dropped"].as_u64().unwrap() as usize);
    }
    assert_eq!(lines, services.iter().filter(|service| !is_tampered(service)).count());
    let events = scene.ns.cluster.api.list("events.k8s.io/v1", "Event", &scene.ns.name);
    let published = events.iter().filter(|event| event["reason"] == "DriftReverted").count();
    assert!(published <= lines && lines <= published + dropped, "{lines} lines, {published} Events, {dropped} dropped");
}

#[test]
fn a_stop_ends_although_nothing_is_answered_and_says_what_became_of_each_write() {
    let scene = Scene::new("stopped-unanswered");
    let [stored, unsent, handed] = ["stored", "unsent", "handed"].map(|name| scene.deploy(name));
    let daemon = scene.daemon().start();
    let is_hand_back = |call: &Call| call.patches("handed") && call.body.contains("managedFields");
    scene.proxy.inject(move |call| {
        if call.patches("stored") {
            Some(Fault::LostAnswer)
        } else {
            (call.is_write() && (is_hand_back(call) || !call.patches("handed"))).then_some(Fault::Silence)
        }
    });
    tamper(&stored);
    tamper(&unsent);
    handed.edit(json!({"spec": {"selector": {"app": "other"}}}));
    scene.proxy.wait_for("the hand-back", is_hand_back);
    scene.proxy.wait_for("the revert that is never stored", |call| call.patches("unsent"));
    wait_until_restored(&stored);
    daemon.signal("TERM");
    assert!(daemon.terminate().success());

    let reverted = ["stored", "unsent", "handed"].map(|name| daemon.trail("reverted", name).len());
    assert_eq!(reverted, [1, 0, 1]);
    assert!(daemon.wait_for_trail("revert-failed", "unsent").to_string().contains("may have been stored"));
    let last = last_line(&daemon);
    assert!(last["events_dropped"].as_u64() >= Some(5) && last["records_dropped"].as_u64() >= Some(1), "{last}");
}

#[test]
fn a_patch_that_is_answered_after_the_lease_has_lapsed_has_its_line_and_its_count() {
    let scene = Scene::new("late-answer");
    let web = scene.deploy("web");
    let daemon = scene.daemon().config("[leader]\nenabled = true\nlease_duration = '5s'").start();
    scene.proxy.inject(|call| call.patches("web").then_some(Fault::LateAnswer));
    tamper(&web);
    wait_until_restored(&web);
    let no_lease = |call: &Call| call.path.contains("/leases").then_some(Fault::Status(500));
    scene.proxy.inject(move |call| no_lease(call).or(call.patches("web").then_some(Fault::LateAnswer)));
    daemon.wait_for_metric("leader", &[], 0.0);
    scene.proxy.inject(no_lease);
    daemon.wait_for_trail("reverted", "web");
    assert_eq!(daemon.metric("reverts_total", &[("result", "reverted")]), 1.0);
}
