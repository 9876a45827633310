use super::*;
use crate::fixtures::{HPA, SERVICE, version, yaml};
use crate::kinds::Kind;

/// `entries` is like `helm Apply type ports/k:80/name; kubectl-edit Update selector`, with routes below `spec`.
fn object(kind: Kind, spec: &str, entries: &str) -> Snapshot {
    let step = |name: &str| match name.strip_prefix("k:") {
        Some(port) => format!(r#"k:{{"port":{port},"protocol":"TCP"}}"#),
        None if name == "." => name.to_owned(),
        None => format!("f:{name}"),
    };
    let entry = |text: &str| {
        let mut words = text.split_whitespace();
        let (manager, operation) = (words.next()?, words.next()?);
        let (operation, api_version) = operation.split_once('@').unwrap_or((operation, kind.names().api_version));
        let routes: Vec<Route> = words.map(|word| format!("spec/{word}").split('/').map(step).collect()).collect();
        let fields = fields::tree(&routes);
        Some(json!({"manager": manager, "operation": operation, "apiVersion": api_version, "fieldsV1": fields}))
    };
    let entries: Vec<_> = entries.split(';').filter_map(entry).collect();
    version(
        kind,
        &json!({"metadata": {"name": "web", "uid": "u", "managedFields": entries}, "spec": yaml(spec)}).to_string(),
    )
}

#[track_caller]
fn assert_owners(live: &Snapshot, previous_owners: &PreviousOwners, expected: &str) {
    let summary = |entries: &Value| -> Vec<_> {
        let entries = entries.as_array().unwrap().iter();
        entries.map(|e| format!("{} {} {}", e["manager"], e["operation"], e["fieldsV1"])).collect()
    };
    let expected = json!(object(live.kind, "{}", expected).object.metadata.managed_fields);
    assert_eq!(summary(&patch(live, previous_owners).unwrap()["metadata"]["managedFields"]), summary(&expected));
}

fn after(earlier: Snapshot) -> PreviousOwners {
    PreviousOwners { earlier: Some(earlier), ..PreviousOwners::default() }
}

#[test]
fn a_services_fields_go_back_to_their_earlier_manager_or_the_likeliest() {
    let spec = "{type: ClusterIP, selector: {a: b}, ports: [{name: a, port: 80, protocol: TCP}]}";
    // The owners in the last good version, after the revert, and after the hand-back.
    for (earlier, live, expected) in [
        ("", "helm Apply selector; driftwarden Update type", "helm Apply selector type"),
        ("tuner Update type", "helm Apply selector; driftwarden Update type", "helm Apply selector; tuner Update type"),
        ("helm Apply selector", "helm Apply selector; driftwarden Update type", "helm Apply selector"),
        ("a Apply type; b Apply type", "driftwarden Update type", "a Apply type; b Apply type"),
        ("", "maker Update selector; labeller Apply; driftwarden Update type", "maker Update selector type"),
        // Claims on what the server has dropped, at any depth, unless a feature gate may be why.
        (
            "",
            "maker Update trafficDistribution; edit Update externalTrafficPolicy ports/k:80/nodePort ports/k:81/.",
            "maker Update trafficDistribution",
        ),
        // The editor had put the selector back by hand.
        ("helm Apply selector type", "edit Update selector; driftwarden Update type", "helm Apply selector type"),
        ("helm Apply selector type", "helm Apply type; edit Update selector", "helm Apply selector type"),
        (
            "helm Apply ports/k:80/.; namer Update ports/k:80/name",
            "driftwarden Update ports/k:80/. ports/k:80/name",
            "helm Apply ports/k:80/.; namer Update ports/k:80/name",
        ),
    ] {
        assert_owners(&object(SERVICE, spec, live), &after(object(SERVICE, spec, earlier)), expected);
    }
}

#[test]
fn a_value_that_has_changed_since_stays_with_its_writer() {
    let earlier = after(object(SERVICE, "{type: ClusterIP, selector: {a: b}}", "helm Apply selector type"));
    let live = |entries| object(SERVICE, "{type: ClusterIP, selector: {a: primary}}", entries);
    assert_owners(
        &live("flagger Update selector; driftwarden Update type"),
        &earlier,
        "flagger Update selector; helm Apply type",
    );
    assert_eq!(patch(&live("flagger Update selector; helm Apply type"), &earlier), None);
}

#[test]
fn a_value_that_is_as_it_was_but_no_longer_intended_stays_with_its_writer() {
    let spec = "{type: ClusterIP, ports: [{name: a, port: 80, protocol: TCP, targetPort: 8081}]}";
    let earlier = after(object(SERVICE, spec, "helm Apply type ports/k:80/targetPort"));
    assert_owners(
        &object(SERVICE, spec, "edit Update ports/k:80/targetPort; driftwarden Update type"),
        &PreviousOwners {
            left: [["f:spec", "f:ports", r#"k:{"port":80,"protocol":"TCP"}"#, "f:targetPort"].map(String::from).into()]
                .into(),
            ..earlier
        },
        "edit Update ports/k:80/targetPort; helm Apply type",
    );
}

#[test]
fn a_claim_made_since_the_judgement_stays_with_its_writer() {
    let version = |entries| object(SERVICE, "{type: ClusterIP, selector: {a: b}}", entries);
    let live = version("edit Update selector; balancer Update; driftwarden Update type");
    for (judged, expected) in [
        ("edit Update selector type", "helm Apply selector type"),
        // A deploy may have changed the selector before the editor put the old one back.
        ("helm Apply selector; edit Update type", "edit Update selector; helm Apply type"),
    ] {
        let earlier = after(version("helm Apply selector type"));
        assert_owners(&live, &PreviousOwners { judged: Some(version(judged)), ..earlier }, expected);
    }
}

#[test]
fn an_editor_does_not_get_back_what_it_shared_with_a_deployer() {
    let version = |entries| object(SERVICE, "{type: ClusterIP, selector: {a: b}}", entries);
    for (earlier, expected) in [
        ("helm Apply type; kubectl Update selector type", "kubectl Update selector; helm Apply type"),
        ("helm Apply type; kubectl Apply type", "helm Apply type; kubectl Apply type"),
    ] {
        let previous_owners = PreviousOwners { editors: vec!["kubectl".to_owned()], ..after(version(earlier)) };
        assert_owners(&version("driftwarden Update selector type"), &previous_owners, expected);
    }
}

#[test]
fn a_manager_of_an_older_version_gets_the_field_under_its_older_name() {
    let owner = "helm Apply@autoscaling/v1 maxReplicas targetCPUUtilizationPercentage";
    let live = object(HPA, "{}", "driftwarden Update maxReplicas metrics");
    assert_owners(&live, &after(object(HPA, "{}", owner)), owner);
}

fn memory(amount: &str) -> String {
    let metric = format!("{{type: Resource, resource: {{name: memory, target: {{averageValue: {amount}}}}}}}");
    format!("{{maxReplicas: 8, minReplicas: 2, scaleTargetRef: {{name: web}}, metrics: [{metric}]}}")
}

#[test]
fn metrics_that_every_update_takes_are_applied_only_for_a_manager_that_declared_them() {
    // The amount now, the owners of the declared 200Mi when last in sync, the owners before the revert, and the heir.
    for (amount, earlier, judged, heir) in [
        ("200Mi", "helm Apply metrics", "edit Update metrics", ("helm", true)),
        ("200Mi", "kubectl-label Update metrics", "edit Update metrics", ("helm", true)),
        ("200Mi", "", "edit Update metrics", ("helm", true)),
        ("400Mi", "helm Apply metrics", "tuner Update metrics", ("tuner", false)),
        ("400Mi", "helm Apply metrics", "argocd Apply metrics", ("argocd", true)),
        ("400Mi", "helm Apply metrics", "", ("helm", false)),
    ] {
        let previous_owners = PreviousOwners {
            left: [].into(),
            earlier: Some(object(HPA, &memory("200Mi"), earlier)),
            judged: Some(object(HPA, &memory(amount), judged)),
            authors: Vec::new(),
            editors: Vec::new(),
            intended: object(HPA, &memory("204800Ki"), "").normalized.value().clone(),
        };
        let live = object(HPA, &memory(amount), "helm Apply scaleTargetRef; driftwarden Update metrics");
        let Transfer { manager, configuration } = Transfer::of(&live, &previous_owners).unwrap();
        assert_eq!((manager.as_str(), configuration.is_some()), heir, "{amount} after {earlier}, then {judged}");
    }
}

#[test]
fn a_transfer_applies_what_the_manager_owns_and_no_more() {
    let previous_owners = after(object(HPA, &memory("200Mi"), "helm Apply metrics"));
    let transfer = |ours| {
        let entries = format!("helm Apply maxReplicas trial; tuner Update minReplicas; driftwarden Update {ours}");
        Transfer::of(&object(HPA, &memory("200Mi"), &entries), &previous_owners)
    };
    let configuration = transfer("metrics").unwrap().configuration.unwrap();
    let metric = "{type: Resource, resource: {name: memory, target: {averageValue: 200Mi}}, pods: null}";
    assert_eq!(configuration["spec"], yaml(&format!("{{maxReplicas: 8, trial: null, metrics: [{metric}]}}")));
    assert_eq!(configuration["metadata"], yaml("{name: web, uid: u, resourceVersion: ''}"));
    assert!(transfer("metrics scaleTargetRef").is_none());
}

#[test]
fn only_owned_items_and_keys_are_extracted() {
    let metadata = yaml("{finalizers: [a, b], ownerReferences: [{uid: x, name: o}, {uid: y}], labels: {c: d}}");
    let owned =
        json!({"f:finalizers": {r#"v:"b""#: {}}, "f:ownerReferences": {r#"k:{"uid":"x"}"#: {}}, "f:labels": {}});
    assert_eq!(
        fields::extract(&metadata, &owned),
        yaml("{finalizers: [b], ownerReferences: [{uid: x, name: o}], labels: {}}")
    );
}

#[test]
fn metrics_that_two_appliers_shared_are_applied_for_the_author() {
    // A write in Helm's name would look like a new release, and end the other's takeover.
    for earlier in ["helm Apply metrics; flux Apply metrics", "flux Apply metrics; helm Apply metrics"] {
        let previous_owners =
            PreviousOwners { authors: vec!["flux".to_owned()], ..after(object(HPA, &memory("200Mi"), earlier)) };
        let live = object(HPA, &memory("200Mi"), "flux Apply maxReplicas; driftwarden Update metrics");
        assert_eq!(Transfer::of(&live, &previous_owners).unwrap().manager, "flux", "{earlier}");
    }
}
