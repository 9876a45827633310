//! Kinds other than Services and HPAs.

mod captures;
mod cases;
mod discovery;
mod generated;
pub mod generators;
mod safety;
mod workloads;

use crate::support::fixtures::is_handed_back;
use crate::support::*;

const ALL: &str = "watch.kinds = ['@all']\nrevert = {kinds = ['@all'], max_per_minute = 10000}";
const IMAGE: &str = "/spec/template/spec/containers/0/image";

fn object(api_version: &str, kind: &str, name: &str, body: Value) -> Value {
    with(json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}}), body)
}

pub fn deployment(name: &str) -> Value {
    let labels = json!({"app": name});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "web", "image": "web:1"}]}});
    object(
        "apps/v1",
        "Deployment",
        name,
        json!({"spec": {"replicas": 2, "selector": {"matchLabels": labels}, "template": template}}),
    )
}

/// The CRD of the kind Widget.
fn widgets(spec: Value) -> Value {
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": spec}}});
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"}, "versions": [version]});
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", json!({"spec": spec}))
}

/// All that an object has beside its metadata and its status.
fn body(object: &Value) -> Value {
    with(object.clone(), json!({"metadata": null, "status": null}))
}
