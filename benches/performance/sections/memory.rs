//! Peak resident memory under each source of intent, through a start and a relist.

use crate::daemon::{Daemon, Launch};
use crate::fleet::{Fleet, Fleets};
use crate::relist::Relist;
use crate::report::{Figure, Table, Target, progress};
use crate::source::Source;
use crate::support::eventually;

pub fn run(fleets: &Fleets<'_>) -> Table {
    let mut table = Table::default();
    for &source in &fleets.settings.sources {
        let fleet = fleets.of(source);
        store_baselines(&mut table, fleet, source);
        let account = fleet.account();
        let mut daemon = Launch::on(fleet, source).kubeconfig(account.kubeconfig()).start();
        let at_start = daemon.peak_memory();
        Relist::force(fleet, &account, &mut daemon).wait_until_listed();
        eventually("every watch to be up again", || daemon.metric("ready") == 1);
        daemon.wait_until_quiet();
        progress(format!(
            "memory: {source} peaks at {at_start} by readiness and {} by the relist",
            daemon.peak_memory()
        ));
        report(&mut table, &format!("Peak, `{source}`, start and relist"), &daemon);
    }
    table.note(
        "The kube-state-metrics 2.18 figure is a stated baseline, not measured in this run: on 12,000 such objects \
         it peaks at 129 to 150 MiB and settles at 73.",
    );
    table
}

/// Makes the first start, unless the source stores nothing or an earlier section has made it.
pub fn store_baselines(table: &mut Table, fleet: &Fleet<'_>, source: Source) {
    if source.is_stored() && !fleet.has_records() {
        let daemon = Launch::on(fleet, source).start();
        daemon.wait_until_stored();
        report(table, &format!("Peak, `{source}`, first start, storing baselines"), &daemon);
    }
}

pub fn report(table: &mut Table, measure: &str, daemon: &Daemon) {
    table
        .row(measure, daemon.peak_memory())
        .beside("kube-state-metrics, stated", Figure::Mebibytes(129.0))
        .target(Target::AtMost(Figure::Mebibytes(40.0)));
}
