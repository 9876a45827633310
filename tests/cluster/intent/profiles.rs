//! The built-in profiles against the examples under `tests/operators`, and profiles that users write.

use super::observing::*;
use super::operators::*;
use crate::support::verdict::reference;
use crate::support::*;

/// Edits each child with no daemon running and no record stored, so only the profile can know the earlier value.
fn profile_knows_each_child(ns: Namespace, file: &str) {
    let example = Example::create(&ns, file);
    let as_created = check(&ns);
    assert_eq!(as_created.objects.len(), example.children.len(), "{}", as_created.report);

    let mut expectations = Vec::new();
    for child in &example.children {
        let (id, object) = (reference(child, &child["metadata"]["name"]), ns.cluster.api.object_of(child));
        assert_has(&as_created.objects[&id], json!({"status": "in-sync", "source": "profile"}));
        let spec = object.field("/spec");
        let mut expected = Vec::new();
        if child["kind"] == "Service" {
            let port = &spec["ports"][0];
            edit_port(&object, 0, "targetPort", 1);
            expected.push((
                format!("spec.ports[{}].targetPort", port["name"].as_str().unwrap()),
                port["targetPort"].clone(),
            ));
            if spec["clusterIP"] != "None" {
                object.edit(of_type(if spec["type"] == "NodePort" { "LoadBalancer" } else { "NodePort" }));
                expected.push(("spec.type".to_owned(), spec["type"].clone()));
            }
        } else {
            object.edit(json!({"spec": {"minReplicas": 9, "maxReplicas": 99}}));
            expected.extend(["maxReplicas", "minReplicas"].map(|field| (format!("spec.{field}"), spec[field].clone())));
        }
        expectations.push((id, expected));
    }

    let edited = check(&ns);
    for (id, expected) in expectations {
        assert_eq!(edited.paths(&id), expected.iter().map(|(path, _)| path).collect::<Vec<_>>(), "{id}");
        for (path, value) in expected {
            let entry = json!({"expected": value, "source": "profile", "actor": "kubectl-edit"});
            assert_has(finding(&edited, &id, &path), entry);
        }
    }
}

macro_rules! examples {
    ($($test:ident: $namespace:ident, $file:literal;)*) => {$(
        #[test]
        fn $test() {
            profile_knows_each_child($namespace("example"), $file);
        }
    )*};
}

examples! {
    kubeblocks_0_9: legacy_namespace, "kubeblocks-0.9";
    kubeblocks_0_9_through_a_cluster_definition: legacy_namespace, "kubeblocks-0.9-legacy";
    kubeblocks_0_9_under_the_crds_of_1: namespace, "kubeblocks-0.9";
    kubeblocks_0_9_through_a_cluster_definition_under_the_crds_of_1: namespace, "kubeblocks-0.9-legacy";
    kubeblocks_1: namespace, "kubeblocks-1";
    kubeblocks_1_per_pod_cluster_and_instance_set: namespace, "kubeblocks-1-variants";
    mattermost: namespace, "mattermost";
    mattermost_with_patches: namespace, "mattermost-variants";
    nginx_gateway_fabric: namespace, "nginx-gateway-fabric";
    nginx_gateway_fabric_long_unowned_and_patched: namespace, "nginx-gateway-fabric-variants";
    nifikop: namespace, "nifikop";
    nifikop_per_node: namespace, "nifikop-variants";
    stackable: namespace, "stackable-listener";
    stackable_with_overrides: namespace, "stackable-listener-variants";
}

#[test]
fn edits_to_the_other_covered_fields_have_their_expected_values() {
    let ns = namespace("covered");
    for file in ["stackable-listener", "nginx-gateway-fabric", "kubeblocks-1", "nifikop"] {
        Example::create(&ns, file);
    }
    ns.service("broker").edit(json!({
        "metadata": {"annotations": {"example.com/pool": null}},
        "spec": {"allocateLoadBalancerNodePorts": true, "externalTrafficPolicy": "Cluster"},
    }));
    ns.service("orders-sql").edit(json!({"spec": {"externalTrafficPolicy": "Cluster"}}));
    edit_port(&ns.service("flow-headless"), 1, "protocol", "TCP");
    ns.hpa("edge-nginx").update("kubectl-edit", |hpa| {
        hpa["spec"]["behavior"]["scaleDown"]["stabilizationWindowSeconds"] = json!(0);
        hpa["spec"]["metrics"][0]["resource"]["target"]["averageUtilization"] = json!(5);
    });
    ns.service("edge-nginx").delete();

    let verdicts = check(&ns);
    let expected =
        |object| verdicts.fields(object).iter().map(|field| field["expected"].to_string()).collect::<Vec<_>>();
    for (object, mut values) in [
        ("svc/broker", vec![r#""backend""#, "false", r#""Local""#]),
        ("svc/orders-sql", vec![r#""Local""#]),
        ("svc/flow-headless", vec![r#""UDP""#]),
        ("hpa/edge-nginx", vec!["120", "70"]),
    ] {
        let mut found = expected(object);
        found.sort();
        values.sort_unstable();
        assert_eq!(found, values, "{}", verdicts.objects[object]);
    }
    assert_eq!(verdicts.paths("svc/edge-nginx"), ["missing"]);
}

#[test]
fn an_override_that_cannot_be_evaluated_leaves_its_fields_unknown() {
    let ns = namespace("override");
    Example::create_with(&ns, "stackable-listener", |document| match document["kind"].as_str() {
        Some("Listener") => {
            let target = json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "broker"}});
            let patch = json!({"spec": {"ports": [{"name": "kafka", "port": 9093, "targetPort": 19093}]}});
            document["spec"]["objectOverrides"] = json!([with(ns.place(&target), patch)]);
        }
        Some("Service") => document["spec"]["ports"][0]["targetPort"] = json!(19093),
        _ => {}
    });
    assert_eq!(check(&ns).paths("svc/broker"), [""; 0]);

    edit_port(&ns.service("broker"), 0, "targetPort", 1);
    let verdicts = check(&ns);
    assert_has(finding(&verdicts, "svc/broker", "spec.ports[kafka].targetPort"), json!({"expected_known": false}));
    ns.driftwarden(&["explain", "svc/broker"]).succeeds().says(&["the profile cannot tell spec.ports"]);
}

#[test]
fn a_gateways_service_is_known_except_for_its_selector() {
    let ns = namespace("gateway-selector");
    Example::create(&ns, "nginx-gateway-fabric");
    ns.service("edge-nginx").edit(json!({"spec": {"publishNotReadyAddresses": true, "selector": {"debug": "true"}}}));
    let verdicts = check(&ns);
    assert_has(finding(&verdicts, "svc/edge-nginx", "spec.publishNotReadyAddresses"), json!({"expected_known": true}));
    assert_has(finding(&verdicts, "svc/edge-nginx", "spec.selector"), json!({"expected_known": false}));
}

#[test]
fn another_implementations_gateway_is_left_to_the_baseline() {
    let ns = namespace("other-gateway");
    Example::create_with(&ns, "nginx-gateway-fabric", |document| match document["kind"].as_str() {
        Some("GatewayClass") => {
            document["metadata"]["name"] = json!("other");
            document["spec"]["controllerName"] = json!("example.com/gateway");
        }
        Some("Gateway") => document["spec"]["gatewayClassName"] = json!("other"),
        _ => {}
    });
    let verdicts = check(&ns);
    assert_eq!(verdicts.objects.len(), 2, "{}", verdicts.report);
    assert_has(&verdicts.objects["svc/edge-nginx"], json!({"status": "in-sync", "source": "baseline"}));
}

#[test]
fn an_owner_that_cannot_be_read_falls_through_and_explain_says_so() {
    let ns = namespace("unreadable-owner");
    Example::create(&ns, "nifikop");
    let rules = json!([{"apiGroups": [""], "resources": ["services", "namespaces"], "verbs": ["get", "list"]}]);
    let explain = ns.account("reader", rules).driftwarden(&["explain", "svc/flow-ingest"]);
    explain.succeeds().says(&[
        "flow-ingest: unknown",
        "banzaicloud.com/last-applied",
        "the profile nifikop is skipped",
        "forbidden",
    ]);
}

#[test]
fn where_the_owners_crd_is_absent_the_operators_last_applied_knows_the_value() {
    let ns = legacy_namespace("object-matcher");
    let text = std::fs::read_to_string(repository("tests/operators/nifikop.yaml")).unwrap();
    let ingest = ns.create("manager", fixtures::parse_yaml(&text).last().unwrap());
    edit_port(&ingest, 0, "protocol", "UDP");
    let verdicts = check(&ns);
    assert_eq!(verdicts.paths("svc/flow-ingest"), ["spec.ports[http].protocol"]);
    assert_has(&verdicts.fields("svc/flow-ingest")[0], json!({"source": "annotation", "expected": "TCP"}));
}

#[test]
fn a_crd_that_is_installed_later_is_picked_up() {
    let ns = legacy_namespace("later");
    let daemon = ns.daemon().start();
    install(&ns.cluster, "installation.mattermost.com/v1beta1", &["Mattermost"]);
    Example::create(&ns, "mattermost");
    daemon.wait_for_metric("objects", &[("source", "profile")], 2.0);
    ns.service("chat-lb").edit(of_type("NodePort"));
    assert_has(&daemon.wait_for_trail("detected", "chat-lb"), json!({"source": "profile", "fields": "spec.type"}));
}

#[test]
fn a_users_profile_speaks_for_the_fields_that_it_lists() {
    let ns = namespace("own-profile");
    let web = widget_child(&ns, service("web"));
    widget(&ns, "absent");
    web.edit(json!({"spec": {"sessionAffinity": "ClientIP"}}));
    edit_port(&web, 0, "targetPort", 1);
    let config = ns.write("config.toml", &format!("intent.profiles = [{:?}]", repository("tests/operators/profiles")));

    let verdicts = Verdicts::of(ns.driftwarden(&["check", "--config"]).arg(config));
    assert_has(
        finding(&verdicts, "svc/web", "spec.ports[http].targetPort"),
        json!({"source": "profile", "expected": 8080}),
    );
    assert_has(
        finding(&verdicts, "svc/web", "spec.sessionAffinity"),
        json!({"source": "baseline", "expected_known": false}),
    );
    assert_eq!(verdicts.paths("svc/absent"), ["missing"]);
}

#[test]
fn a_child_known_by_its_label_is_a_gap_although_the_profile_names_no_manager() {
    let ns = namespace("labelled-child");
    widget(&ns, "web");
    let web = ns.create(WIDGETS, &with(service("web"), json!({"metadata": {"labels": {"example.com/widget": "web"}}})));
    let profile = std::fs::read_to_string(repository("tests/operators/profiles/widget.yaml")).unwrap();
    let profile =
        ns.write("widget.yaml", &profile.replace("managers: [widget-operator]", "ownerLabel: example.com/widget"));
    let daemon = ns.daemon().config(SHORT_HEAL_DEADLINE).config(&format!("intent.profiles = [{profile:?}]")).start();
    web.edit(of_type("NodePort"));
    assert_has(&daemon.wait_for_trail("detected", "web"), json!({"source": "profile", "owner_kind": "Widget"}));
    daemon.wait_for_trail("gap", "web");

    // Any applier could be the operator.
    ns.apply(
        "another",
        &json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": "web"}, "spec": {"type": "LoadBalancer"}}),
    );
    daemon.wait_for_metric("drifted", &[("name", "web"), ("actor", "another")], 1.0);
    ns.set_mode("revert");
    daemon.wait_for_hold("web", "deploy");
}
