//! The requests of a leader that has nothing to do.

use jiff::Timestamp;

use crate::daemon::Launch;
use crate::fleet::Fleets;
use crate::report::{Figure, Table, Target};
use crate::requests::Request;
use crate::source::Source;
use crate::support::eventually;

pub fn run(fleets: &Fleets<'_>) -> Table {
    let (fleet, window) = (fleets.of(Source::Manifest), fleets.settings.idle);
    let account = fleet.account();
    let launch = Launch::on(fleet, Source::Manifest).kubeconfig(account.kubeconfig());
    let daemon = launch.config("leader", "mode = 'revert'\nleader.enabled = true").start();
    eventually("the lease", || daemon.metric("leader") == 1);
    daemon.wait_until_stored();

    let (since, cpu) = (Timestamp::now(), daemon.cpu_time());
    std::thread::sleep(window);
    let (requests, cpu) = (account.requests_since(since), daemon.cpu_time() - cpu);
    let watches = requests.iter().filter(|request| request.verb == "watch").count();
    let leases = requests.iter().filter(|request| request.target.resource == "leases").count();
    let statuses = requests.iter().filter(|request| request.is_for_status()).count();

    let mut table = Table::default();
    let is_other =
        |request: &&Request| request.verb != "watch" && request.target.resource != "leases" && !request.is_for_status();
    let others = Vec::from_iter(requests.iter().filter(is_other));
    for request in &others {
        let after = request.received.duration_since(since);
        table.note(format!("Another request, after {after:#}: {} {}.", request.verb, request.target.resource));
    }
    table
        .row(
            format!("Requests in {} s, other than watches, the Lease and the status", window.as_secs()),
            Figure::Count(others.len()),
        )
        .target(Target::AtMost(Figure::Count(0)));
    table.row("Watches renewed", Figure::Count(watches));
    table.row("Requests for the Lease", Figure::Count(leases));
    table.row("Requests for the status", Figure::Count(statuses)).target(Target::AtMost(Figure::Count(leases)));
    table
        .row("Processor time, with the polling of the manifests", cpu)
        .beside("elapsed", window)
        .target(Target::Times(0.01));
    table
}
