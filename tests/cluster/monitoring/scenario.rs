//! From an edit to a delivered alert, and to data in every panel.

use std::collections::BTreeSet;

use super::sources::{Query, alerts, metrics_in, queries};
use super::stack::Stack;
use crate::deploy::chart::{Release, text};
use crate::support::{
    Cluster, Daemon, Namespace, Object, Run, Value, eventually, eventually_eq, eventually_ok, json, service, tool, with,
};

fn start_stack() -> Stack {
    let release = Release::new().example("kube-prometheus-stack").set("monitoring.cluster=prod");
    Stack::start(&release.set("monitoring.alerts.grafanaUrl=https://grafana.example.com").render())
}

fn expose(object: &Object) {
    object.edit(json!({"spec": {"type": "NodePort"}}));
}

#[test]
fn the_first_revert_is_delivered_by_name_also_when_the_leader_dies_unscraped() {
    let ns = Cluster::shared().namespace("paged");
    ns.set_mode("revert");
    let stack = start_stack();
    let replica = |name: &str| {
        let leader = format!("leader = {{enabled = true, namespace = '{}', lease_duration = '4s'}}", ns.name);
        ns.daemon().config(&leader).env("POD_NAME", name).start()
    };
    let first = replica("first");
    first.wait_for_metric("leader", &[], 1.0);
    let second = replica("second");

    // Nothing scrapes the first replica, so only what it stored can tell of this revert.
    expose(&ns.deploy(&service("unseen")));
    first.wait_for_trail("reverted", "unseen");
    eventually("the revert to be stored", || !ns.baseline("svc-unseen").field("/spec/reverts").is_null());
    first.kill();
    stack.scrape(&second.address(), "second");
    stack.wait_for_delivery("DriftwardenChangeReverted", "unseen");

    // This one gives birth to the counter, at 1.
    assert!(second.metrics().series("reverts_total", &[]).is_empty());
    expose(&ns.deploy(&service("web")));
    let (receiver, alert) = stack.wait_for_delivery("DriftwardenChangeReverted", "web");
    assert_eq!(receiver, "/driftwarden-chat");
    let name = &ns.name;
    let labels = json!({
        "alertname": "DriftwardenChangeReverted", "severity": "warning", "cluster": "prod",
        "kind": "Service", "namespace": name, "name": "web", "field": "spec.type", "actor": "kubectl-edit",
    });
    assert_eq!(alert["labels"], labels);
    assert_eq!(
        alert["annotations"]["description"],
        format!("Service {name}/web in cluster prod: driftwarden reverted a change to spec.type made by kubectl-edit.")
    );
    assert_eq!(
        alert["annotations"]["dashboard_url"],
        format!("https://grafana.example.com/d/driftwarden-overview?var-namespace={name}&var-cluster=prod")
    );
}

/// A Service with a controller, whose part the test plays.
fn child(ns: &Namespace, name: &str) -> Object {
    let owner = ns.apply("tests", &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}));
    let uid = owner.field("/metadata/uid");
    let reference = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": name, "uid": uid, "controller": true});
    ns.create("operator", &with(service(name), json!({"metadata": {"ownerReferences": [reference]}})))
}

/// Leaves one heal, one exposed gap, one revert and one paused drift behind.
fn play(audited: &Namespace, reverting: &Namespace) -> Daemon {
    let [healed, gap] = ["healed", "gap"].map(|name| child(audited, name));
    let [web, paused] = ["web", "paused"].map(|name| reverting.deploy(&service(name)));
    reverting.set_mode("revert");
    reverting.driftwarden(&["pause", "svc/paused", "--for", "3d", "--reason", "load test"]).succeeds();
    let config = format!("audit.heal_deadline = '2s'\nwatch.namespaces = ['{}', '{}']", audited.name, reverting.name);
    let manifests = reverting.write_manifests("web.yaml", &[service("web")]);
    let daemon = audited.daemon().config(&config).manifests(&manifests).start();

    [&healed, &gap, &web, &paused].into_iter().for_each(expose);
    daemon.wait_for_trail("detected", "healed");
    healed.merge("operator", json!({"spec": {"type": "ClusterIP"}}));
    for (event, name) in [("resolved", "healed"), ("gap", "gap"), ("resolved", "web"), ("held", "paused")] {
        daemon.wait_for_trail(event, name);
    }
    daemon
}

fn run(stack: &Stack, query: &Query, cluster: &str, namespace: &str) -> Vec<Value> {
    let variables = [
        ("$cluster", cluster),
        ("$namespace", namespace),
        ("$__range", "1h"),
        ("$__interval", "10m"),
        ("$__rate_interval", "1m"),
    ];
    let expr = variables.iter().fold(query.expr.clone(), |expr, (name, value)| expr.replace(name, value));
    stack.query(&expr, query.instant)
}

#[test]
fn every_dashboard_query_returns_data_after_the_scenario() {
    let cluster = Cluster::shared();
    let (audited, reverting) = (cluster.namespace("seen"), cluster.namespace("seen"));
    let stack = start_stack();
    let daemon = play(&audited, &reverting);
    stack.scrape(&daemon.address(), "only");

    let scraped = daemon.metrics();
    Run::new(tool("promtool")).args(&["check", "metrics"]).stdin(&scraped.text).succeeds();

    let queries = queries();
    for query in &queries {
        let series = eventually_ok(&query.place, || match run(&stack, query, ".*", ".*") {
            series if series.is_empty() => Err(format!("no data for {}", query.expr)),
            series => Ok(series),
        });
        for (one, label) in series.iter().flat_map(|one| query.shown.iter().map(move |label| (one, label))) {
            assert!(one["metric"][label].is_string(), "{} shows {label}, which {one} lacks", query.place);
        }
        if query.shown != ["cluster"] {
            assert_eq!(run(&stack, query, "elsewhere", ".*"), [] as [Value; 0], "{} ignores the cluster", query.place);
        }
    }

    let shown = |title: &str, namespace: &str| {
        let query = queries.iter().find(|query| query.place.ends_with(&format!("\"{title}\""))).expect(title);
        text(&run(&stack, query, "prod", namespace)[0]["value"][1]).parse::<f64>().unwrap()
    };
    for (title, namespace, expected) in [
        ("Drifted now", ".*", 2.0),
        ("Drifted now", &audited.name, 1.0),
        ("Exposed by drift", ".*", 2.0),
        ("Reverts held", ".*", 1.0),
        ("Reverted", ".*", 1.0),
        ("Reverted", &audited.name, 0.0),
        ("Covered", ".*", 1.0),
        ("Open gaps", ".*", 1.0),
        ("Healed", ".*", 1.0),
        ("Heal rate", ".*", 0.5),
        ("Ready replicas", ".*", 1.0),
        ("Stale watches", ".*", 0.0),
    ] {
        eventually_eq(title, expected, || shown(title, namespace));
    }

    // promtool's tests feed the rules invented series, so here their names are held against a real scrape.
    let exported: BTreeSet<_> = scraped.samples.iter().map(|sample| sample.name.as_str()).collect();
    for rule in alerts() {
        // That one has series only while something is wrong.
        for metric in metrics_in(text(&rule["expr"])).filter(|metric| *metric != "driftwarden_objects_unknown") {
            assert!(exported.contains(metric), "{} reads {metric}, which is not exported", rule["alert"]);
        }
    }
    stack.wait_for_delivery("DriftwardenLongPause", "paused");
    assert_eq!(stack.wait_for_delivery("DriftwardenServiceExposed", "gap").0, "/driftwarden-pager");
}
