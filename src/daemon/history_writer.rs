//! Queues the history's entries and stores them. Namespaces take turns, and within one the entries keep their order.
//!
//! An object's records wait for its entries. A daemon that dies in between finds the records as they were, and reports
//! the same again, which the history then has exactly once.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Bound;

use tokio::sync::{mpsc, watch};
use tokio::time::Instant;

use super::Message;
use super::evictor::Evictor;
use super::exporter::Exporter;
use super::pacer::Pacer;
use crate::cluster::history::{self as stored, Storing};
use crate::cluster::{Api, Error};
use crate::engine::{Engine, Query};
use crate::history::{self, Stored};
use crate::journal::Entry;
use crate::kinds::Key;

/// Past this, the namespace with the most waiting entries loses its latest. The log still has every line.
const MAX_QUEUED: usize = 4096;

const MAX_BATCH: usize = 50;

struct Queued {
    stored: Stored,
    /// `None` for an entry about a namespace.
    key: Option<Key>,
}

/// Entries about different objects of one namespace, and how far storing them has come.
pub(super) struct Batch {
    namespace: String,
    entries: Vec<Queued>,
    done: Vec<Storing>,
    /// That of the first entry which is not done.
    error: Option<Error>,
}

pub struct HistoryWriter {
    queues: BTreeMap<String, VecDeque<Queued>>,
    queued: usize,
    /// The namespaces with a write under way.
    in_flight: BTreeSet<String>,
    last_served: String,
    pacer: Pacer,
    pub evictor: Evictor,
    exporter: Option<Exporter>,
    /// The namespaces that hold entries, or `None` for all of them.
    places: watch::Sender<Vec<Option<String>>>,
    is_leading: bool,
    dropped: u64,
}

impl HistoryWriter {
    pub(super) fn new(api: &Api, query: Query<'_>, messages: &mpsc::Sender<Message>) -> Self {
        let (config, places) = (query.config(), watch::Sender::new(query.record_places()));
        let start = || Exporter::start(api, config, places.subscribe(), messages.clone());
        let exporter = config.history.enabled.then(start).flatten();
        let (queues, queued, in_flight, last_served, is_leading, dropped) = Default::default();
        let (pacer, evictor) = (Pacer::new(), Evictor::new(config, places.subscribe()));
        Self { queues, queued, in_flight, last_served, pacer, evictor, exporter, places, is_leading, dropped }
    }

    /// A cluster-scoped kind adds the daemon's own namespace.
    pub fn on_kinds(&self, query: Query<'_>) {
        self.places.send_replace(query.record_places());
    }

    /// How many entries the cluster has not been given since the start.
    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    pub fn is_writing(&self) -> bool {
        !self.in_flight.is_empty()
    }

    /// `public` is the same line as the log has it.
    pub fn push(&mut self, line: &Entry, public: &Entry, engine: &mut Engine) {
        let config = engine.config();
        let Some(stored) = config.history.enabled.then(|| history::of_journal(line, public, &config.cluster)).flatten()
        else {
            return;
        };
        let key = line.subject.kind.map(|kind| Key::new(kind, &*line.subject.namespace, &line.subject.name));
        key.iter().for_each(|key| engine.hold_records(key));
        let own = &stored.entry.namespace;
        let namespace = if own.is_empty() { engine.query().own_namespace() } else { own };
        self.queues.entry(namespace.to_owned()).or_default().push_back(Queued { stored, key });
        self.queued += 1;
        if self.queued > MAX_QUEUED
            && let Some(latest) = self.queues.values_mut().max_by_key(|queue| queue.len()).and_then(VecDeque::pop_back)
        {
            self.queued -= 1;
            self.give_up(latest, engine);
        }
    }

    /// The database may still take what the cluster has not.
    fn give_up(&mut self, Queued { stored, key }: Queued, engine: &mut Engine) {
        self.dropped += 1;
        key.iter().for_each(|key| engine.release_records(key));
        if let Some(exporter) = &self.exporter {
            exporter.send(stored);
        }
    }

    /// What waits when the Lease is lost goes on waiting, since this replica may lead again and would not repeat it.
    pub fn set_leading(&mut self, is_leading: bool) {
        if is_leading && !self.is_leading {
            self.evictor.on_leading();
            self.exporter.iter().for_each(Exporter::catch_up);
        }
        self.is_leading = is_leading;
    }

    /// Starts the writes that are due, and says when a back-off ends.
    pub(super) fn write(&mut self, api: &Api, messages: &mpsc::Sender<Message>) -> Option<Instant> {
        if !self.is_leading {
            return None;
        }
        let now = Instant::now();
        while let Some(mut batch) = self.next(now) {
            let (api, messages) = (api.clone(), messages.clone());
            tokio::spawn(async move {
                let entries = Vec::from_iter(batch.entries.iter().map(|queued| &queued.stored));
                batch.error = stored::store(&api, &batch.namespace, &entries, &mut batch.done).await.err();
                _ = messages.send(Message::HistoryStored(Box::new(batch))).await;
            });
        }
        if self.queued == 0 { None } else { self.pacer.next_opening(now) }
    }

    fn next(&mut self, now: Instant) -> Option<Batch> {
        self.queues.retain(|_, queue| !queue.is_empty());
        let later = self.queues.range::<str, _>((Bound::Excluded(self.last_served.as_str()), Bound::Unbounded));
        let mut namespaces = later.chain(&self.queues).map(|(namespace, _)| namespace);
        let namespace = namespaces.find(|it| !self.in_flight.contains(*it) && self.pacer.allows(it, now))?.clone();
        let (queue, mut entries) = (self.queues.get_mut(&namespace)?, Vec::<Queued>::new());
        while entries.len() < MAX_BATCH
            && let Some(next) = queue.front()
            && !entries.iter().any(|taken| taken.stored.entry.has_subject_of(&next.stored.entry))
        {
            entries.extend(queue.pop_front());
        }
        self.queued -= entries.len();
        self.pacer.start(&namespace);
        self.in_flight.insert(namespace.clone());
        self.last_served.clone_from(&namespace);
        Some(Batch { namespace, entries, done: Vec::new(), error: None })
    }

    /// Takes a batch's result, and returns its error.
    pub(super) fn finish(
        &mut self,
        Batch { namespace, entries, done, error }: Batch,
        engine: &mut Engine,
    ) -> Option<Error> {
        let is_retried = error.as_ref().is_some_and(|error| error.is_transient() || error.is_conflict());
        self.in_flight.remove(&namespace);
        self.pacer.finish(&namespace, error.as_ref().filter(|_| is_retried));
        let mut entries = entries.into_iter();
        for (storing, queued) in done.into_iter().zip(&mut entries) {
            let stored = match storing {
                Storing::Created(stored) => {
                    self.evictor.on_created(&namespace);
                    Some(stored)
                }
                Storing::Replaced(stored) => Some(stored),
                Storing::Known(stored) => stored,
            };
            queued.key.iter().for_each(|key| engine.release_records(key));
            if let Some((exporter, stored)) = self.exporter.as_ref().zip(stored) {
                exporter.send(stored);
            }
        }
        if !is_retried && let Some(refused) = entries.next() {
            self.give_up(refused, engine);
        }
        self.queued += entries.len();
        let queue = self.queues.entry(namespace).or_default();
        entries.rev().for_each(|queued| queue.push_front(queued));
        error.filter(|error| !error.is_conflict() && !error.is_namespace_terminating())
    }
}
