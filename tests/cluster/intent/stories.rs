//! Five incidents from operators' public issue trackers, from the edit to the repair.

use super::observing::*;
use super::operators::*;
use crate::support::*;

#[test]
fn kubeblocks_heals_mysql_and_never_redis() {
    let ns = legacy_namespace("kubeblocks");
    Example::create(&ns, "kubeblocks-0.9");
    Example::create(&ns, "kubeblocks-0.9-legacy");
    let (redis, mysql) = (ns.service("cache-watch-sentinel"), ns.service("shop-mysql"));
    let as_created = redis.field("/spec");
    let daemon = ns.daemon().config(SHORT_HEAL_DEADLINE).start();

    mysql.edit(of_type("LoadBalancer"));
    mysql.update("kubeblocks", |service| service["spec"]["type"] = json!("ClusterIP"));
    redis.edit(of_type("LoadBalancer"));
    // The operator rewrites Redis too, and carries the edited type along.
    redis.update("kubeblocks", |service| service["metadata"]["annotations"] = json!({"example.com/pass": "2"}));

    let healed = daemon.wait_for_trail("resolved", mysql.name());
    assert_has(&healed, json!({"resolution": "healed", "owner_kind": "Component", "actor": "kubectl-edit"}));
    assert!(healed["duration_seconds"].is_number(), "{healed}");
    ns.wait_for_event("ReconcileGap", redis.name());
    daemon.wait_for_state(redis.name(), "gap");
    assert_eq!(daemon.metrics().label_values("drifted", &[], "name"), [redis.name()]);
    assert_eq!(daemon.metric("drift_duration_seconds_count", &[("resolution", "healed")]), 1.0);

    ns.cluster.admin().driftwarden(&["mode", &ns.name, "revert"]).succeeds();
    wait_for_field(&redis, "/spec", as_created);
    assert_has(&daemon.wait_for_trail("resolved", redis.name()), json!({"resolution": "reverted"}));
}

#[test]
fn nifikop_is_stuck_on_a_class_that_it_never_declared() {
    let ns = namespace("nifikop");
    let example = Example::create_with(&ns, "nifikop", |document| {
        if document["kind"] == "NifiCluster" {
            document["spec"]["externalServices"][0]["spec"]["loadBalancerClass"] = Value::Null;
        } else if document["metadata"]["name"] == "flow-ingest" {
            document["metadata"]["annotations"].as_object_mut().unwrap().remove("banzaicloud.com/last-applied");
        }
    });
    let ingest = ns.service("flow-ingest");
    // A class that a webhook injects has no manager.
    ingest.update("tests", |service| {
        service["metadata"]["managedFields"][0]["fieldsV1"]["f:spec"]
            .as_object_mut()
            .unwrap()
            .remove("f:loadBalancerClass");
    });
    let daemon = ns.daemon().config(SHORT_HEAL_DEADLINE).start();
    assert_eq!(check(&ns).paths("svc/flow-ingest"), [""; 0]);

    edit_port(&ingest, 0, "protocol", "UDP");
    let rebuilt = with(example.child("flow-ingest").clone(), json!({"spec": {"loadBalancerClass": null}}));
    let refusal = ingest.try_put("manager", &rebuilt).expect_err("the operator's update clears the class");
    assert!(refusal.message.contains("loadBalancerClass"), "{refusal:?}");

    let gap = ns.wait_for_event("ReconcileGap", "flow-ingest");
    for words in ["spec.ports[http].protocol", "stuck", "spec.loadBalancerClass"] {
        assert!(gap["note"].as_str().unwrap().contains(words), "{gap}");
    }
    eventually("the hint in the Drift", || {
        ns.drift("svc-flow-ingest").field("/spec/hint").to_string().contains("Class")
    });

    ns.set_mode("revert");
    wait_for_field(&ingest, "/spec/ports/0/protocol", "TCP");
    daemon.wait_for_metric("drifted", &[], 0.0);
    assert_eq!(ingest.field("/spec/loadBalancerClass"), "service.k8s.aws/nlb");
}

#[test]
fn mattermost_users_may_add_a_service_patch_theirs_or_write_an_exception() {
    let ns = namespace("mattermost");
    let example = Example::create(&ns, "mattermost");
    let exception = "[[ignore]]\nname = 'chat-lb'\nfields = ['spec.type']\nvalue = 'NodePort'\nreason = 'no balancer'";
    let daemon = ns.daemon().config(exception).start();
    let by_hand =
        json!({"metadata": {"labels": example.child("chat")["metadata"]["labels"]}, "spec": {"type": "NodePort"}});
    ns.create("kubectl-create", &with(service("chat-outside"), by_hand));
    ns.service("chat-lb").edit(of_type("NodePort"));

    // A headless Service cannot be edited into a NodePort one, so the user replaces it.
    let chat = ns.service("chat");
    let as_node_port = with(example.child("chat").clone(), json!({"spec": {"type": "NodePort", "clusterIP": null}}));
    chat.delete();
    ns.create("kubectl-replace", &as_node_port);
    let detected = daemon.wait_for_log("the change of type", |line| {
        line["event"] == "detected" && line["fields"].to_string().contains("spec.type")
    });
    assert_has(
        &detected,
        json!({"event": "detected", "name": "chat", "source": "profile", "actor": "kubectl-replace"}),
    );
    assert_eq!(daemon.metrics().label_values("drifted", &[], "name"), ["chat"]);

    let patch = json!([{"op": "replace", "path": "/spec/type", "value": "NodePort"}, {"op": "remove", "path": "/spec/clusterIP"}]);
    let owner = ns.object("installation.mattermost.com/v1beta1", "Mattermost", "chat");
    owner.edit(json!({"spec": {"resourcePatch": {"service": {"patch": patch.to_string()}}}}));
    daemon.wait_for_log("the adoption", |line| line["name"] == "chat" && line["resolution"] == "adopted");
    daemon.wait_for_metric("drifted", &[], 0.0);
    let said =
        daemon.log().into_iter().filter(|line| line["name"] == "chat-outside").map(|mut line| line["event"].take());
    assert_eq!(said.collect::<Vec<_>>(), ["undeclared", "exposed"]);
    assert_eq!(daemon.metric("objects", &[("source", "none")]), 1.0);
}

#[test]
fn stackables_load_balancer_settings_count_only_for_that_type() {
    let ns = namespace("stackable");
    ns.set_mode("revert");
    // A class of its own, since this test changes it.
    let example = Example::create_with(&ns, "stackable-listener", |document| match document["kind"].as_str() {
        Some("ListenerClass") => document["metadata"]["name"] = json!(ns.name),
        Some("Listener") => document["spec"]["className"] = json!(ns.name),
        _ => {}
    });
    let (broker, daemon) = (ns.service("broker"), ns.daemon().start());
    let as_created = broker.field("/spec");

    broker.edit(of_type("ClusterIP"));
    assert_has(&daemon.wait_for_trail("reverted", "broker"), json!({"fields": "spec.type", "source": "profile"}));
    for field in ["type", "loadBalancerClass", "allocateLoadBalancerNodePorts", "externalTrafficPolicy", "clusterIP"] {
        assert_eq!(broker.field(&format!("/spec/{field}")), as_created[field]);
    }

    let class = ns.cluster.api.object("listeners.stackable.tech/v1alpha1", "ListenerClass", "", &ns.name);
    class.edit(json!({"spec": {"serviceType": "NodePort"}}));
    let on_nodes =
        json!({"spec": {"type": "NodePort", "loadBalancerClass": null, "allocateLoadBalancerNodePorts": null}});
    ns.apply(STACKABLE, &with(example.child("broker").clone(), on_nodes));
    wait_until_in_sync(&ns, "svc/broker");
    broker.edit(json!({"spec": {"externalTrafficPolicy": "Cluster"}}));
    wait_for_field(&broker, "/spec/externalTrafficPolicy", "Local");
    assert_eq!(trail_of(&daemon, "detected", "broker", "fields"), ["spec.type", "spec.externalTrafficPolicy"]);
    assert_eq!(broker.field("/spec/type"), "NodePort");
}

#[test]
fn a_gateways_hpa_is_restored_after_an_edit_and_a_deletion_until_it_is_turned_off() {
    let ns = namespace("gateway");
    ns.set_mode("revert");
    Example::create(&ns, "nginx-gateway-fabric");
    let (hpa, daemon) = (ns.hpa("edge-nginx"), ns.daemon().start());
    let as_created = hpa.get();

    hpa.update("kubectl-edit", |hpa| {
        hpa["spec"]["maxReplicas"] = json!(99);
        hpa["spec"]["metrics"].as_array_mut().unwrap().pop();
        hpa["spec"]["behavior"]["scaleDown"]["stabilizationWindowSeconds"] = json!(0);
    });
    wait_for_field(&hpa, "/spec", as_created["spec"].clone());
    let audited = daemon.metrics().label_values("drift_detected_total", &[("owner_kind", "Gateway")], "field");
    assert_eq!(audited, ["spec.behavior", "spec.maxReplicas", "spec.metrics"]);

    daemon.wait_for_trail("resolved", "edge-nginx");
    hpa.delete();
    wait_for_field(&hpa, "/spec", as_created["spec"].clone());
    assert_eq!(hpa.field("/metadata/ownerReferences"), as_created["metadata"]["ownerReferences"]);
    daemon.wait_for_metric("drift_resolved_total", &[("resolution", "reverted")], 2.0);

    let off = json!({"spec": {"kubernetes": {"deployment": {"autoscaling": {"enable": false}}}}});
    ns.object("gateway.nginx.org/v1alpha2", "NginxProxy", "edge-tuning").edit(off);
    hpa.delete();
    eventually("the HPA to be forgotten", || ns.baseline("hpa-edge-nginx").try_get().is_none());
    assert_eq!(hpa.try_get(), None);
    assert_eq!(daemon.metric("drift_detected_total", &[("field", "missing")]), 1.0);
}

#[test]
fn a_gateways_service_is_audited_where_hpas_are_forbidden() {
    let ns = namespace("no-hpas");
    Example::create(&ns, "nginx-gateway-fabric");
    let read = |group, resources: &[&str]| json!({"apiGroups": [group], "resources": resources, "verbs": ["get", "list", "watch"]});
    let rules = json!([
        read("", &["services", "namespaces"]),
        read("gateway.networking.k8s.io", &["gateways", "gatewayclasses"]),
        read("gateway.nginx.org", &["nginxproxies"]),
    ]);
    let rbac = |kind, content| {
        let head = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": kind, "metadata": {"name": ns.name}});
        ns.cluster.api.create("tests", &with(head, content));
    };
    // The class and its NginxProxy lie outside the namespace.
    rbac("ClusterRole", json!({"rules": rules}));
    let subjects = json!([{"kind": "ServiceAccount", "name": "auditor", "namespace": ns.name}]);
    rbac("ClusterRoleBinding", json!({"subjects": subjects, "roleRef": {"kind": "ClusterRole", "name": ns.name}}));
    let daemon = ns.daemon().kubeconfig(&ns.account("auditor", rules)).start();

    daemon.wait_for_metric("objects", &[("source", "profile")], 1.0);
    ns.service("edge-nginx").edit(of_type("NodePort"));
    assert_has(&daemon.wait_for_trail("detected", "edge-nginx"), json!({"kind": "Service", "source": "profile"}));
    assert_eq!(daemon.metric("drifted", &[("kind", "HorizontalPodAutoscaler")]), 0.0);
    daemon.wait_for_log("the refusal", |line| line["message"].to_string().contains("horizontalpodautoscalers"));
}
