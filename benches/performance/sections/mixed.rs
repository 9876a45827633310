//! A large cluster of many kinds, all audited.

use std::path::PathBuf;
use std::time::Duration;

use super::check::{self, Files};
use super::stalls;
use crate::daemon::Launch;
use crate::fleet::{Fleet, Fleets, Kind, Shape, chart, concurrently, objects};
use crate::probe::{BareWatch, Detections};
use crate::report::{Figure, Table, Target, median, progress};
use crate::settings::SERVICES_PER_HPA;
use crate::source::Source;
use crate::support::api::runtime;

const CONFIG: &str = "watch.kinds = ['@all']\n";
/// `check -f` gets the first fifth of the releases.
const SAMPLED: usize = 5;

fn load<'a>(fleets: &Fleets<'a>) -> Fleet<'a> {
    let shape = Shape { apps: fleets.settings.scaled(50_000 / chart::OBJECTS), app: chart::release };
    Fleet::load_shape(fleets.settings, Source::Helm, shape)
}

pub fn launch<'a>(fleet: &'a Fleet<'a>) -> Launch<'a> {
    Launch::on(fleet, Source::Helm).config("mixed", CONFIG)
}

pub fn run(fleets: &Fleets<'_>) -> Table {
    let (fleet, mut table) = (fleets.mixed.get_or_init(|| load(fleets)), Table::default());
    start(&mut table, fleet);
    detect_in_a_flood(&mut table, fleet);
    stalls::measure(&mut table, fleet, CONFIG);
    let (folder, objects) = sample(fleet);
    let files = Files { folder: &folder, objects, manager: objects::HELM };
    check::measure(&mut table, fleet, &files, &["--kinds", "@all"]).target(Target::TimesFaster(50.0));
    table
}

fn start(table: &mut Table, fleet: &Fleet<'_>) {
    let lists = [&chart::LISTS[..], Source::Helm.further_lists()].concat();
    let once = |_| {
        let daemon = launch(fleet).start();
        let measured = (daemon.ready_after, daemon.peak_memory());
        drop(daemon);
        let download = fleet.time_download(&lists);
        progress(format!("mixed: ready after {:.2?} with {}, beside {download:.2?}", measured.0, measured.1));
        (measured, download)
    };
    let ((ours, peaks), floor): ((Vec<Duration>, Vec<_>), Vec<_>) = (0..fleet.settings.runs(3)).map(once).unzip();
    table
        .row(format!("Start to `/readyz`, {} objects, median of {}", fleet.shape.objects(), ours.len()), median(&ours))
        .beside(format!("downloading its {} lists", 2 + lists.len()), median(&floor))
        .target(Target::Times(2.0));
    let sizes =
        lists.into_iter().chain([Kind::Service.path()]).map(|path| runtime().block_on(fleet.download(path)).len());
    table
        .row("Peak memory through the last start", peaks[peaks.len() - 1])
        .beside("the lists as JSON", Figure::Mebibytes(sizes.sum::<usize>() as f64 / f64::from(1 << 20)))
        .target(Target::Times(0.33));
}

fn detect_in_a_flood(table: &mut Table, fleet: &Fleet<'_>) {
    let (daemon, watch) = (launch(fleet).start(), BareWatch::open(fleet, Kind::Service));
    let update = |round: usize| {
        let deployment = chart::deployment(round / chart::DEPLOYMENTS, round % chart::DEPLOYMENTS, 1);
        chart::report_progress(&fleet.cluster.api.object_of(&deployment), round);
    };
    let mut detections = Detections::default();
    std::thread::scope(|scope| {
        let flood = scope.spawn(|| concurrently(fleet.shape.apps * chart::DEPLOYMENTS, update));
        for app in (0..fleet.shape.apps).take_while(|app| *app == 0 || !flood.is_finished()) {
            detections.sample(&daemon, &watch, &fleet.subject(Kind::Service, app * SERVICES_PER_HPA));
        }
    });
    detections.report(table, " while every Deployment's status changes");
}

/// A folder with a file for each sampled release, and how many objects those have.
fn sample(fleet: &Fleet<'_>) -> (PathBuf, usize) {
    let (folder, apps) = (fleet.cluster.folder().join("sample"), fleet.shape.apps.div_ceil(SAMPLED));
    std::fs::create_dir_all(&folder).expect("create the folder");
    for app in 0..apps {
        let text = String::from_iter(chart::release(app).iter().map(|it| format!("---\n{}", objects::yaml(it))));
        std::fs::write(folder.join(objects::app_name(app)).with_extension("yaml"), text).expect("write a manifest");
    }
    (folder, apps * chart::OBJECTS)
}
