//! Kinds that come, change and go, cannot be listed, or are cluster-scoped.

use super::{deployment, object, widgets};
use crate::support::*;

#[test]
fn a_crd_is_followed_through_its_installation_an_upgrade_and_its_removal() {
    let ns = Cluster::private(&[]).namespace("crd");
    ns.set_mode("revert");
    let widget = object("example.com/v1", "Widget", "w", json!({"spec": {"size": 1}}));
    let file = ns.write_manifests("all.yaml", &[ns.place(&widget), ns.place(&service("web"))]);
    let config = "watch.kinds = ['svc', 'widgets.example.com']\nrevert.kinds = ['widgets.example.com']";
    let daemon = ns.daemon().config(config).manifests(&file).start();
    daemon.wait_for_log("the reason", |line| {
        line.to_string().contains("cannot audit widgets.example.com for now: the server has no such kind")
    });
    ns.driftwarden(&["check", "--kinds", "widgets.example.com"]).exits(2).says(&["the server has no such kind"]);

    ns.cluster.install_crd(&widgets(json!({"size": {"type": "integer"}})));
    let live = ns.deploy(&widget);
    let edit_is_undone = |field: &str, value: Value, expected: Value| {
        live.edit(json!({"spec": {field: value}}));
        eventually_eq("the revert", expected, || live.field(&format!("/spec/{field}")));
    };
    let is_judged = || {
        daemon.wait_for_metric("objects", &[("kind", "Widget"), ("source", "manifest")], 1.0);
        daemon.wait_for_metric("drifted", &[("kind", "Widget")], 0.0);
        daemon.wait_until_ready();
    };
    is_judged();
    edit_is_undone("size", json!(2), json!(1));

    // A new default appears in every object, and is nobody's edit.
    let detected = daemon.metric("drift_detected_total", &[("kind", "Widget")]);
    ns.cluster
        .install_crd(&widgets(json!({"size": {"type": "integer"}, "tier": {"type": "string", "default": "low"}})));
    daemon.wait_for_log("the new schema", |line| line.to_string().contains("these kinds have changed: Widget"));
    is_judged();
    assert_eq!(daemon.metric("drift_detected_total", &[("kind", "Widget")]), detected, "{}", daemon.log_text());
    edit_is_undone("tier", json!("high"), json!("low"));

    ns.cluster.admin().kubectl(&["delete", "crd", "widgets.example.com"]).succeeds();
    daemon.wait_for_log("the removal", |line| line.to_string().contains("no longer has these kinds: Widget"));
    daemon.wait_for_metric("drifted", &[("kind", "Widget")], 0.0);
    daemon.wait_until_ready();
}

#[test]
fn a_kind_that_is_forbidden_is_named_and_stops_no_other() {
    let ns = Cluster::shared().namespace("forbidden-kind");
    let account = ns
        .account("reader", json!([{"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["list", "watch"]}]));
    let web = ns.deploy(&deployment("web"));
    let daemon = ns.daemon().config("watch.kinds = ['deploy', 'netpol']").kubeconfig(&account).start();
    web.edit(json!({"spec": {"minReadySeconds": 5}}));
    daemon.wait_for_metric("drifted", &[("kind", "Deployment"), ("field", "spec.minReadySeconds")], 1.0);
    daemon.wait_for_log("the reason", |line| line.to_string().contains("cannot watch networkpolicies in"));
    let check = account.driftwarden(&["check", "-n", &ns.name, "--kinds", "deploy,netpol"]).exits(2);
    check.says(&["deploy/web", "spec.minReadySeconds", "Could not see: networkpolicies"]);
}

#[test]
fn a_cluster_role_follows_cluster_mode_and_every_command_takes_its_name() {
    let cluster = Cluster::private(&[]);
    let (own, admin, target) = (cluster.namespace_named("ops"), cluster.admin(), "clusterrole/team:read only");
    let rules = |verb: &str| json!([{"apiGroups": [""], "resources": ["pods"], "verbs": [verb]}]);
    let manifest =
        object("rbac.authorization.k8s.io/v1", "ClusterRole", "team:read only", json!({"rules": rules("get")}));
    admin.kubectl(&["apply", "-f", "-"]).stdin(manifest.to_string()).succeeds();
    let config = "mode = 'revert'\nleader.namespace = 'ops'\nwatch.kinds = ['@access']\nrevert.kinds = ['@access']";
    let mut daemon = cluster.daemon().config(config).start();
    let verb = || admin.kubectl(&["get", target, "-o", "jsonpath={.rules[0].verbs[0]}"]).succeeds().stdout;

    admin.kubectl(&["patch", target, "-p", &json!({"rules": rules("*")}).to_string()]).succeeds();
    eventually("the Drift", || {
        own.kubectl(&["get", "drifts"]).succeeds().stdout.contains("clusterrole.team-read-only")
    });
    eventually("the Event", || {
        admin.kubectl(&["get", "events", "-n", "default"]).succeeds().stdout.contains("DriftDetected")
    });
    admin.driftwarden(&["check", target]).exits(1).says(&["rules"]);
    admin.driftwarden(&["explain", target]).succeeds().says(&["audit, from cluster_mode"]);
    assert_eq!(verb(), "*");

    admin.driftwarden(&["pause", target]).succeeds();
    daemon.reconfigure("cluster_mode = 'revert'");
    daemon.wait_for_hold("team:read only", "paused");
    admin.driftwarden(&["resume", target]).succeeds();
    eventually_eq("the revert", "get", verb);
    eventually("the history", || admin.driftwarden(&["history", target]).succeeds().stdout.contains("reverted"));
}

#[test]
fn a_setting_that_fits_no_audited_kind_is_named_in_the_log() {
    let ns = Cluster::shared().namespace("idle-settings");
    let rules = "ignore = [{kind = 'Deploymnet'}, {fields = ['spec.replcas']}, {kind = 'deploy', fields = ['spec.template.spec.containers[*].image', 'missing']}, {fields = ['spec.template.spec.containers[0].image']}]";
    let daemon = ns.daemon().config(rules).config("watch.kinds = ['deploy']\nrevert.kinds = ['sts']").start();
    daemon.wait_for_log("the start", |line| line["message"] == "ready: everything is listed and judged");
    let said = daemon.log().into_iter().filter(|line| line["level"] == "WARN").map(|line| line["message"].clone());
    let expected = [
        "revert.kinds names sts, which is no audited kind",
        "an ignore rule names Deploymnet, which is no audited kind",
        "an ignore rule names the field spec.replcas, which none of its kinds has",
        "an ignore rule names the field spec.template.spec.containers[0].image, but a list item is found by its name, not its position",
    ];
    assert_eq!(Vec::from_iter(said.filter(|message| message.to_string().contains(" names "))), expected);
}

#[test]
fn a_kind_whose_api_goes_down_is_named_keeps_its_objects_and_stops_no_other() {
    let ns = Cluster::private(&[]).namespace("api-down");
    ns.cluster.install_crd(&widgets(json!({"size": {"type": "integer"}})));
    ns.deploy(&object("example.com/v1", "Widget", "w", json!({"spec": {"size": 1}})));
    let web = ns.deploy(&deployment("web"));
    let config = ns.write("config.toml", "watch.kinds = ['deploy', 'widgets.example.com']");
    let daemon = ns.daemon().config("watch.kinds = ['deploy', 'widgets.example.com']").start();

    // No such Service exists, so the server has no address to call.
    let handover = json!({
        "metadata": {"labels": {"kube-aggregator.kubernetes.io/automanaged": null}},
        "spec": {"service": {"namespace": ns.name, "name": "absent"}, "insecureSkipTLSVerify": true},
    });
    ns.cluster.api.object("apiregistration.k8s.io/v1", "APIService", "", "v1.example.com").merge("tests", handover);
    let is_down = |line: &Value| line["message"] == "cannot audit widgets.example.com for now: its API does not answer";
    daemon.wait_for_log("the outage", is_down);
    web.edit(json!({"spec": {"minReadySeconds": 5}}));
    daemon.wait_for_metric("drifted", &[("kind", "Deployment")], 1.0);
    assert_eq!(daemon.metric("objects", &[("kind", "Widget")]), 1.0);
    assert!(!daemon.log_text().contains("no longer has these kinds"));

    let said = ["spec.minReadySeconds", "its API does not answer"];
    ns.driftwarden(&["check", "--kinds", "@all"]).exits(2).says(&said);
    ns.driftwarden(&["revert", &format!("ns/{}", ns.name), "--dry-run", "--config"])
        .arg(config)
        .exits(2)
        .says(&said[1..]);
}

#[test]
fn an_object_that_is_nested_too_deeply_is_unknown_and_stops_no_command_for_the_others() {
    let ns = Cluster::private(&[]).namespace("deep");
    let free = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    ns.cluster.install_crd(&widgets(json!({"size": {"type": "integer"}, "free": free})));
    let [deep, plain] = ["deep", "plain"]
        .map(|name| ns.apply("flux", &object("example.com/v1", "Widget", name, json!({"spec": {"size": 1}}))));
    let config = "watch.kinds = ['widgets.example.com']\nrevert.kinds = ['widgets.example.com']";
    let mut daemon = ns.daemon().config(config).start();
    let drift = |widget: &Object, size: u8| {
        widget.edit(json!({"spec": {"size": size}}));
        let drifts = || ns.kubectl(&["get", "drifts", "-o", "name"]).succeeds().stdout;
        eventually("the Drift", || drifts().contains(&format!("widget.{}-", widget.name())));
    };
    drift(&deep, 2);
    drift(&plain, 2);
    let patch = format!(r#"{{"spec": {{"free": {}1{}}}}}"#, r#"{"a":"#.repeat(130), "}".repeat(130));
    ns.kubectl(&["patch", "widget/deep", "--type=merge", "-p", &patch]).succeeds();
    let note = ns.wait_for_event("TooLarge", "deep")["note"].to_string();
    assert!(note.contains("the limit of 127 levels"), "{note}");

    // A list must not take it for deleted.
    daemon.restart();
    assert_eq!([daemon.metric("objects_unknown", &[]), daemon.metric("drifted", &[])], [1.0, 2.0]);
    assert!(!daemon.log_text().contains("was deleted"), "{}", daemon.log_text());

    let (all, config) = (format!("ns/{}", ns.name), daemon.config_file());
    ns.driftwarden(&["revert", &all, "--dry-run", "--config"])
        .arg(&config)
        .exits(2)
        .says(&["127 levels", "would restore"]);
    ns.driftwarden(&["accept", &all, "--config"]).arg(&config).exits(2).says(&["127 levels", "accepted spec.size"]);
}
