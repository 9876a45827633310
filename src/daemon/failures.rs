//! Counts the daemon's own failures, and logs each once with what it costs.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::{Discriminant, discriminant};
use std::time::Duration;

use tokio::time::Instant;

use crate::cluster::Error;
use crate::engine::Rewind;
use crate::serve::{Component, Metrics};
use crate::watch::{Health, Topic, WatchEvent, WatchId};

/// How long until a failure that goes on is logged again.
const REPEAT_AFTER: Duration = Duration::from_secs(600);

pub struct Failures {
    lacks_history: bool,
    watches: BTreeMap<WatchId, Discriminant<Health>>,
    /// Each component and status code that has been logged since `logged_since`.
    logged: BTreeSet<(usize, Option<u16>)>,
    logged_since: Instant,
}

impl Failures {
    pub fn new() -> Self {
        Self { lacks_history: false, watches: BTreeMap::new(), logged: BTreeSet::new(), logged_since: Instant::now() }
    }

    pub fn on_watch_event(&mut self, id: &WatchId, event: &WatchEvent, metrics: &Metrics) {
        match event {
            WatchEvent::Failed(health) => {
                let is_new = self.watches.insert(id.clone(), discriminant(health)) != Some(discriminant(health));
                if is_new {
                    log_watch_failure(id, health);
                }
                match health {
                    // The roles of an earlier release lack this right, and an upgrade alone must not raise an alert.
                    Health::Forbidden if id.topic == Topic::Pauses => {}
                    Health::Forbidden if is_new => metrics.count_error(Component::Forbidden),
                    Health::Stale(_) => metrics.count_error(Component::Watch),
                    _ => {}
                }
            }
            WatchEvent::Contact if self.watches.remove(id).is_some() => tracing::info!("watching {id}"),
            _ => {}
        }
    }

    pub fn on_rewind(&self, Rewind { watch, from, to }: &Rewind, metrics: &Metrics) {
        metrics.count_error(Component::Watch);
        tracing::warn!(
            "the resourceVersion of {watch} has gone back from {from} to {to}, as after a restore of etcd; starting \
             afresh from the objects and records that the cluster holds now"
        );
    }

    /// An upgrade brings neither the CRD nor the right, and must not raise an alert by itself.
    pub fn on_history_error(&mut self, error: &Error, metrics: &Metrics) {
        if !error.is_not_found() && error.missing_right().is_none() {
            self.on_error(Component::History, error, metrics);
        } else if !std::mem::replace(&mut self.lacks_history, true) {
            let advice = if error.is_not_found() { "; run `driftwarden crds | kubectl apply -f -`" } else { "" };
            tracing::warn!("no history is kept in the cluster: {error}{advice}");
        }
    }

    pub fn on_error(&mut self, component: Component, error: &Error, metrics: &Metrics) {
        metrics.count_error(component);
        if self.logged_since.elapsed() > REPEAT_AFTER {
            self.logged.clear();
            self.logged_since = Instant::now();
        }
        if self.logged.insert((component as usize, error.code())) {
            log_failure(component, error);
            if error.is_forbidden() {
                metrics.count_error(Component::Forbidden);
            }
        }
    }
}

/// Says that a watch has failed, and what that costs.
fn log_watch_failure(id: &WatchId, health: &Health) {
    let consequence = match (&id.topic, health) {
        (_, Health::Stale(_)) => "what rests on it is unknown and not reverted until it is back",
        (Topic::Objects(_), _) => "they are not audited",
        (Topic::Autoscalers, _) => "an HPA's scaling may show as drift, and no count of replicas is reverted",
        (Topic::Namespaces, _) => "mode labels and namespace pauses are not seen, so nothing is reverted",
        (Topic::Pauses, _) => "the pauses in the ConfigMap driftwarden-pauses are not seen; those in annotations are",
        (Topic::Releases, _) => {
            "Helm's objects fall through to the next source; `helm = false` under [intent] silences this"
        }
        (Topic::Records(_), _) => {
            "state stays in memory, so a restart loses baselines, the age of drift and the report; see `driftwarden crds`"
        }
        (Topic::Related(_), Health::NotServed) => return tracing::debug!("the server has no {id}"),
        (Topic::Related(_), _) => "their children are judged without them",
    };
    tracing::warn!("cannot watch {id} ({health}): {consequence}");
}

fn log_failure(component: Component, error: &Error) {
    let consequence = match component {
        Component::Record => "a record cannot be written, so a restart loses that baseline or the age of that drift",
        Component::History => "the history cannot be written or evicted",
        Component::Lease => "the Lease cannot be renewed or taken",
        _ => "an Event cannot be published",
    };
    tracing::warn!("{consequence}: {error}");
}
