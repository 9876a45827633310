//! What the first release stored and printed, in `tests/released`, against today's binary.

mod capture;
mod likeness;
mod restore;
mod scenario;
mod upgrade;

use std::path::Path;

use capture::{Capture, FOLDER, check, records, report};
use likeness::{lost, lost_lines, lost_series, masked};
use restore::restore;

use crate::deploy::chart::{items, read, text};
use crate::support::fixtures::parse_yaml;
use crate::support::*;

/// Each release writes these afresh, in its own words.
const WORDING: [&str; 3] = ["summary", "holdMessage", "told"];

#[track_caller]
fn wait_until_nothing_is_lost(what: &str, mut losses: impl FnMut() -> Vec<String>) {
    eventually_ok(what, || Some(losses()).filter(|all| !all.is_empty()).map_or(Ok(()), |all| Err(all.join("\n"))));
}

/// The release called an object in sync that its selector had kept it from looking at.
fn corrected(mut released: Capture) -> Capture {
    released.check["objects"].as_array_mut().unwrap().retain(|object| object["name"] != "unwatched");
    released.check["coverage"]["by_source"]["annotation"] = 8.into();
    released
}

#[test]
fn the_same_scenario_still_produces_all_that_the_release_did() {
    let cluster = Cluster::private(&[]);
    let daemon = scenario::play(&cluster);
    let mut released = corrected(Capture::released());
    // The release also counted a gap that ended after its deadline as healed.
    released.report["rows"][3]["healed"] = 0.into();
    // And it forgot the drift of the Service that was deleted afterwards.
    released.report["rows"][11]["seen"] = 12.into();
    wait_until_nothing_is_lost("all that the release produced", || {
        let today = Capture::take(&cluster, &daemon);
        today.write(&Path::new(env!("CARGO_TARGET_TMPDIR")).join("released"));
        let whole = |capture: &Capture| {
            let records = capture.records.iter().map(|(file, record)| (file.clone(), record["spec"].clone()));
            masked(&json!({"records": records.collect::<Value>(), "check": capture.check, "report": capture.report}))
        };
        [
            lost("", &whole(&released), &whole(&today)),
            lost_lines("the log", &released.log, &today.log),
            lost_lines("the Events", &released.events, &today.events),
            lost_series(&released.metrics, &today.metrics, |_| true),
        ]
        .concat()
    });
}

#[test]
fn the_releases_records_are_taken_over_whole_and_in_silence() {
    let released = corrected(Capture::released());
    let cluster = Cluster::without_crds(&[]);
    parse_yaml(&read(&format!("{FOLDER}/crds.yaml"))).iter().for_each(|crd| cluster.install_crd(crd));
    scenario::install_owner_kinds(&cluster);
    let stored = restore(&cluster, &released);
    let audited = cluster.namespace_named("audited");
    // What the records held and no longer do, apart from the keys that a step is expected to change.
    let lost_from_records = |changed: &[&str]| {
        let now = records(&cluster);
        let losses = stored.iter().flat_map(|(file, record)| {
            let mut spec = record["spec"].clone();
            spec.as_object_mut().unwrap().retain(|key, _| !changed.iter().chain(&WORDING).any(|it| it == key));
            lost(file, &spec, now.get(file).map_or(&Value::Null, |record| &record["spec"]))
        });
        losses.collect::<Vec<_>>()
    };

    assert_eq!(lost("check", &masked(&released.check), &masked(&check(&cluster))), [""; 0]);
    assert_eq!(lost("report", &released.report, &report(&cluster)), [""; 0]);
    scenario::driftwarden(&cluster, &["explain", "-n", "guarded", "svc/paused"]).succeeds().says(&["load test"]);

    let daemon = scenario::start(&cluster);
    // Counters start afresh.
    let is_lasting = |name: &str| !name.contains("_total") && !name.contains("_duration_");
    wait_until_nothing_is_lost("the gauges", || lost_series(&released.metrics, &daemon.metrics(), is_lasting));

    // A record is written only on change, so what was dropped on reading it shows only after one.
    let subject = |record: &Value| {
        let ns = cluster.namespace_named(text(&record["metadata"]["namespace"]));
        let target = &record["spec"]["target"];
        if target["kind"] == "Service" { ns.service(text(&target["name"])) } else { ns.hpa(text(&target["name"])) }
    };
    let of_kind = |kind: &'static str| {
        stored.values().filter(move |record| record["kind"] == kind && subject(record).try_get().is_some())
    };
    assert_eq!(lost_from_records(&[]), [""; 0]);
    for record in of_kind("Baseline") {
        subject(record).merge("labeller", json!({"metadata": {"labels": {"touched": "yes"}}}));
        let label = || cluster.api.object_of(record).field("/spec/seen/metadata/labels/touched");
        eventually_eq(&format!("{} to be rewritten", record["metadata"]["name"]), "yes", label);
    }
    daemon.wait_for_metric("records_pending", &[], 0.0);
    assert_eq!(lost_from_records(&["seen"]), [""; 0]);

    // The release, too, names an unreadable annotation and each namespace's settings again after a start.
    let mut announced = daemon.log();
    announced.retain(|line| line["event"].is_string() && line["kind"] != "Namespace" && line["name"] != "garbled");
    // The release said nothing of undeclared objects.
    let announced: Vec<_> = announced.iter().map(|line| [&line["event"], &line["name"]]).collect();
    assert_eq!(announced, [["undeclared", "unmanaged"]]);

    for record in of_kind("Drift").filter(|record| record["spec"]["target"]["kind"] == "Service") {
        subject(record).merge("some-script", json!({"metadata": {"annotations": {"balancer.example.com/new": "1"}}}));
        let before = &record["spec"];
        let after = eventually_some(&format!("{} to be rewritten", record["metadata"]["name"]), || {
            Some(cluster.api.object_of(record).field("/spec"))
                .filter(|spec| items(&spec["fields"]).len() > items(&before["fields"]).len())
        });
        assert_eq!([&after["id"], &after["since"]], [&before["id"], &before["since"]]);
        for field in items(&before["fields"]) {
            let kept = items(&after["fields"]).iter().find(|kept| kept["path"] == field["path"]);
            assert_eq!(lost(text(&record["metadata"]["name"]), field, kept.unwrap_or(&Value::Null)), [""; 0]);
        }
    }

    // Only the records know the HPA's bound and the deleted Service's address.
    audited.set_mode("revert");
    eventually_eq("the HPA's revert", 8, || audited.hpa("api").field("/spec/maxReplicas"));
    let address = text(&stored["audited.baseline.svc-deleted"]["spec"]["seen"]["spec"]["clusterIP"]);
    eventually_eq("the Service's return", address, || audited.service("deleted").field("/spec/clusterIP"));
}
