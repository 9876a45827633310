//! Makes a daemon list everything again, as it must after a long loss of its watches.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::daemon::Daemon;
use crate::fleet::Fleet;
use crate::requests::Account;
use crate::support::{eventually, eventually_eq, json};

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
        assert!(resources.contains("services"), "the audit log has watches only of {resources:?}");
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
