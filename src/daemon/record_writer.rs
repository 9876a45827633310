//! Paces the writing of records, so that ten thousand new baselines never flood the API server.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::Message;
use super::pacer::Pacer;
use crate::cluster::{self, Api};
use crate::engine::{Engine, Input};
use crate::kinds::Key;
use crate::records::{RecordKind, WriteResult};

/// At most 100 writes a second.
const SPACING: Duration = Duration::from_millis(10);
/// A drift that is healed or reverted this quickly never becomes a Drift object.
const FIRST_WRITE_DELAY: Duration = Duration::from_millis(100);
/// How long a record waits after a failure that may pass by itself, and after one that will not.
const RETRY_SOON: Duration = Duration::from_secs(1);
const RETRY_LATER: Duration = Duration::from_secs(15);
/// If another write comes first more often than this in a row, the watch is not telling us of it.
const MAX_RACES: u32 = 3;

/// How a write has ended. The engine hears of the last two later, in a message.
pub(super) enum Finished {
    /// With what to tell the engine.
    Stored(Input),
    LostRace,
    Failed(cluster::Error),
}

pub struct RecordWriter {
    /// When the next write may start. `None` while no record is unsaved.
    next: Option<Instant>,
    /// Indexed by record kind, since a quota or a policy can refuse one kind alone.
    pacers: [Pacer; 2],
    /// How many races in a row each record has lost, and when it lost the last.
    races: HashMap<(RecordKind, Key), (u32, Instant)>,
}

impl RecordWriter {
    pub fn new() -> Self {
        Self { next: None, pacers: [Pacer::new(), Pacer::new()], races: HashMap::new() }
    }

    /// Whether a write is under way, or is waiting for nothing but its turn.
    pub fn is_writing(&self, engine: &Engine) -> bool {
        self.pacers.iter().any(|pacer| pacer.in_flight() > 0) || engine.has_record_to_write(&self.allowed())
    }

    fn allowed(&self) -> impl Fn(RecordKind, &str) -> bool {
        let now = Instant::now();
        move |kind, namespace| self.pacers[kind as usize].allows(namespace, now)
    }

    /// Starts a write if one is due, and says when the next can be.
    pub(super) fn write(
        &mut self,
        engine: &mut Engine,
        api: &Api,
        messages: &mpsc::Sender<Message>,
        time: Timestamp,
    ) -> Option<Instant> {
        let now = Instant::now();
        if !engine.has_record_to_write(&|_, _| true) {
            self.next.take_if(|next| *next <= now);
            return None;
        }
        if now < *self.next.get_or_insert(now + FIRST_WRITE_DELAY) {
            return self.next;
        }
        if !engine.has_record_to_write(&self.allowed()) {
            return self.pacers.iter().filter_map(|pacer| pacer.next_opening(now)).min();
        }
        self.next = Some(now + SPACING);
        let write = engine.next_record(&self.allowed(), time);
        if let Some(write) = write {
            self.pacers[write.kind as usize].start(&write.key.namespace);
            let (api, messages) = (api.clone(), messages.clone());
            tokio::spawn(async move {
                let result = cluster::records::store(&api, &write).await;
                _ = messages.send(Message::Stored(write.kind, write.key, result)).await;
            });
        }
        self.next
    }

    pub(super) fn finish(
        &mut self,
        kind: RecordKind,
        key: Key,
        result: Result<WriteResult, cluster::Error>,
        messages: &mpsc::Sender<Message>,
    ) -> Finished {
        let error = match result {
            Ok(result) => {
                self.pacers[kind as usize].finish(&key.namespace, None);
                self.races.remove(&(kind, key.clone()));
                return Finished::Stored(Input::Stored(kind, key, result));
            }
            Err(error) => error,
        };
        // Someone else has written or deleted it, or its namespace; a watch is about to say so.
        let may_be_race = error.is_not_found() || error.is_conflict() || error.is_namespace_terminating();
        let is_race = may_be_race && self.count_race(kind, &key) <= MAX_RACES;
        self.pacers[kind as usize].finish(&key.namespace, (!is_race).then_some(&error));
        // The engine hears of the failure late, which keeps this record from holding up the rest of its namespace.
        let wait = if is_race || error.is_transient() { RETRY_SOON } else { RETRY_LATER };
        let messages = messages.clone();
        tokio::spawn(async move {
            tokio::time::sleep(wait).await;
            _ = messages.send(Message::Input(Input::Stored(kind, key, WriteResult::Failed))).await;
        });
        if is_race { Finished::LostRace } else { Finished::Failed(error) }
    }

    fn count_race(&mut self, kind: RecordKind, key: &Key) -> u32 {
        self.races.retain(|_, (_, at)| at.elapsed() < RETRY_LATER * 40);
        let (count, at) = self.races.entry((kind, key.clone())).or_insert((0, Instant::now()));
        (*count, *at) = (*count + 1, Instant::now());
        *count
    }
}
