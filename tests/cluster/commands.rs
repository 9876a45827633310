//! The commands as they are used on call, in a pipeline and across a fleet.

mod advice;
mod coverage;
mod fleet;
mod gate;
mod modes;
mod pauses;
mod settings;
mod snapshots;
mod status;
mod terminal;
mod windows;

use crate::support::fixtures::rule;
use crate::support::{Namespace, Value, eventually, json, with};

/// What the commands need of the two kinds, and nothing else.
fn reading() -> [Value; 2] {
    [rule("", &["services"], &["get", "list"]), rule("autoscaling", &["horizontalpodautoscalers"], &["get", "list"])]
}

/// A daemon's rights to audit one namespace, without patching, reading pauses or publishing its status.
fn auditing() -> Vec<Value> {
    vec![
        rule("", &["services", "namespaces", "secrets"], &["get", "list", "watch"]),
        rule("autoscaling", &["horizontalpodautoscalers"], &["list", "watch"]),
        rule("driftwarden.io", &["baselines", "drifts"], &["get", "list", "watch", "create", "update", "delete"]),
        rule("events.k8s.io", &["events"], &["create", "patch"]),
    ]
}

/// Lets a ServiceAccount of [`Namespace::account`] use these rules everywhere.
fn grant_everywhere(ns: &Namespace, account: &str, rules: Value) {
    let (api, name) = (&ns.cluster.api, format!("{}-{account}", ns.name));
    let head =
        |kind: &str| json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": kind, "metadata": {"name": name}});
    api.apply("tests", &with(head("ClusterRole"), json!({"rules": rules})));
    let subjects = json!([{"kind": "ServiceAccount", "name": account, "namespace": ns.name}]);
    api.apply(
        "tests",
        &with(
            head("ClusterRoleBinding"),
            json!({"subjects": subjects, "roleRef": {"kind": "ClusterRole", "name": name}}),
        ),
    );
    let asked =
        json!({"group": rules[0]["apiGroups"][0], "resource": rules[0]["resources"][0], "verb": rules[0]["verbs"][0]});
    let review =
        json!({"spec": {"user": format!("system:serviceaccount:{}:{account}", ns.name), "resourceAttributes": asked}});
    eventually("the ClusterRole to take effect", || {
        let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        api.request("POST", path, Some(("application/json", &review))).unwrap()["status"]["allowed"] == true
    });
}
