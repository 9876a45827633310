//! `[[ignore]]` rules and the other differences that are not drift.

use crate::support::*;

#[test]
fn each_key_of_a_rule_narrows_it() {
    let ns = Cluster::shared().namespace("rule");
    ns.deploy(&with(service("web"), json!({"metadata": {"labels": {"team": "shop"}}}))).edit(of_type("NodePort"));
    // A rule's key, with a value that matches this drift and one that does not.
    let keys = [
        ("kind", "'Service'", "'HorizontalPodAutoscaler'"),
        ("namespace", "'rule-*'", "'other'"),
        ("name", "'w*'", "'we'"),
        ("selector", "'team=shop'", "'team!=shop'"),
        ("value", "'NodePort'", "'LoadBalancer'"),
        ("managers", "['kubectl-*']", "['helm']"),
        ("until", "'2999-01-01T00:00:00Z'", "'2001-01-01T00:00:00Z'"),
        ("report", "false", "true"),
    ];
    let exit_code = |rule: String| {
        let config = ns.write("config.toml", &format!("[[ignore]]\nreason = 'a test'\n{rule}"));
        ns.driftwarden(&["check", "--config"]).arg(config).output().code
    };
    for (key, matching, other) in keys {
        let codes = [matching, other].map(|value| exit_code(format!("fields = ['spec.type']\n{key} = {value}")));
        assert_eq!(codes, [Some(0), Some(1)], "{key}");
    }
    assert_eq!(["spec", "spec.ports"].map(|path| exit_code(format!("fields = ['{path}']"))), [Some(0), Some(1)]);
}

#[test]
fn a_revert_keeps_what_is_ignored_and_what_is_only_reported() {
    let ns = Cluster::shared().namespace("keep");
    let web = ns.deploy(&service("web"));
    let rules = r#"
        mode = "revert"
        ignore = [
            {fields = ['spec.selector["track"]']},
            {fields = ["spec.ports[debug]"]},
            {fields = ["spec.sessionAffinity"], report = true},
        ]"#;
    let daemon = ns.daemon().config(rules).start();
    let ports = json!([{"name": "http", "port": 80, "targetPort": 9999}, {"name": "debug", "port": 6060}]);
    let selector = json!({"app": "other", "track": "blue"});
    web.edit(json!({"spec": {"selector": selector, "ports": ports, "sessionAffinity": "ClientIP"}}));

    daemon.wait_for_hold("web", "report-only");
    eventually_eq("the selector", json!({"app": "web", "track": "blue"}), || web.field("/spec/selector"));
    let spec = web.field("/spec");
    assert_eq!([&spec["ports"][0]["targetPort"], &spec["ports"][1]["port"]], [8080, 6060]);
    assert_eq!(spec["sessionAffinity"], "ClientIP");
    let fields = || daemon.metrics().label_values("drifted", &[], "field");
    eventually_eq("what is still reported", ["spec.sessionAffinity"], fields);
}

#[test]
fn a_rule_that_runs_out_brings_the_drift_back_with_no_other_event() {
    let ns = Cluster::shared().namespace("until");
    ns.deploy(&hpa("web")).edit(max_replicas(30));
    let rule = |until: jiff::Timestamp| format!("[[ignore]]\nname = 'web'\nuntil = '{until}'");
    let mut daemon = ns.daemon().config(&rule(jiff::Timestamp::now() + jiff::SignedDuration::from_hours(1))).start();
    assert_eq!(daemon.metric("drifted", &[]), 0.0);
    let until = jiff::Timestamp::now() + jiff::SignedDuration::from_secs(4);
    daemon.reconfigure(&rule(until));
    daemon.wait_for_state("web", "open");
    let detected: jiff::Timestamp =
        daemon.wait_for_trail("detected", "web")["timestamp"].as_str().unwrap().parse().unwrap();
    assert!(detected >= until, "reported at {detected}, while the rule held until {until}");
}

#[test]
fn the_annotation_prefixes_are_configurable() {
    let ns = Cluster::shared().namespace("prefixes");
    let annotations = json!({"service.kubernetes.io/topology-mode": "Auto", "lb.example.com/public": "true"});
    ns.deploy(&service("web")).edit(json!({"metadata": {"annotations": annotations}}));
    let by_default = Verdicts::of(ns.driftwarden(&["check"]));
    assert_eq!(by_default.paths("svc/web"), [r#"metadata.annotations["service.kubernetes.io/topology-mode"]"#]);
    let config = ns.write("config.toml", "audit.annotation_prefixes = ['lb.example.com/']");
    let configured = Verdicts::of(ns.driftwarden(&["check", "--config"]).arg(config));
    assert_eq!(configured.paths("svc/web"), [r#"metadata.annotations["lb.example.com/public"]"#]);
}

#[test]
fn an_object_that_is_being_deleted_is_not_drifted() {
    let ns = Cluster::shared().namespace("finalizing");
    let web = ns.deploy(&with(service("web"), json!({"metadata": {"finalizers": ["example.com/hold"]}})));
    web.edit(of_type("NodePort"));
    ns.driftwarden(&["check"]).exits(1);
    web.delete();
    assert!(web.field("/metadata/deletionTimestamp").is_string());
    ns.driftwarden(&["check"]).succeeds();
}

#[test]
fn clearing_managed_fields_does_not_hide_drift() {
    let ns = Cluster::shared().namespace("cleared");
    let web = ns.deploy(&service("web"));
    web.edit(json!({"metadata": {"managedFields": [{}]}, "spec": {"externalIPs": ["192.0.2.1"]}}));
    let verdicts = Verdicts::of(ns.driftwarden(&["check"]));
    assert_eq!(verdicts.paths("svc/web"), ["spec.externalIPs"]);
    assert_eq!(verdicts.fields("svc/web")[0]["actor"], Value::Null);
}

#[test]
fn kubectl_replace_does_not_pass_its_change_off_as_intent() {
    let ns = Cluster::shared().namespace("replace");
    let web = ns.deploy(&service("web"));
    let daemon = ns.daemon().config("mode = 'revert'").start();
    let replacement = with(web.get(), of_type("NodePort")).to_string();
    ns.kubectl(&["replace", "--validate=false", "-f", "-"]).stdin(replacement).succeeds();
    assert_eq!(daemon.wait_for_trail("reverted", "web")["actor"], "kubectl-replace");
    assert_eq!(web.field("/spec/type"), "ClusterIP");
}

#[test]
fn the_default_rules_can_be_turned_off() {
    let ns = Cluster::shared().namespace("defaults");
    let selector = json!({"rollouts-pod-template-hash": "7c1d"});
    ns.deploy(&service("web")).merge("rollouts-controller", json!({"spec": {"selector": selector}}));
    ns.driftwarden(&["check"]).succeeds();
    let config = ns.write("config.toml", "audit.default_ignores = false");
    ns.driftwarden(&["check", "--config"]).arg(config).exits(1).says(&["rollouts-pod-template-hash"]);
}

#[test]
fn a_field_that_a_feature_gate_drops_is_not_drift() {
    let ns = Cluster::shared().namespace("gated");
    let scaler = ns.deploy(&with(hpa("web"), json!({"spec": {"behavior": {"scaleUp": {"tolerance": "0.05"}}}})));
    assert_eq!(scaler.field("/spec/behavior/scaleUp/tolerance"), Value::Null);
    ns.driftwarden(&["check"]).succeeds();
}

#[test]
fn a_gated_field_that_the_server_kept_is_drift_once_it_is_removed() {
    let ns = Cluster::shared().namespace("ungated");
    let declared = with(service("web"), json!({"spec": {"trafficDistribution": "PreferClose"}}));
    let web = ns.deploy(&declared);
    // Where the gate is off there is nothing to remove, and the field keeps its owner.
    let was_kept = !web.field("/spec/trafficDistribution").is_null();
    web.edit(json!({"spec": {"trafficDistribution": null}}));
    ns.driftwarden(&["check"]).exits(i32::from(was_kept));
}

#[test]
fn a_class_that_admission_injected_is_not_drift_and_returns_with_a_revert() {
    let ns = Cluster::shared().namespace("injected");
    let policy = "
        apiVersion: admissionregistration.k8s.io/v1beta1
        kind: MutatingAdmissionPolicy
        metadata: {name: class}
        spec:
          reinvocationPolicy: Never
          matchConstraints:
            resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [services]}]
          mutations:
            - patchType: JSONPatch
              jsonPatch:
                expression: \"[JSONPatch{op: 'add', path: '/spec/loadBalancerClass', value: 'example.com/edge'}]\"";
    let here = json!({"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ns.name}}});
    let policy = with(fixtures::parse_yaml(policy).remove(0), json!({"spec": {"matchConstraints": here}}));
    let binding = json!({"kind": "MutatingAdmissionPolicyBinding", "spec": null});
    ns.cluster.api.create("tests", &policy);
    ns.cluster.api.create("tests", &with(with(policy, binding), json!({"spec": {"policyName": "class"}})));
    let web = eventually_some("the policy to take effect", || {
        let web = ns.try_deploy(&with(service("web"), of_type("LoadBalancer"))).ok()?;
        if web.field("/spec/loadBalancerClass").is_null() {
            web.delete();
        }
        web.try_get().and(Some(web))
    });
    let admitted = web.field("/spec");
    ns.driftwarden(&["check"]).succeeds();

    let daemon = ns.daemon().config("mode = 'revert'").start();
    web.edit(of_type("ClusterIP"));
    assert_eq!(daemon.wait_for_trail("reverted", "web")["fields"], "spec.type");
    assert_eq!(web.field("/spec"), admitted);
}
