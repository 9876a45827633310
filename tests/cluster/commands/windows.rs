//! Maintenance windows. The rules of their schedules are tested beside the code.

use crate::support::*;

/// It has been open since the start of this year.
fn window(ns: &Namespace, duration: &str) -> String {
    let rest = "schedule = '0 0 1 1 *'\ntime_zone = 'Europe/Berlin'\nreason = 'the move'";
    format!("[[window]]\nnamespaces = ['{}']\nduration = '{duration}'\n{rest}", ns.name)
}

#[test]
fn a_window_holds_reverts_in_its_namespaces_until_it_closes() {
    let ns = Cluster::shared().namespace("window");
    ns.set_mode("revert");
    let ([web, api], canary) = (["web", "api"].map(|name| ns.deploy(&service(name))), Canary::beside(&ns));
    let mut daemon = canary.daemon(&[&ns]).config(&window(&ns, "400d")).start();
    web.edit(of_type("NodePort"));
    api.edit(of_type("NodePort"));
    daemon.wait_for_hold("web", "window");
    canary.wait_for_a_revert();
    assert_eq!(web.field("/spec/type"), "NodePort");

    daemon.wait_for_metric("window_open", &[("reason", "the move"), ("namespaces", &ns.name)], 1.0);
    let status = daemon.wait_until_published(&ns.name, |_| true);
    assert_eq!(
        [&status["windows"][0]["open"], &status["windows"][0]["time_zone"]],
        [&json!(true), &json!("Europe/Berlin")]
    );
    ns.driftwarden(&["status"]).succeeds().says(&["the move", "open until"]);
    assert_eq!(canary.namespace.driftwarden(&["status", "-o", "json"]).succeeds().json()["windows"], json!([]));
    ns.driftwarden(&["explain", "svc/web"]).succeeds().says(&["the move: open until", "held spec.type (window)"]);
    ns.driftwarden(&["resume", "svc/web"]).succeeds().says(&["still wait for the window"]);
    ns.driftwarden(&["revert", "svc/api"]).succeeds();
    assert_eq!(api.field("/spec/type"), "ClusterIP");

    // Nothing but the time closes it.
    let start = daemon.metric("window_start_timestamp_seconds", &[]) as i64;
    let end = jiff::Timestamp::now().as_second() + 10;
    daemon.reconfigure(&window(&ns, &format!("{}s", end - start)));
    eventually_eq("the revert", "ClusterIP", || web.field("/spec/type"));
    assert!(jiff::Timestamp::now().as_second() >= end);
    daemon.wait_for_metric("window_open", &[], 0.0);
    ns.driftwarden(&["explain", "svc/web"]).succeeds().says(&["the move: next open from"]);
}
