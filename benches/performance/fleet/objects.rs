//! The generated objects. An app is five Services and one HPA, and a namespace holds twenty apps.

use std::ops::Range;
use std::path::PathBuf;

use crate::settings::SERVICES_PER_HPA;
use crate::support::{self, Api, Object, Value, json, with};

pub const KUBECTL: &str = "kubectl-client-side-apply";
pub const HELM: &str = "helm";
pub const FLUX: &str = "kustomize-controller";
const APPS_PER_NAMESPACE: usize = 20;
const NAMESPACE_PREFIX: &str = "fleet0-";

pub fn namespace(app: usize) -> String {
    format!("{NAMESPACE_PREFIX}{:03}", app / APPS_PER_NAMESPACE)
}

pub fn namespaces(apps: usize) -> impl Iterator<Item = String> {
    (0..apps).step_by(APPS_PER_NAMESPACE).map(namespace)
}

/// Any text about the fleet, moved to the namespaces of another copy.
pub fn copied(text: &str, copy: usize) -> String {
    text.replace(NAMESPACE_PREFIX, &format!("fleet{copy}-"))
}

pub fn app_name(app: usize) -> String {
    format!("app-{app:04}")
}

/// The numbers of an app's Services.
pub fn services_of(app: usize) -> Range<usize> {
    app * SERVICES_PER_HPA..(app + 1) * SERVICES_PER_HPA
}

pub fn metadata(app: usize, name: &str) -> Value {
    let labels = json!({
        "app.kubernetes.io/name": name,
        "app.kubernetes.io/instance": app_name(app),
        "app.kubernetes.io/version": format!("1.{}.{}", app % 31, app % 7),
    });
    json!({"name": name, "namespace": namespace(app), "labels": labels})
}

/// Headless, because the server allocates cluster IPs several times more slowly than it stores objects.
pub fn service(index: usize) -> Value {
    let (app, name) = (index / SERVICES_PER_HPA, format!("service-{index:05}"));
    json!({
        "apiVersion": "v1",
        "kind": "Service",
        "metadata": with(metadata(app, &name), json!({"annotations": {"prometheus.io/scrape": "true"}})),
        "spec": {
            "clusterIP": "None",
            "selector": {"app.kubernetes.io/name": name, "app.kubernetes.io/instance": app_name(app)},
            "ports": [
                {"name": "http", "port": 80, "targetPort": 8000 + index % 1000},
                {"name": "metrics", "port": 9090, "targetPort": "metrics"},
            ],
        },
    })
}

pub fn hpa(app: usize) -> Value {
    let name = app_name(app);
    with(support::hpa(&name), json!({"metadata": metadata(app, &name), "spec": {"maxReplicas": 4 + app % 20}}))
}

pub fn app(app: usize) -> Vec<Value> {
    services_of(app).map(service).chain([hpa(app)]).collect()
}

pub fn yaml(object: &Value) -> String {
    serde_saphyr::to_string(object).expect("JSON is YAML")
}

/// Where an object's manifest lies, under the folder of manifests.
pub fn file(object: &Value) -> PathBuf {
    let text = |key| object["metadata"][key].as_str().expect("a name and a namespace");
    PathBuf::from(text("namespace")).join(text("name")).with_extension("yaml")
}

/// Creates what a first `kubectl apply` of the objects creates.
pub fn kubectl_apply(api: &Api, objects: Vec<Value>) {
    for object in objects {
        let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": format!("{object}\n")});
        api.create(KUBECTL, &with(object, json!({"metadata": {"annotations": annotations}})));
    }
}

/// Writes a status as the autoscaler does. No two rounds write the same one.
pub fn report_load(hpa: &Object, round: usize) {
    let current = json!({"averageUtilization": round % 100, "averageValue": format!("{}m", round + 1)});
    let condition = |kind, reason| json!({"type": kind, "status": "True", "reason": reason});
    let status = json!({
        "currentReplicas": 2 + round % 3,
        "desiredReplicas": 2 + round % 3,
        "currentMetrics": [{"type": "Resource", "resource": {"name": "cpu", "current": current}}],
        "conditions": [condition("AbleToScale", "ReadyForNewScale"), condition("ScalingActive", "ValidMetricFound")],
    });
    hpa.subresource("status").merge("kube-controller-manager", json!({"status": status}));
}
