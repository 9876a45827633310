//! Pauses of deleted objects, pauses by a namespace's admin, and their cap.

use super::{auditing, grant_everywhere, reading, rule};
use crate::support::*;

/// A Service of a manifest, in a namespace whose reverts are tried as a dry run.
fn declared(prefix: &str) -> (Namespace, Object, Canary, DaemonBuilder) {
    let ns = Cluster::shared().namespace(prefix);
    ns.set_mode("dry-run");
    let (web, canary) = (ns.deploy(&service("web")), Canary::beside(&ns));
    let daemon = canary.daemon(&[&ns]).manifests(&ns.write_manifests("web.yaml", &[service("web")]));
    (ns, web, canary, daemon)
}

#[test]
fn a_deleted_object_stays_away_while_paused_also_across_a_restart() {
    let (ns, web, canary, daemon) = declared("pause-deleted");
    let mut daemon = daemon.start();
    daemon.wait_until_published(&ns.name, |_| true);
    web.delete();
    ns.driftwarden(&["pause", "svc/web", "--reason", "moving it"]).succeeds().says(&["reverts are paused until"]);
    ns.driftwarden(&["pause", "hpa/typo"]).exits(2).says(&["there is no"]);
    ns.set_mode("revert");
    daemon.wait_for_hold("web", "paused");
    assert!(daemon.metric("pause_until_timestamp_seconds", &[("name", "web")]) > 0.0);
    ns.driftwarden(&["status"]).succeeds().says(&["svc/web", "moving it"]);
    daemon.restart();
    daemon.wait_for_hold("web", "paused");
    canary.wait_for_a_revert();
    assert_eq!(web.try_get(), None);

    ns.driftwarden(&["resume", "svc/web"]).succeeds().says(&["reverts are not paused"]);
    eventually("the Service to be recreated", || web.try_get().is_some());
}

#[test]
fn a_pause_from_before_the_deletion_can_be_ended() {
    let (ns, web, _canary, daemon) = declared("resume-deleted");
    ns.set_mode("revert");
    let daemon = daemon.start();
    ns.driftwarden(&["pause", "svc/web"]).succeeds();
    daemon.wait_for_trail("paused", "web");
    web.delete();
    eventually_eq("the hold", "paused", || ns.drift("svc-web").field("/spec/hold"));
    ns.set_mode("dry-run");
    for _ in 0..2 {
        ns.driftwarden(&["resume", "svc/web"]).succeeds();
    }
    ns.set_mode("revert");
    eventually("the Service to be recreated", || web.try_get().is_some());
    web.edit(of_type("NodePort"));
    eventually_eq("a later revert", "ClusterIP", || web.field("/spec/type"));
}

#[test]
fn max_pause_ends_a_pause_however_it_was_set() {
    let ns = Cluster::shared().namespace("max-pause");
    ns.set_mode("revert");
    let [annotated, endless, commanded] = ["annotated", "endless", "commanded"].map(|name| ns.deploy(&service(name)));
    let mut daemon = ns.daemon().config("revert.max_pause = '1h'").start();
    daemon.wait_until_published(&ns.name, |_| true);
    let until = |time: &str| json!({"metadata": {"annotations": {"driftwarden.io/pause-until": time}}});
    annotated.merge("kubectl-annotate", until("2999-01-01T00:00:00Z"));
    endless.merge("kubectl-annotate", until("for ever"));
    ns.driftwarden(&["pause", "svc/commanded", "--for", "3d"]).succeeds().says(&["max_pause limits a pause to 1h"]);
    let services = [annotated, endless, commanded];
    for service in &services {
        service.edit(of_type("NodePort"));
        daemon.wait_for_hold(service.name(), "paused");
        let left = daemon.metric("pause_until_timestamp_seconds", &[("name", service.name())])
            - jiff::Timestamp::now().as_second() as f64;
        assert!((3000.0..3602.0).contains(&left), "{}: {left}", service.name());
    }

    daemon.reconfigure("revert.max_pause = '2s'");
    for service in &services {
        eventually_eq(service.name(), "ClusterIP", || service.field("/spec/type"));
    }
}

#[test]
fn a_pause_that_the_daemon_cannot_read_is_not_promised() {
    let ns = Cluster::shared().namespace("pause-unread");
    let account = ns.account("daemon", json!(auditing()));
    grant_everywhere(&ns, "daemon", json!([rule("driftwarden.io", &["daemons"], &["create", "patch"])]));
    let daemon = ns.daemon().kubeconfig(&account).start();
    daemon.wait_until_published(&ns.name, |_| true);
    let whole = format!("ns/{}", ns.name);

    let admin =
        ns.account("admin", json!([rule("", &["configmaps", "services"], &["get", "list", "create", "patch"])]));
    admin.driftwarden(&["pause", &whole]).succeeds().says(&["no daemon that reads it is known"]);
    grant_everywhere(&ns, "admin", json!([rule("driftwarden.io", &["daemons"], &["list"])]));
    admin.driftwarden(&["pause", &whole]).exits(2).says(&["is not paused yet", "driftwarden-pauses"]);
    ns.account("reader", json!(reading()))
        .driftwarden(&["pause", &whole])
        .exits(2)
        .says(&["may not annotate", "ConfigMap"]);
}
