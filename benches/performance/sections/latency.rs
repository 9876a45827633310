//! How soon an edit is logged, and how soon it is undone.

use std::time::Instant;

use crate::daemon::{EAGER_REVERTS, Launch};
use crate::fleet::{Fleets, Kind};
use crate::probe::{BETWEEN_SAMPLES, BareWatch, Detections};
use crate::report::{Table, Target, median};
use crate::source::Source;

const BATCH: usize = 30;

pub fn detect(fleets: &Fleets<'_>) -> Table {
    let fleet = fleets.of(Source::Manifest);
    let (daemon, watch) = (Launch::on(fleet, Source::Manifest).start(), BareWatch::open(fleet, Kind::Service));
    let mut detections = Detections::default();
    for index in 0..fleets.settings.scaled(1000) {
        detections.sample(&daemon, &watch, &fleet.subject(Kind::Service, index));
    }
    drop(daemon);
    fleet.delete_records();
    let mut table = Table::default();
    detections.report(&mut table, "");
    table
}

pub fn revert(fleets: &Fleets<'_>) -> Table {
    let (fleet, samples) = (fleets.of(Source::Manifest), fleets.settings.scaled(300));
    let subjects: Vec<_> = (0..samples).map(|index| fleet.subject(Kind::Service, index)).collect();
    let watch = BareWatch::open(fleet, Kind::Service);

    // The two take turns, since a shared machine's speed changes by the minute.
    let (mut round_trips, mut restorations) = (Vec::new(), Vec::new());
    for batch in subjects.chunks(BATCH) {
        // With no daemon running, so that its reaction does not slow the floor.
        for subject in batch {
            let sent = Instant::now();
            subject.edit();
            round_trips.push(sent.elapsed());
            subject.undo();
            watch.saw(subject, &subject.declared);
            std::thread::sleep(BETWEEN_SAMPLES);
        }
        let daemon = Launch::on(fleet, Source::Manifest).config("revert", EAGER_REVERTS).start();
        for subject in batch {
            let sent = Instant::now();
            subject.edit();
            watch.saw(subject, &subject.edited);
            restorations.push(watch.saw(subject, &subject.declared) - sent);
            daemon.log.wait("the revert", |line| line["event"] == "reverted" && line["name"] == subject.object.name());
            std::thread::sleep(BETWEEN_SAMPLES);
        }
        daemon.wait_until_stored();
    }
    fleet.delete_records();

    let mut table = Table::default();
    table
        .row(format!("Edit to restored, `delay = \"0s\"`, p50 of {samples}"), median(&restorations))
        .beside("one PATCH round trip; the floor is 2×", median(&round_trips))
        .target(Target::Times(3.0));
    table
}
