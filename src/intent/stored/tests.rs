use serde_json::json;

use super::*;
use crate::config::Config;
use crate::fixtures::{HPA, SERVICE, path, version, yaml};
use crate::kinds::Kind;

/// An object whose `fields`, in the form of `fieldsV1`, belong to `manager`.
fn written(kind: Kind, manager: &str, fields: &str, content: &str) -> Snapshot {
    let mut object = yaml(content);
    object["metadata"]["managedFields"] = json!([{"manager": manager, "fieldsV1": yaml(fields)}]);
    version(kind, &object.to_string())
}

fn adjusted(declared: &str, live: &Snapshot, good: Option<&Snapshot>, server_minor: Option<u32>) -> Intent {
    let mut intent = Intent::new(Source::Manifest, String::new(), yaml(declared));
    let roles = Config::default().roles();
    Deployment { live, last_good: &|| good.cloned(), roles: &roles, server_minor }.adjust(&mut intent);
    intent
}

#[test]
fn a_null_is_whatever_its_deploy_made_of_it() {
    let selecting = |manager, selector: &str| {
        written(SERVICE, manager, "'f:spec': {'f:selector': {}}", &format!("spec: {{selector: {selector}}}"))
    };
    let (dropped, empty, other) = ("{app: a}", "{app: a, track: ''}", "{app: a, track: b}");
    for (manager, live, good, expected) in [
        ("kubectl-client-side-apply", dropped, None, dropped),
        ("kubectl-client-side-apply", dropped, Some(empty), dropped),
        ("helm", empty, Some(dropped), empty),
        ("kubectl-edit", empty, Some(dropped), dropped),
        ("kubectl-edit", dropped, Some(empty), empty),
        ("kubectl-edit", dropped, None, dropped),
        ("kubectl-edit", other, Some(dropped), dropped),
        ("kubectl-edit", other, None, empty),
    ] {
        let good = good.map(|selector| selecting("helm", selector));
        let intent =
            adjusted("spec: {selector: {app: a, track: null}}", &selecting(manager, live), good.as_ref(), None);
        assert_eq!(intent.document["spec"]["selector"], yaml(expected), "{live} by {manager}");
    }
    for edited in [other, empty] {
        let applied = format!("metadata: {{annotations: {{{LAST_APPLIED}: a}}}}\nspec: {{selector: {edited}}}");
        let live = written(SERVICE, "kubectl-edit", "'f:spec': {'f:selector': {}}", &applied);
        let intent = adjusted("spec: {selector: {app: a, track: null}}", &live, None, None);
        assert_eq!(intent.document["spec"]["selector"], yaml(dropped), "{edited}");
    }
}

#[test]
fn nulls_are_found_in_every_map() {
    let object = |entries: &str| {
        let metric = format!("{{type: Pods, pods: {{metric: {{name: m, selector: {{matchLabels: {entries}}}}}}}}}");
        format!("metadata: {{labels: {entries}, annotations: {entries}}}\nspec: {{metrics: [{metric}]}}")
    };
    let live = version(HPA, &object("{a: '', c: ''}"));
    let intent = adjusted(&object("{a: null, b: null, c: null, d: null}"), &live, None, None);
    assert_eq!(HPA.normalize(intent.document), *live.normalized);
}

#[test]
fn a_gated_field_is_expected_only_where_the_server_would_have_kept_it() {
    for (kind, declared, field, since) in [
        (HPA, "spec: {behavior: {scaleUp: {tolerance: 50m}}}", "spec.behavior.scaleUp.tolerance", 33),
        (HPA, "spec: {behavior: {scaleDown: {tolerance: 50m}}}", "spec.behavior.scaleDown.tolerance", 33),
        (SERVICE, "spec: {trafficDistribution: PreferClose}", "spec.trafficDistribution", 30),
    ] {
        let owned = field.rsplit('.').fold("{}".to_owned(), |inner, name| format!("{{'f:{name}': {inner}}}"));
        let (kept, gated_off) = (written(kind, "helm", &owned, declared), written(kind, "helm", &owned, "spec: {}"));
        let traceless = written(kind, "helm", "{}", "spec: {}");
        for (row, (live, good, server, is_expected)) in [
            (&kept, None, Some(since), true),
            (&gated_off, None, Some(since), false),
            (&traceless, None, Some(since - 1), false),
            (&traceless, None, Some(since), true),
            (&traceless, Some(&gated_off), Some(since), false),
            (&traceless, None, None, false),
            (&traceless, Some(&kept), None, true),
        ]
        .into_iter()
        .enumerate()
        {
            let document = adjusted(declared, live, good, server).document;
            assert_eq!(kind.get(&document, &path(field)).is_some(), is_expected, "{field}, row {row}");
        }
    }
}

#[test]
fn a_variable_has_the_value_that_was_deployed_or_an_unknown_one() {
    const TEMPLATE: &str = "shop.${DOMAIN}";
    let content = |value: &str| format!("metadata: {{annotations: {{host: '{value}'}}}}");
    let annotated =
        |manager, value| written(SERVICE, manager, "'f:metadata': {'f:annotations': {'f:host': {}}}", &content(value));
    for (manager, live, good, expected) in [
        ("kustomize-controller", "shop.a", None, Some("shop.a")),
        ("kustomize-controller", "shop.b", Some("shop.a"), Some("shop.b")),
        ("kustomize-controller", "admin.a", Some("admin.a"), None),
        ("kubectl-annotate", "shop.b", None, None),
        ("script", "shop.b", Some("shop.a"), None),
        ("kubectl-annotate", "shop.a", Some("shop.a"), Some("shop.a")),
        ("kubectl-annotate", "other", Some(TEMPLATE), Some(TEMPLATE)),
        ("kubectl-annotate", TEMPLATE, None, Some(TEMPLATE)),
    ] {
        let good = good.map(|value| annotated("kustomize-controller", value));
        let intent = adjusted(&content(TEMPLATE), &annotated(manager, live), good.as_ref(), None);
        let value = intent.document["metadata"]["annotations"]["host"].as_str().filter(|_| intent.unknown.is_empty());
        assert_eq!(value, expected, "{live} by {manager}");
    }
    let literal = "metadata: {annotations: {host: '${A}', kustomize.toolkit.fluxcd.io/substitute: disabled}}";
    let intent = adjusted(literal, &annotated("kustomize-controller", "a"), None, None);
    assert_eq!((intent.document, intent.unknown), (yaml(literal), vec![]));
}

#[test]
fn a_null_is_found_in_a_kind_that_keeps_unknown_fields() {
    const ROOT: Node = Node::Open(&[("metadata", Node::METADATA), ("spec", Node::Map(&Node::STRINGS))]);
    for (document, has_one) in
        [("metadata: {labels: {a: null}}", true), ("spec: {a: {b: null}}", true), ("other: {a: null}", false)]
    {
        assert_eq!(has_null_entry(&ROOT, &yaml(document)), has_one, "{document}");
    }
}
