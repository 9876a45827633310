//! A source that cannot be read is named, and costs only the objects that rest on it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::helm::Release;
use super::observing::*;
use super::operators::*;
use crate::support::*;

/// The Service `broken` is unknown for a reason with `words` in it, and is left alone while a neighbour is reverted.
fn only_its_object_is_affected(ns: &Namespace, source: &str, words: &str) {
    ns.set_mode("revert");
    let neighbour = widget_child(ns, service("neighbour"));
    let verdicts = check(ns);
    assert_eq!(verdicts.paths("svc/neighbour"), [""; 0]);
    assert_eq!(verdicts.paths("svc/broken"), ["unknown"]);
    assert!(verdicts.objects["svc/broken"]["problem"].as_str().unwrap().contains(words), "{}", verdicts.report);

    let daemon = ns.daemon().start();
    daemon.wait_for_log("the problem", |line| line["message"].as_str().unwrap().contains(words));
    assert!(daemon.metric("intent_errors", &[("source", source)]) > 0.0);
    let edit = json!({"spec": {"externalIPs": ["192.0.2.1"]}});
    let edited = ns.service("broken").edit(edit.clone());
    neighbour.edit(edit);
    daemon.wait_for_trail("reverted", "neighbour");
    assert_eq!(ns.service("broken").get(), edited);
}

#[test]
fn a_corrupt_annotation() {
    for (key, text) in [
        ("kubectl.kubernetes.io/last-applied-configuration", "{\"spec\":"),
        ("banzaicloud.com/last-applied", "UEsDBBQACAAI"),
    ] {
        let ns = namespace("bad-annotation");
        widget_child(&ns, with(service("broken"), json!({"metadata": {"annotations": {key: text}}})));
        only_its_object_is_affected(&ns, "annotation", key);
    }
}

#[test]
fn a_corrupt_release() {
    let ns = namespace("bad-release");
    Release { ns: &ns, major: 3, name: "broken" }.deploy("maxReplicas=0");
    ns.object("v1", "Secret", "sh.helm.release.v1.broken.v1").update("tests", |secret| {
        let whole = STANDARD.decode(secret["data"]["release"].as_str().unwrap()).unwrap();
        secret["data"]["release"] = json!(STANDARD.encode(&whole[..400]));
    });
    only_its_object_is_affected(&ns, "helm", &format!("release {}/broken, revision 1", ns.name));
}

#[test]
fn a_corrupt_or_newer_record_is_also_left_as_it_is() {
    for spec in [json!({"format": 1, "seen": 7}), json!({"format": 2})] {
        let ns = namespace("bad-record");
        widget_child(&ns, service("broken"));
        let head =
            json!({"apiVersion": "driftwarden.io/v1alpha1", "kind": "Baseline", "metadata": {"name": "svc-broken"}});
        let record = ns.create("tests", &with(head, json!({"spec": spec})));
        only_its_object_is_affected(&ns, "baseline", "svc-broken");
        assert_eq!(record.field("/spec"), spec);
    }
}

#[test]
fn an_owner_that_its_profile_fails_on() {
    let ns = namespace("bad-owner");
    let head = json!({"apiVersion": "nifi.konpyutaika.com/v1", "kind": "NifiCluster", "metadata": {"name": "flow"}});
    let owner = ns.create("tests", &with(head, json!({"spec": {"listenersConfig": {"internalListeners": [{}]}}})));
    ns.create("manager", &owned_by(&owner, service("broken")));
    only_its_object_is_affected(&ns, "profile", "the profile nifikop fails on NifiCluster");
}

#[test]
fn a_bad_profile_file_is_named_and_the_others_still_load() {
    let ns = namespace("bad-profile");
    let good = std::fs::read_to_string(repository("tests/operators/profiles/widget.yaml")).unwrap();
    ns.write("profiles/good.yaml", &good);
    ns.write("profiles/bad.yaml", &good.replace("owner.metadata.name", "ownr.metadata.name"));
    let setting = format!("intent.profiles = [{:?}]", ns.folder().join("profiles"));
    let config_check = Run::driftwarden(&["config", "check"]).arg(ns.write("config.toml", &setting));
    config_check.exits(2).says(&["bad.yaml:8", "ownr"]);

    widget_child(&ns, service("web"));
    Example::create(&ns, "stackable-listener");
    let daemon = ns.daemon().config(&setting).start();
    daemon.wait_for_log("the bad file", |line| line["message"].to_string().contains("bad.yaml:8"));
    daemon.wait_for_metric("objects", &[("source", "profile")], 2.0);
    assert_eq!(daemon.metric("intent_errors", &[("source", "profile")]), 1.0);
}
