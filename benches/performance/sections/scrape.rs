//! The cost of `/metrics` while many objects have drifted.

use std::time::{Duration, Instant};

use crate::daemon::Launch;
use crate::fleet::{Fleets, Kind, concurrently};
use crate::report::{Figure, Table, Target, median};
use crate::source::Source;
use crate::support::eventually_eq;

const SCRAPES: usize = 51;
const PEER: &str = "kube-state-metrics, stated";

pub fn run(fleets: &Fleets<'_>) -> Table {
    let (fleet, drifted) = (fleets.of(Source::Manifest), fleets.settings.scaled(1000));
    // Spread over all the namespaces, since each one adds series.
    let subject = |index| fleet.subject(Kind::Service, index * (fleets.settings.services / drifted));
    let daemon = Launch::on(fleet, Source::Manifest).start();
    concurrently(drifted, |index| subject(index).edit());
    eventually_eq("the drifted objects", drifted, || daemon.metric("drifted"));
    daemon.wait_until_stored();

    let scrape = |_| {
        let started = Instant::now();
        let bytes = daemon.scrape().len();
        (started.elapsed(), bytes)
    };
    let (times, sizes): (Vec<_>, Vec<_>) = (0..SCRAPES).map(scrape).unzip();
    drop(daemon);
    concurrently(drifted, |index| subject(index).undo());
    fleet.delete_records();

    let mut table = Table::default();
    table
        .row(format!("Time with {drifted} drifted objects, median of {SCRAPES}"), median(&times))
        .beside(PEER, Duration::from_millis(53))
        .target(Target::Times(0.1));
    table
        .row("Size, uncompressed", Figure::Megabytes(sizes[0] as f64 / 1e6))
        .beside(PEER, Figure::Megabytes(6.4))
        .target(Target::Times(0.1));
    table.note("The kube-state-metrics figures are a stated baseline, not measured in this run.");
    table
}
