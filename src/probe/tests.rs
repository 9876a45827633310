use serde_json::{Value, json};

use super::*;
use crate::compare::{Snapshot, Watched};
use crate::fixtures::{HPA, SERVICE, at, discovered, version};
use crate::model::duration::Duration;

/// `OPERATION PATH=VALUE` for each edit, with the first value that it would try.
fn edits(live: &Snapshot) -> Vec<String> {
    let watched = Watched { annotation_prefixes: vec!["tailscale.com/".to_owned()], ..Watched::default() };
    let owners_selector = json!({"matchLabels": {"pool": "a"}});
    let subject = Subject {
        live,
        watched: &watched,
        is_authors: &|path| path.leaf() != "mine",
        owners_selector: &owners_selector,
        is_autoscaled: true,
    };
    let describe =
        |Edit { path, operation, values }: &Edit| format!("{} {path}={}", operation.word(), json!(values[0]));
    Plan::of(&subject).edits.iter().map(describe).collect()
}

#[test]
fn no_edit_of_a_service_makes_or_opens_a_load_balancer_or_touches_an_address() {
    let ports = "ports: [{name: a, port: 80, nodePort: 30001}, {name: b, port: 81, nodePort: 30002}]";
    for (spec, type_edit, edits_ports) in [
        ("type: ClusterIP, clusterIP: 10.0.0.1", Some("NodePort"), true),
        ("type: NodePort, clusterIP: 10.0.0.1", Some("ClusterIP"), true),
        ("clusterIP: None", None, true),
        ("type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.0/8], loadBalancerClass: a", None, false),
        ("type: ExternalName, externalName: a.example", None, false),
    ] {
        let all = edits(&version(SERVICE, &format!("spec: {{{spec}, {ports}}}")));
        let of_type = all.iter().find_map(|edit| edit.strip_prefix("change spec.type="));
        assert_eq!(of_type.map(|text| text.trim_matches('"')), type_edit, "{spec}");
        assert_eq!(all.contains(&"remove spec.ports[b]=null".to_owned()), edits_ports, "{spec}");
        let text = all.join("\n");
        assert!(
            ["oadBalancer", "clusterIP", "nodePort", "externalName"].iter().all(|word| !text.contains(word)),
            "{text}"
        );
    }
}

#[test]
fn only_the_authors_plain_labels_and_annotations_are_edited() {
    let labels = "app: a, app.kubernetes.io/managed-by: b, mine: c, pool: a, tier: db, zone: '1'";
    let annotations = "a.kubernetes.io/b: c, note: '{}', tailscale.com/expose: 'false'";
    let text = format!(
        "{{metadata: {{labels: {{{labels}}}, annotations: {{{annotations}}}}}, spec: {{selector: {{app: a}}}}}}"
    );
    let mut all = edits(&version(SERVICE, &text));
    all.retain(|edit| edit.contains(" metadata."));
    let expected = [
        r#"change metadata.labels["tier"]="db-probe""#,
        r#"remove metadata.labels["zone"]=null"#,
        r#"change metadata.annotations["note"]="{}\n""#,
    ];
    assert_eq!(all, expected);
}

#[test]
fn an_hpa_keeps_its_target_and_what_it_measures() {
    let metric = "{type: External, external: {metric: {name: queue}, target: {type: Value, value: 1k}}}";
    let text = format!("spec: {{scaleTargetRef: {{kind: Deployment, name: a}}, maxReplicas: 4, metrics: [{metric}]}}");
    let expected = [
        "change spec.maxReplicas=5",
        r#"change spec.metrics[external/queue].external.target.value="2k""#,
        "change spec.minReplicas=2",
        r#"add spec.behavior={"scaleDown":{"stabilizationWindowSeconds":301}}"#,
    ];
    assert_eq!(edits(&version(HPA, &text)), expected);
}

#[test]
fn a_custom_resource_keeps_what_could_cost_data_or_open_it_up() {
    let kept = "replicas: 2, storageClassName: a, size: 10Gi, deletionPolicy: Keep, exposure: LoadBalancer, paused: false, \
                image: a, tlsEnabled: true, databases: [{name: a}, {name: b}], nodes: [{id: 1}], loadBalancerIP: a";
    let text = format!("spec: {{{kept}, pools: [{{id: 1, weight: 2}}], memory: 1Gi, wait: 5s, level: info}}");
    let expected = [
        r#"change spec.level="info-probe""#,
        r#"change spec.memory="2Gi""#,
        r#"change spec.pools=[{"id":1,"weight":3}]"#,
        r#"change spec.wait="6s""#,
    ];
    assert_eq!(edits(&version(discovered("example.com", "Widget"), &text)), expected);
}

#[test]
fn a_mark_is_read_back_and_lasts_no_longer_than_the_longest_timeout_needs() {
    let marked = |mark: &Mark, change: &dyn Fn(String) -> String| {
        let mut patch = Value::Null;
        mark.add_to(&mut patch, &version(SERVICE, "{}"), at(0));
        Mark::read(&serde_json::from_str(&change(patch.to_string())).unwrap())
    };
    let mark = || Mark::new(Duration::seconds(30), "abc".to_owned());
    assert_eq!(marked(&mark(), &|text| text), Some((mark(), at(120))));
    assert_eq!(marked(&mark(), &|text| text.replace(".120.", ".99999999.")).map(|(_, end)| end), Some(at(660)));
    assert_eq!(marked(&mark(), &|text| text.replace(".120.", ".soon.")), None);
}

#[test]
fn names_and_choices_are_read_word_by_word() {
    let kept = "tls.crt db.password allowPrivilegeEscalation insecureSkipVerify TLSEnabled stop secrets \
                allowedNamespaces externalIPs podIPs ipv4CIDR s3URL x509CA";
    kept.split(' ').for_each(|name| assert!(restraint::by_name(name).is_some(), "{name}"));
    ["logLevel", "keyboard", "replicas"].iter().for_each(|name| assert_eq!(restraint::by_name(name), None, "{name}"));
    let node = crate::kinds::Node::Choice(&["DoNotTerminate", "WipeOut", "OnDelete", "delete", "low", "high"]);
    let others = |value| values::other_values(SERVICE, &node, "policy", &json!(value));
    assert_eq!(["low", "OnDelete", "DoNotTerminate"].map(others), [vec![json!("high")], vec![], vec![]]);
}

#[test]
fn what_may_be_the_size_of_a_volume_is_not_edited() {
    let widget = discovered("example.com", "Widget");
    let is_edited = |size| !values::other_values(widget, &crate::kinds::Node::Text, "size", &json!(size)).is_empty();
    assert_eq!(["500Mi", "500M", "5G", "1P", "500m"].map(is_edited), [false, false, false, false, true]);
}

fn trial(original: &Snapshot, at: &str, edited: &Snapshot) -> Trial {
    Trial::new(original.clone(), at.parse().unwrap(), edited)
}

#[test]
fn a_record_is_followed_only_if_it_undoes_an_edit_that_the_probe_makes() {
    let role = discovered("rbac.authorization.k8s.io", "Role");
    let (narrow, wide) = ("rules: [{verbs: [get]}]", "rules: [{verbs: ['*']}]");
    for (kind, at, original, live, is_genuine) in [
        (SERVICE, "spec.type", "spec: {type: ClusterIP}", "spec: {type: NodePort}", true),
        (SERVICE, "spec.type", "spec: {type: NodePort, externalTrafficPolicy: Local}", "spec: {type: ClusterIP}", true),
        (SERVICE, "spec.type", "spec: {type: LoadBalancer}", "spec: {type: ClusterIP}", false),
        (SERVICE, "spec.type", "spec: {externalIPs: [192.0.2.9]}", "spec: {type: NodePort}", false),
        (discovered("example.com", "Widget"), "spec.wait", "spec: {wait: 5s}", "spec: {wait: 6s}", true),
        (role, "rules", wide, narrow, false),
    ] {
        let versions = [original, live].map(|text| version(kind, text));
        assert_eq!(trial(&versions[0], at, &versions[1]).is_genuine(&versions[1]), is_genuine, "{original}, {live}");
    }
}

#[test]
fn its_item_is_taken_out_of_a_list_that_someone_has_changed_since() {
    let with = |addresses: &str| version(SERVICE, &format!("spec: {{externalIPs: [{addresses}]}}"));
    let trial = trial(&with("192.0.2.7"), "spec.externalIPs", &with("192.0.2.7, 192.0.2.1"));
    let patch = trial.restoring_patch(&with("192.0.2.7, 192.0.2.1, 192.0.2.9")).unwrap();
    assert_eq!(patch["spec"], json!({"externalIPs": ["192.0.2.7", "192.0.2.9"]}));
    assert_eq!(trial.restoring_patch(&with("192.0.2.7, 192.0.2.9")), None);
}

#[test]
fn an_autoscaler_does_not_stop_it() {
    let [before, after] =
        ["spec: {replicas: 1}", "spec: {replicas: 2}"].map(|it| version(discovered("apps", "Deployment"), it));
    let stops = |autoscaled: Option<&str>| {
        let autoscaled = autoscaled.map(|path| path.parse().unwrap());
        let writers = Writers { authors: Vec::new(), roles: crate::config::Config::default().roles(), autoscaled };
        Trial::disturbance(&before, &after, &writers).is_some()
    };
    assert_eq!([stops(None), stops(Some("spec.replicas"))], [true, false]);
}
