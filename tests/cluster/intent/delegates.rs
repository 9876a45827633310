//! A delegate's value is the expected one, until the intent for that field changes.

use super::helm::Release;
use super::observing::*;
use super::operators::namespace;
use crate::support::fixtures::selecting;
use crate::support::*;

const SELECTED: &str = "/spec/selector/app";

#[test]
fn an_edit_is_reverted_to_the_delegates_value_also_if_no_daemon_saw_the_edit() {
    let ns = namespace("delegate");
    ns.set_mode("revert");
    Release { ns: &ns, major: 3, name: "web" }.deploy("maxReplicas=0");
    let (web, mut daemon) = (ns.service("web"), ns.daemon().start());
    let declared = web.field(SELECTED);
    web.merge("flagger", selecting("web-primary"));
    for edit in ["debug", declared.as_str().unwrap()] {
        web.edit(selecting(edit));
        wait_for_field(&web, SELECTED, "web-primary");
    }
    wait_until_in_sync(&ns, "svc/web");
    ns.driftwarden(&["explain", "svc/web"]).succeeds().says(&["ignored: Flagger"]);

    eventually("the Drift to go", || ns.drift("svc-web").try_get().is_none());
    wait_for_baseline(&ns, &daemon, "svc-web");
    daemon.kill();
    web.edit(selecting("debug"));
    daemon.restart();
    wait_for_field(&web, SELECTED, "web-primary");
}

#[test]
fn a_delegate_that_keeps_the_status_needs_no_rule() {
    let ns = namespace("status-keeper");
    let key = "service.beta.kubernetes.io/acme-certificate";
    let certificate = |id: &str| json!({"metadata": {"annotations": {key: id}}});
    let web = ns.deploy(&with(with(service("web"), of_type("LoadBalancer")), certificate("old")));
    let daemon = ns.daemon().start();
    web.merge("acme-cloud", with(certificate("renewed"), json!({"spec": {"loadBalancerIP": "192.0.2.7"}})));
    daemon.wait_for_trail("detected", "web");
    web.subresource("status")
        .merge("acme-cloud", json!({"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.7"}]}}}));
    daemon.wait_for_trail("resolved", "web");
    wait_until_in_sync(&ns, "svc/web");

    ns.set_mode("revert");
    web.edit(certificate("mine"));
    eventually_eq("the annotation", json!("renewed"), || web.field("/metadata/annotations")[key].clone());
    web.merge("acme-cloud", json!({"spec": {"externalIPs": ["192.0.2.8"]}}));
    wait_for_field(&web, "/spec/externalIPs", Value::Null);
    assert_eq!(web.field("/spec/loadBalancerIP"), "192.0.2.7");
}

#[test]
fn an_annotation_that_is_written_through_the_status_is_its_keepers() {
    let ns = namespace("through-status");
    let web = ns.deploy(&with(service("web"), of_type("LoadBalancer")));
    let daemon = ns.daemon().start();
    let note = json!({"metadata": {"annotations": {"service.beta.kubernetes.io/acme-rule": "a1"}}});
    let written = web.subresource("status").merge("acme-cloud", note);
    assert_eq!(written["metadata"]["annotations"]["service.beta.kubernetes.io/acme-rule"], "a1");
    assert_nothing_was_drift(&ns, &daemon, &web);
}
