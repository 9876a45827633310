//! Deployments with a manifest each, of the usual size and of ten times that.

use crate::daemon::Launch;
use crate::fleet::{Fleet, Fleets, Shape, chart, objects};
use crate::report::{Figure, Table, Target};
use crate::source::Source;
use crate::support::Value;

const CONFIG_SYNC_MEBIBYTES: f64 = 452e6 / 1_048_576.0;
const MORE_CONTAINERS: usize = 15;

pub fn run(fleets: &Fleets<'_>) -> Table {
    let apps = fleets.settings.scaled(2000);
    let shapes: [fn(usize) -> Vec<Value>; 2] =
        [|app| vec![chart::deployment(app, 0, 1)], |app| vec![chart::deployment(app, 0, MORE_CONTAINERS)]];
    let [usual, large] = shapes.map(|app| {
        let fleet = Fleet::load_shape(fleets.settings, Source::Manifest, Shape { apps, app });
        let daemon = Launch::on(&fleet, Source::Manifest).config("deployments", "watch.kinds = ['deploy']").start();
        (daemon.cpu_time(), daemon.peak_memory(), objects::yaml(&app(0)[0]).len())
    });

    let (mut table, linear) = (Table::default(), Target::Times((large.2 as f64 / usual.2 as f64).round()));
    table
        .row(format!("Peak memory through a start with {apps} Deployments"), usual.1)
        .beside("Config Sync, stated", Figure::Mebibytes(CONFIG_SYNC_MEBIBYTES))
        .target(Target::Times(0.1));
    let (size, peer) = (format!("manifests of {} bytes", large.2), format!("of {} bytes", usual.2));
    table.row(format!("The same with {size}"), large.1).beside(&peer, usual.1).target(linear);
    table.row(format!("Processor time for the start, with {size}"), large.0).beside(&peer, usual.0).target(linear);
    table
}
