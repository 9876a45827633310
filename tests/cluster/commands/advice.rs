//! Runs each command that a message advises, in the state in which it is advised.

use std::ffi::OsString;

use crate::faults::{owner, release};
use crate::support::fixtures::selecting;
use crate::support::*;

/// The arguments of each `driftwarden …` in a message. A command ends at a backtick, or with its line.
fn advised(message: &str) -> Vec<Vec<String>> {
    let commands = message.split("driftwarden ").skip(1).map(|rest| rest.split(['`', '\n']).next().unwrap());
    commands.map(|command| command.split(' ').map(str::to_owned).collect()).collect()
}

/// `MANIFESTS` stands for the daemon's.
#[track_caller]
fn follow(ns: &Namespace, command: &[String]) -> Output {
    let argument = |word: &String| if word == "MANIFESTS" { ns.folder().join("all.yaml").into() } else { word.into() };
    command
        .iter()
        .map(argument)
        .fold(ns.cluster.admin().driftwarden(&[]), |run, word: OsString| run.arg(word))
        .succeeds()
}

fn tamper(service: &Object, manager: &str) {
    service.wait_out_the_second_of_an_apply();
    service.merge(manager, json!({"spec": {"publishNotReadyAddresses": true}}));
}

/// What happens to the Service `web` before a daemon starts, and then while it runs.
type Story = (fn(&Namespace) -> &'static str, fn(&Namespace));

/// Tells the story once for each command, and follows that one. The drift has to end by it.
#[track_caller]
fn each_command_ends_the_drift(hold: &str, verbs: &[&str], (before, after): Story) {
    for (index, verb) in verbs.iter().enumerate() {
        let ns = Cluster::shared().namespace("advice");
        let config = before(&ns);
        let manifests = Some(ns.folder().join("all.yaml")).filter(|file| file.exists());
        let daemon =
            manifests.iter().fold(ns.daemon().config("mode = 'revert'").config(config), |it, file| it.manifests(file));
        let daemon = daemon.start();
        daemon.wait_until_published(&ns.name, |_| true);
        after(&ns);
        let drift = ns.drift("svc-web");
        eventually_eq("the hold", hold, || drift.field("/spec/hold"));

        let commands = advised(drift.field("/spec/holdMessage").as_str().unwrap());
        assert_eq!(Vec::from_iter(commands.iter().map(|command| &command[0])), verbs);
        let explain =
            manifests.iter().fold(ns.driftwarden(&["explain", "svc/web"]), |run, file| run.arg("-f").arg(file));
        explain.succeeds().says(&[&format!("driftwarden {}`", commands[index].join(" "))]);
        let output = follow(&ns, &commands[index]);
        eventually_ok(&format!("the end of the drift after {verb}"), || {
            drift.try_get().map_or(Ok(()), |_| Err(output.to_string()))
        });
    }
}

fn child(ns: &Namespace) -> &'static str {
    owner::shop(ns, "web");
    ""
}

fn wait_for_baseline(ns: &Namespace) {
    eventually("the baseline", || ns.baseline("svc-web").try_get().is_some());
}

#[test]
fn for_another_programs_change_of_a_baseline() {
    each_command_ends_the_drift(
        "not-an-editor",
        &["revert", "accept"],
        (child, |ns| {
            wait_for_baseline(ns);
            tamper(&ns.service("web"), "some-script");
        }),
    );
}

#[test]
fn for_an_edit_after_a_change_of_the_owner() {
    each_command_ends_the_drift(
        "owner-changed",
        &["revert", "accept"],
        (child, |ns| {
            wait_for_baseline(ns);
            ns.object("faults.example.com/v1", "Shop", "web").edit(json!({"spec": {"publish": true}}));
            tamper(&ns.service("web"), "kubectl-edit");
        }),
    );
}

#[test]
fn for_a_value_that_was_foreign_at_first_sight() {
    let before = |ns: &Namespace| {
        tamper(&owner::shop(ns, "web").1, "kubectl-edit");
        ""
    };
    each_command_ends_the_drift("unknown-expected", &["accept"], (before, |_| {}));
}

#[test]
fn for_an_old_edit_of_a_release() {
    let before = |ns: &Namespace| {
        release::upgrade(ns, &[service("web")]).succeeds();
        "revert = {max_age = '1ms', delay = '1s'}"
    };
    each_command_ends_the_drift("too-old", &["revert"], (before, |ns| tamper(&ns.service("web"), "kubectl-edit")));
}

#[test]
fn for_a_removal_of_unknown_age() {
    let before = |ns: &Namespace| {
        let web = ns.deploy(&with(service("web"), json!({"metadata": {"labels": {"tier": "front"}}})));
        web.edit(json!({"metadata": {"labels": {"tier": null}}}));
        ""
    };
    each_command_ends_the_drift("unknown-age", &["revert"], (before, |_| {}));
}

#[test]
fn for_a_deploy_that_a_manifest_contradicts() {
    let before = |ns: &Namespace| {
        ns.deploy(&service("web"));
        ns.write_manifests("all.yaml", &[service("web")]);
        "audit.settle = '100ms'"
    };
    each_command_ends_the_drift("deploy", &["revert"], (before, |ns| tamper(&ns.service("web"), "argocd-controller")));
}

#[test]
fn for_a_manifest_that_was_never_deployed() {
    let before = |ns: &Namespace| {
        ns.deploy(&service("web"));
        ns.write_manifests("all.yaml", &[with(service("web"), selecting("next"))]);
        ""
    };
    each_command_ends_the_drift(
        "never-matched",
        &["revert"],
        (before, |ns| _ = ns.service("web").edit(selecting("debug"))),
    );
}

#[test]
fn for_a_deletion_from_its_detection_to_its_revert() {
    let ns = Cluster::shared().namespace("advice-deleted");
    release::upgrade(&ns, &[service("web")]).succeeds();
    let mut daemon = ns.daemon().config("mode = 'revert'\nrevert.delay = '1h'").start();
    let web = ns.service("web");
    web.delete();
    let detected = ns.wait_for_event("DriftDetected", "web");
    follow(&ns, &advised(detected["note"].as_str().unwrap())[0]);
    daemon.wait_for_hold("web", "paused");
    daemon.reconfigure("revert.delay = '100ms'");
    ns.driftwarden(&["pause", &format!("ns/{}", ns.name)]).succeeds();

    let drift = ns.drift("svc-web");
    eventually_eq("the hold", "paused", || drift.field("/spec/hold"));
    let commands = advised(drift.field("/spec/holdMessage").as_str().unwrap());
    let resumed = follow(&ns, &commands[0]);
    assert_eq!(advised(&resumed.stdout), commands[1..], "{resumed}");
    follow(&ns, &commands[1]);
    let reverted = daemon.wait_for_trail("reverted", "web");
    assert!(
        reverted["message"].as_str().unwrap().starts_with("reverted: the deleted object was recreated"),
        "{reverted}"
    );
    follow(&ns, &advised(reverted["message"].as_str().unwrap())[0]);
    assert!(web.field("/metadata/annotations/driftwarden.io~1pause-until").is_string());
}

#[test]
fn for_an_undeclared_object_and_for_an_owner_that_has_changed() {
    let ns = Cluster::shared().namespace("advice-accept");
    let (shop, web) = owner::shop(&ns, "web");
    let daemon = ns.daemon().start();
    ns.create("kubectl-expose", &service("by-hand"));
    follow(&ns, &advised(ns.wait_for_event("Undeclared", "by-hand")["note"].as_str().unwrap())[0]);
    daemon.wait_for_trail("accepted", "by-hand");

    wait_for_baseline(&ns);
    tamper(&web, "kubectl-edit");
    shop.edit(json!({"spec": {"publish": true}}));
    let hint = eventually_some("the hint", || ns.drift("svc-web").field("/spec/hint").as_str().map(str::to_owned));
    follow(&ns, &advised(&hint)[0]);
    ns.driftwarden(&["check", "--fail-on", "edited,undeclared"]).succeeds();
}

#[test]
fn for_a_release_whose_change_belongs_in_its_chart() {
    let ns = Cluster::shared().namespace("advice-helm");
    release::upgrade(&ns, &[hpa("web")]).succeeds();
    ns.hpa("web").edit(max_replicas(50));
    let place = "in the chart or its values, and upgrade the release shop:\n  set spec.maxReplicas to 50";
    ns.driftwarden(&["accept", "hpa/web"]).exits(1).says(&[place]);
    release::upgrade(&ns, &[with(hpa("web"), max_replicas(50))]).succeeds();
    ns.driftwarden(&["check"]).succeeds();
}
