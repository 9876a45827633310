//! The commands beside a daemon that reads fewer sources than their user can, and `revert --force`.

use super::helm::Release;
use super::observing::*;
use super::operators::namespace;
use crate::support::fixtures::selecting;
use crate::support::*;

const WITHOUT_HELM: &str = "intent.helm = false";

#[test]
fn a_daemon_that_knew_no_expected_value_leaves_the_evidence_as_it_was() {
    let ns = namespace("other-source");
    Release { ns: &ns, major: 3, name: "web" }.deploy("maxReplicas=0");
    let web = ns.service("web");
    web.edit(with(of_type("LoadBalancer"), selecting("debug")));
    let daemon = ns.daemon().config(WITHOUT_HELM).start();
    eventually("the Drift", || ns.drift("svc-web").try_get().is_some());
    wait_for_baseline(&ns, &daemon, "svc-web");
    daemon.terminate();

    ns.driftwarden(&["revert", "svc/web"]).succeeds().says(&["restoring spec.type", "restoring spec.selector"]);
    assert_eq!(web.field("/spec/type"), "ClusterIP");
}

#[test]
fn accept_ends_a_report_that_only_the_daemon_makes_and_revert_leaves_the_deploy() {
    let ns = namespace("daemons-view");
    let release = Release { ns: &ns, major: 3, name: "web" };
    release.deploy("maxReplicas=0,metrics=true");
    let daemon = ns.daemon().config(WITHOUT_HELM).start();
    release.deploy("maxReplicas=0");
    assert_has(&daemon.wait_for_trail("detected", "web"), json!({"actor": "unknown"}));
    eventually("the Drift", || ns.drift("svc-web").try_get().is_some());
    wait_for_baseline(&ns, &daemon, "svc-web");

    ns.driftwarden(&["revert", "svc/web"])
        .exits(1)
        .says(&["the daemon reports spec.ports[metrics]", "driftwarden accept"]);
    assert_eq!(ns.service("web").field("/spec/ports/1"), Value::Null);
    ns.driftwarden(&["accept", &format!("ns/{}", ns.name)]).succeeds().says(&["spec.ports[metrics]"]);
    assert_has(&daemon.wait_for_trail("resolved", "web"), json!({"resolution": "adopted"}));
}

#[test]
fn force_restores_a_value_that_the_object_never_had_and_creates_nothing() {
    let ns = namespace("force");
    let web = ns.deploy(&service("web"));
    let file = ns.write_manifests("all.yaml", &[with(service("web"), of_type("NodePort")), service("new")]);
    let revert = |args: &[&str]| ns.driftwarden(&[&["revert"], args, &["-f"]].concat()).arg(&file);
    revert(&["svc/web"]).exits(1).says(&["never-matched", "--force"]);
    revert(&["svc/web", "--force", "--dry-run"]).succeeds().says(&["would restore spec.type", "patch: "]);
    assert_eq!(web.field("/spec/type"), "ClusterIP");
    revert(&["svc/web", "--force"]).succeeds().says(&["patch: ", "reverted"]);
    assert_eq!(web.field("/spec/type"), "NodePort");

    revert(&["svc/new", "--force"]).exits(1).says(&["never-matched"]);
    assert_eq!(ns.service("new").try_get(), None);
}

#[test]
fn an_annotation_that_was_there_before_it_came_to_be_watched_is_not_removed() {
    let ns = namespace("newly-watched");
    ns.set_mode("revert");
    let web = ns.apply("kustomize-controller", &service("web"));
    web.edit(json!({"metadata": {"annotations": {"example.com/address": "192.0.2.1"}}}));
    let mut daemon = ns.daemon().start();
    wait_for_baseline(&ns, &daemon, "svc-web");
    daemon.terminate();
    daemon.reconfigure("audit.extra_annotation_prefixes = ['example.com/']");
    daemon.restart();
    daemon.wait_for_trail("detected", "web");
    web.edit(of_type("NodePort"));
    assert_eq!(daemon.wait_for_trail("reverted", "web")["fields"], "spec.type");
    assert_eq!(web.get()["metadata"]["annotations"]["example.com/address"], "192.0.2.1");
}

#[test]
fn node_ports_that_were_deployed_beside_other_drift_return_after_a_restart() {
    let ns = namespace("wiped-beside-drift");
    let web = ns.apply("kustomize-controller", &service("web"));
    let mut daemon = ns.daemon().start();
    web.merge("script", json!({"spec": {"sessionAffinity": "ClientIP"}}));
    daemon.wait_for_trail("detected", "web");
    ns.apply("kustomize-controller", &with(service("web"), of_type("NodePort")));
    let ports = web.field("/spec/ports");
    web.edit(of_type("ClusterIP"));
    eventually_eq("the stored edit", "spec.type", || {
        ns.baseline("svc-web").try_get().unwrap_or_default()["spec"]["wipe"]["path"].clone()
    });
    eventually_eq("the stored drift", "spec.type", || ns.drift("svc-web").field("/spec/fields/1/path"));
    daemon.terminate();

    ns.set_mode("revert");
    daemon.restart();
    daemon.wait_for_trail("reverted", "web");
    assert_eq!((web.field("/spec/type"), web.field("/spec/ports")), (json!("NodePort"), ports));
}
