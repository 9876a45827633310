//! Status updates of HPAs, as fast as the server takes them.

use std::process::Stdio;
use std::time::Instant;

use jiff::Timestamp;

use crate::daemon::Launch;
use crate::fleet::{Fleets, Kind, concurrently, objects};
use crate::machine;
use crate::probe::{BareWatch, Detections};
use crate::report::{Figure, Table, Target};
use crate::source::Source;
use crate::support::command::{Process, isolated};
use crate::support::{eventually, tool};

pub fn run(fleets: &Fleets<'_>) -> Table {
    let (fleet, updates) = (fleets.of(Source::Annotation), fleets.settings.scaled(10_000));
    let update = |round| objects::report_load(&fleet.subject(Kind::Hpa, round).object, round);
    let account = fleet.account();
    // With no manifests to poll, all the processor time is the flood's.
    let daemon = Launch::on(fleet, Source::Annotation).kubeconfig(account.kubeconfig()).start();

    let received = fleet.cluster.folder().join("flood.json");
    let mut kubectl = isolated(tool("kubectl"));
    kubectl.env("KUBECONFIG", fleet.cluster.kubeconfig()).args(["get", "--raw", &fleet.watch_path(Kind::Hpa)]);
    kubectl.stdin(Stdio::null()).stdout(std::fs::File::create(&received).expect("create the file"));
    let peer = Process(kubectl.spawn().expect("start kubectl"));
    update(0);
    eventually("kubectl's watch", || received.metadata().is_ok_and(|file| file.len() > 0));

    let cpu = || [daemon.cpu_time(), machine::cpu_time(peer.0.id())];
    let (since, started, before) = (Timestamp::now(), Instant::now(), cpu());
    concurrently(updates, |round| update(1 + round));
    let (rate, after) = (updates as f64 / started.elapsed().as_secs_f64(), cpu());
    let [ours, theirs] = [0, 1].map(|index| (after[index] - before[index]) / updates as u32);
    drop(peer);

    let (mut table, none) = (Table::default(), Target::AtMost(Figure::Count(0)));
    table
        .row(format!("Processor time for each of {updates} updates, at {}", Figure::PerSecond(rate)), ours)
        .beside("a watch by `kubectl get --raw`", theirs);
    table.row("Drifts reported", Figure::Count(daemon.metric("drift_detected_total"))).target(none);
    let requests = account.requests_since(since);
    let writes = requests.iter().filter(|request| request.is_write() && !request.is_for_status()).count();
    table.row("Writes, other than the daemon's status", Figure::Count(writes)).target(none);

    let (watch, mut detections) = (BareWatch::open(fleet, Kind::Hpa), Detections::default());
    std::thread::scope(|scope| {
        let flood = scope.spawn(|| concurrently(updates, |round| update(1 + updates + round)));
        for index in (0..).take_while(|index| *index == 0 || !flood.is_finished()) {
            detections.sample(&daemon, &watch, &fleet.subject(Kind::Hpa, index));
        }
    });
    detections.report(&mut table, " during a second flood");
    drop(daemon);
    fleet.delete_records();
    table
}
