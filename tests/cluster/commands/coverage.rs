//! Nothing passes that was not looked at.

use super::{grant_everywhere, reading, rule};
use crate::faults::{owner, release};
use crate::support::fixtures::to_yaml;
use crate::support::*;

#[test]
fn an_unknown_namespace_is_an_error_in_every_command() {
    let ns = Cluster::shared().namespace("misspelt");
    let (typo, admin) = (format!("{}x", ns.name), ns.cluster.admin());
    let whole = format!("ns/{typo}");
    for args in [
        &["check"][..],
        &["check", "--allow-empty"],
        &["check", "-f", "-", "--fail-on", "edited"],
        &["check", &whole],
        &["explain", "svc/web"],
        &["revert", &whole],
        &["accept", &whole],
        &["pause", &whole],
        &["pause", "svc/web"],
        &["resume", &whole],
        &["mode"],
        &["mode", "revert"],
        &["report"],
        &["status"],
    ] {
        let output = admin.driftwarden(args).args(&["-n", &typo]).stdin(service("web").to_string()).exits(2);
        output.says(&[&format!("the namespace {typo} was not found; did you mean `{}`?", ns.name)]);
    }
    ns.driftwarden(&["check"]).succeeds();

    // A change may bring its own namespace.
    let placed = with(service("web"), json!({"metadata": {"namespace": typo}})).to_string();
    admin.driftwarden(&["check", "-f", "-", "--fail-on", "edited"]).stdin(placed).succeeds().says(&["1 missing"]);
}

#[test]
fn an_empty_namespace_passes_only_if_it_is_known_to_exist() {
    let ns = Cluster::shared().namespace("hidden");
    ns.account("local", json!(reading())).driftwarden(&["check"]).succeeds();

    let everywhere = ns.account("everywhere", json!(reading()));
    grant_everywhere(&ns, "everywhere", json!(reading()));
    everywhere.driftwarden(&["check", "-n", "no-such"]).exits(2).says(&["whether that namespace exists"]);
    everywhere.driftwarden(&["revert", "ns/no-such"]).exits(2).says(&["whether that namespace exists"]);
    ns.deploy(&service("web"));
    everywhere.driftwarden(&["check"]).succeeds();
}

#[test]
fn a_reader_without_the_helm_release_cannot_tell() {
    let ns = Cluster::shared().namespace("no-secrets");
    let labelled = with(service("web"), json!({"metadata": {"labels": {"tier": "front"}}}));
    release::upgrade(&ns, &[labelled.clone(), service("api")]).succeeds();
    ns.deploy(&service("plain"));
    ns.service("web").edit(json!({"metadata": {"labels": {"tier": null}}}));
    ns.service("api").edit(of_type("NodePort"));
    ns.driftwarden(&["check", "svc/web"]).exits(1);

    let reader = ns.account("reader", json!(reading()));
    let verdicts = Verdicts::of(reader.driftwarden(&["check"]));
    assert_eq!(
        [verdicts.paths("svc/web"), verdicts.paths("svc/api"), verdicts.paths("svc/plain")],
        [&["unknown"][..], &["spec.type"], &[]]
    );
    let why = format!("judged by its baseline alone, because the Helm release {}/shop cannot be read", ns.name);
    for name in ["svc/web", "svc/api"] {
        assert!(verdicts.objects[name]["fallback"].as_str().unwrap().starts_with(&why), "{}", verdicts.report);
    }
    reader.driftwarden(&["check", "svc/api"]).exits(1).says(&[&why]);
    reader.driftwarden(&["check", "--fail-on", "exposed", "svc/web"]).exits(2).says(&[&why]);
    reader.driftwarden(&["explain", "svc/web"]).succeeds().says(&["web: unknown", &why]);
    reader.driftwarden(&["revert", "svc/web", "--dry-run"]).exits(2).says(&["could not tell", &why]);
    reader.driftwarden(&["accept", "svc/web"]).exits(2).says(&["could not tell"]);
    reader.driftwarden(&["check", "-f", "-"]).stdin(labelled.to_string()).exits(1);
    let gate = reader.driftwarden(&["check", "-f", "-", "--fail-on", "edited"]).stdin(labelled.to_string());
    gate.exits(2).says(&["may have been removed by hand, and the Helm release"]);
    reader.driftwarden(&["check", "svc/api", "--fail-on", "missing"]).exits(2);
}

#[test]
fn a_reader_without_the_owner_or_the_stored_baseline_cannot_tell() {
    let ns = Cluster::shared().namespace("no-owner");
    owner::shop(&ns, "web");
    let config = ns.write("config.toml", &owner::profile_config(&ns));
    let check = |name: &str, further: &[Value]| {
        let reader = ns.account(name, json!([further, &reading()].concat()));
        reader.driftwarden(&["check", "--config"]).arg(&config)
    };
    let (baselines, shops) =
        (rule("driftwarden.io", &["baselines"], &["list"]), rule("faults.example.com", &["shops"], &["list"]));
    check("no-shops", std::slice::from_ref(&baselines)).exits(2).says(&["which its profile needs, cannot be read"]);
    check("shops", std::slice::from_ref(&shops)).succeeds();

    ns.create("some-controller", &service("learned"));
    check("shops", std::slice::from_ref(&shops)).exits(2).says(&["learned: its stored Baseline cannot be read"]);
    check("both", &[baselines, shops]).succeeds();
}

#[test]
fn baselines_that_the_server_does_not_have_hide_nothing() {
    let ns = Cluster::without_crds(&[]).namespace("no-baselines");
    ns.create("some-controller", &service("learned"));
    ns.account("reader", json!(reading())).driftwarden(&["check"]).succeeds().says(&["1 with no history"]);

    let off = ns.cluster.namespace("off");
    off.set_mode("off");
    off.deploy(&service("web")).edit(of_type("NodePort"));
    let skipped = format!("Skipped 1 object where the mode is off ({}); -n checks such a namespace.", off.name);
    ns.cluster.admin().driftwarden(&["check", "-A"]).succeeds().says(&[&skipped]);
    off.driftwarden(&["check"]).exits(1);
}

#[test]
fn what_the_manifests_hold_besides_is_counted() {
    let ns = Cluster::shared().namespace("skipped");
    ns.deploy(&service("web"));
    let other = |version: &str, kind: &str| json!({"apiVersion": version, "kind": kind, "metadata": {"name": "web"}});
    let list =
        json!({"apiVersion": "v1", "kind": "List", "items": [other("v1", "ConfigMap"), other("v1", "ConfigMap")]});
    ns.write(
        "apps/web.yaml",
        &to_yaml(&[service("web"), list, other("apps/v1", "Deployment"), json!({"replicas": 3})]),
    );
    ns.write("apps/patch.yaml", &with(other("v1", "Service"), of_type("NodePort")).to_string());
    let check = || ns.driftwarden(&["check", "-f"]).arg(ns.folder().join("apps"));
    check().succeeds().says(&[
        "1 in sync",
        "Skipped 3 objects of other kinds (2 ConfigMap, 1 Deployment)",
        "Skipped 1 object written as a patch",
    ]);
    let skipped = Verdicts::of(check()).report["coverage"]["skipped"].take();
    assert_eq!([&skipped[0]["count"], &skipped[1]["count"]], [3, 1]);
}

#[test]
fn a_kind_that_was_asked_for_has_to_be_listed() {
    let ns = Cluster::shared().namespace("one-kind");
    ns.deploy(&service("web"));
    let reader = ns.account("reader", json!([reading()[0]]));
    reader.driftwarden(&["check"]).succeeds().says(&["Could not see: horizontalpodautoscalers"]);
    reader.driftwarden(&["check", "--kinds", "svc,hpa"]).exits(2);
    reader.driftwarden(&["check", "svc/web", "hpa/web"]).exits(2);
    grant_everywhere(&ns, "reader", json!([rule("", &["namespaces"], &["get"])]));
    reader.driftwarden(&["check", &format!("ns/{}", ns.name), "ns/default"]).exits(2).says(&["services in default"]);
}

#[test]
fn a_deletion_that_only_the_daemon_can_judge_is_not_passed() {
    let ns = Cluster::shared().namespace("gone-unseen");
    release::upgrade(&ns, &[service("web")]).succeeds();
    let _daemon = ns.daemon().start();
    ns.service("web").delete();
    eventually("the Drift", || ns.drift("svc-web").try_get().is_some());
    let reader =
        ns.account("reader", json!([&reading()[..], &[rule("driftwarden.io", &["drifts"], &["list"])]].concat()));
    for args in [&["check"][..], &["explain", "svc/web"], &["revert", &format!("ns/{}", ns.name), "--dry-run"]] {
        reader.driftwarden(args).exits(2).says(&["the daemon reports it missing"]);
    }
}
