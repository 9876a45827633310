//! Nothing is recreated while its namespace, owner or release is going away.

use super::owner;
use super::proxy::{Call, Fault};
use super::release;
use super::scene::{Scene, node_port, tamper};
use crate::support::{Canary, Cluster, Object, eventually, json, with};

fn creates_a_service(call: &Call) -> bool {
    call.is_write() && call.path.contains("/services?")
}

#[track_caller]
fn wait_until_gone(object: &Object) {
    eventually(&format!("the end of {}", object.path()), || object.try_get().is_none());
}

/// One test, because the controllers are slow to start.
#[test]
fn what_the_garbage_collector_and_the_namespace_controller_delete_stays_deleted() {
    let cluster = Cluster::private(&[]);
    owner::install_crd(&cluster);
    cluster.start_controllers();
    let scene = Scene::on(&cluster, "collected");
    let ns = &scene.ns;
    let kept = scene.protect(owner::shop(ns, "kept").1);
    let cascades = ["background", "foreground"].map(|policy| (policy, owner::shop(ns, policy)));
    let doomed = cluster.namespace("doomed");
    doomed.set_mode("revert");
    let (_, child) = owner::shop(&doomed, "child");
    release::upgrade(&doomed, &[node_port("released")]).succeeds();
    doomed.deploy(&node_port("declared"));
    let manifests = doomed.write_manifests("declared.yaml", &[node_port("declared")]);
    let daemon = cluster.daemon().kubeconfig(&scene.proxy.kubeconfig).config(&owner::profile_config(ns));
    let daemon = daemon.manifests(&manifests).start();

    // With its owner in place a deleted child does come back, so the restraint below is not a missing profile.
    scene.delete(&kept);
    scene.assert_invariants(&daemon, &[]);

    scene.proxy.inject(|_| None);
    doomed.itself().delete();
    tamper(&child);
    for (policy, (shop, service)) in &cascades {
        ns.kubectl(&["delete", "shop", shop.name(), "--wait=false", &format!("--cascade={policy}")]).succeeds();
        [service, shop].into_iter().for_each(wait_until_gone);
        scene.approve(policy);
    }
    wait_until_gone(&doomed.itself());
    daemon.wait_for_metric("drifted", &[("name", "declared"), ("field", "missing")], 1.0);
    scene.assert_invariants(&daemon, &[]);
    assert_eq!(scene.proxy.calls(creates_a_service).len(), 0);
    assert_eq!(daemon.metric("reverts_total", &[("result", "failed")]), 0.0);
    for policy in ["background", "foreground"] {
        wait_until_gone(&ns.baseline(&format!("svc-{policy}")));
    }
}

#[test]
fn a_new_namespace_of_the_same_name_does_not_get_the_old_ones_services() {
    let ns = Cluster::shared().namespace("reborn");
    ns.set_mode("revert");
    let (canary, web) = (Canary::beside(&ns), ns.deploy(&node_port("web")));
    let daemon = canary.daemon(&[&ns]).manifests(&ns.write_manifests("web.yaml", &[node_port("web")])).start();

    // What the namespace controller would do.
    ns.itself().delete();
    web.delete();
    daemon.wait_for_hold("web", "going-away");
    let emptied = with(ns.itself().get(), json!({"spec": {"finalizers": []}}));
    ns.itself().subresource("finalize").try_put("tests", &emptied).unwrap();
    wait_until_gone(&ns.itself());

    ns.cluster.namespace_named(&ns.name).set_mode("revert");
    daemon.wait_for_hold("web", "never-matched");
    canary.wait_for_a_revert();
    assert_eq!(web.try_get(), None);
}

#[test]
fn an_edit_is_held_while_the_owner_is_being_deleted() {
    let scene = Scene::new("finalizing");
    let (shop, web) = owner::shop(&scene.ns, "web");
    shop.merge(owner::OPERATOR, json!({"metadata": {"finalizers": ["faults.example.com/drain"]}}));
    let daemon = scene.daemon().config(&owner::profile_config(&scene.ns)).start();
    shop.delete();
    tamper(&scene.protect(web));
    scene.assert_held(&daemon, "web", "going-away");
    scene.assert_invariants(&daemon, &["web"]);
}

/// Runs `remove` while the watch of `plural` lags, so that only a fresh read can tell why `web` has gone.
fn a_late_event_causes_no_recreate(scene: &Scene, plural: &'static str, remove: impl FnOnce()) {
    let daemon = scene.daemon().config(&owner::profile_config(&scene.ns)).start();
    scene.proxy.inject(move |call| call.watches(plural).then_some(Fault::Delay));
    remove();
    scene.approve("web");
    scene.proxy.wait_for("a fresh read", |call| call.lists(plural));
    scene.assert_invariants(&daemon, &["web"]);
    scene.proxy.heal();
    scene.assert_invariants(&daemon, &[]);
    assert_eq!(scene.proxy.calls(creates_a_service).len(), 0);
}

#[test]
fn a_child_is_not_recreated_when_its_owners_deletion_is_heard_of_late() {
    let scene = Scene::new("late-owner");
    let (shop, web) = owner::shop(&scene.ns, "web");
    a_late_event_causes_no_recreate(&scene, "shops", || [shop, web].iter().for_each(Object::delete));
}

#[test]
fn a_service_is_not_recreated_when_its_releases_deletion_is_heard_of_late() {
    let scene = Scene::new("late-release");
    release::upgrade(&scene.ns, &[node_port("web")]).succeeds();
    a_late_event_causes_no_recreate(&scene, "secrets", || {
        _ = scene.ns.helm(4, &["uninstall", release::NAME]).succeeds()
    });
}
