//! A daemon leaves the probe's edits alone, and nothing else.

use super::putting_back::edit_type;
use super::{BRIEF, ENDLESS, lab, probe};
use crate::intent::operators::{self, widget_child};
use crate::support::*;

/// The lines of the trail that are about an object.
fn incidents(daemon: &Daemon) -> Vec<Value> {
    daemon.log().into_iter().filter(|line| line["event"].is_string() && line["kind"] != "Namespace").collect()
}

#[test]
fn it_neither_reverts_nor_reports_the_probes_edits_also_across_its_restart() {
    let ns = lab("beside");
    ns.set_mode("revert");
    let web = widget_child(&ns, service("web"));
    // Against a manifest, any program's change is reverted.
    let manifests = ns.write_manifests("web.yaml", &[service("web")]);
    let config =
        "watch.kinds = ['svc', 'cm', 'widgets.example.com']\naudit.heal_deadline = '100ms'\nrevert.delay = '0s'";
    let mut daemon = ns.daemon().config(config).manifests(&manifests).start();
    probe(&ns, "svc/web", BRIEF).exits(1).says(&["10 never."]);

    let mut running = edit_type(&ns, &web, ENDLESS);
    daemon.wait_for_metric("objects_probed", &[], 1.0);
    assert_eq!(incidents(&daemon), [Value::Null; 0]);
    daemon.restart();
    assert_eq!(["objects_probed", "objects_unknown"].map(|name| daemon.metric(name, &[])), [1.0, 0.0]);
    ns.driftwarden(&["check", "svc/web"]).exits(2).says(&["`driftwarden probe` has edited it"]);
    running.process.signal("INT");
    running.finish();

    web.edit(json!({"spec": {"sessionAffinity": "ClientIP"}}));
    daemon.wait_for_trail("reverted", "web");
    assert!(incidents(&daemon).iter().all(|line| line["fields"] == "spec.sessionAffinity"), "{}", daemon.log_text());
    assert_eq!(daemon.metric("exposures_total", &[]), 0.0);
}

/// Makes an edit that looks like the probe's, and may stand for so many seconds.
fn forge(service: &Object, seconds: u32, patch: Value) {
    let mut entries = service.field("/metadata/managedFields");
    entries.as_array_mut().unwrap().push(json!({
        "manager": "driftwarden-probe", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1",
        "fieldsV1": {"f:metadata": {"f:annotations": {format!("f:driftwarden.io/probe.{seconds}.0"): {}}}},
    }));
    service.merge("driftwarden-probe", with(patch, json!({"metadata": {"managedFields": entries}})));
}

#[test]
fn a_forged_mark_hides_nothing_elsewhere_no_load_balancer_and_nothing_for_long() {
    let (lab, shop) = (lab("forged-mark"), operators::namespace("forged-mark"));
    let outside = widget_child(&shop, service("outside"));
    let [open, brief, lasting] = ["open", "brief", "lasting"].map(|name| widget_child(&lab, service(name)));
    let daemon = lab.daemon().config(&format!("watch.namespaces = ['{}', '{}']", lab.name, shop.name)).start();
    forge(&lasting, 600, of_type("NodePort"));
    forge(&outside, 600, of_type("NodePort"));
    forge(&open, 600, of_type("LoadBalancer"));
    forge(&brief, 2, of_type("NodePort"));
    ["outside", "open", "brief"].iter().for_each(|name| _ = daemon.wait_for_trail("exposed", name));
    assert_eq!((daemon.metric("objects_probed", &[]), daemon.trail("detected", "lasting")), (1.0, Vec::new()));

    lab.itself().merge("kubectl-label", json!({"metadata": {"labels": {"driftwarden.io/probe": null}}}));
    daemon.wait_for_trail("exposed", "lasting");
}

#[test]
fn a_mark_does_not_put_off_a_revert_that_is_due() {
    let ns = lab("due");
    ns.set_mode("revert");
    let web = ns.deploy(&service("web"));
    let daemon = ns.daemon().config("revert.delay = '5s'").start();
    web.edit(of_type("NodePort"));
    daemon.wait_for_trail("detected", "web");
    forge(&web, 600, json!({}));
    eventually_eq("the revert", "ClusterIP", || web.field("/spec/type"));
}
