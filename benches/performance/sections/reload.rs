//! What one changed file costs among all the manifests.

use std::time::Instant;

use crate::daemon::Launch;
use crate::fleet::{Fleets, objects};
use crate::report::{Figure, Table, Target, median};
use crate::source::Source;
use crate::support::namespace::replace_file;
use crate::support::{max_replicas, with};

/// Even, so that the file ends as it began.
const CHANGES: u32 = 6;

pub fn run(fleets: &Fleets<'_>) -> Table {
    let fleet = fleets.of(Source::Manifest);
    let original = objects::hpa(0);
    let file = fleet.manifests(1)[0].join(objects::file(&original));
    let versions = [with(original.clone(), max_replicas(50)), original];
    let daemon = Launch::on(fleet, Source::Manifest).start();
    let cpu_at_start = daemon.cpu_time();

    let change = |version| {
        let written = Instant::now();
        replace_file(&file, &objects::yaml(version));
        let (logged, line) = daemon.log.wait("the reload", |line| line["message"] == "reloaded manifests");
        (logged - written, line["objects"].as_u64().expect("a count of objects") as usize)
    };
    let (delays, counts): (Vec<_>, Vec<_>) = versions.iter().cycle().take(CHANGES as usize).map(change).unzip();
    let cpu = (daemon.cpu_time() - cpu_at_start) / CHANGES;

    let mut table = Table::default();
    table
        .row("Objects handed on to be judged again", Figure::Count(counts.into_iter().max().expect("a change")))
        .beside("manifests", Figure::Count(fleets.settings.objects()))
        .target(Target::AtMost(Figure::Count(1)));
    table.row("Processor time for a change, with its poll", cpu).beside("the start", cpu_at_start);
    table.row(format!("Write to reloaded, just after a poll, median of {CHANGES}"), median(&delays));
    table
}
