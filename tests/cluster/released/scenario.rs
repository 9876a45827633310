//! What was done to the released binary to fill `tests/released`. The files there fix these steps, so add none.
//!
//! Each step waits for its effect, so that the outcome does not depend on the machine's speed.

use sha2::{Digest, Sha256};

use super::capture::FOLDER;
use crate::faults::{admission, release};
use crate::support::fixtures::{is_handed_back, schemaless_crd};
use crate::support::*;

pub const NAMESPACES: [&str; 4] = ["audited", "guarded", "misspelt", "trial"];
pub const OWNER_VERSION: &str = "example.com/v1";
/// The profile speaks for a Cache and reads its Tier. A Widget has no profile.
pub const OWNER_KINDS: [&str; 3] = ["Cache", "Tier", "Widget"];

const DEPLOYER: &str = "pipeline-production";
const OPERATOR: &str = "widget-operator";

pub fn install_owner_kinds(cluster: &Cluster) {
    for kind in OWNER_KINDS {
        cluster.install_crd(&schemaless_crd(OWNER_VERSION, kind, "Namespaced"));
    }
}

pub fn driftwarden(cluster: &Cluster, args: &[&str]) -> Run {
    cluster.admin().driftwarden(args).arg(format!("--config={FOLDER}/config.toml"))
}

pub fn start(cluster: &Cluster) -> Daemon {
    let daemon = cluster.daemon().without_config().arg(format!("--config={FOLDER}/config.toml"));
    let daemon = daemon.env("POD_NAME", "only").start();
    daemon.wait_for_metric("leader", &[], 1.0);
    daemon
}

pub fn play(cluster: &Cluster) -> Daemon {
    install_owner_kinds(cluster);
    let [audited, guarded, misspelt, trial] = NAMESPACES.map(|name| cluster.namespace_named(name));
    guarded.set_mode("revert");
    prepare_audited(&audited);
    prepare_guarded(&guarded);
    for name in ["tried", "headless"] {
        trial.deploy(&service(name));
    }
    misspelt.set_mode("revrt");

    let daemon = start(cluster);
    daemon.wait_for_trail("revert-failed", "refused");
    guarded.service("refused").delete();
    daemon.wait_for_trail("resolved", "refused");

    edit_unowned(&audited, &daemon);
    edit_children(&audited, &daemon);
    fight(&guarded, &daemon);
    hold(&guarded, &daemon);
    try_out(&trial, &daemon);
    pause(&misspelt.itself(), "2999-01-01T00:00:00Z");
    daemon.wait_for_trail("paused", "misspelt");
    daemon
}

/// Creates an owner, and returns the metadata that makes an object its child.
fn own(ns: &Namespace, kind: &str, name: &str, spec: Value) -> Value {
    let head = json!({"apiVersion": OWNER_VERSION, "kind": kind});
    let owner = ns.create("tests", &with(head.clone(), json!({"metadata": {"name": name}, "spec": spec})));
    let reference = with(head, json!({"name": name, "uid": owner.field("/metadata/uid"), "controller": true}));
    json!({"metadata": {"ownerReferences": [reference]}})
}

fn annotation(key: &str, value: &str) -> Value {
    json!({"metadata": {"annotations": {key: value}}})
}

fn pause(object: &Object, until: &str) {
    let reason = annotation("driftwarden.io/pause-reason", "load test");
    object.merge("kubectl-annotate", with(annotation("driftwarden.io/pause-until", until), reason));
}

#[track_caller]
fn wait_for_hand_back(object: &Object) {
    eventually("the hand-back", || is_handed_back(&object.get()));
}

fn prepare_audited(ns: &Namespace) {
    for name in ["deleted", "behind", "ignored"] {
        ns.deploy(&service(name));
    }
    ns.deploy(&with(service("unwatched"), json!({"metadata": {"labels": {"tier": "scratch"}}})))
        .edit(of_type("NodePort"));
    // The release ran this under a program's name, which now makes an author.
    ns.create("kubectl-create", &service("unmanaged"));
    release::upgrade(ns, &[service("released")]).succeeds();

    ns.apply(DEPLOYER, &hpa("api"));
    ns.apply(DEPLOYER, &service("accepted"));
    ns.apply(DEPLOYER, &with(service("steady"), of_type("NodePort")));
    ns.apply(DEPLOYER, &service("found")).edit(json!({"spec": {"externalIPs": ["192.0.2.7"]}}));

    let calm = own(ns, "Widget", "calm", json!({}));
    let changing = own(ns, "Widget", "changing", json!({}));
    for (name, owner) in [("healed", &calm), ("renamed", &calm), ("stuck", &changing), ("lagging", &changing)] {
        ns.create(OPERATOR, &with(service(name), owner.clone()));
    }

    own(ns, "Tier", "internal", json!({"serviceType": "ClusterIP"}));
    let cache =
        own(ns, "Cache", "cache", json!({"tier": "internal", "shards": [{"name": "a", "port": 80}], "most": 8}));
    let sum = annotation("example.com/sum", &format!("{:x}", Sha256::digest("a")));
    let shard = with(with(service("cache-a"), sum), json!({"spec": {"publishNotReadyAddresses": true}}));
    ns.create("cache-operator", &with(shard, cache));
    ns.create(
        "cache-operator",
        &with(hpa("cache-scaler"), json!({"metadata": {"labels": {"example.com/cache": "cache"}}})),
    );
}

fn prepare_guarded(ns: &Namespace) {
    for name in ["fought", "paused", "mistyped", "expiring"] {
        ns.deploy(&service(name));
    }
    ns.deploy(&with(service("excepted"), json!({"metadata": {"labels": {"app": "chat"}}})));
    ns.apply(DEPLOYER, &service("scripted"));
    let refused = ns.deploy(&service("refused"));
    refused.edit(of_type("NodePort"));
    admission::refuse_changes(ns, &refused);
}

/// Drift from each source but a profile, an unreadable annotation and an acceptance.
fn edit_unowned(ns: &Namespace, daemon: &Daemon) {
    let garbled = annotation("kubectl.kubernetes.io/last-applied-configuration", "{");
    ns.create("kubectl-client-side-apply", &with(service("garbled"), garbled));
    daemon.wait_for_trail("unreadable", "garbled");
    ns.service("ignored").edit(json!({"spec": {"selector": null}}));
    ns.service("deleted").delete();
    ns.service("released").edit(of_type("LoadBalancer"));
    ns.hpa("api").edit(json!({"spec": {"minReplicas": 10, "maxReplicas": 50}}));
    ns.service("accepted").edit(annotation("balancer.example.com/scheme", "internal"));
    for name in ["svc-deleted", "svc-released", "hpa-api", "svc-accepted", "svc-found", "svc-behind"] {
        eventually(name, || ns.drift(name).try_get().is_some());
    }
    eventually_eq("the stored edit", false, || ns.baseline("svc-accepted").field("/spec/inSync"));
    driftwarden(&ns.cluster, &["accept", "-n", &ns.name, "svc/accepted"]).succeeds();
    daemon.wait_for_trail("resolved", "accepted");
}

/// A healing, gaps, a renamed operator and an owner that changes.
fn edit_children(ns: &Namespace, daemon: &Daemon) {
    ns.service("renamed").merge("widget-operator-v2", json!({"spec": {"publishNotReadyAddresses": true}}));
    for name in ["healed", "stuck", "cache-a"] {
        ns.service(name).edit(of_type("NodePort"));
    }
    ns.hpa("cache-scaler").edit(max_replicas(20));
    for name in ["svc-renamed", "svc-healed", "svc-stuck", "svc-cache-a", "hpa-cache-scaler"] {
        eventually_eq(name, "gap", || ns.drift(name).field("/spec/state"));
    }
    ns.service("healed").merge(OPERATOR, of_type("ClusterIP"));
    daemon.wait_for_trail("resolved", "healed");
    driftwarden(&ns.cluster, &["accept", "-n", &ns.name, "svc/renamed", "--author", "widget-operator-v2"]).succeeds();
    daemon.wait_for_trail("resolved", "renamed");

    // The hint on one child shows that the owner's change has arrived before the other child is edited.
    ns.object(OWNER_VERSION, "Widget", "changing").merge("tests", json!({"spec": {"revision": 1}}));
    eventually("the hint", || ns.drift("svc-stuck").field("/spec/hint").is_string());
    ns.service("lagging").edit(of_type("NodePort"));
    daemon.wait_for_trail("gap", "lagging");
}

/// Two reverts and a suspension. The edit is then taken back, since a stored suspension would run out.
fn fight(ns: &Namespace, daemon: &Daemon) {
    let fought = ns.service("fought");
    for round in 1..=2 {
        fought.edit(of_type("NodePort"));
        daemon.wait_for_trail_count("resolved", "fought", round);
        wait_for_hand_back(&fought);
    }
    fought.edit(of_type("NodePort"));
    daemon.wait_for_trail("suspended", "fought");
    fought.edit(of_type("ClusterIP"));
    daemon.wait_for_trail_count("resolved", "fought", 3);
}

fn hold(ns: &Namespace, daemon: &Daemon) {
    pause(&ns.service("paused"), "2999-01-01T00:00:00Z");
    pause(&ns.service("mistyped"), "tomorrow");
    driftwarden(&ns.cluster, &["pause", "-n", &ns.name, "svc/expiring", "--for", "9m"]).succeeds();
    for name in ["paused", "mistyped", "expiring", "excepted"] {
        ns.service(name).edit(of_type("NodePort"));
        daemon.wait_for_trail("held", name);
    }
    ns.service("scripted").merge("some-script", of_type("NodePort"));
    daemon.wait_for_trail("held", "scripted");

    daemon.wait_for_trail("pause-expiring", "expiring");
    ns.service("expiring").merge("kubectl-annotate", annotation("driftwarden.io/pause-until", "2000-01-01T00:00:00Z"));
    daemon.wait_for_trail("resolved", "expiring");
    wait_for_hand_back(&ns.service("expiring"));
}

/// A dry run, and a change that no patch can undo.
fn try_out(ns: &Namespace, daemon: &Daemon) {
    ns.service("tried").edit(of_type("NodePort"));
    daemon.wait_for_trail("dry-run", "tried");
    ns.service("headless").edit(json!({"spec": {"type": "ExternalName", "externalName": "interim.example.com"}}));
    daemon.wait_for_trail("dry-run", "headless");
    ns.service("headless").edit(json!({"spec": {"type": "ClusterIP", "externalName": null, "clusterIP": "None"}}));
    daemon.wait_for_trail("blocked", "headless");
}
