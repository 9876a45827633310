//! Manifests and config that change, move and break while the daemon runs.

use std::os::unix::fs::symlink;
use std::path::Path;

use crate::support::namespace::replace_file;
use crate::support::*;

/// Points the link elsewhere in one step, as the kubelet and git-sync do.
fn swap_link(link: &Path, target: &str) {
    let staged = link.with_file_name("..staged");
    symlink(target, &staged).and_then(|()| std::fs::rename(&staged, link)).unwrap();
}

/// The HPA is raised to 30, then `publish` writes a manifest that says so; it first wrote one that says 8.
#[track_caller]
fn assert_follows(ns: &Namespace, watched: &str, publish: impl Fn(&str, Value)) {
    publish("first", hpa("web"));
    let scaler = ns.create("kubectl-create", &hpa("web"));
    let daemon = ns.daemon().manifests(&ns.folder().join(watched)).start();
    scaler.edit(max_replicas(30));
    assert_eq!(daemon.wait_for_trail("detected", "web")["source"], "manifest");

    publish("second", with(hpa("web"), max_replicas(30)));
    assert_eq!(daemon.wait_for_trail("resolved", "web")["resolution"], "adopted");
    assert_eq!(daemon.metric("intent_errors", &[("source", "manifest")]), 0.0);
    assert_eq!(daemon.metric("objects", &[("source", "manifest")]), 1.0);
}

#[test]
fn a_rewritten_manifest_is_followed() {
    let ns = Cluster::shared().namespace("rewrite");
    assert_follows(&ns, "hpa.yaml", |_, manifest| drop(ns.write_manifests("hpa.yaml", &[manifest])));
}

#[test]
fn a_config_map_mount_is_followed_and_read_once() {
    let ns = Cluster::shared().namespace("mount");
    assert_follows(&ns, "mount", |revision, manifest| {
        ns.write_manifests(&format!("mount/..{revision}/hpa.yaml"), &[manifest]);
        swap_link(&ns.folder().join("mount/..data"), &format!("..{revision}"));
        swap_link(&ns.folder().join("mount/hpa.yaml"), "..data/hpa.yaml");
    });
}

#[test]
fn a_folder_behind_a_git_sync_link_is_followed() {
    let ns = Cluster::shared().namespace("git-sync");
    assert_follows(&ns, "current/apps", |revision, manifest| {
        ns.write_manifests(&format!(".worktrees/{revision}/apps/web/hpa.yaml"), &[manifest]);
        swap_link(&ns.folder().join("current"), &format!(".worktrees/{revision}"));
    });
}

#[test]
fn files_added_to_and_removed_from_a_folder_are_noticed() {
    let ns = Cluster::shared().namespace("folder");
    ns.create("kubectl-create", &service("kept"));
    ns.create("kubectl-create", &service("web")).edit(of_type("NodePort"));
    ns.write_manifests("apps/kept.yaml", &[service("kept")]);
    let config = format!("intent.manifests = [{:?}]", ns.folder().join("apps"));
    let daemon = ns.daemon().config(&config).config("audit.settle = '200ms'").start();
    assert_eq!(daemon.metric("drifted", &[]), 0.0);

    let added = ns.write_manifests("apps/web.yaml", &[service("web")]);
    daemon.wait_for_metric("drifted", &[("name", "web"), ("field", "spec.type")], 1.0);
    std::fs::remove_file(added).unwrap();
    daemon.wait_for_metric("drifted", &[], 0.0);
    assert_eq!(daemon.metric("objects", &[("source", "none")]), 1.0);
}

/// While `break_file` has the manifest unreadable, the last good intent still finds drift, and nothing is reverted.
#[track_caller]
fn assert_holds_while_broken(break_file: impl Fn(&Path)) {
    let ns = Cluster::shared().namespace("broken");
    ns.set_mode("revert");
    let web = ns.create("kubectl-create", &service("web"));
    let file = ns.write_manifests("web.yaml", &[service("web")]);
    let canary = Canary::beside(&ns);
    let daemon = canary.daemon(&[&ns]).manifests(&file).start();

    break_file(&file);
    daemon.wait_for_metric("intent_errors", &[("source", "manifest")], 1.0);
    web.edit(of_type("NodePort"));
    daemon.wait_for_hold("web", "intent-unreadable");
    assert_eq!(daemon.metric("drifted", &[("name", "web"), ("field", "spec.type"), ("state", "held")]), 1.0);
    canary.wait_for_a_revert();
    assert_eq!(web.field("/spec/type"), "NodePort");
    let complaints = daemon.log().into_iter().filter(|line| line["event"].is_null() && line["level"] != "INFO");
    assert_eq!(complaints.filter(|line| line.to_string().contains("web.yaml")).count(), 1);

    ns.write_manifests("web.yaml", &[service("web")]);
    eventually_eq("the revert", "ClusterIP", || web.field("/spec/type"));
    daemon.wait_for_metric("intent_errors", &[("source", "manifest")], 0.0);
}

#[test]
fn a_manifest_that_breaks_keeps_its_last_good_intent_and_stops_its_reverts() {
    assert_holds_while_broken(|file| replace_file(file, "kind: Service\nspec: [unclosed\n"));
}

#[test]
fn a_named_manifest_that_vanishes_counts_as_broken() {
    assert_holds_while_broken(|file| std::fs::remove_file(file).unwrap());
}

#[test]
fn ignore_rules_reload_and_a_broken_config_keeps_the_last_good_one() {
    let ns = Cluster::shared().namespace("config");
    let scaler = ns.deploy(&hpa("web"));
    scaler.edit(max_replicas(30));
    let mut daemon = ns.daemon().start();
    daemon.wait_for_state("web", "open");

    daemon.reconfigure("[[ignore]]\nfields = ['spec.maxReplicas']");
    daemon.wait_for_metric("drifted", &[], 0.0);
    daemon.reconfigure("mode = 'revert'");
    daemon.wait_for_metric("namespace_mode", &[("mode", "revert")], 1.0);

    replace_file(&daemon.config_file(), "mdoe = 'off'");
    daemon.wait_for_metric("config_valid", &[], 0.0);
    daemon.wait_for_log("the bad key", |line| line.to_string().contains("mdoe"));
    scaler.edit(json!({"spec": {"minReplicas": 5}}));
    eventually_eq("the revert", 2, || scaler.field("/spec/minReplicas"));
    assert_eq!(scaler.field("/spec/maxReplicas"), 30);

    daemon.reconfigure("ignore = []");
    eventually_eq("the revert", 8, || scaler.field("/spec/maxReplicas"));
    daemon.wait_for_metric("config_valid", &[], 1.0);
}
