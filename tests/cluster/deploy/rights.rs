//! Least privilege, as the server's own authorizer sees it.

use super::chart::Release;
use super::installation::{Installation, allowed};
use crate::support::{eventually, eventually_eq, json};

const ACCOUNT: &str = "system:serviceaccount:driftwarden:driftwarden";
const HPAS: &str = "horizontalpodautoscalers.autoscaling";

#[test]
fn each_right_comes_with_its_switch_and_goes_with_it() {
    let site = Installation::new();
    site.cluster.namespace_named("db");
    let asked = [
        ("list", "services", ""),
        ("list", HPAS, ""),
        ("list", "secrets", ""),
        ("patch", "services", "shop"),
        ("patch", "services", "db"),
        ("patch", HPAS, "shop"),
        ("patch", HPAS, "db"),
    ];
    let never = [("delete", "services"), ("delete", HPAS), ("patch", "namespaces"), ("create", "secrets")];

    for (switches, expected) in [
        ("revert.enabled=true,watch.hpas=true,intent.helm=true", [1, 1, 1, 1, 1, 1, 1]),
        ("revert.enabled=true,watch.hpas=true,revert.namespaces={shop}", [1, 1, 0, 1, 0, 1, 0]),
        ("revert.enabled=true", [1, 0, 0, 1, 1, 0, 0]),
        ("watch.hpas=true", [1, 1, 0, 0, 0, 0, 0]),
        ("intent.helm=true", [1, 0, 1, 0, 0, 0, 0]),
        ("revert.enabled=true,intent.helm=true,watch.namespaces={shop}", [0, 0, 0, 1, 0, 0, 0]),
        ("replicas=2", [1, 0, 0, 0, 0, 0, 0]),
    ] {
        site.helm(4, &Release::new().set(switches));
        eventually_eq(switches, expected, || {
            asked
                .map(|(verb, resource, namespace)| u8::from(allowed(&site.cluster, ACCOUNT, verb, resource, namespace)))
        });
        for (verb, resource) in never {
            assert!(!allowed(&site.cluster, ACCOUNT, verb, resource, "shop"), "{switches} allows {verb} {resource}");
        }
    }
}

#[test]
fn tenants_read_drift_objects_and_cannot_write_them() {
    let site = Installation::new();
    site.helm(4, &Release::new().example("revert"));
    let _manager = site.fill_built_in_roles();

    for role in ["view", "edit", "admin"] {
        let binding = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {"name": role},
            "subjects": [{"kind": "User", "name": role}], "roleRef": {"kind": "ClusterRole", "name": role},
        });
        site.shop.apply("tests", &binding);
        for resource in ["baselines.driftwarden.io", "drifts.driftwarden.io", "historyentries.driftwarden.io"] {
            let may = |verb: &str| allowed(&site.cluster, role, verb, resource, "shop");
            eventually(&format!("{role} to read {resource}"), || ["get", "list", "watch"].into_iter().all(may));
            for verb in ["create", "update", "patch", "delete", "deletecollection"] {
                assert!(!may(verb), "{role} may {verb} {resource}");
            }
        }
    }
    assert!(allowed(&site.cluster, "edit", "patch", "services", "shop"), "the roles are filled");
}

#[test]
fn the_roles_follow_the_lists_of_kinds_and_are_enough_for_them() {
    let site = Installation::new();
    site.cluster.install_crd(&crate::support::fixtures::schemaless_crd("example.com/v1", "Widget", "Namespaced"));
    let values = "watch.kinds={@all},revert.enabled=true,revert.kinds={deploy,job,role,secrets,services.serving.knative.dev},config.revert.delay=100ms";
    site.helm(4, &Release::new().set(values));
    site.shop.set_mode("revert");
    let rules = |verb: &str| json!({"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": [verb]}]});
    let head = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "Role", "metadata": {"name": "reader"}});
    let role = site.shop.deploy(&crate::support::with(head, rules("get")));
    let daemon = site.start_replica("driftwarden", "replica");
    daemon.wait_for_metric("leader", &[], 1.0);
    role.edit(rules("*"));
    eventually_eq("the revert", "get", || role.field("/rules/0/verbs/0"));
    assert_eq!(site.forbidden(), [""; 0]);
    for (verb, resource, expected) in [
        ("list", "widgets.example.com", true),
        ("list", "secrets", false),
        ("list", "pods", false),
        ("create", "deployments.apps", true),
        ("patch", "jobs.batch", true),
        ("create", "jobs.batch", false),
        ("patch", "secrets", false),
        ("patch", "services", false),
        ("patch", "configmaps", false),
        ("delete", "deployments.apps", false),
    ] {
        assert_eq!(allowed(&site.cluster, ACCOUNT, verb, resource, "shop"), expected, "{verb} {resource}");
    }
}
