//! Peak resident memory under each source of intent, through a start and a relist.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::daemon::{Daemon, Launch};
use crate::fleet::{Fleet, Fleets};
use crate::report::{Figure, Table, Target, progress};
use crate::requests::Account;
use crate::source::Source;
use crate::support::{eventually, eventually_eq, json};

pub fn run(fleets: &Fleets<'_>) -> Table {
    let mut table = Table::default();
    for &source in &fleets.settings.sources {
        let fleet = fleets.of(source);
        store_baselines(&mut table, fleet, source);
        let account = fleet.account();
        let mut daemon = Launch::on(fleet, source).kubeconfig(account.kubeconfig()).start();
        let at_start = daemon.peak_memory();
        Relist::force(fleet, &account, &mut daemon).wait_until_listed();
        eventually("the relist to be judged", || daemon.metric("ready") == 1);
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

pub struct Relist<'a> {
    account: &'a Account,
    resources: BTreeSet<String>,
    since: Timestamp,
}

impl<'a> Relist<'a> {
    /// A restarted API server has no history, so it answers every resumed watch with 410 Gone.
    pub fn force(fleet: &Fleet<'_>, account: &'a Account, daemon: &mut Daemon) -> Self {
        let watched = || listed_then_watched(account, Timestamp::UNIX_EPOCH);
        // The audit log has the request for a watch by the time that it is up.
        eventually("the first watches", || {
            let metrics = daemon.metrics();
            metrics.sum("watch_up", &[]) == metrics.series("watch_up", &[]).len() as f64
        });
        let resources = watched();
        // Stopped meanwhile, the daemon meets the server only once that is ready, and so lists everything at once.
        daemon.process.signal("STOP");
        let since = Timestamp::now();
        // A write that no watch reports puts the store ahead of every version that the daemon has heard of.
        let metadata = json!({"name": "restart", "namespace": "default"});
        let mark = json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"at": since}});
        fleet.cluster.api.apply("bench", &mark);
        fleet.cluster.kill_api_server();
        fleet.cluster.start_api_server();
        daemon.process.signal("CONT");
        Self { account, resources, since }
    }

    pub fn wait_until_listed(&self) {
        let missing =
            || Vec::from_iter(self.resources.difference(&listed_then_watched(self.account, self.since)).cloned());
        eventually_eq("every list to be read again", Vec::<String>::new(), missing);
    }
}

/// The resources whose latest list has ended, as the watch after it shows.
fn listed_then_watched(account: &Account, since: Timestamp) -> BTreeSet<String> {
    let (mut listed, mut watched) = (BTreeSet::new(), BTreeSet::new());
    for request in account.requests_since(since) {
        let resource = request.target.resource;
        if request.verb == "list" {
            watched.remove(&resource);
            listed.insert(resource);
        } else if request.verb == "watch" && listed.contains(&resource) {
            watched.insert(resource);
        }
    }
    watched
}
