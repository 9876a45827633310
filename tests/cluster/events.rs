//! Events that repeat, with and without the right to patch them.

use crate::support::{Cluster, Daemon, Namespace, eventually_eq, json, of_type, service};

/// Drifts `web` to NodePort, LoadBalancer and NodePort again, under an account with these verbs on Events.
fn drift_three_times(ns: &Namespace, verbs: &[&str]) -> Daemon {
    let rules = json!([
        {"apiGroups": [""], "resources": ["services", "namespaces"], "verbs": ["get", "list", "watch"]},
        {"apiGroups": ["events.k8s.io"], "resources": ["events"], "verbs": verbs},
    ]);
    let web = ns.deploy(&service("web"));
    let daemon = ns.daemon().kubeconfig(&ns.account("warden", rules)).start();
    for (round, drifted) in (1..).zip(["NodePort", "LoadBalancer", "NodePort"]) {
        web.edit(of_type(drifted));
        daemon.wait_for_trail_count("detected", "web", round);
        web.edit(of_type("ClusterIP"));
        daemon.wait_for_trail_count("resolved", "web", round);
    }
    daemon
}

/// For each `DriftDetected` Event, oldest first: whether it tells of the LoadBalancer, and how often it happened.
fn detections(ns: &Namespace) -> Vec<(bool, u64)> {
    let events = ns.events("web").into_iter().filter(|event| event["reason"] == "DriftDetected");
    events
        .map(|event| {
            (event["note"].to_string().contains("LoadBalancer"), event["series"]["count"].as_u64().unwrap_or(1))
        })
        .collect()
}

#[test]
fn a_repeat_joins_its_series_and_another_drift_has_its_own_event() {
    let ns = Cluster::shared().namespace("series");
    let _daemon = drift_three_times(&ns, &["create", "patch"]);
    eventually_eq("the Events", [(false, 2), (true, 1)], || detections(&ns));
    for command in [&["describe", "service/web"][..], &["get", "events"], &["events", "--for", "service/web"]] {
        let shown = ns.kubectl(command).succeeds().stdout;
        let lines: Vec<_> = shown.lines().filter(|line| line.contains("DriftDetected")).collect();
        assert!(lines.len() == 2 && lines.iter().all(|line| line.contains("spec.type")), "{shown}");
        assert!(!shown.contains("note-"), "{shown}");
    }
}

#[test]
fn without_the_right_to_patch_a_repeat_is_an_event_of_its_own() {
    let ns = Cluster::shared().namespace("no-series");
    let daemon = drift_three_times(&ns, &["create"]);
    eventually_eq("the Events", [(false, 1), (true, 1), (false, 1)], || detections(&ns));
    assert_eq!(daemon.metric("events_dropped_total", &[]), 0.0);
}
