//! Decides when the history in the cluster is brought back within its limits. It holds a count for each namespace.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::time::Instant;

use super::Message;
use crate::cluster::{Api, Error, history};
use crate::config::{self, Config};

/// The least time between two passes, which lets a flood's entries go in batches.
const SPACING: Duration = Duration::from_secs(1);
const AFTER_A_FAILURE: Duration = Duration::from_secs(30);
const LONGEST_PERIOD: Duration = Duration::from_secs(3600);

pub type Counts = BTreeMap<String, usize>;

pub struct Evictor {
    limits: config::History,
    places: watch::Receiver<Vec<Option<String>>>,
    /// It may be too high, which only brings a pass forward.
    counts: Counts,
    /// The counts at the start of the pass under way, for the namespaces that it covers.
    running: Option<Counts>,
    not_before: Instant,
    next_full_pass: Instant,
}

impl Evictor {
    pub fn new(config: &Config, places: watch::Receiver<Vec<Option<String>>>) -> Self {
        let (limits, now) = (config.history.clone(), Instant::now());
        Self { limits, places, counts: Counts::new(), running: None, not_before: now, next_full_pass: now }
    }

    /// Another leader may have added entries.
    pub fn on_leading(&mut self) {
        self.next_full_pass = Instant::now();
    }

    pub fn on_created(&mut self, namespace: &str) {
        *self.counts.entry(namespace.to_owned()).or_default() += 1;
    }

    /// Starts a pass if one is due, and otherwise says when that will be.
    pub(super) fn evict(&mut self, api: &Api, messages: &mpsc::Sender<Message>) -> Option<Instant> {
        let now = Instant::now();
        if self.running.is_some() {
            return None;
        }
        let is_crowded = |(_, count): &(&String, &usize)| **count > self.limits.max_per_namespace.get();
        let crowded: Counts =
            self.counts.iter().filter(is_crowded).map(|(name, count)| (name.clone(), *count)).collect();
        let is_full = self.next_full_pass <= now
            || (crowded.is_empty() && self.counts.values().sum::<usize>() > self.limits.max_entries.get());
        if !is_full && crowded.is_empty() {
            return Some(self.next_full_pass);
        }
        if now < self.not_before {
            return Some(self.not_before);
        }
        let places = if is_full { self.places.borrow().clone() } else { crowded.keys().cloned().map(Some).collect() };
        if is_full {
            self.next_full_pass = now + (self.limits.retention.to_std() / 4).min(LONGEST_PERIOD);
        }
        self.running = Some(if is_full { self.counts.clone() } else { crowded });
        let (api, limits, messages) = (api.clone(), self.limits.clone(), messages.clone());
        tokio::spawn(async move {
            messages.send(Message::Evicted(history::evict(&api, &places, &limits).await)).await.is_ok()
        });
        None
    }

    pub fn finish(&mut self, result: Result<Counts, Error>) -> Option<Error> {
        let at_start = self.running.take().unwrap_or_default();
        self.not_before = Instant::now() + if result.is_ok() { SPACING } else { AFTER_A_FAILURE };
        let left = match result {
            Ok(left) => left,
            Err(error) => {
                if error.is_transient() {
                    self.next_full_pass = self.not_before;
                }
                return Some(error);
            }
        };
        // What was created meanwhile stays counted, whether or not the pass has seen it.
        for (namespace, count) in at_start {
            self.counts.entry(namespace).and_modify(|now| *now -= count);
        }
        left.into_iter().for_each(|(namespace, count)| *self.counts.entry(namespace).or_default() += count);
        self.counts.retain(|_, count| *count > 0);
        None
    }
}
