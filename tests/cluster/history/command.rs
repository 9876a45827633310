//! What is kept, and how `history` and `explain` show it.

use super::{entries, outline, wait_for_history};
use crate::support::*;

#[test]
fn everything_that_happened_outlives_the_object_and_the_daemon() {
    let ns = Cluster::shared().namespace("history");
    let (web, scaler) = (ns.deploy(&service("web")), ns.create("some-controller", &hpa("api")));
    ns.driftwarden(&["history"]).succeeds().says(&["has no entry here"]);
    let daemon = ns.daemon().config("cluster = 'prod'").start();
    let mut expected = Vec::new();
    let mut then = |entry| {
        expected.push(entry);
        wait_for_history(&ns, &expected);
        expected.clone()
    };
    eventually("the baseline", || ns.baseline("hpa-api").try_get().is_some());
    scaler.edit(max_replicas(50));
    ns.driftwarden(&["pause", "hpa/api", "--reason", "the sale"]).succeeds();
    then("api paused");
    ns.driftwarden(&["resume", "hpa/api"]).succeeds();
    then("api resumed");
    scaler.edit(max_replicas(8));
    then("api undone");
    ns.set_mode("revert");
    then("ns mode-changed");
    web.edit(of_type("LoadBalancer"));
    then("web reverted");
    let by_hand = ns.create("kubectl-expose", &service("by-hand"));
    then("by-hand undeclared");
    by_hand.edit(of_type("NodePort"));
    then("by-hand changed");
    ns.driftwarden(&["accept", "svc/by-hand"]).succeeds();
    then("by-hand accepted");
    ns.driftwarden(&["explain", "svc/web"])
        .succeeds()
        .says(&["History", "reverted, exposed: spec.type changed from ClusterIP"]);
    web.delete();
    then("web deleted");
    let logged = daemon.wait_for_trail("reverted", "web");
    daemon.terminate();

    let exposed = entries(ns.driftwarden(&["history", "--exposed", "--since", "30d"]));
    assert_eq!(outline(&exposed), ["web reverted", "by-hand changed"]);
    let field =
        json!({"path": "spec.type", "expected": "ClusterIP", "actual": "LoadBalancer", "actor": "kubectl-edit"});
    for shown in [&exposed[0]["fields"][0], &logged["changes"][0]] {
        assert_eq!(with(shown.clone(), field.clone()), *shown);
    }
    assert_eq!([&exposed[0]["cluster"], &exposed[0]["kind"]], ["prod", "Service"]);
    for (args, expected) in [
        (&["svc/web"][..], &["web reverted", "web deleted"][..]),
        (&["--field", "spec.maxReplicas", "--actor", "kubectl-edit"], &["api undone"]),
        (&["--limit", "1"], &["web deleted"]),
        (&["--until", "1h"], &[]),
        (&["--since", "2999-01-01"], &[]),
        (&["--user", "nobody"], &[]),
    ] {
        assert_eq!(outline(&entries(ns.driftwarden(&["history"]).args(args))), expected, "{args:?}");
    }
    ns.driftwarden(&["history", "--since", "1h", "--until", "2h"]).exits(2).says(&["lies after --until"]);
    let everywhere = entries(ns.cluster.admin().driftwarden(&["history", "-A", "svc/by-hand", "--cluster", "prod"]));
    assert_eq!(everywhere.iter().filter(|entry| entry["namespace"] == ns.name).count(), 3);
    ns.driftwarden(&["history"]).succeeds().says(&["the sale", "the mode is revert", "The history starts at"]);
    ns.driftwarden(&["history", "svc/web", "-o", "diff"])
        .succeeds()
        .says(&["@@ spec.type (by kubectl-edit)\n-ClusterIP\n+LoadBalancer"]);
    ns.driftwarden(&["history", "--limit", "1"]).succeeds().says(&["raise --limit"]);
    ns.driftwarden(&["history", "--since", "friday"]).exits(2).says(&["30d"]);
    ns.cluster.admin().driftwarden(&["history", "-n", "no-such"]).exits(2).says(&["was not found"]);
}

#[test]
fn a_fight_is_one_entry_with_a_count() {
    let ns = Cluster::shared().namespace("history-fight");
    let web = ns.deploy(&service("web"));
    let daemon = ns.daemon().config("mode = 'revert'").start();
    for round in 1..=5 {
        web.edit(of_type("NodePort"));
        daemon.wait_for_trail_count("reverted", "web", round);
    }
    wait_for_history(&ns, &["web reverted x5"]);
    ns.driftwarden(&["history"]).succeeds().says(&["5 times"]);
}

#[test]
fn text_from_the_cluster_stays_text_in_a_spreadsheet_and_on_a_terminal() {
    let ns = Cluster::shared().namespace("history-csv");
    let noted = |value: &str| json!({"metadata": {"annotations": {"example.com/note": value}}});
    let web = ns.deploy(&with(service("web"), noted("+1")));
    let _daemon = ns.daemon().config("mode = 'revert'").start();
    web.merge("=cmd|' /C calc'!A0", noted("=HYPERLINK(\"x\"),\n@a\u{1b}[2J"));
    wait_for_history(&ns, &["web reverted"]);

    let output = ns.driftwarden(&["history", "-o", "csv"]).succeeds();
    let rows: Vec<_> = csv::Reader::from_reader(output.stdout.as_bytes()).deserialize().map(Result::unwrap).collect();
    let [row]: [std::collections::BTreeMap<String, String>; 1] = rows.try_into().unwrap();
    assert_eq!([&row["expected"], &row["actual"]], ["'+1", r#"'=HYPERLINK("x"),\u000a@a\u001b[2J"#]);
    assert!(row.values().all(|cell| !cell.starts_with(['=', '+', '-', '@'])), "{output}");
    for format in ["text", "diff", "json"] {
        let output = ns.driftwarden(&["history", "-o", format]).succeeds();
        assert!(!output.stdout.contains('\u{1b}') && !output.stdout.contains("\n@a"), "{output}");
    }
}

#[test]
fn an_entry_that_cannot_be_read_is_named_and_hides_no_other() {
    let ns = Cluster::shared().namespace("history-later");
    let later = json!({"apiVersion": "driftwarden.io/v1alpha1", "kind": "HistoryEntry", "metadata": {"name": "later"}, "spec": {"format": 2}});
    ns.create("tests", &later);
    let web = ns.deploy(&service("web"));
    let _daemon = ns.daemon().config("mode = 'revert'").start();
    web.edit(of_type("NodePort"));
    eventually("the entry", || {
        ns.driftwarden(&["history"]).exits(2).says(&["later cannot be read"]).stdout.contains("reverted")
    });
}

#[test]
fn without_the_crd_the_daemon_works_as_before_and_raises_no_alert() {
    let ns = Cluster::without_crds(&[]).namespace("no-history");
    let web = ns.deploy(&service("web"));
    let daemon = ns.daemon().config("mode = 'revert'").start();
    web.edit(of_type("NodePort"));
    daemon.wait_for_trail("reverted", "web");
    daemon.wait_for_metric("history_dropped_total", &[], 2.0);
    assert_eq!(daemon.log_text().matches("no history is kept in the cluster").count(), 1);
    assert_eq!(daemon.metric("errors_total", &[]), 0.0);
    ns.driftwarden(&["history"]).exits(2).says(&["driftwarden crds"]);
    ns.driftwarden(&["explain", "svc/web"]).succeeds();
}
