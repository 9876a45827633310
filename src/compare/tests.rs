use serde_json::json;

use super::*;
use crate::fixtures::{HPA, SERVICE, path, version, yaml};

fn drifted(kind: Kind, declared: &str, live: &str) -> Vec<String> {
    let document = json!({"spec": yaml(declared)});
    let declared = Declared { normalized: &kind.normalize(document.clone()), document: &document };
    drift(&declared, &version(kind, &format!("spec: {live}")), &Watched::default())
        .iter()
        .map(|d| d.path.to_string())
        .collect()
}

#[test]
fn service_differences_are_named_by_their_cause() {
    let cases: [(&str, &str, &[&str]); 10] = [
        (
            "{}",
            "{type: LoadBalancer, externalTrafficPolicy: Cluster, allocateLoadBalancerNodePorts: true}",
            &["spec.type"],
        ),
        ("{}", "{type: NodePort, externalTrafficPolicy: Local}", &["spec.externalTrafficPolicy", "spec.type"]),
        (
            "{type: LoadBalancer, loadBalancerClass: a, ports: [{port: 1, nodePort: 30001}]}",
            "{ports: [{port: 1}]}",
            &["spec.type"],
        ),
        (
            "{}",
            "{sessionAffinity: ClientIP, sessionAffinityConfig: {clientIP: {timeoutSeconds: 10800}}}",
            &["spec.sessionAffinity"],
        ),
        (
            "{ipFamilies: [IPv4], ipFamilyPolicy: PreferDualStack}",
            "{ipFamilies: [IPv4, IPv6], ipFamilyPolicy: PreferDualStack}",
            &[],
        ),
        (
            "{clusterIP: None}",
            "{clusterIP: None, ipFamilyPolicy: RequireDualStack, selector: {a: b}}",
            &[r#"spec.selector["a"]"#],
        ),
        (
            "{clusterIP: None, ipFamilyPolicy: SingleStack, selector: {a: b}}",
            "{clusterIP: None, ipFamilyPolicy: RequireDualStack}",
            &["spec.ipFamilyPolicy", r#"spec.selector["a"]"#],
        ),
        ("{clusterIPs: [10.0.0.1]}", "{clusterIP: 10.0.0.2, clusterIPs: [10.0.0.2]}", &["spec.clusterIP"]),
        ("{selector: {a: ''}}", "{}", &[r#"spec.selector["a"]"#]),
        ("{ports: [{name: a, port: 1}]}", "{ports: [{name: b, port: 1}]}", &["spec.ports[a]", "spec.ports[b]"]),
    ];
    for (declared, live, expected) in cases {
        assert_eq!(drifted(SERVICE, declared, live), expected, "{declared} against {live}");
    }
}

#[test]
fn metrics_with_one_name_are_compared_as_a_whole_in_any_order() {
    let metric = |queue, value| {
        format!(
            "{{type: External, external: {{metric: {{name: lag, selector: {{matchLabels: {{q: {queue}}}}}}}, target: {{value: {value}}}}}}}"
        )
    };
    let declared = format!("{{metrics: [{}, {}]}}", metric("a", "1k"), metric("b", "2"));
    assert!(
        drifted(HPA, &declared, &format!("{{metrics: [{}, {}]}}", metric("b", "2000m"), metric("a", "1000")))
            .is_empty()
    );
    assert_eq!(
        drifted(HPA, &declared, &format!("{{metrics: [{}, {}]}}", metric("b", "3"), metric("a", "1k"))),
        ["spec.metrics"]
    );
}

#[test]
fn an_unowned_value_is_admissions_unless_ownership_was_cleared() {
    let document = json!({"spec": {"type": "LoadBalancer"}});
    let declared = Declared { normalized: &SERVICE.normalize(document.clone()), document: &document };
    let spec = "spec: {type: LoadBalancer, loadBalancerClass: injected}";
    let tracked = "metadata: {managedFields: [{manager: helm, fieldsV1: {'f:spec': {'f:type': {}}}}]}";
    assert_eq!(drift(&declared, &version(SERVICE, &format!("{tracked}\n{spec}")), &Watched::default()), []);
    assert_eq!(drift(&declared, &version(SERVICE, spec), &Watched::default()).len(), 1);
}

#[test]
fn a_write_through_v1_owns_the_metrics() {
    let entry =
        "{manager: old, apiVersion: autoscaling/v1, fieldsV1: {'f:spec': {'f:targetCPUUtilizationPercentage': {}}}}";
    let live = version(HPA, &format!("metadata: {{managedFields: [{entry}]}}"));
    assert_eq!(live.last_writer(&path("spec.metrics[cpu].resource")).unwrap().manager, "old");
}

#[test]
fn an_unowned_value_in_a_port_counts_only_as_another_ports_default() {
    let document = json!({"spec": yaml("ports: [{name: a, port: 1}, {name: b, port: 2}]")});
    let declared = Declared { normalized: &SERVICE.normalize(document.clone()), document: &document };
    for (ports, expected) in [
        ("{name: a, port: 3, appProtocol: injected}, {name: b, port: 2}", &["a].port"][..]),
        (
            "{name: a, port: 2, appProtocol: injected}, {name: b, port: 1}",
            &["a].port", "a].targetPort", "b].port", "b].targetPort"],
        ),
        ("{port: 1}", &["1]", "a]", "b]"]),
        ("{name: a, port: 1}, {name: b, port: 2}, {name: injected, port: 3}", &[]),
    ] {
        let live =
            version(SERVICE, &format!("metadata: {{managedFields: [{{manager: helm}}]}}\nspec: {{ports: [{ports}]}}"));
        let found: Vec<_> = drift(&declared, &live, &Watched::default()).iter().map(|d| d.path.to_string()).collect();
        assert_eq!(found, expected.iter().map(|tail| format!("spec.ports[{tail}")).collect::<Vec<_>>());
    }
}

#[test]
fn an_edit_that_the_server_keeps_outlives_its_owner() {
    let intended = SERVICE.normalize(json!({}));
    for (field, edited, live, is_kept) in [
        ("ipFamilyPolicy", "PreferDualStack", "{ipFamilyPolicy: PreferDualStack}", true),
        ("ipFamilyPolicy", "PreferDualStack", "{ipFamilyPolicy: SingleStack}", false),
        ("ipFamilyPolicy", "PreferDualStack", "{ipFamilyPolicy: RequireDualStack}", false),
        ("ipFamilyPolicy", "PreferDualStack", "{type: ExternalName}", false),
        // Only admission can have put this one back.
        ("loadBalancerIP", "192.0.2.1", "{loadBalancerIP: 192.0.2.1}", false),
    ] {
        let live = version(SERVICE, &format!("metadata: {{managedFields: [{{manager: helm}}]}}\nspec: {live}"));
        let kept =
            kept_edit(&SERVICE.normalized(intended.clone()), &live, &Path::of(&["spec", field]), Some(&edited.into()));
        assert_eq!(kept.is_some(), is_kept, "{}", live.object.spec);
    }
}

#[test]
fn a_field_that_needs_an_immutable_one_changed_is_immutable_too() {
    let balancer = "{type: LoadBalancer, loadBalancerSourceRanges: [192.0.2.0/24]}";
    let document = |spec| yaml(&format!("spec: {spec}"));
    for (field, declared, live, is_immutable) in [
        ("loadBalancerSourceRanges", balancer, "{clusterIP: None}", true),
        ("loadBalancerSourceRanges", balancer, "{clusterIP: 10.0.0.1}", false),
        ("ports", "{clusterIP: None}", "{clusterIP: 10.0.0.1, ports: [{port: 1}]}", true),
        ("ports", "{clusterIP: None}", "{clusterIP: None, ports: [{port: 1}]}", false),
        ("ports", "{clusterIP: None}", "{type: ExternalName, ports: [{port: 1}]}", false),
    ] {
        let reason = SERVICE.immutable(&Path::of(&["spec", field]), &document(declared), &document(live));
        assert_eq!(reason.is_some(), is_immutable, "{field} from {live} to {declared}");
    }
}

#[test]
fn a_declared_value_that_a_rename_has_moved_counts_without_an_owner() {
    let document = json!({"spec": yaml("ports: [{name: a, port: 1, appProtocol: h2c}, {name: b, port: 2}]")});
    let declared = Declared { normalized: &SERVICE.normalize(document.clone()), document: &document };
    let spec = "spec: {ports: [{name: b, port: 1, appProtocol: h2c}]}";
    let live = version(SERVICE, &format!("metadata: {{managedFields: [{{manager: helm}}]}}\n{spec}"));
    assert!(
        drift(&declared, &live, &Watched::default())
            .iter()
            .any(|found| found.path == path("spec.ports[b].appProtocol"))
    );
}
