//! Two thousand objects that drift at once.

use super::scene::{Scene, assert_memory_is_bounded, tamper};
use crate::support::fixtures::headless;
use crate::support::{Cluster, Daemon, eventually_eq};

const COUNT: usize = 2000;
const WRITERS: usize = 8;

fn in_parallel(names: &[String], work: impl Fn(&str) + Sync) {
    std::thread::scope(|scope| {
        for share in names.chunks(COUNT / WRITERS) {
            scope.spawn(|| share.iter().for_each(|name| work(name)));
        }
    });
}

/// Waits in steps, so that each deadline measures progress rather than the whole flood. It reads the log, because
/// rendering thousands of series for each poll would slow the daemon down.
fn wait_for_all(daemon: &Daemon, event: &str) {
    let logged = || daemon.log_text().matches(&format!(r#""event":"{event}""#)).count();
    for done in (0..=COUNT).step_by(COUNT / 10) {
        eventually_eq(&format!("more objects to be {event}"), done, || logged().min(done));
    }
}

#[test]
fn two_thousand_drifts_are_all_reported_and_all_reverted() {
    // On the shared server, every other test's lists and watches would pay for these objects.
    let scene = Scene::on(&Cluster::private(&[]), "flood");
    let ns = &scene.ns;
    let names: Vec<_> = (0..COUNT).map(|number| format!("web-{number}")).collect();
    // Headless, because allocating a cluster IP is slow.
    in_parallel(&names, |name| _ = ns.deploy(&headless(name)));
    scene.protect_all();
    let mut daemon = ns.daemon().start();

    daemon.signal("STOP");
    in_parallel(&names, |name| tamper(&ns.service(name)));
    daemon.signal("CONT");
    wait_for_all(&daemon, "detected");
    daemon.wait_for_metric("reverts_total", &[], 30.0);
    eventually_eq("the reverts that are made or waiting", COUNT as f64, || {
        let metrics = daemon.metrics();
        metrics.sum("reverts_total", &[]) + metrics.sum("reverts_waiting", &[])
    });
    assert_memory_is_bounded(&daemon);

    daemon.reconfigure("revert.max_per_minute = 100000");
    wait_for_all(&daemon, "reverted");
    assert_eq!(daemon.metric("reverts_total", &[("result", "reverted")]), COUNT as f64);
    scene.assert_invariants(&daemon, &[]);
}
