//! What is reported besides drift: exposures, undeclared objects and deletions.

use crate::support::{Canary, Cluster, Daemon, Value, eventually, eventually_eq, json, of_type, service, with};

const AZURE: &str = "service.beta.kubernetes.io/azure-load-balancer-internal";

fn annotated(key: &str, value: impl Into<Value>) -> Value {
    json!({"metadata": {"annotations": {key: value.into()}}})
}

/// The labels of the one exposure of an object, without those that name it.
#[track_caller]
fn exposure(daemon: &Daemon, name: &str) -> Value {
    let metrics = daemon.metrics();
    let [series] = metrics.series("exposure_start_timestamp_seconds", &[("name", name)])[..] else {
        panic!("{name} has not exactly one exposure: {}", metrics.text)
    };
    with(json!(series.labels), json!({"kind": null, "namespace": null, "name": null}))
}

#[test]
fn kubectl_expose_is_reported_left_alone_and_audited_once_it_is_accepted() {
    let ns = Cluster::shared().namespace("expose");
    ns.set_mode("revert");
    // kubectl copies this label, which would otherwise mark it as the author.
    ns.create(
        "operator",
        &with(service("redis"), json!({"metadata": {"labels": {"app.kubernetes.io/managed-by": "operator"}}})),
    );
    let canary = Canary::beside(&ns);
    let mut daemon = canary.daemon(&[&ns]).start();
    ns.kubectl(&["expose", "svc", "redis", "--name=open", "--type=LoadBalancer"]).succeeds();
    let open = ns.service("open");

    assert_eq!(daemon.wait_for_trail("undeclared", "open")["actor"], "kubectl-expose");
    assert_eq!(daemon.wait_for_trail("exposed", "open")["cause"], "undeclared");
    let note = ns.wait_for_event("Undeclared", "open")["note"].to_string();
    assert!(note.contains("spec.type is LoadBalancer") && note.contains("driftwarden accept svc/open"), "{note}");
    eventually("the record", || ns.baseline("svc-open").try_get().is_some());
    daemon.restart();
    assert_eq!(daemon.metric("undeclared", &[("name", "open"), ("actor", "kubectl-expose"), ("exposed", "true")]), 1.0);
    let labels = json!({
        "field": "spec.type", "actor": "kubectl-expose", "expected": "(unset)", "actual": "LoadBalancer",
        "cause": "undeclared", "preexisting": "false",
    });
    assert_eq!(exposure(&daemon, "open"), labels);

    let version = open.edit(annotated(AZURE, "true"))["metadata"]["resourceVersion"].clone();
    assert_eq!(daemon.wait_for_trail("changed", "open")["actor"], "kubectl-edit");
    canary.wait_for_a_revert();
    assert_eq!((open.field("/metadata/resourceVersion"), daemon.trail("undeclared", "open").len()), (version, 0));
    ns.driftwarden(&["check"]).exits(0).says(&["undeclared: ", "made by kubectl-expose", "reachable from outside"]);
    let listed = json!([{"cluster": "driftwarden-local", "kind": "Service", "namespace": ns.name, "name": "open", "actor": "kubectl-expose", "exposed": true}]);
    assert_eq!(ns.driftwarden(&["check", "-o", "json"]).exits(0).json()["undeclared"], listed);
    ns.driftwarden(&["accept", &format!("ns/{}", ns.name)]).exits(0).says(&["Nothing has drifted"]);

    ns.driftwarden(&["accept", "svc/open"]).exits(0).says(&["accepted the object as it is"]);
    daemon.wait_for_metric("undeclared", &[], 0.0);
    ns.driftwarden(&["check"]).exits(0).says(&["2 in sync"]);
    open.edit(annotated(AZURE, "false"));
    daemon.wait_for_trail("reverted", "open");
    assert_eq!(open.get()["metadata"]["annotations"][AZURE], "true");
    assert_eq!(daemon.trail("detected", "open").len(), 1);
}

#[test]
fn what_kubectl_made_before_the_install_says_so() {
    let ns = Cluster::shared().namespace("made-by-hand");
    ns.kubectl(&["create", "service", "nodeport", "old", "--tcp=80"]).succeeds();
    ns.kubectl(&["create", "service", "clusterip", "inside", "--tcp=80"]).succeeds();
    ns.kubectl(&["create", "deployment", "web", "--image=web"]).succeeds();
    ns.kubectl(&["autoscale", "deployment", "web", "--max=3"]).succeeds();
    let daemon = ns.daemon().start();
    let names = |exposed| daemon.metrics().label_values("undeclared", &[("exposed", exposed)], "name");
    assert_eq!([names("true"), names("false")], [vec!["old"], vec!["inside", "web"]]);
    assert_eq!(exposure(&daemon, "old")["preexisting"], "true");

    ns.service("inside").merge("kubectl-patch", of_type("NodePort"));
    daemon.wait_for_trail("exposed", "inside");
    let exposure = exposure(&daemon, "inside");
    assert_eq!([&exposure["actor"], &exposure["preexisting"]], ["kubectl-patch", "false"]);
}

#[test]
fn an_internal_load_balancer_made_public_is_an_exposure_on_each_cloud() {
    let ns = Cluster::shared().namespace("clouds");
    let cases = [
        ("aws", "service.beta.kubernetes.io/aws-load-balancer-scheme", json!("internal"), json!("internet-facing")),
        ("gcp", "networking.gke.io/load-balancer-type", json!("Internal"), Value::Null),
        ("azure", AZURE, json!("true"), json!("false")),
        ("tailscale", "tailscale.com/expose", Value::Null, json!("true")),
        ("own", "lb.example.com/edge", Value::Null, json!("yes")),
    ];
    for (name, key, declared, _) in &cases {
        ns.deploy(&with(with(service(name), of_type("LoadBalancer")), annotated(key, declared.clone())));
    }
    let daemon = ns.daemon().config("[[exposure]]\nannotation = 'lb.example.com/edge'\neffect = 'widens'").start();
    for (name, key, _, edited) in cases {
        ns.service(name).edit(annotated(key, edited));
        assert_eq!(daemon.wait_for_trail("exposed", name)["cause"], "drift", "{name}");
        let exposure = exposure(&daemon, name);
        assert_eq!(exposure["path"], format!(r#"metadata.annotations["{key}"]"#));
        assert_eq!([&exposure["preexisting"], &exposure["actual"]], [&json!("false"), &Value::Null]);
    }
    assert_eq!(daemon.metric("exposed", &[]), 5.0);
    ns.driftwarden(&["check"]).exits(1).says(&["exposed: ", AZURE]);
}

#[test]
fn a_deletion_is_recorded_and_is_no_drift() {
    let ns = Cluster::shared().namespace("deleted");
    ns.set_mode("revert");
    let web = ns.deploy(&service("web"));
    let daemon = ns.daemon().start();
    web.delete();
    assert_eq!(daemon.wait_for_trail("deleted", "web")["source"], "annotation");
    assert_eq!(ns.wait_for_event("Deleted", "web")["type"], "Normal");
    assert_eq!([daemon.metric("deletions_total", &[]), daemon.metric("drift_detected_total", &[])], [1.0, 0.0]);
    ns.driftwarden(&["check"]).exits(0).says(&["deleted: ", "web"]);
    let deleted = || ns.driftwarden(&["check", "-o", "json"]).exits(0).json()["deleted"][0]["name"].clone();
    assert_eq!((deleted(), web.try_get()), (json!("web"), None));
    ns.deploy(&service("web"));
    eventually_eq("the deletion", Value::Null, deleted);
}

#[test]
fn what_was_accepted_does_not_speak_for_the_next_object_of_that_name() {
    let ns = Cluster::shared().namespace("accepted");
    ns.set_mode("revert");
    ns.deploy(&service("redis"));
    let canary = Canary::beside(&ns);
    let daemon = canary.daemon(&[&ns]).start();
    ns.kubectl(&["expose", "svc", "redis", "--name=side", "--type=NodePort"]).succeeds();
    eventually("the record", || ns.baseline("svc-side").try_get().is_some());
    ns.driftwarden(&["accept", "svc/side"]).succeeds();
    daemon.wait_for_trail("accepted", "side");
    ns.service("side").delete();
    ns.kubectl(&["expose", "svc", "redis", "--name=side", "--port=6379"]).succeeds();
    daemon.wait_for_metric("undeclared", &[("exposed", "false")], 1.0);
    canary.wait_for_a_revert();
    assert_eq!(
        (ns.service("side").field("/spec/type"), daemon.trail("detected", "side").len()),
        (json!("ClusterIP"), 0)
    );
}

#[test]
fn an_old_exposure_pages_once_it_is_widened_and_not_for_a_new_rule() {
    let ns = Cluster::shared().namespace("widened");
    let zone = "lb.example.com/zone";
    let internal = ns.deploy(&service("internal"));
    internal.edit(with(of_type("LoadBalancer"), annotated(AZURE, "true")));
    ns.deploy(&with(with(service("zoned"), of_type("LoadBalancer")), annotated(zone, "private")))
        .edit(annotated(zone, "edge"));
    ns.kubectl(&["create", "service", "nodeport", "made", "--tcp=80"]).succeeds();
    let mut daemon = ns.daemon().start();
    daemon.reconfigure(&format!("[[exposure]]\nannotation = '{zone}'\nvalues = ['private']\neffect = 'internal'"));
    daemon.wait_for_trail("exposed", "zoned");
    let new = |daemon: &Daemon| {
        daemon.metrics().label_values("exposure_start_timestamp_seconds", &[("preexisting", "false")], "name")
    };
    assert_eq!(new(&daemon), [""; 0]);

    for name in ["db", "renamed"] {
        ns.service("made").edit(json!({"spec": {"ports": [{"name": "80", "port": 80}, {"name": name, "port": 5432}]}}));
    }
    internal.edit(annotated(AZURE, Value::Null));
    daemon.wait_for_log("the widening", |line| {
        line["event"] == "exposed" && line["name"] == "internal" && line["fields"].to_string().contains(AZURE)
    });
    assert_eq!(new(&daemon), ["internal", "made"]);
}

#[test]
fn a_port_that_is_put_back_exposes_nothing() {
    let ns = Cluster::shared().namespace("put-back");
    let ports = |ports: Value| json!({"spec": {"type": "NodePort", "ports": ports}});
    let both = ports(json!([{"name": "http", "port": 80}, {"name": "admin", "port": 9000}]));
    let web = ns.deploy(&with(service("web"), both.clone()));
    let daemon = ns.daemon().start();
    web.edit(ports(json!([{"name": "http", "port": 80}])));
    web.edit(both);
    daemon.wait_for_trail("resolved", "web");
    assert_eq!(daemon.metric("exposures_total", &[]), 0.0);
}
