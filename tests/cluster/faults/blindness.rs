//! What the daemon cannot see shows, and holds reverts; what only looks like that does not.

use super::proxy::{Call, Fault};
use super::release;
use super::scene::{Scene, Traffic, is_tampered, node_port, tamper, tampering, wait_until_restored};
use crate::support::{Cluster, eventually, eventually_eq, hpa, json, max_replicas, service, with};

#[test]
fn after_a_restore_of_etcd_it_starts_afresh_and_undoes_nothing_of_the_restore() {
    let cluster = Cluster::private(&[]);
    let scene = Scene::on(&cluster, "restore");
    let ns = &scene.ns;
    let (web, rolled) =
        (ns.apply("kustomize-controller", &service("web")), ns.apply("kustomize-controller", &service("rolled")));
    let manifests = format!("intent.manifests = [{:?}]", scene.declare(&[service("later")]));
    let daemon = cluster.daemon().config(&manifests).config("leader.enabled = true").start();
    eventually("the Baselines", || ["svc-web", "svc-rolled"].iter().all(|name| ns.baseline(name).try_get().is_some()));
    cluster.snapshot_etcd();

    // Enough writes that the restarted server does not pass this version again by itself.
    let scaler = ns.deploy(&hpa("web"));
    (10..200).for_each(|count| _ = scaler.merge("helm", max_replicas(count)));
    ns.apply("kustomize-controller", &with(service("rolled"), tampering()));
    ns.deploy(&service("later"));
    tamper(&web);
    daemon.wait_for_trail("reverted", "web");
    daemon.wait_for_metric("records_pending", &[], 0.0);

    cluster.restore_etcd();
    let version = rolled.field("/metadata/resourceVersion");
    daemon.wait_for_log("the restore", |line| line["message"].as_str().is_some_and(|it| it.contains("has gone back")));
    daemon.wait_until_ready();
    tamper(&web);
    wait_until_restored(&web);
    eventually_eq("the stored revert", 1, || ns.baseline("svc-web").field("/spec/reverts/inARow"));
    daemon.wait_for_state("later", "unapplied");
    assert_eq!((ns.service("later").try_get(), rolled.field("/metadata/resourceVersion")), (None, version));
    assert_eq!(daemon.trail("detected", "rolled").len(), 0);
}

#[test]
fn a_watch_that_has_expired_is_stale_until_its_list_is_through() {
    let scene = Scene::new("relist");
    let traffic = Traffic::prepare(&scene);
    let daemon = scene.daemon().config("watch.stale_after = '30s'").start();
    scene.wait_for_canary();
    scene.proxy.inject(|call| match call.reads("services") {
        true if call.is_watch() => Some(Fault::Expiry),
        true if call.path.contains("limit=2000") => Some(Fault::Delay),
        _ => None,
    });
    traffic.send();
    scene.proxy.wait_for("the list", |call| call.lists("services") && call.path.contains("limit=2000"));
    let (status, reason) = daemon.get("/readyz");
    assert_eq!((status, reason.trim_end().ends_with("it is being listed again")), (503, true), "{reason}");
    assert_eq!(daemon.metric("watch_up", &[("resource", "services")]), 0.0);
    assert_eq!(daemon.metric("objects_unknown", &[]), 4.0);
    scene.proxy.heal();
    traffic.assert_invariants(&daemon);
}

#[test]
fn reverts_go_on_when_the_crds_are_deleted() {
    let cluster = Cluster::private(&[]);
    let scene = Scene::on(&cluster, "no-crds");
    let web = scene.deploy("web");
    // Were the watches of records only stale, they would hold reverts for this long.
    let daemon = scene.ns.daemon().config("watch.stale_after = '1h'").start();
    for plural in ["baselines", "drifts"] {
        cluster
            .api
            .object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", &format!("{plural}.driftwarden.io"))
            .delete();
    }
    daemon.wait_for_log("the loss", |line| {
        line["message"].as_str().is_some_and(|it| it.contains("cannot watch baselines"))
    });
    tamper(&web);
    wait_until_restored(&web);
    daemon.wait_until_ready();
}

#[test]
fn nothing_is_reverted_while_the_mode_label_cannot_be_read() {
    let scene = Scene::new("no-namespaces");
    let web = scene.deploy("web");
    scene.ns.set_mode("off");
    scene.proxy.inject(refuse_namespaces);
    let daemon = scene.daemon().config("mode = 'revert'").start();
    tamper(&web);
    daemon.wait_for_hold("web", "namespace-unreadable");
    assert!(is_tampered(&web));

    // A person decides for themselves.
    scene.proxy.kubeconfig.driftwarden(&["revert", "svc/web"]).succeeds();
    assert!(!is_tampered(&web));
    tamper(&web);
    scene.proxy.heal();
    daemon.wait_for_metric("namespace_mode", &[("mode", "off")], 1.0);
    assert!(is_tampered(&web));
}

fn refuse_namespaces(call: &Call) -> Option<Fault> {
    let is_itself = call.path.strip_prefix("/api/v1/namespaces/").is_some_and(|rest| !rest.contains('/'));
    is_itself.then_some(Fault::Status(403))
}

#[test]
fn a_copy_of_a_releases_secret_is_not_a_release() {
    let scene = Scene::new("copied-release");
    release::upgrade(&scene.ns, &[node_port("web")]).succeeds();
    let web = scene.protect(scene.ns.service("web"));
    let secret = scene.ns.object("v1", "Secret", "sh.helm.release.v1.shop.v1").get();
    let metadata = json!({"name": "backup", "uid": null, "resourceVersion": null, "managedFields": null});
    let copy = scene.ns.create("kubectl-create", &with(secret, json!({"metadata": metadata})));
    let daemon = scene.daemon().start();
    tamper(&web);
    assert_eq!(daemon.wait_for_trail("reverted", "web")["source"], "helm");

    copy.delete();
    scene.delete(&web);
    scene.assert_invariants(&daemon, &[]);
}

#[test]
fn a_write_that_always_meets_a_conflict_is_reported() {
    let scene = Scene::new("conflicts");
    let web = scene.deploy("web");
    let daemon = scene.daemon().start();
    scene.proxy.inject(|call| (call.is_write() && !call.path.contains("/events")).then_some(Fault::Status(409)));
    tamper(&web);
    daemon.wait_for_hold("web", "failed");
    assert!(daemon.wait_for_trail("revert-failed", "web").to_string().contains("no longer as the watch shows it"));
    eventually("a failed record", || daemon.metric("errors_total", &[("component", "record")]) > 0.0);
    scene.proxy.heal();
    scene.assert_invariants(&daemon, &[]);
}
