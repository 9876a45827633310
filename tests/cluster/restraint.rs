//! Sequences in which the obvious revert would do harm, or the obvious reading would hide drift.

use crate::support::*;

const REVERT: &str = "mode = 'revert'";

fn guarded_balancer(name: &str) -> Value {
    with(service(name), json!({"spec": {"type": "LoadBalancer", "loadBalancerSourceRanges": ["192.0.2.0/24"]}}))
}

#[test]
fn a_load_balancer_never_comes_back_without_its_source_ranges() {
    let ns = Cluster::shared().namespace("ranges");
    let demote = json!({"spec": {"type": "ClusterIP", "loadBalancerSourceRanges": null}});
    let (unseen, seen) = (ns.deploy(&guarded_balancer("unseen")), ns.deploy(&guarded_balancer("seen")));
    unseen.edit(demote.clone());
    let daemon = ns.daemon().config(REVERT).start();
    seen.edit(demote);

    daemon.wait_for_trail("reverted", "seen");
    assert_eq!(seen.field("/spec/loadBalancerSourceRanges"), json!(["192.0.2.0/24"]));
    daemon.wait_for_hold("unseen", "unknown-age");
    assert_eq!(unseen.field("/spec/type"), "ClusterIP");
}

#[test]
fn an_object_deleted_through_a_finalizer_comes_back_without_its_drift() {
    let ns = Cluster::shared().namespace("finalizer");
    let web = ns.deploy(&service("web"));
    let daemon = ns.daemon().manifests(&ns.write_manifests("web.yaml", &[service("web")])).start();
    web.edit(with(of_type("LoadBalancer"), json!({"metadata": {"finalizers": ["example.com/cleanup"]}})));
    web.delete();
    web.merge("cloud", json!({"metadata": {"finalizers": null}}));
    daemon.wait_for_metric("driftwarden_drifted", &[("field", "missing")], 1.0);

    ns.set_mode("revert");
    daemon.wait_for_trail("reverted", "web");
    assert_eq!(web.field("/spec/type"), "ClusterIP");
}

#[test]
fn a_recreate_keeps_an_apply_that_is_ahead_of_the_manifest() {
    let ns = Cluster::shared().namespace("ahead");
    let web = ns.deploy(&hpa("web"));
    let daemon = ns.daemon().config(REVERT).manifests(&ns.write_manifests("web.yaml", &[hpa("web")])).start();
    ns.kubectl_apply(&with(hpa("web"), max_replicas(40))).succeeds();
    daemon.wait_for_hold("web", "deploy");
    web.delete();
    daemon.wait_for_trail("reverted", "web");
    assert_eq!(web.field("/spec/maxReplicas"), 40);
}

#[test]
fn a_hotfix_that_ci_has_since_applied_is_a_deploy() {
    let ns = Cluster::shared().namespace("hotfix");
    let web = ns.deploy(&hpa("web"));
    let daemon = ns.daemon().manifests(&ns.write_manifests("web.yaml", &[hpa("web")])).start();
    web.edit(max_replicas(40));
    ns.kubectl_apply(&with(hpa("web"), max_replicas(40))).succeeds();
    daemon.wait_for_metric("driftwarden_drifted", &[("actor", "kubectl-client-side-apply")], 1.0);

    ns.set_mode("revert");
    daemon.wait_for_hold("web", "deploy");
    assert_eq!(web.field("/spec/maxReplicas"), 40);
}

#[test]
fn a_forced_replace_is_an_edit_and_a_fresh_create_is_not() {
    let ns = Cluster::shared().namespace("replace");
    let objects = ["created", "replaced"].map(|name| ns.deploy(&service(name)));
    let daemon = ns.daemon().start();
    for (object, manager) in objects.iter().zip(["kubectl-create", "kubectl-replace"]) {
        object.delete();
        ns.create(manager, &with(service(object.name()), of_type("NodePort")));
    }
    assert_eq!(daemon.wait_for_trail("detected", "replaced")["actor"], "kubectl-replace");
    assert_eq!(daemon.trail("detected", "created"), [] as [Value; 0]);
}

#[test]
fn argo_rollouts_key_does_not_hide_an_edit_of_a_learned_selector() {
    let ns = Cluster::shared().namespace("rollouts");
    let web = ns.apply("kustomize-controller", &service("web"));
    let selector =
        web.merge("rollouts-controller", json!({"spec": {"selector": {"rollouts-pod-template-hash": "a1"}}}));
    let daemon = ns.daemon().config(REVERT).start();
    web.edit(json!({"spec": {"selector": {"app": "other"}}}));
    daemon.wait_for_trail("reverted", "web");
    assert_eq!(web.field("/spec/selector"), selector["spec"]["selector"]);
}

#[test]
fn what_has_an_owner_that_may_be_gone_is_not_recreated() {
    let ns = Cluster::shared().namespace("collected");
    let owner = json!({"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": "0"});
    let manifest = with(service("web"), json!({"metadata": {"ownerReferences": [owner]}}));
    let web = ns.deploy(&manifest);
    let daemon = ns.daemon().config(REVERT).manifests(&ns.write_manifests("web.yaml", &[manifest])).start();
    web.delete();
    daemon.wait_for_hold("web", "going-away");
    assert_eq!(web.try_get(), None);
}

#[test]
fn a_start_without_the_right_to_list_loses_no_baseline() {
    let ns = Cluster::shared().namespace("blind");
    ns.apply("argocd-controller", &hpa("web"));
    let gone = ns.apply("argocd-controller", &service("gone"));
    let first = ns.daemon().start();
    eventually("both baselines", || ["hpa-web", "svc-gone"].iter().all(|name| ns.baseline(name).try_get().is_some()));
    first.terminate();
    gone.delete();

    let rules = json!([{"apiGroups": ["", "driftwarden.io"], "resources": ["*"], "verbs": ["*"]}]);
    let _second = ns.daemon().kubeconfig(&ns.account("no-hpas", rules)).start();
    eventually("the clean-up of what is really gone", || ns.baseline("svc-gone").try_get().is_none());
    assert!(ns.baseline("hpa-web").try_get().is_some());
}
