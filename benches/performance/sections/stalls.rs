//! The longest time for which the event loop does not answer.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::daemon::Launch;
use crate::fleet::Fleet;
use crate::relist::Relist;
use crate::report::{Figure, Table, Target};
use crate::source::Source;
use crate::support::eventually;
use crate::support::metrics::http_get;

const BETWEEN_PROBES: Duration = Duration::from_millis(10);

pub fn measure(table: &mut Table, fleet: &Fleet<'_>, config: &str) {
    let (account, config) = (fleet.account(), format!("{config}leader.enabled = true\n"));
    let launch = |text: &str| Launch::on(fleet, Source::Helm).kubeconfig(account.kubeconfig()).config("stalls", text);
    let mut report = |occasion: &str, stall: Duration| {
        table.row(format!("Longest stall through {occasion}"), stall).target(Target::AtMost(Figure::Seconds(0.1)));
    };

    let starting = launch(&config).spawn();
    let address = starting.address.clone();
    let (mut leader, stall) = slowest_answer(&address, || {
        starting.wait_for_message("ready");
        starting
    });
    report("a start", stall);

    let reload = || {
        // That rewrites the file.
        _ = launch(&format!("{config}revert.delay = '11s'\n"));
        leader.wait_for_message("reloaded the configuration");
        leader.wait_until_quiet();
    };
    report("a reload of the configuration", slowest_answer(&address, reload).1);

    let relist = Relist::force(fleet, &account, &mut leader);
    let relisted = || {
        relist.wait_until_listed();
        leader.wait_until_quiet();
    };
    report("a relist", slowest_answer(&address, relisted).1);
    let peak = leader.peak_memory();

    eventually("the Lease", || leader.metric("leader") == 1);
    let standby = launch(&config).spawn();
    standby.wait_for_message("ready");
    let failover = || {
        leader.process.signal("TERM");
        eventually("the standby to lead", || standby.metric("leader") == 1);
        standby.wait_until_quiet();
    };
    report("a failover", slowest_answer(&standby.address, failover).1);
    table.row("Peak memory through a start, a reload and a relist", peak);
}

/// The event loop itself answers `/healthz`. The time includes the wait for a core, so it is an upper bound.
fn slowest_answer<T>(address: &str, work: impl FnOnce() -> T) -> (T, Duration) {
    let (is_working, stop) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        let prober = scope.spawn(move || {
            let mut slowest = Duration::ZERO;
            while stop.recv_timeout(BETWEEN_PROBES) == Err(RecvTimeoutError::Timeout) {
                let sent = Instant::now();
                assert_eq!(http_get(address, "/healthz").expect("the daemon answers").0, 200);
                slowest = slowest.max(sent.elapsed());
            }
            slowest
        });
        let result = work();
        drop(is_working);
        (result, prober.join().expect("the probes succeed"))
    })
}
