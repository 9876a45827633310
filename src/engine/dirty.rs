//! The work that a change of something other than an object itself has left, to be done in slices.

use std::collections::{BTreeSet, HashSet};

use super::key_queue::KeyQueue;
use super::view::OwnerName;
use crate::kinds::Key;
use crate::model::Reference;
use crate::watch::WatchId;

pub enum Work {
    Judge(Key),
    /// Start tracking the children that this owner should have.
    FindChildren(Reference),
    /// Do that for every owner, from the one after this, or from the first.
    ScanOwners(Option<ScanPosition>),
}

pub type ScanPosition = (WatchId, OwnerName);

#[derive(Default)]
enum OwnerScan {
    #[default]
    Idle,
    Requested,
    After(ScanPosition),
}

#[derive(Default)]
pub struct DirtySet {
    objects: KeyQueue,
    /// The objects whose owner may want other children now, because something that its profile reads has changed.
    dependents: HashSet<Key>,
    owners: BTreeSet<Reference>,
    scan: OwnerScan,
    /// The objects that cannot be judged until some watch has been listed.
    waiting: BTreeSet<Key>,
}

impl DirtySet {
    pub fn mark(&mut self, key: &Key) {
        self.objects.push(key);
    }

    /// Notes that an object is being marked because its owner has changed.
    pub fn mark_dependent(&mut self, key: &Key) {
        self.dependents.insert(key.clone());
    }

    pub fn mark_owner(&mut self, owner: Reference) {
        self.owners.insert(owner);
    }

    /// Starts a scan of all owners from the first, even if one is under way.
    pub fn request_scan(&mut self) {
        self.scan = OwnerScan::Requested;
    }

    pub fn continue_scan(&mut self, after: ScanPosition) {
        self.scan = OwnerScan::After(after);
    }

    pub fn wait(&mut self, key: &Key) {
        self.waiting.insert(key.clone());
    }

    /// Marks the waiting objects that `may_go_on`. Those that exist go first, since an absent one is judged by them too.
    pub fn end_waiting(&mut self, may_go_on: impl Fn(&Key) -> bool, is_present: impl Fn(&Key) -> bool) {
        let (present, absent): (Vec<_>, Vec<_>) = self.waiting.extract_if(.., may_go_on).partition(is_present);
        present.iter().for_each(|key| self.mark(key));
        for key in &absent {
            self.objects.remove(key);
            self.mark(key);
        }
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.objects.contains(key)
    }

    /// Takes an object out because it is being judged, and says whether it was marked as a dependent.
    pub fn remove(&mut self, key: &Key) -> bool {
        self.objects.remove(key);
        self.waiting.remove(key);
        self.dependents.remove(key)
    }

    pub fn is_empty(&self) -> bool {
        self.objects.front().is_none() && self.owners.is_empty() && matches!(self.scan, OwnerScan::Idle)
    }

    /// The next piece of work. An object stays marked until it is [removed](Self::remove).
    pub fn next(&mut self) -> Option<Work> {
        if let Some(key) = self.objects.front() {
            return Some(Work::Judge(key.clone()));
        }
        if let Some(owner) = self.owners.pop_first() {
            return Some(Work::FindChildren(owner));
        }
        match std::mem::take(&mut self.scan) {
            OwnerScan::Idle => None,
            OwnerScan::Requested => Some(Work::ScanOwners(None)),
            OwnerScan::After(position) => Some(Work::ScanOwners(Some(position))),
        }
    }
}
