//! Reverts that keep being undone, and the bound on all reverts together.

use super::scene::{Scene, is_tampered, tamper, wait_until_restored};
use crate::support::{Daemon, Object, eventually};

/// Edits `web` again as soon as it is restored, until the daemon gives up. Returns how often it was restored.
fn fight(daemon: &Daemon, web: &Object) -> usize {
    let is_suspended = || daemon.metric("revert_held", &[("name", web.name()), ("reason", "suspended")]) == 1.0;
    let lost = (0..20).take_while(|_| {
        tamper(web);
        eventually("a revert or a suspension", || !is_tampered(web) || is_suspended());
        !is_tampered(web)
    });
    lost.count()
}

#[test]
fn a_tight_fight_ends_within_ten_reverts_and_stays_ended_after_a_restart() {
    let scene = Scene::new("fight");
    let web = scene.deploy("web");
    let mut daemon = scene.daemon().start();
    let reverts = fight(&daemon, &web);
    assert!((2..=10).contains(&reverts), "{reverts} reverts");
    scene.assert_held(&daemon, "web", "suspended");
    let note = scene.ns.wait_for_event("RevertSuspended", "web")["note"].to_string();
    assert!(note.contains("against kubectl-edit"), "{note}");
    scene.assert_invariants(&daemon, &["web"]);

    daemon.restart();
    scene.assert_held(&daemon, "web", "suspended");
    scene.assert_invariants(&daemon, &["web"]);
}

#[test]
fn rounds_before_a_restart_still_count_after_it() {
    let scene = Scene::new("fight-restart");
    let web = scene.deploy("web");
    let mut daemon = scene.daemon().config("revert.fight_limit = 3").start();
    for round in 1..=2 {
        tamper(&web);
        wait_until_restored(&web);
        daemon.wait_for_trail_count("reverted", "web", round);
    }
    assert!(daemon.terminate().success());
    daemon.restart();
    assert_eq!(fight(&daemon, &web), 1);
    scene.assert_invariants(&daemon, &["web"]);
}

#[test]
fn max_per_minute_delays_reverts_and_loses_none() {
    let scene = Scene::new("budget");
    let services = ["a", "b", "c", "d", "e", "f"].map(|name| scene.deploy(name));
    let daemon = scene.daemon().config("revert.max_per_minute = 4").start();
    services.iter().for_each(tamper);
    daemon.wait_for_metric("reverts_total", &[("result", "reverted")], 4.0);
    daemon.wait_for_metric("reverts_waiting", &[], 2.0);
    assert_eq!(services.iter().filter(|service| is_tampered(service)).count(), 2);
    assert_eq!(daemon.metric("drift_detected_total", &[]), 6.0);

    // This takes the rest of the minute: no event comes to wake the daemon, so its own alarm has to.
    services.iter().for_each(wait_until_restored);
    scene.assert_invariants(&daemon, &[]);
}
