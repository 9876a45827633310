//! What the webhook adds to a write that it judges and warns of.

use std::time::{Duration, Instant};

use crate::fleet::Fleets;
use crate::report::{Table, Target, median};
use crate::support::webhook::{Webhook, address_of};
use crate::support::{Cluster, hpa, max_replicas};

const WRITES: usize = 300;

pub fn run(_: &Fleets<'_>) -> Table {
    let cluster = Cluster::private(&[]);
    let namespaces = ["plain", "reviewed"].map(|name| cluster.namespace_named(name));
    let scalers = namespaces
        .each_ref()
        .map(|ns| Vec::from_iter((0..WRITES).map(|number| ns.deploy(&hpa(&format!("web-{number}"))))));
    let webhook = Webhook::new(&namespaces[1]);
    let daemon = cluster.daemon().config("mode = 'revert'\nrevert.delay = '1h'").config(&webhook.config).start();
    webhook.register(&address_of(&daemon));

    // In turns, so that both meet the same state of the machine, and each once the daemon's own writes are through.
    let mut times = [Vec::new(), Vec::new()];
    for number in 0..WRITES {
        for (scalers, times) in scalers.iter().zip(&mut times) {
            std::thread::sleep(Duration::from_millis(200));
            let started = Instant::now();
            scalers[number].merge("kubectl-edit", max_replicas(50));
            times.push(started.elapsed());
        }
    }
    daemon.wait_for_metric("drifted", &[], 2.0 * WRITES as f64);
    let named = daemon.log().iter().filter(|line| line["event"] == "detected" && line["user"].is_string()).count();
    assert_eq!(named, WRITES, "every reviewed write has its user");

    let mut table = Table::default();
    table
        .row(format!("A PATCH with the webhook, median of {WRITES}"), median(&times[1]))
        .beside("without it", median(&times[0]))
        .target(Target::Later(Duration::from_millis(2)));
    table
}
