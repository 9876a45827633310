//! The running watches, and the queue through which their events reach the engine.

use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::cluster::{self, Api, Subscription};
use crate::engine::Engine;
use crate::watch::{WatchEvent, WatchId};

/// Holds a watch back when the engine is busy, rather than buffering its events.
const QUEUE: usize = 64;

pub struct Intake {
    /// Dropping this ends them.
    watches: JoinSet<()>,
    sink: mpsc::Sender<(WatchId, WatchEvent)>,
    pub(super) queue: mpsc::Receiver<(WatchId, WatchEvent)>,
}

impl Intake {
    /// Starts the first lists. The server can prepare them before the daemon runs and reads them.
    pub fn open(api: &Api, engine: &mut Engine) -> Self {
        let (sink, queue) = mpsc::channel(QUEUE);
        let mut intake = Self { watches: JoinSet::new(), sink, queue };
        intake.start_requested(api, engine);
        intake
    }

    pub(super) fn start_requested(&mut self, api: &Api, engine: &mut Engine) {
        for request in engine.take_watch_requests() {
            let stale_after = engine.config().watch.stale_after.to_std();
            self.watches.spawn(cluster::follow(Subscription::new(
                api.clone(),
                request,
                stale_after,
                self.sink.clone(),
            )));
        }
    }
}
