//! `explain`, `report`, `accept` and `revert`.

use super::observing::*;
use super::operators::*;
use crate::support::*;

/// The words of the line that starts with `start`.
#[track_caller]
fn row<'a>(output: &'a Output, start: &str) -> Vec<&'a str> {
    let line = output.stdout.lines().find(|line| line.starts_with(start));
    line.unwrap_or_else(|| panic!("no line starts with {start:?}: {output}")).split_whitespace().collect()
}

#[test]
fn explain_gives_each_fields_source_and_writer_and_what_a_revert_would_do() {
    let ns = namespace("explain");
    Example::create(&ns, "nginx-gateway-fabric");
    ns.hpa("edge-nginx").edit(max_replicas(50));
    widget_child(&ns, service("web")).edit(of_type("NodePort"));
    ns.create("kubectl-create", &service("loose"));

    let scaler = ns.driftwarden(&["explain", "hpa/edge-nginx"]).succeeds();
    scaler.says(&["drifted", "nginx-gateway-fabric", "would restore spec.maxReplicas to 10; it is 50"]);
    assert_eq!(row(&scaler, "spec.maxReplicas")[1..], ["10", "50", "profile", "kubectl-edit", "drifted"]);
    assert_eq!(row(&scaler, "spec.minReplicas")[1..], ["2", "2", "profile", "gateway"]);
    assert_eq!(row(&scaler, r#"metadata.labels["app.kubernetes.io/instance"]"#)[3], "baseline");
    ns.driftwarden(&["explain", "svc/web"]).succeeds().says(&[WIDGETS, "held spec.type (unknown-expected)"]);
    ns.driftwarden(&["explain", "svc/loose"]).succeeds().says(&["unmanaged"]);
    ns.driftwarden(&["explain", "svc/absent"]).exits(2).says(&["absent"]);
}

#[test]
fn report_counts_by_owner_kind_and_field_across_a_restart() {
    let ns = namespace("report");
    let api = widget_child(&ns, hpa("api"));
    Example::create(&ns, "kubeblocks-1");
    let mut daemon = ns.daemon().config(SHORT_HEAL_DEADLINE).start();
    let drift_and_heal = || {
        api.edit(max_replicas(50));
        api.merge(WIDGETS, max_replicas(8));
    };
    let wait_for_report = |healed: u32| {
        let expected = json!([
            ["Component", "spec.ports", 1, 0, 1, false],
            ["Widget", "spec.maxReplicas", healed, healed, 0, true]
        ]);
        eventually_eq("the report", expected, || {
            let report = ns.driftwarden(&["report", "-o", "json"]).succeeds().json();
            let cells = |row: &Value| {
                let has_time = row["median_heal_seconds"].is_number();
                json!([row["owner_kind"], row["field"], row["seen"], row["healed"], row["open_gaps"], has_time])
            };
            report["rows"].as_array().unwrap().iter().map(cells).collect::<Value>()
        });
    };
    drift_and_heal();
    drift_and_heal();
    edit_port(&ns.service("orders-sql"), 0, "protocol", "UDP");
    wait_for_report(2);

    daemon.restart();
    drift_and_heal();
    wait_for_report(3);
    daemon.kill();
    let table = ns.driftwarden(&["report"]).succeeds();
    assert_eq!(row(&table, "Component")[2..], ["Service", "spec.ports", "1", "1", "1", "never", "healed"]);
}

#[test]
fn accept_moves_the_baseline_of_one_object_or_of_a_namespace() {
    let ns = namespace("accept");
    let scalers = ["one", "two", "three"].map(|name| widget_child(&ns, hpa(name)));
    let daemon = ns.daemon().start();
    for scaler in &scalers {
        scaler.edit(max_replicas(50));
        wait_for_field(&ns.drift(&format!("hpa-{}", scaler.name())), "/spec/state", "open");
    }
    wait_for_baseline(&ns, &daemon, "hpa-three");

    ns.driftwarden(&["accept", "hpa/one"]).succeeds().says(&["accepted spec.maxReplicas"]);
    daemon.wait_for_trail("accepted", "one");
    eventually_eq("the drifted objects", ["three", "two"], || daemon.metrics().label_values("drifted", &[], "name"));
    ns.cluster.admin().driftwarden(&["accept", &format!("ns/{}", ns.name)]).succeeds();
    daemon.wait_for_metric("drift_resolved_total", &[("resolution", "adopted")], 3.0);
    ns.driftwarden(&["check"]).succeeds();

    ns.set_mode("revert");
    scalers[1].edit(max_replicas(60));
    wait_for_field(&scalers[1], "/spec/maxReplicas", 50);
}

#[test]
fn accept_works_with_no_daemon_and_names_the_change_to_make_in_another_source() {
    let ns = namespace("accept-alone");
    Example::create(&ns, "stackable-listener");
    ns.service("broker").edit(json!({"spec": {"externalTrafficPolicy": "Cluster"}}));
    widget_child(&ns, service("web")).edit(of_type("NodePort"));

    ns.driftwarden(&["accept", "svc/web"]).succeeds();
    ns.driftwarden(&["accept", "svc/broker"]).exits(1).says(&["Listener", "set spec.externalTrafficPolicy to Cluster"]);
    let verdicts = check(&ns);
    assert_eq!(verdicts.paths("svc/web"), [""; 0]);
    assert_eq!(verdicts.paths("svc/broker"), ["spec.externalTrafficPolicy"]);
}

#[test]
fn revert_restores_one_object_or_a_namespace_in_audit_mode() {
    let ns = namespace("revert");
    Example::create(&ns, "nginx-gateway-fabric");
    let (edge, scaler, web) = (ns.service("edge-nginx"), ns.hpa("edge-nginx"), widget_child(&ns, service("web")));
    let daemon = ns.daemon().start();
    wait_for_baseline(&ns, &daemon, "svc-web");
    edge.edit(json!({"spec": {"externalTrafficPolicy": "Cluster"}}));
    let edited = scaler.edit(max_replicas(50));
    // The daemon would leave this writer's change alone; a person's command does not.
    web.merge("some-script", of_type("NodePort"));

    ns.driftwarden(&["revert", "hpa/edge-nginx", "--dry-run"]).succeeds().says(&["spec.maxReplicas to 10"]);
    assert_eq!(scaler.get(), edited);
    ns.driftwarden(&["revert", "hpa/edge-nginx"]).succeeds();
    assert_eq!((scaler.field("/spec/maxReplicas"), web.field("/spec/type")), (json!(10), json!("NodePort")));
    ns.cluster.admin().driftwarden(&["revert", &format!("ns/{}", ns.name)]).succeeds();
    assert_eq!(
        (edge.field("/spec/externalTrafficPolicy"), web.field("/spec/type")),
        (json!("Local"), json!("ClusterIP"))
    );
    daemon.wait_for_metric("drift_resolved_total", &[("resolution", "reverted")], 3.0);

    daemon.kill();
    widget_child(&ns, service("unseen")).edit(of_type("NodePort"));
    ns.driftwarden(&["revert", "svc/unseen"]).exits(1).says(&["unknown-expected"]);
}
