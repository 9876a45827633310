//! Small manifests to start from. They name no namespace; [`super::Namespace`] fills it in.

use serde_json::{Value, json};

use super::api::plural;

/// A ClusterIP Service with the port `http` (80 to 8080) and the selector `app: NAME`.
pub fn service(name: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": {"name": name},
        "spec": {"selector": {"app": name}, "ports": [{"name": "http", "port": 80, "targetPort": 8080}]},
    })
}

/// An autoscaler of the Deployment NAME, from 2 to 8 replicas at 65% CPU.
pub fn hpa(name: &str) -> Value {
    json!({
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": name},
        "spec": {
            "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
            "minReplicas": 2,
            "maxReplicas": 8,
            "metrics": [{
                "type": "Resource",
                "resource": {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 65}},
            }],
        },
    })
}

/// The merge patch that gives a Service another type.
pub fn of_type(kind: &str) -> Value {
    json!({"spec": {"type": kind}})
}

/// The merge patch that gives an HPA another upper bound.
pub fn max_replicas(count: u32) -> Value {
    json!({"spec": {"maxReplicas": count}})
}

/// `base` after a merge patch.
pub fn with(mut base: Value, patch: Value) -> Value {
    json_patch::merge(&mut base, &patch);
    base
}

/// A CRD that accepts any content. `api_version` is `GROUP/VERSION`; `scope` is `Namespaced` or `Cluster`.
pub fn schemaless_crd(api_version: &str, kind: &str, scope: &str) -> Value {
    let (group, version) = api_version.split_once('/').expect("a custom resource has a group");
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": format!("{}.{group}", plural(kind)),
            // The server demands this of groups under k8s.io, such as the Gateway API's.
            "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in for tests"},
        },
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural(kind)},
            "versions": [{
                "name": version,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
            }],
        },
    })
}

/// The documents of a YAML text.
#[track_caller]
pub fn parse_yaml(text: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(text).expect("valid YAML")
}

/// One YAML text with a document for each manifest.
pub fn to_yaml(manifests: &[Value]) -> String {
    manifests.iter().map(|manifest| format!("---\n{manifest}\n")).collect()
}

/// Like [`service`], but with no address to allocate, which makes many of them quick to create.
pub fn headless(name: &str) -> Value {
    with(service(name), json!({"spec": {"clusterIP": "None"}}))
}

/// The merge patch that gives a Service another selector.
pub fn selecting(app: &str) -> Value {
    json!({"spec": {"selector": {"app": app}}})
}

/// An RBAC rule.
pub fn rule(group: &str, resources: &[&str], verbs: &[&str]) -> Value {
    json!({"apiGroups": [group], "resources": resources, "verbs": verbs})
}

/// Whether driftwarden manages none of the object's fields.
pub fn is_handed_back(object: &Value) -> bool {
    let entries = object["metadata"]["managedFields"].as_array().into_iter().flatten();
    entries.map(|entry| &entry["manager"]).all(|manager| manager != "driftwarden")
}
