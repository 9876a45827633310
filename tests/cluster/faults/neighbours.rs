//! One namespace, or one reader of the log, must not starve the rest.

use std::io::{BufRead, BufReader};

use jiff::Timestamp;

use super::proxy::{Call, Fault};
use super::scene::{Scene, tamper, wait_until_restored};
use crate::support::fixtures::headless;
use crate::support::metrics::http_get;
use crate::support::{Daemon, Metrics, Namespace, Object, Value, eventually, eventually_some, json, service};

/// Services that need a Baseline. They are headless, because allocating a cluster IP is slow.
fn crowd(ns: &Namespace, size: usize) -> Vec<Object> {
    let manifest = |number| headless(&format!("web-{number}"));
    (0..size).map(|number| ns.create("kapp", &manifest(number))).collect()
}

/// A namespace in mode `revert` that sorts before the scene's, and a daemon for both.
fn neighbour(scene: &Scene) -> (Namespace, impl Fn() -> Daemon) {
    let ns = scene.ns.cluster.namespace("a-neighbour");
    ns.set_mode("revert");
    let daemon = scene.daemon().config(&format!("watch.namespaces = {:?}", [&ns.name, &scene.ns.name]));
    (ns, move || daemon.clone().start())
}

#[test]
fn a_namespace_whose_quota_refuses_baselines_backs_off_alone() {
    let scene = Scene::new("quota");
    let (full, start) = neighbour(&scene);
    let none = json!({"count/baselines.driftwarden.io": "0"});
    let quota =
        json!({"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none"}, "spec": {"hard": none}});
    let quota = full.create("tests", &quota);
    // No controller runs that would fill the status in, and admission goes by that.
    quota.subresource("status").merge("tests", json!({"status": {"hard": none, "used": none}}));
    let (refused, _) = (crowd(&full, 40), crowd(&scene.ns, 40));
    let daemon = start();

    let stored = |ns: &Namespace| ns.cluster.api.list("driftwarden.io/v1alpha1", "Baseline", &ns.name).len();
    eventually("every Baseline of the other namespace", || stored(&scene.ns) == 40);
    let attempts = scene.proxy.calls(|call| call.is_write() && call.path.contains(&format!("{}/baselines", full.name)));
    assert!(attempts.len() < 20 && stored(&full) == 0, "{} attempts", attempts.len());
    daemon.wait_for_log("the reason", |line| line.to_string().contains("exceeded quota"));

    full.set_mode("audit");
    daemon.wait_for_metric("namespace_mode", &[("mode", "audit")], 1.0);
    tamper(&refused[0]);
    eventually("a Drift, which the quota allows", || full.drift("svc-web-0").try_get().is_some());
    quota.delete();
    eventually("the refused Baselines", || stored(&full) == 40);
}

#[test]
fn a_namespace_whose_writes_hang_delays_no_others_revert_record_or_event() {
    let scene = Scene::new("hanging");
    let (slow, start) = neighbour(&scene);
    let (crowd, web) = (crowd(&slow, 25), scene.deploy("web"));
    let path = format!("/namespaces/{}/", slow.name);
    let is_slow = move |call: &Call| call.is_write() && call.path.contains(&path);
    let picks = is_slow.clone();
    scene.proxy.inject(move |call| picks(call).then_some(Fault::Silence));
    let daemon = start();
    crowd.iter().for_each(tamper);
    daemon.wait_for_trail("detected", "web-24");

    tamper(&web);
    scene.ns.wait_for_event("DriftReverted", "web");
    eventually("the stored revert", || !scene.ns.baseline("svc-web").field("/spec/reverts").is_null());
    // It got there ahead of most of what the other namespace had waiting.
    for resource in ["/services/", "/events", "/baselines"] {
        let calls = scene.proxy.calls(|call| call.is_write() && call.path.contains(resource));
        assert!(calls.iter().take_while(|call| is_slow(call)).count() <= 16, "{resource}");
    }
}

#[test]
fn a_flood_in_one_namespace_shares_the_rate_limit() {
    let scene = Scene::new("rate-share");
    let (flooded, _) = neighbour(&scene);
    let (crowd, web) = (crowd(&flooded, 30), scene.deploy("web"));
    let both = format!("watch.namespaces = {:?}", [&flooded.name, &scene.ns.name]);
    let mut daemon = scene.daemon().config(&both).config("revert.max_per_minute = 1").start();
    crowd.iter().chain([&web]).for_each(tamper);
    daemon.wait_for_metric("reverts_waiting", &[], 30.0);
    daemon.reconfigure("revert.max_per_minute = 3");
    wait_until_restored(&web);
    assert!(daemon.metric("reverts_waiting", &[]) > 20.0);
}

#[test]
fn a_log_that_nobody_reads_stops_neither_reverts_nor_probes_nor_a_stop() {
    let scene = Scene::new("blocked-log");
    let (_, web) = (scene.ns.create("kapp", &service("noisy")), scene.deploy("web"));
    let (log, stderr) = std::io::pipe().unwrap();
    let mut process = scene.daemon().spawn_logging_to(stderr, scene.ns.folder());
    let mut log = BufReader::new(log);
    let lines = (&mut log).lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let address = lines.filter_map(|line| line["address"].as_str().map(str::to_owned)).next().unwrap();
    let dropped = || Metrics::parse(http_get(&address, "/metrics").unwrap().1).sum("log_lines_dropped_total", &[]);

    let record = scene.ns.baseline("svc-noisy");
    eventually("the Baseline", || record.try_get().is_some());
    eventually("a dropped line", || {
        // The line about an acceptance names its fields, so a few of these are as long as a flood's lines.
        record.merge("tests", json!({"spec": {"accepted": {"at": Timestamp::now(), "fields": ["a".repeat(500_000)]}}}));
        dropped() > 0.0
    });
    tamper(&web);
    wait_until_restored(&web);
    assert_eq!(http_get(&address, "/healthz").unwrap().0, 200);
    process.signal("TERM");
    assert!(eventually_some("the exit", || process.exited()).success());
}
