//! Being a good client of the API server.

use std::os::unix::fs::PermissionsExt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use super::proxy::{Call, Fault};
use super::scene::{Scene, Traffic, tamper, wait_until_restored};
use crate::support::{Value, eventually, hpa, json, max_replicas};

#[test]
fn commands_wait_for_as_long_as_a_429_says() {
    let scene = Scene::new("throttled-command");
    for (command, picks) in [
        // A request for a single item goes out beside the list, and waits on its own.
        (&["check"][..], (|call| call.lists("services") && !call.path.ends_with("limit=1")) as fn(&Call) -> bool),
        (&["pause", "svc/canary"], |call| call.patches("canary")),
    ] {
        let refusals = AtomicUsize::new(0);
        scene.proxy.inject(move |call| {
            (picks(call) && refusals.fetch_add(1, Ordering::Relaxed) < 4).then_some(Fault::Throttle(1))
        });
        scene.proxy.kubeconfig.driftwarden(command).succeeds();
        assert_spaced(&scene.proxy.calls(picks)[..5], 1);
    }
}

#[track_caller]
fn assert_spaced(calls: &[Call], seconds: u64) {
    assert!(calls.windows(2).all(|pair| pair[1].at - pair[0].at >= Duration::from_secs(seconds)), "{calls:#?}");
}

#[test]
fn the_daemon_waits_for_as_long_as_a_429_says_and_names_itself() {
    let scene = Scene::new("throttled-daemon");
    let traffic = Traffic::prepare(&scene);
    let daemon = scene.daemon().config("watch.stale_after = '4s'").start();
    let picks: [fn(&Call) -> bool; 4] = [
        |call| call.patches("edited"),
        |call| call.is_write() && call.path.contains("/events") && call.body.contains("edited"),
        |call| call.is_write() && call.path.contains("/drifts") && call.body.contains("edited"),
        |call| call.reads("horizontalpodautoscalers"),
    ];
    scene.proxy.inject(move |call| picks.iter().any(|picks| picks(call)).then_some(Fault::Throttle(3)));
    tamper(&traffic.edited);
    for picks in picks {
        eventually("a second attempt", || scene.proxy.calls(picks).len() >= 2);
        assert_spaced(&scene.proxy.calls(picks), 3);
    }
    let own = concat!("driftwarden/", env!("CARGO_PKG_VERSION"));
    assert_eq!(scene.proxy.calls(|call| call.user_agent != own).len(), 0);
    scene.proxy.heal();
    traffic.send();
    traffic.assert_invariants(&daemon);
    scene.ns.wait_for_event("DriftDetected", "edited");
}

#[test]
fn a_token_that_is_revoked_is_renewed_from_the_plugin_or_the_kubeconfig_of_the_same_cluster() {
    for has_plugin in [true, false] {
        let scene = Scene::new("revoked");
        let (web, path) = (scene.deploy("web"), scene.proxy.kubeconfig.path());
        let issue = |token: &str, server: &str| {
            let credential = json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": token}});
            let plugin = scene.ns.write("plugin.sh", &format!("#!/bin/sh\necho '{credential}'\n"));
            std::fs::set_permissions(&plugin, PermissionsExt::from_mode(0o700)).unwrap();
            let exec = json!({"apiVersion": credential["apiVersion"], "command": plugin, "interactiveMode": "Never"});
            let mut kubeconfig: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
            kubeconfig["users"][0]["user"] = if has_plugin { json!({"exec": exec}) } else { json!({"token": token}) };
            kubeconfig["clusters"][0]["cluster"]["server"] = server.into();
            std::fs::write(path, kubeconfig.to_string()).unwrap();
        };
        issue("first", &scene.proxy.url);
        let daemon = scene.daemon().start();
        // With a plugin, the kubeconfig has meanwhile been pointed at the server itself, which rejects both tokens.
        issue("second", &if has_plugin { scene.ns.cluster.server() } else { scene.proxy.url.clone() });
        scene.proxy.inject(|call| (call.authorization != "Bearer second").then_some(Fault::Status(401)));
        tamper(&web);
        wait_until_restored(&web);
        assert_eq!(daemon.trail("revert-failed", "web").len(), 0);
    }
}

#[test]
fn an_object_with_the_longest_name_gets_its_events() {
    let scene = Scene::new("long-name");
    let name = format!("{}-{}", "a".repeat(46), "b".repeat(206));
    let scaler = scene.ns.deploy(&hpa(&name));
    let _daemon = scene.daemon().env("POD_NAME", &name).start();
    scaler.edit(max_replicas(30));
    assert_eq!(scene.ns.wait_for_event("DriftDetected", &name)["type"], "Warning");
    assert_eq!(scene.ns.wait_for_event("DriftReverted", &name)["type"], "Normal");
}
