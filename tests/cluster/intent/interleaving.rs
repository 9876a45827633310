//! A seeded run of legitimate changes by every kind of author, with foreign edits among them.

mod authors;

use fastrand::Rng;

use self::authors::{Author, UNTRACEABLE};
use super::observing::*;
use super::operators::namespace;
use crate::support::seed::seed;
use crate::support::*;

const LEGITIMATE_CHANGES: usize = 500;
/// No author sets this field, so each report of it is a foreign edit's.
const FOREIGN_FIELD: &str = "spec.externalIPs";

/// Gives the Service an address that no other edit uses, and returns that as the trail shows it.
fn edit_by_hand(service: &Object, serial: usize) -> String {
    let address = json!([format!("198.51.100.{}", serial + 1)]);
    // A new value in a field that is still drifted would be the same drift.
    service.edit(json!({"spec": {"externalIPs": null}}));
    service.edit(json!({"spec": {"externalIPs": address}}));
    address.to_string()
}

fn is_untraceable(object: &Value) -> bool {
    object["kind"] == "Service" && UNTRACEABLE.iter().any(|name| object["name"] == *name)
}

#[test]
fn no_legitimate_change_is_drift_and_no_foreign_edit_is_missed() {
    let seed = seed();
    let mut rng = Rng::with_seed(seed);
    let ns = namespace("interleaving");
    ns.set_mode("revert");
    let mut authors: Vec<Author<'_>> = authors::all(&ns);
    let limits = "audit.settle = '1h'\nrevert.max_per_minute = 10000\nrevert.fight_limit = 10000";
    let daemon = ns.daemon().config(limits).start();

    let (mut changes, mut edits) = (0, Vec::new());
    while changes < LEGITIMATE_CHANGES {
        let author = rng.choice(&mut authors).unwrap();
        if rng.u8(..10) == 0 {
            edits.push(edit_by_hand(&author.service, edits.len()));
        } else {
            changes += (author.step)(&mut rng);
        }
    }
    for author in &mut authors {
        (author.finish)();
        edits.push(edit_by_hand(&author.service, edits.len()));
    }
    let last = edits.last().unwrap();
    daemon.wait_for_log("the last edit", |line| line["message"].as_str().unwrap().contains(last));

    // `check` also shows what the daemon is still silent about.
    authors.iter().for_each(|author| _ = author.service.edit(json!({"spec": {"externalIPs": null}})));
    eventually_eq("all else to be in sync", [""; 0], || {
        let verdicts = check(&ns);
        let judged = verdicts.objects.iter().filter(|(_, object)| !is_untraceable(object));
        judged
            .filter(|(_, object)| object["status"] != "in-sync")
            .map(|(_, object)| object.to_string())
            .collect::<Vec<_>>()
    });

    let log = daemon.log();
    let of_event = |event: &'static str| log.iter().filter(move |line| line["event"] == event);
    let (foreign, others): (Vec<_>, Vec<_>) = of_event("detected").partition(|line| line["fields"] == FOREIGN_FIELD);
    for edit in &edits {
        let reports = foreign.iter().filter(|line| line["message"].as_str().unwrap().contains(edit));
        assert_eq!(reports.map(|line| &line["actor"]).collect::<Vec<_>>(), ["kubectl-edit"], "the edit to {edit}");
    }
    assert_eq!(foreign.len(), edits.len());
    for line in others {
        assert!(is_untraceable(line), "{line}");
        assert_has(line, json!({"actor": "unknown", "fields": "spec.ports[metrics]"}));
    }
    of_event("reverted").for_each(|line| assert_has(line, json!({"fields": FOREIGN_FIELD})));
}
