//! The daemon's main scenario under each variant's own ServiceAccount, with no request refused.

use super::chart::{CHART, Release, items, kustomized, read, stems, text};
use super::installation::{Installation, allowed, install_operator_crds};
use crate::support::api::plural;
use crate::support::fixtures::{parse_yaml, schemaless_crd, to_yaml};
use crate::support::namespace::replace_file;
use crate::support::{Daemon, Namespace, Value, eventually, eventually_eq, hpa, json, repository, service, with};

/// Each `{group, versions, kind}` anywhere in a profile.
fn kinds_named(value: &Value) -> Vec<Value> {
    match value {
        Value::Object(fields) if fields.contains_key("versions") => vec![value.clone()],
        Value::Object(fields) => fields.values().flat_map(kinds_named).collect(),
        other => items(other).iter().flat_map(kinds_named).collect(),
    }
}

/// Installs the kinds that the built-in profiles read, since the daemon asks only for those that the server has, and
/// checks that the release in `namespace` may read them. Call it after the install.
fn install_owners(site: &Installation, namespace: &str, has_cluster_roles: bool) {
    let account = format!("system:serviceaccount:{namespace}:driftwarden");
    let files = stems("profiles", "").into_iter().map(|stem| read(&format!("profiles/{stem}.yaml")));
    for named in kinds_named(&files.flat_map(|file| parse_yaml(&file)).collect()) {
        let (group, kind) = (text(&named["group"]), text(&named["kind"]));
        let is_class = kind.ends_with("Class") || kind.ends_with("Definition");
        let (scope, within) = if is_class { ("Cluster", "") } else { ("Namespaced", "shop") };
        site.cluster.install_crd(&schemaless_crd(&format!("{group}/{}", text(&named["versions"][0])), kind, scope));
        let resource = format!("{}.{group}", plural(kind));
        eventually_eq(&format!("the right to read {resource}"), [has_cluster_roles || !is_class; 3], || {
            ["get", "list", "watch"].map(|verb| allowed(&site.cluster, &account, verb, &resource, within))
        });
    }
}

/// A Service whose profile sends the daemon to a cluster-scoped ListenerClass.
fn create_listener_child(shop: &Namespace) {
    let head = json!({"apiVersion": "listeners.stackable.tech/v1alpha1", "kind": "Listener"});
    let listener = with(head.clone(), json!({"metadata": {"name": "broker"}, "spec": {"className": "internal"}}));
    let uid = shop.apply("tests", &listener).field("/metadata/uid");
    let owner = with(head, json!({"name": "broker", "uid": uid, "controller": true}));
    shop.create("operator", &with(service("broker"), json!({"metadata": {"ownerReferences": [owner]}})));
}

fn install_crds(site: &Installation) {
    site.cluster.admin().kubectl(&["apply", "--server-side", "-f"]).arg(repository(CHART).join("crds")).succeeds();
    site.cluster.admin().kubectl(&["wait", "--for=condition=established", "crds", "--all"]).succeeds();
}

fn quick(release: Release) -> Release {
    release.set("config.revert.delay=100ms")
}

/// Starts two replicas, and returns the leader first.
fn start(site: &Installation, namespace: &str) -> [Daemon; 2] {
    let leader = site.start_replica(namespace, "first");
    leader.wait_for_metric("leader", &[], 1.0);
    [leader, site.start_replica(namespace, "second")]
}

/// Makes every kind of write that auditing needs: Events, and the life of a Drift and of a Baseline.
fn audits(shop: &Namespace) {
    let synced = shop.apply("argocd-controller", &service("synced"));
    eventually("a Baseline", || shop.baseline("svc-synced").try_get().is_some());
    synced.edit(json!({"spec": {"type": "NodePort"}}));
    shop.wait_for_event("DriftDetected", "synced");
    let recorded = || items(&shop.drift("svc-synced").field("/spec/fields")).len();
    eventually_eq("one field in the Drift", 1, recorded);
    synced.edit(json!({"spec": {"sessionAffinity": "ClientIP"}}));
    eventually_eq("a second field in the Drift", 2, recorded);
    synced.edit(json!({"spec": {"type": "ClusterIP", "sessionAffinity": "None"}}));
    eventually("the Drift to go", || shop.drift("svc-synced").try_get().is_none());
    synced.delete();
    eventually("the Baseline to go", || shop.baseline("svc-synced").try_get().is_none());
}

/// Edits the Service and the HPA `web`, which exist, and waits for both reverts.
fn reverts(shop: &Namespace, leader: &Daemon) {
    shop.set_mode("revert");
    leader.wait_for_metric("namespace_mode", &[("namespace", &shop.name), ("mode", "revert")], 1.0);
    shop.service("web").edit(json!({"spec": {"type": "NodePort"}}));
    shop.hpa("web").edit(json!({"spec": {"maxReplicas": 50}}));
    leader.wait_for_metric("reverts_total", &[("result", "reverted")], 2.0);
    assert_eq!(shop.service("web").field("/spec/type"), "ClusterIP");
    assert_eq!(shop.hpa("web").field("/spec/maxReplicas"), 8);
}

fn recreates(shop: &Namespace) {
    for object in [shop.service("web"), shop.hpa("web")] {
        object.delete();
        eventually("the object to return", || object.try_get().is_some());
    }
}

fn web() -> [Value; 2] {
    [service("web"), hpa("web")]
}

fn deploy_web(shop: &Namespace) {
    for manifest in web() {
        shop.deploy(&manifest);
    }
}

/// The scenario of the variants that have every switch on, with `web` in a Helm release.
fn does_everything(site: &Installation, namespace: &str) -> Daemon {
    let shop = &site.shop;
    shop.write("web/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
    shop.write("web/templates/web.yaml", &to_yaml(&web()));
    shop.helm(4, &["install", "web"]).arg(shop.folder().join("web")).succeeds();
    let [leader, _standby] = start(site, namespace);
    leader.wait_for_metric(
        "objects",
        &[("namespace", "shop"), ("kind", "HorizontalPodAutoscaler"), ("source", "helm")],
        1.0,
    );
    audits(shop);
    // An Event about a cluster-scoped object usually goes to `default`, which a Role here does not reach.
    shop.set_mode("revrt");
    shop.wait_for_event("InvalidMode", &shop.name);
    reverts(shop, &leader);
    recreates(shop);
    assert_eq!(site.forbidden(), [""; 0]);
    leader
}

/// The scenario of the variants that read manifests, which `release` mounts and which name no namespace.
fn follows_manifests(site: &Installation, release: Release) {
    site.helm(4, &quick(release).set("revert.enabled=true,watch.hpas=true"));
    deploy_web(&site.shop);
    let [leader, _standby] = start(site, "driftwarden");
    leader.wait_for_metric("objects", &[("namespace", "shop"), ("source", "manifest")], 2.0);
    reverts(&site.shop, &leader);
    recreates(&site.shop);
    assert_eq!(site.forbidden(), [""; 0]);
}

/// Switches to `revert` where the roles do not allow it.
fn explains_the_missing_right(ns: &Namespace) {
    ns.set_mode("revert");
    let locked = ns.deploy(&service("locked"));
    locked.edit(json!({"spec": {"type": "NodePort"}}));
    let event = ns.wait_for_event("RevertFailed", "locked");
    let note = text(&event["note"]);
    assert!(["patch", "services", &ns.name].iter().all(|word| note.contains(word)), "{note}");
    assert_eq!(locked.field("/spec/type"), "NodePort");
}

#[test]
fn the_defaults_audit_and_say_why_they_cannot_revert() {
    let site = Installation::new();
    install_operator_crds(&site.cluster);
    site.helm(3, &quick(Release::new().example("kube-prometheus-stack")));
    let [leader, standby] = start(&site, "driftwarden");
    audits(&site.shop);

    leader.terminate();
    standby.wait_for_metric("leader", &[], 1.0);
    assert_eq!(site.forbidden(), [""; 0]);

    explains_the_missing_right(&site.shop);
    assert!(!site.forbidden().is_empty(), "the audit log shows a refusal when there is one");
}

#[test]
fn with_every_switch_on() {
    let site = Installation::new();
    site.helm(4, &quick(Release::new().example("revert")));
    install_owners(&site, "driftwarden", true);
    let leader = does_everything(&site, "driftwarden");

    create_listener_child(&site.shop);
    leader.wait_for_metric("watch_up", &[("resource", "ListenerClass.listeners.stackable.tech")], 1.0);
    assert_eq!(site.forbidden(), [""; 0]);
}

#[test]
fn with_roles_alone_in_one_namespace() {
    let site = Installation::new();
    install_crds(&site);
    site.helm(4, &quick(Release::new().namespace("shop").example("single-namespace").flag("--skip-crds")));
    install_owners(&site, "shop", false);
    let leader = does_everything(&site, "shop");

    // No Role can grant the class. Being refused it must neither make a replica unready nor look like a stale watch.
    create_listener_child(&site.shop);
    eventually("the refusal", || leader.metric("errors_total", &[("component", "forbidden")]) > 0.0);
    leader.wait_until_ready();
    assert!(leader.metric("watch_up", &[]) > 0.0);
    assert!(leader.metrics().series("watch_up", &[]).iter().all(|watch| watch.value == 1.0));
}

#[test]
fn with_reverts_in_listed_namespaces() {
    let site = Installation::new();
    site.helm(4, &quick(Release::new().example("revert-listed")));
    deploy_web(&site.shop);
    let [leader, _standby] = start(&site, "driftwarden");
    audits(&site.shop);
    reverts(&site.shop, &leader);
    assert_eq!(site.forbidden(), [""; 0]);
    explains_the_missing_right(&site.cluster.namespace_named("db"));
}

#[test]
fn with_manifests_from_a_config_map() {
    let site = Installation::new();
    let manifests = json!({
        "apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "shop-manifests"},
        "data": {"web.yaml": to_yaml(&web())},
    });
    site.cluster.namespace_named("driftwarden").apply("tests", &manifests);
    follows_manifests(&site, Release::new().example("manifests-configmap"));
}

#[test]
fn with_manifests_where_git_sync_is_told_to_put_them() {
    let site = Installation::new();
    let release = Release::new().example("manifests-git");
    let rendered = release.render();
    let args = items(&rendered.one("Deployment")["spec"]["template"]["spec"]["containers"][1]["args"]);
    let flag = |name: &str| args.iter().find_map(|arg| text(arg).strip_prefix(name)).unwrap();
    let checkout = site.root().join(flag("--root=/"));
    replace_file(&checkout.join(".worktrees/1a2b/rendered/production/web.yaml"), &to_yaml(&web()));
    std::os::unix::fs::symlink(".worktrees/1a2b", checkout.join(flag("--link="))).unwrap();
    follows_manifests(&site, release);
}

#[test]
fn with_the_full_kustomize_overlay() {
    let site = Installation::new();
    install_crds(&site);
    install_operator_crds(&site.cluster);
    let apply = ["apply", "--server-side", "--warnings-as-errors", "-f", "-"];
    site.cluster.admin().kubectl(&apply).stdin(kustomized("overlays/full")).succeeds();
    does_everything(&site, "driftwarden");
}
