//! Each entry arrives exactly once, wherever its daemon dies.

use super::wait_for_history;
use crate::faults::proxy::{Call, Fault, Proxy};
use crate::support::*;

fn writes_history(call: &Call) -> bool {
    call.is_write() && call.path.contains("/historyentries")
}

/// Lets a drift end while `is_stuck` requests hang, and kills the daemon there. Its successor finishes the job.
fn killed_at(is_stuck: fn(&Call) -> bool, has_standby: bool) {
    let ns = Cluster::shared().namespace("once");
    let (scaler, gone) = (ns.deploy(&hpa("web")), ns.create("some-controller", &service("gone")));
    let proxy = Proxy::start(&ns.cluster, &ns.name);
    let replica = |name: &str| {
        let leader = format!("leader = {{enabled = true, namespace = '{}', lease_duration = '3s'}}", ns.name);
        ns.daemon().config(if has_standby { &leader } else { "" }).env("POD_NAME", name)
    };
    let first = replica("first").kubeconfig(&proxy.kubeconfig).start();
    scaler.edit(max_replicas(50));
    eventually("the records", || {
        ns.drift("hpa-web").try_get().is_some() && ns.baseline("svc-gone").try_get().is_some()
    });
    let standby = has_standby.then(|| replica("second").start());

    proxy.inject(move |call| is_stuck(call).then_some(Fault::Silence));
    scaler.edit(max_replicas(8));
    first.wait_for_trail("resolved", "web");
    gone.delete();
    first.wait_for_trail("deleted", "gone");
    proxy.wait_for("the write that hangs", is_stuck);
    first.kill();

    let next = standby.unwrap_or_else(|| replica("second").start());
    eventually("the records to go", || {
        ns.drift("hpa-web").try_get().is_none() && ns.baseline("svc-gone").try_get().is_none()
    });
    next.wait_for_metric("records_pending", &[], 0.0);
    eventually_eq("the history", ["gone deleted", "web undone"], || {
        let mut outline = super::outline(&super::entries(ns.driftwarden(&["history"])));
        outline.sort();
        outline
    });
}

#[test]
fn when_it_dies_before_the_entry_is_written() {
    [false, true].into_iter().for_each(|has_standby| killed_at(writes_history, has_standby));
}

#[test]
fn when_it_dies_between_the_entry_and_its_records() {
    let deletes_a_record = |call: &Call| call.method == "DELETE" && call.path.contains("/driftwarden.io/");
    [false, true].into_iter().for_each(|has_standby| killed_at(deletes_a_record, has_standby));
}

#[test]
fn when_it_dies_between_an_exposure_and_its_records() {
    let ns = Cluster::shared().namespace("once-exposed");
    let web = ns.deploy(&service("web"));
    let proxy = Proxy::start(&ns.cluster, &ns.name);
    let first = ns.daemon().kubeconfig(&proxy.kubeconfig).start();
    first.wait_for_metric("records_pending", &[], 0.0);
    let is_record = |call: &Call| call.path.contains("/drifts") || call.path.contains("/baselines");
    proxy.inject(move |call| (call.is_write() && is_record(call)).then_some(Fault::Silence));
    web.edit(of_type("LoadBalancer"));
    wait_for_history(&ns, &["web exposed"]);
    first.kill();

    let _next = ns.daemon().config("mode = 'revert'").start();
    wait_for_history(&ns, &["web reverted"]);
}

#[test]
fn a_deletion_that_is_drift_is_there_at_once_and_gets_its_end() {
    let ns = Cluster::shared().namespace("once-missing");
    let web = ns.deploy(&service("web"));
    let file = ns.write_manifests("all.yaml", &[service("web"), service("never-created")]);
    let mut daemon = ns.daemon().manifests(&file).start();
    web.delete();
    wait_for_history(&ns, &["web deleted"]);
    daemon.wait_for_metric("records_pending", &[], 0.0);
    daemon.restart();
    ns.deploy(&service("web"));
    daemon.wait_for_trail("resolved", "web");
    eventually(
        "the end",
        || matches!(&super::entries(ns.driftwarden(&["history"]))[..], [only] if only["resolution"].is_string()),
    );
}

#[test]
fn when_the_lease_lapses_and_the_same_replica_leads_again() {
    let ns = Cluster::shared().namespace("once-lapsed");
    let scaler = ns.deploy(&hpa("web"));
    let proxy = Proxy::start(&ns.cluster, &ns.name);
    let leader = format!("leader = {{enabled = true, namespace = '{}', lease_duration = '3s'}}", ns.name);
    let daemon = ns.daemon().config(&leader).config("mode = 'revert'").kubeconfig(&proxy.kubeconfig).start();
    proxy.inject(|call| writes_history(call).then_some(Fault::Status(503)));
    scaler.edit(max_replicas(50));
    daemon.wait_for_trail("resolved", "web");
    proxy.inject(|call| call.is_write().then_some(Fault::Status(503)));
    daemon.wait_for_metric("leader", &[], 0.0);
    proxy.heal();
    wait_for_history(&ns, &["web reverted"]);
}

#[test]
fn when_the_server_refuses_for_a_while_and_that_delays_no_revert() {
    let ns = Cluster::shared().namespace("once-refused");
    let scaler = ns.deploy(&hpa("web"));
    let proxy = Proxy::start(&ns.cluster, &ns.name);
    let daemon = ns.daemon().kubeconfig(&proxy.kubeconfig).config("mode = 'revert'").start();
    proxy.inject(|call| writes_history(call).then_some(Fault::Status(503)));
    for round in 1..=3 {
        scaler.edit(max_replicas(50));
        daemon.wait_for_trail_count("reverted", "web", round);
    }
    eventually("the error to be counted", || daemon.metric("errors_total", &[("component", "history")]) > 0.0);
    proxy.heal();
    wait_for_history(&ns, &["web reverted x3"]);
}

#[test]
fn a_restart_repeats_no_mode_and_no_pause() {
    let ns = Cluster::shared().namespace("once-restated");
    let scaler = ns.deploy(&hpa("web"));
    let mut daemon = ns.daemon().start();
    ns.set_mode("dry-run");
    wait_for_history(&ns, &["ns mode-changed"]);
    ns.driftwarden(&["pause", &format!("ns/{}", ns.name)]).succeeds();
    wait_for_history(&ns, &["ns mode-changed", "ns paused"]);
    daemon.restart();
    scaler.edit(max_replicas(50));
    scaler.edit(max_replicas(8));
    wait_for_history(&ns, &["ns mode-changed", "ns paused", "web undone"]);
}
