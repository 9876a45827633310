//! Deployments with a manifest each, of the usual size and of ten times that.

use std::time::Duration;

use crate::daemon::Launch;
use crate::fleet::{Fleet, Fleets, Shape, chart, objects};
use crate::report::{Figure, Table, Target};
use crate::source::Source;
use crate::support::Value;

const CONFIG_SYNC_MEBIBYTES: f64 = 452e6 / 1_048_576.0;
const MORE_CONTAINERS: usize = 15;

struct Start {
    peak: Figure,
    /// These two leave out what an empty daemon takes.
    memory: Figure,
    time: Duration,
    /// Of one manifest.
    bytes: usize,
}

pub fn run(fleets: &Fleets<'_>) -> Table {
    let apps = fleets.settings.scaled(2000);
    let shapes: [fn(usize) -> Vec<Value>; 2] =
        [|app| vec![chart::deployment(app, 0, 1)], |app| vec![chart::deployment(app, 0, MORE_CONTAINERS)]];
    let [usual, large] = shapes.map(|app| {
        let fleet = Fleet::load_shape(fleets.settings, Source::Manifest, Shape { apps, app });
        let daemon = Launch::on(&fleet, Source::Manifest).config("deployments", "watch.kinds = ['deploy']").start();
        let (time, peak) = (daemon.cpu_time(), daemon.peak_memory());
        // What a daemon takes with nothing to audit would hide how the rest grows.
        let empty = Launch::on(&fleet, Source::Annotation).config("empty", "watch.kinds = ['ds']").spawn();
        empty.wait_for_message("ready");
        let memory = Figure::Mebibytes(peak.value() - empty.peak_memory().value());
        Start { peak, memory, time: time.saturating_sub(empty.cpu_time()), bytes: objects::yaml(&app(0)[0]).len() }
    });

    let (mut table, linear) = (Table::default(), Target::Times((large.bytes as f64 / usual.bytes as f64).round()));
    table
        .row(format!("Peak memory through a start with {apps} Deployments"), usual.peak)
        .beside("Config Sync, stated", Figure::Mebibytes(CONFIG_SYNC_MEBIBYTES))
        .target(Target::Times(0.1));
    let size = format!("beyond an empty daemon's, with manifests of {} bytes", large.bytes);
    let peer = format!("of {} bytes", usual.bytes);
    table.row(format!("Peak memory {size}"), large.memory).beside(&peer, usual.memory).target(linear);
    table.row(format!("Processor time for the start {size}"), large.time).beside(&peer, usual.time).target(linear);
    table
}
