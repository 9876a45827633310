//! The object and its owner are as they were, however the probe ends.

use super::{BRIEF, ENDLESS, content, lab, owner_of, probe, undo_records};
use crate::intent::operators::{WIDGETS, owned_by, widget, widget_child};
use crate::support::command::Running;
use crate::support::*;

/// Returns once a NodePort Service has become a ClusterIP one, or the other way round.
pub fn edit_type(ns: &Namespace, service: &Object, timeout: &str) -> Running {
    let before = service.field("/spec/type");
    let running =
        probe(ns, &format!("svc/{}", service.name()), timeout).args(&["--field", "spec.type", "-o", "json"]).spawn();
    eventually("the edit", || service.field("/spec/type") != before);
    running
}

#[test]
fn the_next_server_side_apply_meets_no_conflict() {
    let ns = lab("apply");
    let mut manifest = ns.place(&owned_by(&widget(&ns, "web"), with(service("web"), of_type("NodePort"))));
    let web = ns.apply(WIDGETS, &manifest);
    let before = content(&web);
    probe(&ns, "svc/web", BRIEF).exits(1).says(&["11 edits of 1 object, with a timeout of 200ms: 11 never."]);
    assert_eq!(content(&web), before);
    let ports = json!([{"name": "http", "port": 80, "targetPort": 9090}]);
    manifest = with(
        manifest,
        json!({"spec": {"type": "ClusterIP", "selector": {"app": "b"}, "ports": ports, "sessionAffinity": "ClientIP"}}),
    );
    web.patch(Patch::Apply, WIDGETS, &manifest);
}

#[test]
fn ctrl_c_puts_the_object_and_its_node_port_back() {
    let ns = lab("ctrl-c");
    let web = widget_child(&ns, with(service("web"), of_type("NodePort")));
    let before = content(&web);
    let mut running = edit_type(&ns, &web, ENDLESS);
    running.process.signal("INT");
    let output = running.finish();
    assert_eq!((output.code, &output.json()["objects"][0]["stopped"]), (Some(2), &json!("interrupted")), "{output}");
    assert_eq!((content(&web), undo_records(&ns)), (before, Vec::new()));
}

#[test]
fn after_kill_9_the_next_run_puts_the_object_and_its_owner_back() {
    let ns = lab("killed");
    let (web, other) = (widget_child(&ns, with(service("web"), of_type("NodePort"))), widget_child(&ns, hpa("other")));
    let owner = owner_of(&ns, &web);
    let before = [content(&web), content(&owner)];
    let mut running = edit_type(&ns, &web, "5s");
    eventually("the touch", || !owner.field("/metadata/annotations").is_null());
    running.process.kill();
    assert_eq!(web.field("/spec/type"), "ClusterIP");

    let next = probe(&ns, &format!("hpa/{}", other.name()), BRIEF).args(&["--field", "spec.maxReplicas"]).exits(1);
    next.says(&["put back Service"]);
    assert_eq!(([content(&web), content(&owner)], undo_records(&ns)), (before, Vec::new()));
}

#[test]
fn a_probe_that_is_alive_keeps_its_object() {
    let ns = lab("alive");
    let web = widget_child(&ns, service("web"));
    let _running = edit_type(&ns, &web, ENDLESS);
    probe(&ns, "svc/web", BRIEF).exits(2).says(&["`driftwarden probe` has edited it"]);
    assert_eq!(web.field("/spec/type"), "NodePort");
}

#[test]
fn it_stops_on_an_object_that_someone_else_changes_and_leaves_their_change() {
    let ns = lab("meanwhile");
    let label = json!({"metadata": {"labels": {"seen": "yes"}}});
    let affinity = json!({"spec": {"sessionAffinity": "ClientIP"}});
    for (name, manager, change, said, pointer, kept, last_type) in [
        (
            "a",
            "kubectl-edit",
            affinity.clone(),
            "kubectl-edit changed spec.sessionAffinity",
            "/spec/sessionAffinity",
            "ClientIP",
            "ClusterIP",
        ),
        (
            "b",
            WIDGETS,
            affinity,
            "widget-operator changed spec.sessionAffinity",
            "/spec/sessionAffinity",
            "ClientIP",
            "ClusterIP",
        ),
        ("c", "some-script", label, "some-script changed it", "/metadata/labels/seen", "yes", "ClusterIP"),
        (
            "d",
            "kubectl-edit",
            of_type("LoadBalancer"),
            "kubectl-edit changed spec.type",
            "/spec/type",
            "LoadBalancer",
            "LoadBalancer",
        ),
        ("e", "kubectl-edit", of_type("ClusterIP"), "kubectl-edit changed it", "/spec/type", "ClusterIP", "ClusterIP"),
    ] {
        let web = widget_child(&ns, service(name));
        let running = edit_type(&ns, &web, ENDLESS);
        web.merge(manager, change);
        let output = running.finish();
        assert_eq!((output.code, output.json()["objects"][0]["fields"].clone()), (Some(2), json!([])), "{output}");
        output.says(&[said]);
        assert_eq!([web.field(pointer), web.field("/spec/type")], [kept, last_type], "{name}");
        let managers = web.field("/metadata/managedFields").to_string();
        assert!(!managers.contains("driftwarden") && (name == "e" || managers.contains(manager)), "{managers}");
    }
}

#[test]
fn a_record_that_someone_has_rewritten_changes_no_object() {
    let ns = lab("forged-undo");
    let (web, _other) = (widget_child(&ns, service("web")), widget_child(&ns, hpa("other")));
    edit_type(&ns, &web, ENDLESS).process.kill();
    let record = undo_records(&ns).remove(0);
    let forged = record["data"]["undo"].as_str().unwrap().replace(r#""type":"ClusterIP""#, r#""type":"LoadBalancer""#);
    assert_ne!(record["data"]["undo"], forged);
    ns.object("v1", "ConfigMap", record["metadata"]["name"].as_str().unwrap()).edit(json!({"data": {"undo": forged}}));
    probe(&ns, "hpa/other", BRIEF)
        .args(&["--field", "spec.maxReplicas"])
        .exits(2)
        .says(&["is not the record of its edit"]);
    assert_eq!(web.field("/spec/type"), "NodePort");
}

#[test]
fn a_service_whose_node_port_was_taken_meanwhile_gets_its_type_back_and_another_port() {
    let ns = lab("port-taken");
    let web = widget_child(&ns, with(service("web"), of_type("NodePort")));
    let ports = web.field("/spec/ports");
    let mut running = edit_type(&ns, &web, ENDLESS);
    let rival = ns.place(&with(service("rival"), json!({"spec": {"type": "NodePort", "ports": ports}})));
    eventually("the free port", || ns.kubectl_apply(&rival).output().code == Some(0));
    running.process.signal("INT");
    running.finish().says(&["another Service has taken its node port"]);
    assert_eq!(web.field("/spec/type"), "NodePort");
    assert!(!web.field("/metadata/managedFields").to_string().contains("driftwarden"));
}

#[test]
fn a_change_of_the_owners_spec_stops_it_and_one_of_its_status_does_not() {
    let ns = lab("owner-changes");
    for (name, change, code) in
        [("a", json!({"status": {"phase": "Ready"}}), 1), ("b", json!({"spec": {"port": 1}}), 2)]
    {
        let web = widget_child(&ns, service(name));
        let running = edit_type(&ns, &web, "3s");
        let owner = owner_of(&ns, &web);
        let target = if change["status"].is_null() { owner } else { owner.subresource("status") };
        target.merge(WIDGETS, change);
        let output = running.finish();
        assert_eq!(output.code, Some(code), "{output}");
    }
}
