//! The running watches, and the queue through which their events reach the engine.

use std::collections::BTreeMap;

use tokio::sync::mpsc;
use tokio::task::{AbortHandle, JoinSet};

use crate::cluster::{self, Api, Subscription};
use crate::engine::Engine;
use crate::watch::{WatchEvent, WatchId};

/// Holds a watch back when the engine is busy, rather than buffering its events.
const QUEUE: usize = 64;

pub struct Intake {
    /// Dropping this ends them.
    watches: JoinSet<()>,
    running: BTreeMap<WatchId, AbortHandle>,
    sink: mpsc::Sender<(WatchId, WatchEvent)>,
    pub(super) queue: mpsc::Receiver<(WatchId, WatchEvent)>,
}

impl Intake {
    /// Starts the first lists. The server can prepare them before the daemon runs and reads them.
    pub fn open(api: &Api, engine: &mut Engine) -> Self {
        let (sink, queue) = mpsc::channel(QUEUE);
        let mut intake = Self { watches: JoinSet::new(), running: BTreeMap::new(), sink, queue };
        intake.start_requested(api, engine);
        intake
    }

    /// A watch that is requested again replaces the one that runs.
    pub(super) fn start_requested(&mut self, api: &Api, engine: &mut Engine) {
        for request in engine.take_watch_requests() {
            let (id, stale_after) = (request.id.clone(), engine.config().watch.stale_after.to_std());
            let subscription = Subscription::new(api.clone(), request, stale_after, self.sink.clone());
            if let Some(replaced) = self.running.insert(id, self.watches.spawn(cluster::follow(subscription))) {
                replaced.abort();
            }
        }
    }

    /// Stops the watches of kinds that the server no longer has.
    pub(super) fn stop_ended(&mut self, engine: &Engine) {
        self.running.extract_if(.., |id, _| engine.has_ended(id)).for_each(|(_, watch)| watch.abort());
        while self.watches.try_join_next().is_some() {}
    }
}
