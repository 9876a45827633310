//! The first start on a cluster where every object needs a stored baseline.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::memory;
use super::start::{self, Start};
use crate::daemon::Launch;
use crate::fleet::{Fleets, Kind};
use crate::probe::{BareWatch, Detections};
use crate::report::{Figure, Table, Target};
use crate::source::Source;

const SAMPLES_PER_SCRAPE: usize = 10;

pub fn run(fleets: &Fleets<'_>) -> Table {
    let (fleet, count) = (fleets.of(Source::Baseline), fleets.settings.objects());
    let mut table = Table::default();
    start::measure(&mut table, fleet, Source::Baseline, Start::First);

    let (account, watch) = (fleet.account(), BareWatch::open(fleet, Kind::Service));
    let since = Timestamp::now();
    let daemon = Launch::on(fleet, Source::Baseline).kubeconfig(account.kubeconfig()).start();

    let mut detections = Detections::default();
    let is_storing = |index: &usize| !index.is_multiple_of(SAMPLES_PER_SCRAPE) || daemon.metric("records_pending") > 0;
    for index in (0..fleets.settings.scaled(1000)).take_while(is_storing) {
        // Spread over the objects, so that some have their baseline stored and some still wait for it.
        detections.sample(&daemon, &watch, &fleet.subject(Kind::Service, index * 97));
    }
    daemon.wait_until_stored();

    let mut writes = account.requests_since(since);
    writes.retain(|request| request.is_write() && ["baselines", "drifts"].contains(&request.target.resource.as_str()));
    let baselines = Vec::from_iter(writes.iter().filter(|write| write.target.resource == "baselines"));
    assert!(baselines.len() >= count, "only {} baselines were written", baselines.len());
    let storing = baselines[baselines.len() - 1].received.duration_since(baselines[0].received).unsigned_abs();
    let span = writes[writes.len() - 1].received.duration_since(writes[0].received).unsigned_abs();
    let mut by_second = BTreeMap::new();
    writes.iter().for_each(|write| *by_second.entry(write.received.as_second()).or_default() += 1);
    let busiest: u32 = by_second.into_values().max().expect("a write");

    detections.report(&mut table, " while storing");
    table.row(format!("Time to store {count} baselines"), storing);
    table.row("Record writes", Figure::Count(writes.len())).beside("objects", Figure::Count(count));
    table
        .row("Record writes, mean rate", Figure::PerSecond((writes.len() - 1) as f64 / span.as_secs_f64()))
        .target(Target::AtMost(Figure::PerSecond(100.0)));
    table.row("Record writes in the busiest second", Figure::PerSecond(busiest.into()));
    memory::report(&mut table, "Peak memory", &daemon);
    table
}
