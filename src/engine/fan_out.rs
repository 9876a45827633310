//! Finds the objects that a change of something else affects, and marks them dirty. It judges none of them.

use jiff::Timestamp;

use super::dependents::{Dependency, Dependents};
use super::dirty::{DirtySet, ScanPosition};
use super::objects::{ObjectState, ObjectTable};
use super::reader::{self, Reader};
use super::record_sync::RecordSync;
use super::revert_queue::RevertQueue;
use super::versions::{Declarer, Presence};
use super::view::{Affected, ClusterView, Extent, HealthChange};
use crate::kinds::Key;
use crate::model::{Reference, digest};
use crate::watch::{Topic, WatchId};

pub struct FanOut<'a> {
    pub view: &'a mut ClusterView,
    pub objects: &'a mut ObjectTable,
    pub dependents: &'a Dependents,
    pub dirty: &'a mut DirtySet,
    pub reverts: &'a mut RevertQueue,
    pub records: &'a mut RecordSync,
}

impl FanOut<'_> {
    /// Takes in what a finished list or a failed watch means for the objects, and marks those that it affects.
    pub fn on_health_change(&mut self, id: &WatchId, HealthChange { survivors, extent }: HealthChange) {
        let is_gone = |key: &Key| survivors.as_ref().is_some_and(|names| !names.contains(&digest(key)));
        match (&id.topic, &survivors) {
            (Topic::Objects(kind), _) => {
                for (key, state) in
                    self.objects.iter_mut().filter(|(key, _)| key.kind == *kind && id.covers(&key.namespace))
                {
                    if is_gone(key) {
                        state.versions.unlist();
                        self.reverts.on_unlisted(key);
                    }
                    if !state.is_present() {
                        self.dirty.wait(key);
                    }
                }
            }
            (Topic::Records(kind), Some(_)) => {
                let covered = self.records.keys(*kind).filter(|key| id.covers(self.records.namespace_of(key)));
                let mut gone: Vec<_> = covered.filter(|key| is_gone(key)).cloned().collect();
                gone.sort();
                for key in gone {
                    self.records.on_deleted(*kind, &key);
                    self.dirty.mark(&key);
                }
            }
            (_, Some(survivors)) => {
                self.view.remove_unlisted(id, survivors).into_iter().for_each(|affected| _ = self.mark(affected))
            }
            (_, None) => {}
        }
        match extent {
            Extent::Content => self.mark_where(|_| true),
            Extent::Freshness => self.mark_where(|state| state.details().is_some()),
            Extent::FirstAnswer => {}
        }
        // At a start every object waits, and dozens of lists end one after another.
        let may_go_on = |key: &Key| match id.topic {
            Topic::Objects(kind) => key.kind == kind,
            _ => true,
        };
        self.dirty.end_waiting(may_go_on, |key| self.objects.get(key).is_some_and(ObjectState::is_present));
        if matches!(id.topic, Topic::Related(_)) || !self.view.has_started() {
            self.dirty.request_scan();
        }
    }

    /// Marks as dirty, and returns, the objects that a change of the view affects.
    pub fn mark(&mut self, affected: Affected) -> Vec<Key> {
        let keys = match affected {
            Affected::Object(key) => vec![key],
            Affected::Declared(key, declarer) if self.view.watches().covers(&key) => {
                // The source may have been read by an earlier definition of the kind.
                let Some(kind) = self.view.kinds().current(key.kind) else { return Vec::new() };
                let key =
                    if kind.has_definition_of(key.kind) { key } else { self.view.key(kind, &key.namespace, &key.name) };
                let (key, state) = self.objects.track(key);
                if let Some(declarer) = declarer {
                    state.versions.declare(declarer);
                }
                vec![key]
            }
            Affected::Declared(..) => Vec::new(),
            Affected::Namespace(name) => self.objects.keys_in(&name).cloned().collect(),
            Affected::Owner(owner) => {
                let dependency = Dependency::on(&owner.kind, &owner.namespace, &owner.name);
                let keys: Vec<_> = self.dependents.of(dependency).cloned().collect();
                keys.iter().for_each(|key| self.dirty.mark_dependent(key));
                self.dirty.mark_owner(owner);
                keys
            }
        };
        keys.iter().for_each(|key| self.dirty.mark(key));
        keys
    }

    pub fn mark_where(&mut self, is_affected: impl Fn(&ObjectState) -> bool) {
        self.objects.iter().filter(|(_, state)| is_affected(state)).for_each(|(key, _)| self.dirty.mark(key));
    }

    /// Starts tracking the children that an owner should have and that nobody has seen.
    pub fn find_children(&mut self, owner: &Reference, now: Timestamp) {
        let reader = Reader::new(self.view, now);
        let children = reader.children(owner);
        reader.readings.into_inner().requests.into_iter().for_each(|request| self.view.watches_mut().request(request));
        let Some((children, controller)) = children else { return };
        for key in children {
            if self.objects.get(&key).is_none_or(|state| state.versions.presence() == Presence::NeverSeen) {
                self.mark(Affected::Declared(key, Some(Declarer::Owner(Box::new(controller.clone())))));
            }
        }
    }

    /// Takes the scan of all owners one owner further. The first scan to finish ends the start.
    pub fn scan_owners(&mut self, after: Option<ScanPosition>, now: Timestamp) {
        let is_settled = self.view.watches().are_all_settled();
        if after.is_none() && !is_settled {
            // The watch that settles last asks for another scan.
            return;
        }
        match reader::next_profiled_owner(self.view, after.as_ref()) {
            Some((owner, position)) => {
                self.dirty.continue_scan(position);
                self.find_children(&owner, now);
            }
            None if is_settled => self.view.mark_started(),
            None => {}
        }
    }
}
