//! A release with the kinds, proportions and sizes of public charts. `docs/performance.md` names those.

use super::objects::{self, app_name, metadata};
use crate::support::{Object, Value, json, with};

/// The collections that its objects are in, beside the Services.
pub const LISTS: [&str; 7] = [
    "/apis/rbac.authorization.k8s.io/v1/clusterroles",
    "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
    "/apis/rbac.authorization.k8s.io/v1/rolebindings",
    "/apis/apps/v1/deployments",
    "/apis/apps/v1/statefulsets",
    "/api/v1/serviceaccounts",
    "/api/v1/configmaps",
];
pub const OBJECTS: usize = 16;
pub const DEPLOYMENTS: usize = 2;
const RBAC: &str = "rbac.authorization.k8s.io";

pub fn release(app: usize) -> Vec<Value> {
    let mut all = Vec::from_iter(objects::services_of(app).take(3).map(objects::service));
    for index in 0..3 {
        all.extend([cluster_role(app, index), binding(app, index, "ClusterRoleBinding")]);
    }
    for index in 0..DEPLOYMENTS {
        let account = with(head(app, index, "v1", "ServiceAccount"), json!({"automountServiceAccountToken": true}));
        all.extend([account, deployment(app, index, 1)]);
    }
    let stateful = json!({"kind": "StatefulSet", "spec": {"serviceName": app_name(app)}});
    all.extend([config_map(app), with(deployment(app, DEPLOYMENTS, 1), stateful), binding(app, 0, "RoleBinding")]);
    all
}

fn name(app: usize, index: usize) -> String {
    format!("{}-{index}", app_name(app))
}

fn head(app: usize, index: usize, api_version: &str, kind: &str) -> Value {
    let labels = json!({"helm.sh/chart": "app-4.2.0", "app.kubernetes.io/component": format!("part-{index}")});
    let mut metadata = with(metadata(app, &name(app, index)), json!({"labels": labels}));
    if kind.starts_with("Cluster") {
        metadata.as_object_mut().expect("an object").remove("namespace");
    }
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata})
}

fn cluster_role(app: usize, index: usize) -> Value {
    let rule = |number| {
        let resources = [format!("things{}", app + number), format!("things{}/status", app + number)];
        json!({"apiGroups": [format!("group{number}.example.com")], "resources": resources, "verbs": ["get", "list", "watch"]})
    };
    with(head(app, index, &format!("{RBAC}/v1"), "ClusterRole"), json!({"rules": Vec::from_iter((0..8).map(rule))}))
}

fn binding(app: usize, index: usize, kind: &str) -> Value {
    let role = json!({"apiGroup": RBAC, "kind": "ClusterRole", "name": name(app, index)});
    let subject = json!({"kind": "ServiceAccount", "name": name(app, index), "namespace": objects::namespace(app)});
    with(head(app, index, &format!("{RBAC}/v1"), kind), json!({"roleRef": role, "subjects": [subject]}))
}

fn config_map(app: usize) -> Value {
    let mut random = fastrand::Rng::with_seed(app as u64);
    let text = String::from_iter((0..130).map(|line| format!("setting_{line}: {:012x}\n", random.u64(..1 << 48))));
    with(head(app, 0, "v1", "ConfigMap"), json!({"data": {"config.yaml": text}}))
}

pub fn deployment(app: usize, index: usize, containers: usize) -> Value {
    let head = head(app, index, "apps/v1", "Deployment");
    let pod = json!({
        "serviceAccountName": name(app, index),
        "securityContext": {"runAsNonRoot": true, "runAsUser": 65532, "fsGroup": 65532},
        "nodeSelector": {"kubernetes.io/os": "linux"},
        "containers": Vec::from_iter((0..containers).map(|number| container(app, number))),
        "volumes": [{"name": "config", "configMap": {"name": name(app, 0)}}, {"name": "tmp", "emptyDir": {}}],
    });
    let template = json!({"metadata": {"labels": head["metadata"]["labels"]}, "spec": pod});
    let selector = json!({"matchLabels": {"app.kubernetes.io/name": name(app, index)}});
    with(head, json!({"spec": {"replicas": 2, "selector": selector, "template": template}}))
}

fn container(app: usize, number: usize) -> Value {
    let variable = |index| json!({"name": format!("SETTING_{index}"), "value": format!("value-{}", app * index)});
    let own_name = json!({"name": "POD_NAME", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}});
    let probe = |path| json!({"httpGet": {"path": path, "port": 8081}, "initialDelaySeconds": 10, "timeoutSeconds": 2});
    json!({
        "name": format!("app-{number}"),
        "image": format!("example.com/app-{app}:1.{number}"),
        "args": Vec::from_iter((0..10).map(|flag| format!("--option-{flag}=value-{}", app + flag))),
        "env": Vec::from_iter((0..8).map(variable).chain([own_name])),
        "ports": [{"name": format!("http-{number}"), "containerPort": 8000 + number}],
        "livenessProbe": probe("/healthz"),
        "readinessProbe": probe("/readyz"),
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "512Mi"}},
        "securityContext": {"allowPrivilegeEscalation": false, "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]}},
        "volumeMounts": [{"name": "config", "mountPath": "/etc/app", "readOnly": true}, {"name": "tmp", "mountPath": "/tmp"}],
    })
}

/// Writes a Deployment's status as its controller does.
pub fn report_progress(deployment: &Object, round: usize) {
    let condition = json!({"type": "Progressing", "status": "True", "reason": "ReplicaSetUpdated", "message": format!("step {round}")});
    let status = json!({"observedGeneration": 1, "replicas": 2, "updatedReplicas": 1, "conditions": [condition]});
    deployment.subresource("status").merge("kube-controller-manager", json!({"status": status}));
}
