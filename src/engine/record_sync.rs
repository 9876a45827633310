//! What the cluster holds of each record, and which records need writing.
//!
//! Every [`RecordWrite`] is made here, so none replaces a record that could not be read.

use std::collections::{BTreeMap, HashMap};

use super::fair_queue::FairQueue;
use super::objects::{ObjectState, Retention};
use crate::kinds::Key;
use crate::records::{Record, RecordKind, RecordWrite, WriteResult};

#[derive(Clone, Debug, Default, PartialEq)]
enum RecordState {
    #[default]
    Never,
    /// There has been a record. It was deleted, or a watch that failed for long has lost it.
    Absent,
    Present {
        resource_version: u64,
        digest: u64,
    },
    /// The last write failed, so it may hold the old content or the new.
    Uncertain {
        resource_version: u64,
    },
    /// It is corrupt or of a later format.
    Unreadable(Box<(u64, String)>),
}

impl RecordState {
    fn resource_version(&self) -> Option<u64> {
        match self {
            Self::Never | Self::Absent => None,
            Self::Present { resource_version, .. } | Self::Uncertain { resource_version } => Some(*resource_version),
            Self::Unreadable(unreadable) => Some(unreadable.0),
        }
    }

    fn digest(&self) -> Option<u64> {
        if let Self::Present { digest, .. } = self { Some(*digest) } else { None }
    }
}

/// Says whether records of a kind may be written in a namespace now.
pub type MayWrite<'a> = &'a dyn Fn(RecordKind, &str) -> bool;

#[derive(Default)]
pub struct RecordSync {
    /// The daemon's, which holds the records of cluster-scoped objects.
    own_namespace: String,
    /// Indexed by record kind.
    stored: HashMap<Key, [RecordState; 2]>,
    /// The records that differ from what they should hold, indexed by kind. None of them is being written.
    unsaved: [FairQueue; 2],
    /// The kinds take turns, so that a flood of one does not hold up the other.
    last_written: Option<RecordKind>,
    /// The writes under way, each with the digest of its content or `None` for a deletion.
    writing: BTreeMap<(RecordKind, Key), Option<u64>>,
    /// How many entries of the history each object's records wait for.
    holds: HashMap<Key, usize>,
}

impl RecordSync {
    pub fn new(own_namespace: &str) -> Self {
        Self { own_namespace: own_namespace.to_owned(), ..Self::default() }
    }

    pub fn namespace_of<'a>(&'a self, key: &'a Key) -> &'a str {
        if key.is_cluster_scoped() { &self.own_namespace } else { &key.namespace }
    }

    fn get(&self, kind: RecordKind, key: &Key) -> &RecordState {
        self.stored.get(key).map_or(&RecordState::Never, |stored| &stored[kind as usize])
    }

    fn set(&mut self, kind: RecordKind, key: &Key, stored: RecordState) {
        self.stored.entry(key.clone()).or_default()[kind as usize] = stored;
    }

    fn is_writing(&self, kind: RecordKind, key: &Key) -> bool {
        self.writing.contains_key(&(kind, key.clone()))
    }

    /// `None` if there is no such record.
    pub fn resource_version(&self, kind: RecordKind, key: &Key) -> Option<u64> {
        self.get(kind, key).resource_version()
    }

    /// Why the record is neither read nor overwritten.
    pub fn unreadable(&self, kind: RecordKind, key: &Key) -> Option<&str> {
        if let RecordState::Unreadable(unreadable) = self.get(kind, key) { Some(&unreadable.1) } else { None }
    }

    pub fn count_unreadable(&self) -> usize {
        self.stored.values().flatten().filter(|stored| matches!(stored, RecordState::Unreadable(_))).count()
    }

    /// Whether this process has neither seen nor written such a record.
    pub fn is_unheard_of(&self, kind: RecordKind, key: &Key) -> bool {
        *self.get(kind, key) == RecordState::Never && !self.is_writing(kind, key)
    }

    /// Whether the object has a record of either kind, or is about to.
    pub fn has_any(&self, key: &Key) -> bool {
        RecordKind::ALL.into_iter().any(|kind| self.resource_version(kind, key).is_some() || self.is_writing(kind, key))
    }

    /// The objects that have a record of this kind, in no order.
    pub fn keys(&self, kind: RecordKind) -> impl Iterator<Item = &Key> {
        self.stored
            .iter()
            .filter(move |(_, stored)| stored[kind as usize].resource_version().is_some())
            .map(|(key, _)| key)
    }

    /// How many records wait to be written or are being written.
    pub fn count_pending(&self) -> usize {
        self.unsaved.iter().map(FairQueue::len).sum::<usize>() + self.writing.len() + self.holds.len()
    }

    /// The record whose turn it is.
    pub fn front(&self, may_write: MayWrite<'_>) -> Option<(RecordKind, &Key)> {
        let mut kinds = RecordKind::ALL;
        kinds.sort_by_key(|kind| self.last_written == Some(*kind));
        let front = |kind| Some((kind, self.unsaved[kind as usize].front(|namespace| may_write(kind, namespace))?));
        kinds.into_iter().find_map(front)
    }

    /// Takes in a record's digest or why it is unreadable, and says whether that is anything but our own write.
    pub fn on_read(&mut self, kind: RecordKind, key: &Key, resource_version: u64, digest: Result<u64, String>) -> bool {
        let expected = self.writing.get(&(kind, key.clone())).copied().unwrap_or_else(|| self.get(kind, key).digest());
        let stored = match digest {
            Ok(digest) => RecordState::Present { resource_version, digest },
            Err(reason) => {
                self.unsaved[kind as usize].remove(key);
                RecordState::Unreadable(Box::new((resource_version, reason)))
            }
        };
        let is_news = expected.is_none() || stored.digest() != expected;
        self.set(kind, key, stored);
        is_news
    }

    pub fn on_deleted(&mut self, kind: RecordKind, key: &Key) {
        if self.resource_version(kind, key).is_some() {
            self.set(kind, key, RecordState::Absent);
        }
    }

    pub fn on_result(&mut self, kind: RecordKind, key: &Key, result: WriteResult) {
        let Some(sent) = self.writing.remove(&(kind, key.clone())) else { return };
        match (result, sent, self.get(kind, key)) {
            // The watch may have delivered a later write. If it has delivered this one, and that reads back as other
            // content, writing it again would change nothing and never end.
            (WriteResult::Written(resource_version), Some(digest), known)
                if known.resource_version() <= Some(resource_version)
                    && !matches!(known, RecordState::Unreadable(_)) =>
            {
                self.set(kind, key, RecordState::Present { resource_version, digest });
            }
            (WriteResult::Deleted, ..) => self.on_deleted(kind, key),
            (WriteResult::Failed, _, &RecordState::Present { resource_version, .. }) => {
                self.set(kind, key, RecordState::Uncertain { resource_version });
            }
            _ => {}
        }
    }

    /// Whether the record differs from what `state` says that it should hold, and may be replaced.
    pub fn differs(&self, kind: RecordKind, key: &Key, state: &ObjectState) -> bool {
        if kind == RecordKind::Baseline
            && matches!(state.conclusion().retention, Retention::Frozen | Retention::Undecided)
        {
            return false;
        }
        match self.get(kind, key) {
            RecordState::Never | RecordState::Absent => state.record(kind, key).is_some(),
            RecordState::Present { digest, .. } => {
                state.record(kind, key).is_none_or(|record| record.digest() != *digest)
            }
            RecordState::Uncertain { .. } => true,
            RecordState::Unreadable(_) => false,
        }
    }

    /// Queues the record if it needs writing, and withdraws it if not.
    pub fn review(&mut self, kind: RecordKind, key: &Key, state: &ObjectState, is_writable: bool) {
        if is_writable && !self.holds.contains_key(key) && !self.is_writing(kind, key) && self.differs(kind, key, state)
        {
            self.unsaved[kind as usize].push(key);
        } else {
            self.unsaved[kind as usize].remove(key);
        }
    }

    pub fn hold(&mut self, key: &Key) {
        *self.holds.entry(key.clone()).or_default() += 1;
        self.unsaved.iter_mut().for_each(|queue| queue.remove(key));
    }

    /// Returns whether that was the last hold.
    pub fn release(&mut self, key: &Key) -> bool {
        let left = self.holds.remove(key).unwrap_or(1) - 1;
        self.holds.extend((left > 0).then(|| (key.clone(), left)));
        left == 0
    }

    pub fn withdraw_all(&mut self) {
        self.unsaved = Default::default();
    }

    pub fn forget(&mut self, key: &Key) {
        self.stored.remove(key);
        self.unsaved.iter_mut().for_each(|queue| queue.remove(key));
    }

    /// Starts the write of a record, unless that is no longer needed. It is built only now, so that changes made while
    /// it waited are written once.
    pub fn start_write(&mut self, kind: RecordKind, key: &Key, state: &ObjectState) -> Option<RecordWrite> {
        if !self.unsaved[kind as usize].contains(key) {
            return None;
        }
        self.unsaved[kind as usize].serve(key);
        self.last_written = Some(kind);
        let record = state.record(kind, key);
        let write = self.write(kind, key, record.as_ref()).ok()?;
        self.writing.insert((kind, key.clone()), record.as_ref().map(Record::digest));
        Some(write)
    }

    /// The write that replaces a record with `content` or deletes it, or why the record has to stay as it is.
    pub fn write(&self, kind: RecordKind, key: &Key, content: Option<&Record>) -> Result<RecordWrite, String> {
        if let Some(reason) = self.unreadable(kind, key) {
            return Err(reason.to_owned());
        }
        let resource_version = self.resource_version(kind, key);
        let namespace = self.namespace_of(key).to_owned();
        let object = content.map(|record| record.encode(key, &namespace, resource_version));
        Ok(RecordWrite { kind, key: key.clone(), namespace, exists: resource_version.is_some(), object })
    }
}

#[cfg(test)]
mod tests {
    use super::super::objects::{Conclusion, Details};
    use super::*;
    use crate::drift::Drift;
    use crate::fixtures::{SERVICE, announced, finding};

    const KIND: RecordKind = RecordKind::Drift;

    fn drifted() -> (RecordSync, Key, ObjectState) {
        let drift = Drift { fields: vec![announced(finding("spec.type"))], ..Drift::default() };
        let details = Some(Box::new(Details { drift, ..Details::default() }));
        let mut state = ObjectState::default();
        state.conclude(Conclusion { details, ..Conclusion::default() }, false);
        (RecordSync::default(), Key::new(SERVICE, "db", "redis"), state)
    }

    fn next_write(sync: &mut RecordSync, key: &Key, state: &ObjectState) -> Option<RecordWrite> {
        sync.review(KIND, key, state, true);
        sync.start_write(KIND, key, state)
    }

    #[test]
    fn a_record_is_written_once_whichever_of_the_answer_and_the_watch_comes_first() {
        for is_watch_first in [true, false] {
            let (mut sync, key, state) = drifted();
            assert!(!next_write(&mut sync, &key, &state).unwrap().exists);
            assert!(next_write(&mut sync, &key, &state).is_none());
            if is_watch_first {
                assert!(!sync.on_read(KIND, &key, 5, Ok(state.record(KIND, &key).unwrap().digest())));
            }
            sync.on_result(KIND, &key, WriteResult::Written(5));
            assert!(next_write(&mut sync, &key, &state).is_none());

            let deletion = next_write(&mut sync, &key, &ObjectState::default()).unwrap();
            assert!(deletion.exists && deletion.object.is_none());
            sync.on_result(KIND, &key, WriteResult::Deleted);
            assert!(!sync.has_any(&key) && !sync.is_unheard_of(KIND, &key));
        }
    }

    #[test]
    fn a_record_that_reads_back_differently_is_not_written_without_end() {
        let (mut sync, key, state) = drifted();
        next_write(&mut sync, &key, &state).unwrap();
        sync.on_read(KIND, &key, 5, Ok(0));
        sync.on_result(KIND, &key, WriteResult::Written(5));
        assert!(next_write(&mut sync, &key, &state).is_none());
    }

    #[test]
    fn a_failed_write_and_someone_elses_later_one_are_both_written_over() {
        for result in [WriteResult::Failed, WriteResult::Written(5)] {
            let (mut sync, key, state) = drifted();
            next_write(&mut sync, &key, &state).unwrap();
            assert!(sync.on_read(KIND, &key, 6, Ok(0)));
            sync.on_result(KIND, &key, result);
            let object = next_write(&mut sync, &key, &state).unwrap().object.unwrap();
            assert_eq!(object["metadata"]["resourceVersion"], "6");
        }
    }

    #[test]
    fn an_unreadable_record_is_replaced_by_nobody_until_it_is_deleted() {
        let (mut sync, key, state) = drifted();
        sync.review(KIND, &key, &state, true);
        sync.on_read(KIND, &key, 5, Err("too new".to_owned()));
        assert!(sync.front(&|_, _| true).is_none() && next_write(&mut sync, &key, &state).is_none());
        assert_eq!(sync.write(KIND, &key, state.record(KIND, &key).as_ref()).unwrap_err(), "too new");
        sync.on_deleted(KIND, &key);
        assert!(next_write(&mut sync, &key, &state).is_some());
    }
}
