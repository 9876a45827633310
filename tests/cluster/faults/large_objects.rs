//! Objects with very many fields or very large ones. `make bench` measures what they cost.

use sha2::{Digest, Sha256};

use super::scene::{Scene, tamper, wait_until_restored};
use crate::support::{Object, Value, eventually, eventually_eq, json, service, with};

const NOTES: &str = "/metadata/annotations/notes";

fn ports(count: usize) -> Value {
    json!({"spec": {"ports": Vec::from_iter((1..=count).map(|port| json!({"name": format!("p{port}"), "port": port})))}})
}

fn notes(text: &str) -> Value {
    json!({"metadata": {"annotations": {"notes": text}}})
}

fn large(word: &str) -> String {
    word.repeat(200_000 / word.len())
}

#[track_caller]
fn wait_for_notes(service: &Object, text: &str) {
    eventually("the notes", || service.field(NOTES) == text);
}

#[test]
fn a_thousand_ports_come_back() {
    let scene = Scene::new("many-ports");
    let web = scene.protect(scene.ns.create("kapp", &with(service("web"), ports(1000))));
    let mut daemon = scene.daemon_with(&[with(service("web"), ports(1000))]).start();
    web.edit(ports(1));
    scene.assert_invariants(&daemon, &[]);
    assert_eq!(daemon.wait_for_trail("reverted", "web")["fields"].as_str().unwrap().split(',').count(), 999);

    // A record lists the owners of ports in another order than the object does, which is no change.
    scene.proxy.inject(|_| None);
    daemon.restart();
    scene.assert_invariants(&daemon, &[]);
    assert_eq!(scene.proxy.calls(|call| call.is_write() && call.path.contains("/baselines/svc-web")).len(), 0);
}

#[test]
fn past_the_limit_an_object_is_unknown_and_its_drift_stays_open() {
    let scene = Scene::new("too-large");
    scene.ns.set_mode("audit");
    let web = scene.deploy("web");
    let daemon = scene.daemon().start();
    tamper(&web);
    daemon.wait_for_state("web", "open");
    let labels = |value: Value| json!({"metadata": {"labels": Value::Object((0..20_000).map(|key| (key.to_string(), value.clone())).collect())}});
    web.merge("labeller", labels("".into()));
    let note = scene.ns.wait_for_event("TooLarge", "web")["note"].to_string();
    assert!(note.contains("and the limit is 20000"), "{note}");
    assert_eq!([daemon.metric("objects_unknown", &[]), daemon.metric("drifted", &[])], [1.0, 1.0]);
    scene.ns.driftwarden(&["check"]).exits(2).says(&["too large"]);
    scene.ns.driftwarden(&["explain", "svc/web"]).exits(2).says(&["too large"]);

    scene.ns.set_mode("revert");
    scene.wait_for_canary();
    web.merge("labeller", labels(Value::Null));
    scene.assert_invariants(&daemon, &[]);
}

#[test]
fn a_large_annotation_is_stored_once_if_it_is_audited_and_not_at_all_if_not() {
    let scene = Scene::new("large-notes");
    let (text, other) = (large("first "), large("second "));
    let audited = scene.ns.create("kapp", &with(service("audited"), notes(&text)));
    let foreign = scene.ns.create("kapp", &service("foreign"));
    foreign.merge("inventory", notes(&text));
    let mut daemon = scene.daemon().config("max_mode = 'audit'").start();
    tamper(&foreign);
    audited.edit(notes(&other));
    for (name, copies) in [("audited", 1), ("foreign", 0)] {
        let records = [scene.ns.baseline(&format!("svc-{name}")), scene.ns.drift(&format!("svc-{name}"))];
        eventually("the records", || records[0].field("/spec/inSync") == false && records[1].try_get().is_some());
        // After a rollback, the first release could recreate the object from these.
        assert_eq!(
            ["seen", "good"].map(|it| records[0].field(&format!("/spec/{it}{NOTES}"))),
            [const { Value::Null }; 2]
        );
        assert_eq!(records.map(|record| record.get().to_string().len() / 190_000), [copies, 0], "{name}");
    }
    let found = scene.ns.driftwarden(&["check", "-o", "json"]).exits(1).stdout;
    assert!(found.contains(&text) && found.contains(&other) && !found.contains("sha256"));

    daemon.reconfigure("max_mode = 'revert'");
    daemon.restart();
    wait_for_notes(&audited, &text);
    wait_until_restored(&foreign);
    assert!(foreign.field(NOTES) == text && daemon.trail("detected", "audited").is_empty());
}

#[test]
fn a_large_annotation_that_comes_to_be_declared_is_in_sync_and_one_beside_a_manifest_is_recreated() {
    let scene = Scene::new("large-declared");
    let text = large("text ");
    let [later, recreated] = ["later", "recreated"].map(|name| scene.ns.create("kapp", &service(name)));
    [&later, &recreated].iter().for_each(|service| _ = service.merge("inventory", notes(&text)));
    let daemon = scene.daemon_with(&[service("recreated")]).config("audit.settle = '0s'").start();
    scene.declare(&[service("recreated"), with(service("later"), notes(&text))]);
    daemon.wait_for_metric("objects", &[("source", "manifest")], 2.0);
    scene.wait_for_canary();
    assert_eq!(daemon.trail("detected", "later").len(), 0);

    // The digest of the right value is not the right value.
    later.edit(notes(&format!("(driftwarden.io/sha256:{:x}, {} bytes)", Sha256::digest(&text), text.len())));
    recreated.delete();
    wait_for_notes(&later, &text);
    wait_for_notes(&recreated, &text);
    eventually_eq("the drift", 0.0, || daemon.metric("drifted", &[]));
}

#[test]
fn a_large_annotation_is_recreated_although_nothing_needed_it_when_it_was_written() {
    let scene = Scene::new("large-late");
    let text = large("text ");
    let web = scene.ns.create("kapp", &service("web"));
    web.merge("inventory", notes(&text));
    scene.deploy("other");
    let daemon = scene.daemon_with(&[service("other")]).start();
    scene.declare(&[service("other"), service("web")]);
    daemon.wait_for_metric("objects", &[("source", "manifest")], 2.0);
    web.delete();
    wait_for_notes(&web, &text);
}

#[test]
fn a_dry_run_about_a_large_annotation_is_announced_once() {
    let scene = Scene::new("large-dry-run");
    scene.ns.set_mode("dry-run");
    let [web, later] = ["web", "later"].map(|name| scene.ns.create("kapp", &with(service(name), notes(&large("a ")))));
    let daemon = scene.daemon().start();
    web.edit(notes(&large("b ")));
    daemon.wait_for_trail("dry-run", "web");
    web.merge("inventory", json!({"metadata": {"labels": {"counted": "yes"}}}));
    tamper(&later);
    daemon.wait_for_trail("dry-run", "later");
    assert_eq!(daemon.trail("dry-run", "web").len(), 1);
}
