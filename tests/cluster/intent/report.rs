//! What `report` says of each controller.

use super::observing::*;
use super::operators::*;
use crate::support::*;

const COUNTS: [&str; 6] = ["seen", "healed", "healed_late", "on_reconcile", "never", "reverted_first"];

/// `VARIANT FIELD VERDICT`, and the counts that are not zero.
fn rows(ns: &Namespace, flags: &[&str]) -> Vec<String> {
    let row = |row: &Value| {
        let counts = COUNTS.iter().filter(|key| row[**key] != 0).map(|key| format!("{key}={}", row[*key]));
        let words = ["variant", "field", "verdict"].map(|key| row[key].as_str().unwrap_or("-").to_owned());
        Vec::from_iter(words.into_iter().chain(counts)).join(" ")
    };
    ns.driftwarden(&["report", "-o", "json"]).args(flags).succeeds().json()["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(row)
        .collect()
}

fn variant(ns: &Namespace, name: &str) -> Object {
    widget_child(ns, with(service(name), json!({"metadata": {"labels": {"app.kubernetes.io/name": name}}})))
}

#[test]
fn a_gap_that_a_later_update_wipes_is_no_healing() {
    let ns = namespace("wiped");
    let [chat, mail, news] = ["chat", "mail", "news"].map(|name| variant(&ns, name));
    let daemon = ns.daemon().config(SHORT_HEAL_DEADLINE).start();
    for service in [&chat, &mail, &news] {
        service.edit(json!({"spec": {"externalIPs": ["192.0.2.1"]}}));
        daemon.wait_for_state(service.name(), "gap");
    }
    for name in ["chat", "mail"] {
        ns.object("example.com/v1", "Widget", name).edit(json!({"spec": {"port": 81}}));
        eventually("the owner's change to arrive", || ns.drift(&format!("svc-{name}")).field("/spec/hint").is_string());
    }
    let wipe = json!({"spec": {"externalIPs": null}});
    let update = json!({"metadata": {"labels": {"version": "2"}}, "spec": {"externalIPs": null}});
    chat.merge(WIDGETS, update.clone());
    // This update only removes, and so names no writer.
    mail.merge(WIDGETS, wipe);
    news.merge(WIDGETS, update);
    let expected = [
        "chat spec.externalIPs on-reconcile seen=1 on_reconcile=1",
        "mail spec.externalIPs on-reconcile seen=1 on_reconcile=1",
        "news spec.externalIPs late seen=1 healed_late=1",
    ];
    eventually_eq("the report", expected, || rows(&ns, &[]));
    assert!(daemon.wait_for_trail("resolved", "chat")["message"].to_string().contains("once its owner had changed"));
    assert_eq!(daemon.metric("healing_total", &[("variant", "chat"), ("result", "on-reconcile")]), 1.0);
}

#[test]
fn a_revert_that_came_first_is_not_held_against_the_controller() {
    let ns = namespace("reverted-first");
    ns.set_mode("revert");
    let (web, daemon) = (variant(&ns, "web"), ns.daemon().start());
    for round in 1..=2 {
        web.edit(of_type("NodePort"));
        daemon.wait_for_metric("drift_resolved_total", &[], round.into());
    }
    eventually_eq("the history", ["web spec.type - seen=2 reverted_first=2"], || rows(&ns, &["--since", "1h"]));
    let text = ns.driftwarden(&["report"]).succeeds();
    assert!(text.stdout.contains("2 reverted first") && !text.stdout.contains("never"), "{text}");
}

#[test]
fn it_leads_with_the_discrepancy_and_outlives_the_objects_and_the_daemon() {
    let ns = namespace("discrepancy");
    let [mysql, redis] = ["mysql", "redis"].map(|name| variant(&ns, name));
    let mut daemon = ns.daemon().start();
    for _ in 0..3 {
        mysql.edit(of_type("NodePort"));
        mysql.merge(WIDGETS, of_type("ClusterIP"));
    }
    daemon.wait_for_metric("drift_resolved_total", &[], 3.0);
    daemon.reconfigure(SHORT_HEAL_DEADLINE);
    redis.edit(of_type("LoadBalancer"));
    let expected = ["mysql spec.type healed seen=3 healed=3", "redis spec.type never seen=1 never=1"];
    eventually_eq("the report", expected, || rows(&ns, &[]));

    [&mysql, &redis].into_iter().for_each(Object::delete);
    eventually("the records to go", || {
        ns.kubectl(&["get", "baselines,drifts", "-o", "name"]).succeeds().stdout.is_empty()
    });
    daemon.kill();
    assert_eq!(rows(&ns, &[]), expected);
    let text = ns.driftwarden(&["report"]).succeeds().stdout;
    assert_eq!(text.lines().next(), Some("Widget: Service spec.type is healed for mysql, but never healed for redis."));
    assert_eq!(rows(&ns, &["--since", "2900-01-01"]), [""; 0]);
}
