//! Lists that take several pages.

use std::collections::BTreeSet;

use super::proxy::{Call, Fault};
use super::scene::{Scene, node_port, tamper};
use crate::support::eventually;

const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];

/// The daemon also asks for a single item, only to learn a resource version.
fn is_page(call: &Call, plural: &str) -> bool {
    call.lists(plural) && !call.path.ends_with("limit=1")
}

/// Services name the next page before their items, and custom resources after them.
#[test]
fn every_page_is_read_once() {
    let scene = Scene::new("pages");
    let services = NAMES.map(|name| scene.deploy(name));
    let mut daemon = scene.daemon().start();
    daemon.wait_for_metric("records_pending", &[], 0.0);
    daemon.kill();
    services.iter().for_each(tamper);

    scene.proxy.inject(|call| (!call.is_watch()).then_some(Fault::ShortPages));
    daemon.restart();
    for plural in ["services", "baselines"] {
        let pages = scene.proxy.calls(|call| is_page(call, plural));
        let distinct: BTreeSet<_> = pages.iter().map(|call| &call.path).collect();
        assert!(pages.len() >= 3 && distinct.len() == pages.len(), "{pages:#?}");
    }
    scene.assert_invariants(&daemon, &[]);
    assert_eq!(daemon.metric("objects", &[]), 6.0);
    let stored_anew = scene.proxy.calls(|call| call.is_write() && call.path.contains("/baselines?"));
    assert!(stored_anew.iter().all(|call| call.body.contains("svc-canary")), "{stored_anew:#?}");
}

fn what_lies_past_a_failed_page_is_not_deleted(code: u16) {
    let scene = Scene::new("lost-page");
    let services = NAMES.map(|name| scene.deploy(name));
    let daemon = scene.daemon_with(&NAMES.map(node_port)).start();
    scene.proxy.inject(move |call| match call {
        _ if call.watches("services") => Some(Fault::Expiry),
        _ if call.path.contains("continue=") => Some(Fault::Status(code)),
        _ => call.lists("services").then_some(Fault::ShortPages),
    });
    // An open watch meets the rule at its next event.
    tamper(&services[4]);
    eventually("a second attempt", || scene.proxy.calls(|call| call.path.contains("continue=")).len() >= 2);
    assert_eq!(daemon.get("/readyz").0, 503);
    assert_eq!([daemon.metric("objects", &[]), daemon.metric("drifted", &[])], [6.0, 0.0]);

    scene.proxy.heal();
    scene.assert_invariants(&daemon, &[]);
    let told = NAMES.map(|name| daemon.trail("detected", name).len());
    assert_eq!(told, [0, 0, 0, 0, 1]);
}

#[test]
fn an_expired_page_deletes_nothing() {
    what_lies_past_a_failed_page_is_not_deleted(410);
}

#[test]
fn a_failed_page_deletes_nothing() {
    what_lies_past_a_failed_page_is_not_deleted(500);
}
