//! A webhook that is down, hung, renewed or given bad input.

use super::{post, reviewing, seen_by};
use crate::support::webhook::address_of;
use crate::support::*;

/// What the object would be after a person's edit, with the `managedFields` that show it to be one.
fn edited(ns: &Namespace, name: &str, change: Value) -> Value {
    let patch = ns.kubectl(&["patch", "hpa", name, "-p", &change.to_string()]);
    patch.args(&["--dry-run=server", "--show-managed-fields", "-o", "json"]).succeeds().json()
}

fn review(user: &str, old: &Value, new: &Value) -> String {
    let request =
        json!({"uid": "r", "operation": "UPDATE", "userInfo": {"username": user}, "oldObject": old, "object": new});
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}).to_string()
}

#[test]
fn every_write_succeeds_while_it_hangs_or_is_down() {
    let ns = Cluster::shared().namespace("hung");
    ns.set_mode("revert");
    let scaler = ns.deploy(&hpa("web"));
    let (mut daemon, _webhook) = reviewing(&ns, ns.daemon());
    daemon.signal("STOP");
    scaler.edit(max_replicas(50));
    daemon.signal("CONT");
    daemon.wait_for_trail("reverted", "web");

    daemon.kill();
    seen_by(&ns, "unseen", &scaler).edit(max_replicas(60));
    daemon.restart();
    let reverted = daemon.wait_for_trail("reverted", "web");
    assert_eq!([&reverted["actor"], &reverted["user"]], [&json!("kubectl-edit"), &Value::Null]);
}

#[test]
fn a_review_that_no_write_follows_causes_none_and_reveals_no_intent() {
    let ns = Cluster::shared().namespace("made-up");
    ns.set_mode("revert");
    let (calm, drifted, canary) = (ns.deploy(&hpa("calm")), ns.deploy(&hpa("drifted")), ns.deploy(&hpa("canary")));
    let (daemon, webhook) = reviewing(&ns, ns.daemon().config("revert.delay = '10m'"));
    let address = address_of(&daemon);
    let answer = |old: &Value, new: &Value| {
        post(&webhook.certificate, &address, &review("made-up", old, new)).succeeds().json()["response"].take()
    };
    let silent = json!({"uid": "r", "allowed": true, "warnings": []});

    let (before, after) = (calm.get(), edited(&ns, "calm", max_replicas(50)));
    let warned = answer(&before, &after);
    assert!(
        warned["warnings"][0].as_str().unwrap().starts_with("driftwarden will revert spec.maxReplicas in 10m. "),
        "{warned}"
    );
    for guess in [json!({"metadata": {"uid": "guessed"}}), json!({"metadata": {"resourceVersion": "1"}})] {
        assert_eq!(answer(&with(before.clone(), guess.clone()), &with(after.clone(), guess)), silent);
    }
    let live = drifted.edit(max_replicas(50));
    daemon.wait_for_trail("detected", "drifted");
    for guess in [7, 8, 9] {
        let guess = edited(&ns, "drifted", max_replicas(guess));
        assert_eq!(answer(&live, &guess), silent, "the right guess is answered like the others");
    }
    for body in ["", "{", r#"{"request": 1}"#] {
        post(&webhook.certificate, &address, body).exits(22).says(&["this is no AdmissionReview"]);
    }
    // The daemon may close the connection while this is still being sent.
    assert_ne!(post(&webhook.certificate, &address, &"[".repeat(8 << 20)).output().code, Some(0));
    let broken = json!({"kind": "Service", "metadata": 1});
    assert_eq!(answer(&broken, &broken), silent);

    // Where two could have made a write, both are named.
    answer(&canary.get(), &edited(&ns, "canary", max_replicas(50)));
    seen_by(&ns, "oncall", &canary).edit(max_replicas(50));
    assert_eq!(daemon.wait_for_trail("detected", "canary")["user"], "made-up, oncall");
    assert_eq!(calm.get(), before);
    assert!(!daemon.log().iter().any(|line| line["name"] == "calm"));
}

#[test]
fn a_renewed_certificate_is_used_without_a_restart() {
    let ns = Cluster::shared().namespace("renewed");
    let (daemon, webhook) = reviewing(&ns, ns.daemon());
    let (address, first) = (address_of(&daemon), ns.folder().join("first.crt"));
    let body = review("somebody", &json!({}), &json!({}));
    std::fs::copy(&webhook.certificate, &first).unwrap();
    ns.write("tls.crt", "half written");
    post(&first, &address, &body).succeeds();

    tls::certificate(ns.folder());
    post(&webhook.certificate, &address, &body).succeeds();
    post(&first, &address, &body).exits(60).says(&["certificate"]);

    ns.write("tls.key", "no key");
    let broken = ns.daemon().config(&webhook.config).spawn();
    assert_eq!(broken.wait_for_exit().code(), Some(2));
    assert!(broken.log_text().contains("tls.key: there is no private key"), "{}", broken.log_text());
}
