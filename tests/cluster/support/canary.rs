//! Showing that a daemon did not revert something, without waiting on a clock.

use serde_json::json;

use super::api::Object;
use super::daemon::DaemonBuilder;
use super::fixtures::service;
use super::namespace::Namespace;
use super::wait::eventually_eq;

/// A Service in a `revert` namespace of its own. Namespaces take turns in the order their reverts fall due, so once a
/// later edit of the canary has been undone, every namespace with drift that was reported before has had its turn.
pub struct Canary {
    pub namespace: Namespace,
    service: Object,
}

impl Canary {
    pub fn beside(other: &Namespace) -> Self {
        let namespace = other.cluster.namespace("canary");
        namespace.set_mode("revert");
        Self { service: namespace.deploy(&service("canary")), namespace }
    }

    /// A daemon that watches these namespaces and the canary's.
    pub fn daemon(&self, namespaces: &[&Namespace]) -> DaemonBuilder {
        let names: Vec<_> = namespaces.iter().chain([&&self.namespace]).map(|ns| &ns.name).collect();
        self.namespace.cluster.daemon().config(&format!("watch.namespaces = {names:?}"))
    }

    /// Edits the canary and waits until that is undone.
    #[track_caller]
    pub fn wait_for_a_revert(&self) {
        self.service.edit(json!({"spec": {"sessionAffinity": "ClientIP"}}));
        eventually_eq("the canary's revert", "None", || self.service.field("/spec/sessionAffinity"));
    }
}
