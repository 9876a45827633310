//! From the process's start to `/readyz`, and how that grows with the cluster.

use super::memory;
use crate::daemon::Launch;
use crate::fleet::{Fleet, Fleets};
use crate::replay::Replay;
use crate::report::{Table, Target, median};
use crate::source::{BASELINES, Source};

const COPIES: usize = 10;

pub fn run(fleets: &Fleets<'_>) -> Table {
    let mut table = Table::default();
    for source in fleets.settings.applied_sources() {
        measure(&mut table, fleets.of(source), source, Start::Later);
    }
    table
}

/// The sources that need more from the server than the two lists, with their baselines stored.
pub fn restart(fleets: &Fleets<'_>) -> Table {
    let mut table = Table::default();
    for &source in fleets.settings.sources.iter().filter(|source| !source.further_lists().is_empty()) {
        memory::store_baselines(&mut table, fleets.of(source), source);
        measure(&mut table, fleets.of(source), source, Start::Later);
    }
    table
}

#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    /// No baseline is stored yet.
    First,
    Later,
}

pub fn measure(table: &mut Table, fleet: &Fleet<'_>, source: Source, start: Start) {
    let mut more = source.further_lists().to_vec();
    more.retain(|list| start == Start::Later || *list != BASELINES);
    let launch = Launch::on(fleet, source);
    let pair = |_| {
        let ready_after = launch.start().ready_after;
        if start == Start::First && fleet.has_records() {
            fleet.delete_records();
        }
        (ready_after, fleet.time_download(&more))
    };
    let (ours, floor): (Vec<_>, Vec<_>) = (0..fleet.settings.runs(9)).map(pair).unzip();
    table
        .row(format!("Start to `/readyz`, `{source}`, median of {}", ours.len()), median(&ours))
        .beside(format!("downloading its {} lists", 2 + more.len()), median(&floor))
        .target(Target::Times(2.0));
}

pub fn tenfold(fleets: &Fleets<'_>) -> Table {
    let (fleet, count) = (fleets.of(Source::Manifest), fleets.settings.objects());
    let replays = [1, COPIES].map(|copies| (copies, Replay::start(fleet, copies)));
    let mut table = Table::default();
    for source in fleets.settings.applied_sources() {
        let [small, large] = replays.each_ref().map(|(copies, replay)| {
            let launch = Launch::on(fleet, source).kubeconfig(replay.kubeconfig.path()).copies(*copies);
            let start = |_| {
                let daemon = launch.start();
                (daemon.ready_after, daemon.peak_memory())
            };
            let mut runs: Vec<_> = (0..fleets.settings.runs(3)).map(start).collect();
            runs.sort_by_key(|(time, _)| *time);
            runs[runs.len() / 2]
        });
        let (size, peer) = (format!("`{source}`, {} replayed", count * COPIES), format!("{count} replayed"));
        let linear = Target::Times(COPIES as f64);
        table.row(format!("Start to `/readyz`, {size}"), large.0).beside(&peer, small.0).target(linear);
        table.row(format!("Peak memory through start, {size}"), large.1).beside(&peer, small.1).target(linear);
    }
    table.note("Both sizes come from a loopback replay of the real server's lists, not from an API server.");
    table
}
