//! Which settings a command follows, and who can say what they are.

use super::{reading, rule};
use crate::support::*;

const KEEPS_THE_TYPE: &str = "[[ignore]]\nname = 'web'\nfields = ['spec.type']\nreason = 'the office network'";

#[test]
fn commands_follow_the_daemon_unless_given_a_file_and_check_only_notes_it() {
    let ns = Cluster::shared().namespace("follow");
    let web = ns.deploy(&service("web"));
    web.edit(of_type("NodePort"));
    ns.driftwarden(&["explain", "svc/web"]).succeeds().says(&["using the default settings", "would restore spec.type"]);

    let mut daemon = ns.daemon().config("mode = 'dry-run'").config(KEEPS_THE_TYPE).start();
    daemon.wait_until_published(&ns.name, |_| true);
    let whose = "using the settings of the daemon default.driftwarden-";
    ns.driftwarden(&["explain", "svc/web"]).succeeds().says(&[whose, "ignored: the office network", "dry-run, from"]);
    ns.driftwarden(&["revert", "svc/web"]).succeeds().says(&[whose, "is in sync"]);
    ns.driftwarden(&["accept", "svc/web"]).succeeds().says(&[whose, "nothing to accept"]);
    ns.driftwarden(&["mode"]).succeeds().says(&[whose, ": dry-run, from the default"]);
    ns.driftwarden(&["check"]).exits(1).says(&["differ in mode, [revert], [[ignore]]"]);
    let same = ns.driftwarden(&["check", "--config"]).arg(daemon.config_file()).succeeds();
    assert_eq!(same.stderr, "");

    daemon.reconfigure("max_mode = 'audit'");
    daemon.wait_until_published(&ns.name, |settings| settings["max_mode"] == "audit");
    ns.driftwarden(&["revert", "svc/web"]).exits(2).says(&["max_mode"]);
    daemon.terminate();
    ns.driftwarden(&["revert", "svc/web"]).exits(2).says(&["which has not run since", "max_mode"]);
    assert_eq!(web.field("/spec/type"), "NodePort");

    let own = ns.write("own.toml", "");
    ns.driftwarden(&["revert", "svc/web", "--force", "--config"])
        .arg(&own)
        .succeeds()
        .says(&["using the settings in", "own.toml"]);
    assert_eq!(web.field("/spec/type"), "ClusterIP");
}

#[test]
fn a_tenants_own_daemon_plants_no_settings() {
    let ns = Cluster::shared().namespace("planted");
    let web = ns.deploy(&service("web"));
    web.edit(of_type("NodePort"));
    let tenant = ns.account("tenant", json!([rule("*", &["*"], &["*"])]));
    let planted = ns.daemon().kubeconfig(&tenant).config(KEEPS_THE_TYPE).arg("--leader-elect").start();
    planted.wait_for_log("the refusal", |line| line["message"].to_string().contains("cannot publish the Daemon"));

    ns.driftwarden(&["status"]).exits(1).says(&["No daemon is running"]);
    ns.driftwarden(&["revert", "svc/web", "--force"]).succeeds().says(&["using the default settings"]);
    assert_eq!(web.field("/spec/type"), "ClusterIP");
}

#[test]
fn where_two_daemons_differ_nothing_is_written_on_a_guess() {
    let ns = Cluster::shared().namespace("two-daemons");
    let web = ns.deploy(&service("web"));
    web.edit(of_type("NodePort"));
    let daemons = [ns.daemon().start(), ns.daemon().config("leader.name = 'other'").config(KEEPS_THE_TYPE).start()];
    daemons[0].wait_until_published(&ns.name, |settings| settings["ignore"].is_null());
    daemons[1].wait_until_published(&ns.name, |settings| settings["ignore"].is_array());

    ns.driftwarden(&["explain", "svc/web"]).succeeds().says(&["differ"]);
    for command in ["revert", "accept"] {
        ns.driftwarden(&[command, "svc/web"]).exits(2).says(&["with different settings", "--config"]);
    }
    ns.driftwarden(&["revert", "svc/web", "--force", "--config"]).arg(daemons[0].config_file()).succeeds();
    assert_eq!(web.field("/spec/type"), "ClusterIP");
}

#[test]
fn what_only_the_daemons_manifests_show_is_not_called_in_sync() {
    let ns = Cluster::shared().namespace("their-manifests");
    let affine = with(service("web"), json!({"spec": {"sessionAffinity": "ClientIP"}}));
    ns.apply("ci", &affine);
    let gone = ns.deploy(&service("gone"));
    let manifests = ns.write_manifests("all.yaml", &[affine, service("gone")]);
    let daemon = ns.daemon().manifests(&manifests).config("audit.settle = '100ms'").start();
    daemon.wait_until_published(&ns.name, |_| true);
    ns.apply("ci", &service("web"));
    gone.delete();
    for name in ["svc-web", "svc-gone"] {
        eventually(name, || ns.drift(name).try_get().is_some());
    }

    let advice = "pass it with -f";
    ns.driftwarden(&["explain", "svc/web"]).succeeds().says(&["web: unknown", advice, "also reads manifests"]);
    ns.driftwarden(&["accept", "svc/web"]).exits(1).says(&[advice]);
    ns.driftwarden(&["revert", "svc/web"]).exits(1).says(&[advice]);
    ns.driftwarden(&["revert", "svc/gone"]).exits(2).says(&["is missing", advice]);
    ns.driftwarden(&["revert", &format!("ns/{}", ns.name)]).exits(2).says(&["gone: it is missing", advice]);
    ns.driftwarden(&["explain", "svc/gone", "-f"]).arg(&manifests).succeeds().says(&["gone: missing"]);
    ns.driftwarden(&["explain", "svc/web", "-f"]).arg(&manifests).succeeds().says(&["web: drifted"]);
}

#[test]
fn a_user_who_may_not_read_the_daemon_is_told_so() {
    let ns = Cluster::shared().namespace("no-daemons");
    ns.deploy(&service("web"));
    let reader = ns.account("reader", json!(reading()));
    let refusal = "you may not list daemons.driftwarden.io";
    reader.driftwarden(&["explain", "svc/web"]).succeeds().says(&["using the default settings", refusal]);
    reader.driftwarden(&["status"]).exits(2).says(&["cannot tell", refusal]);
}

#[test]
fn no_value_is_restored_that_the_daemons_manifest_contradicts() {
    let ns = Cluster::shared().namespace("outranked");
    let scaler = ns.deploy(&hpa("web"));
    let manifests = ns.write_manifests("web.yaml", &[with(hpa("web"), max_replicas(20))]);
    let _daemon = ns.daemon().manifests(&manifests).start();
    scaler.edit(max_replicas(50));
    eventually_eq("the Drift", 50, || ns.drift("hpa-web").field("/spec/fields/0/actual"));
    ns.driftwarden(&["revert", "hpa/web", "--force"]).exits(1).says(&["pass it with -f"]);
    assert_eq!(scaler.field("/spec/maxReplicas"), 50);
    ns.driftwarden(&["pause", "hpa/web", "--config", "no-such.toml"]).succeeds().says(&["going on without it"]);
}
