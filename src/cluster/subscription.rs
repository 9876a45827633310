//! One collection that the engine wants to know of, and the queue that takes its events there.

use std::time::Duration;

use kube::core::params::ListParams;
use tokio::sync::mpsc::Sender;

use super::api::Api;
use super::error::Error;
use crate::intent::helm;
use crate::revert::PauseList;
use crate::watch::{Health, Topic, WatchEvent, WatchId, WatchRequest};

/// The least time from one watch to the next, so that a proxy that closes each at once cannot make us spin.
pub(super) const WATCH_SPACING: Duration = Duration::from_millis(250);

pub struct Subscription {
    pub(super) api: Api,
    pub(super) request: WatchRequest,
    /// How long a watch may be silent.
    pub(super) stale_after: Duration,
    sink: Sender<(WatchId, WatchEvent)>,
}

impl Subscription {
    pub fn new(api: Api, request: WatchRequest, stale_after: Duration, sink: Sender<(WatchId, WatchEvent)>) -> Self {
        Self { api, request, stale_after, sink }
    }

    /// `None` for the whole cluster.
    pub(super) fn namespace(&self) -> Option<&str> {
        self.request.id.namespace.as_deref()
    }

    /// The selectors of its lists and watches. A role that names one object allows only a request that selects it.
    pub(super) fn list_params(&self) -> ListParams {
        match self.request.id.topic {
            Topic::Releases => ListParams::default().labels(helm::SELECTOR),
            Topic::Pauses => ListParams::default().fields(&format!("metadata.name={}", PauseList::NAME)),
            _ => ListParams::default(),
        }
    }

    /// How long a list may be silent.
    pub(super) fn list_timeout(&self) -> Duration {
        self.stale_after.clamp(Duration::from_secs(5), Duration::from_secs(60))
    }

    /// The `timeoutSeconds` of a watch. Its end is the only sign of life of a collection in which nothing changes.
    pub(super) fn watch_seconds(&self) -> u32 {
        u32::try_from(self.stale_after.as_secs() / 3).unwrap_or(u32::MAX).max(1)
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.sink.is_closed()
    }

    pub(super) async fn send(&self, event: WatchEvent) {
        // The receiver is dropped only when the process is ending.
        _ = self.sink.send((self.request.id.clone(), event)).await;
    }

    pub(super) async fn send_failure(&self, error: &Error) {
        let health = match error.code() {
            Some(403) => Health::Forbidden,
            Some(404) => Health::NotServed,
            _ => Health::Stale(error.to_string()),
        };
        self.send(WatchEvent::Failed(health)).await;
    }
}
