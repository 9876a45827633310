//! Takes a manifest, or an item of a watch, into the view.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::autoscalers::AutoscalerName;
use super::{Affected, Arrival, Changes, ClusterView, OwnerName};
use crate::drift::Replica;
use crate::engine::versions::Declarer;
use crate::intent::helm::{ReleaseId, Revision, Secret};
use crate::intent::manifest::Manifest;
use crate::journal::{Entry, Fact, Subject};
use crate::kinds::Key;
use crate::model::{GroupKind, Object, Reference, digest};
use crate::revert::PauseList;
use crate::watch::{Topic, WatchId};

impl ClusterView {
    pub fn set_manifest(&mut self, key: Key, manifest: Option<Manifest>) -> Option<Affected> {
        let has_changed = self.watches.covers(&key) && self.manifests.replace(&key, manifest);
        has_changed.then_some(Affected::Declared(key, None))
    }

    pub fn review_namespaces(&mut self, replica: Replica, now: Timestamp) -> Changes {
        let mut changes = Changes::default();
        for (name, entries) in self.namespaces.review_all(&self.config, &self.scope.kinds, replica, now) {
            changes.affected.push(Affected::Namespace(name));
            changes.entries.extend(entries);
        }
        changes
    }

    pub fn on_namespace(
        &mut self,
        id: &WatchId,
        object: &Object,
        arrival: Arrival,
        replica: Replica,
        now: Timestamp,
    ) -> Changes {
        let name = object.metadata.name.as_str();
        self.watches.note_listed(id, digest(name));
        if arrival == Arrival::Deleted {
            self.namespaces.remove(name);
            return Changes::of(vec![Affected::Namespace(name.into())]);
        }
        let name = self.namespaces.insert(object);
        match self.namespaces.review(&name, &self.config, &self.scope.kinds, replica, now) {
            Some(entries) => Changes { affected: vec![Affected::Namespace(name)], entries },
            None => Changes::default(),
        }
    }

    pub fn on_pause_list(
        &mut self,
        id: &WatchId,
        list: PauseList,
        arrival: Arrival,
        replica: Replica,
        now: Timestamp,
    ) -> Changes {
        let name = self.namespaces.shared_name(&list.metadata.namespace);
        self.watches.note_listed(id, digest(&name));
        self.namespaces.set_list(&name, (arrival != Arrival::Deleted).then_some(list));
        let entries = self.namespaces.review(&name, &self.config, &self.scope.kinds, replica, now).unwrap_or_default();
        Changes { affected: vec![Affected::Namespace(name)], entries }
    }

    pub fn on_release(&mut self, id: &WatchId, secret: &Secret, arrival: Arrival, now: Timestamp) -> Changes {
        let Some((release, number, _)) = Revision::label(&secret.metadata) else { return Changes::default() };
        self.watches.note_listed(id, digest(&(&release, number)));
        let revision = if arrival == Arrival::Deleted { None } else { Revision::read(secret, &self.scope.kinds) };
        let unreadable = |reason| Entry::new(Subject::namespace(&release.namespace), Fact::Unreadable { reason }, now);
        let entries = revision.iter().filter_map(Revision::corruption).map(unreadable).collect();
        Changes { affected: self.set_revision(&release, number, revision), entries }
    }

    fn set_revision(&mut self, id: &ReleaseId, number: u64, revision: Option<Revision>) -> Vec<Affected> {
        let revisions = || revision.iter().chain(self.releases.revisions(id));
        let keys: BTreeSet<_> = revisions().flat_map(Revision::keys).cloned().collect();
        // A release speaks for another namespace only through an object there that names it.
        let affect = |key: Key| {
            if key.namespace == id.namespace {
                Affected::Declared(key, Some(Declarer::Release(id.clone())))
            } else {
                Affected::Object(key)
            }
        };
        let mut affected: Vec<_> = keys.into_iter().map(affect).collect();
        // A corrupt revision does not say which objects are its own, nor does one that was moved here.
        if revisions().any(|revision| revision.corruption().is_some() || revision.is_stored_elsewhere()) {
            affected.push(Affected::Namespace(Arc::clone(&id.namespace)));
        }
        match revision {
            Some(revision) => self.releases.insert(revision),
            None => self.releases.remove(id, number),
        }
        affected
    }

    pub fn on_autoscaler(&mut self, id: &WatchId, hpa: &Object, arrival: Arrival) -> Changes {
        let name = (hpa.metadata.namespace.clone(), hpa.metadata.name.clone());
        self.watches.note_listed(id, digest(&name));
        Changes::of(self.set_autoscaler(name, (arrival != Arrival::Deleted).then_some(hpa)))
    }

    fn set_autoscaler(&mut self, name: AutoscalerName, hpa: Option<&Object>) -> Vec<Affected> {
        let mut affected = Vec::new();
        for target in self.autoscalers.set(name, hpa) {
            let kinds = self.scope.kinds.discovered().iter().filter(|kind| kind.names().kind == target.kind);
            affected.extend(kinds.map(|kind| Affected::Object(self.key(*kind, &target.namespace, &target.name))));
        }
        affected
    }

    pub fn on_owner(
        &mut self,
        id: &WatchId,
        kind: &GroupKind,
        object: Value,
        arrival: Arrival,
        now: Timestamp,
    ) -> Changes {
        let text = |field| object["metadata"][field].as_str().unwrap_or_default().into();
        let name: OwnerName = (text("namespace"), text("name"));
        self.watches.note_listed(id, digest(&name));
        let has_changed = if arrival == Arrival::Deleted {
            self.owners.remove(id, &name);
            true
        } else {
            self.owners.insert(id, name.clone(), object, !self.profiled_versions(kind).is_empty(), now)
        };
        // Nothing has read a kind whose first list is still under way.
        let is_read = self.watches.get(id).is_some_and(|watch| watch.has_content());
        let affected = (has_changed && is_read).then(|| Affected::Owner(Reference::new(kind, &name.0, &name.1)));
        Changes::of(affected.into_iter().collect())
    }

    /// Removes what a watch held and its latest list lacks, since no deletion will be sent for that.
    pub fn remove_unlisted(&mut self, id: &WatchId, survivors: &HashSet<u64>) -> Vec<Affected> {
        let mut affected = Vec::new();
        match &id.topic {
            Topic::Namespaces => {
                let gone = self.namespaces.names().filter(|name| id.covers(name) && !survivors.contains(&digest(name)));
                for name in gone.cloned().collect::<Vec<_>>() {
                    self.namespaces.remove(&name);
                    affected.push(Affected::Namespace(name));
                }
            }
            Topic::Pauses => {
                let names = self.namespaces.lists().map(|(name, _)| name);
                let gone = names.filter(|name| id.covers(name) && !survivors.contains(&digest(name)));
                for name in gone.cloned().collect::<Vec<_>>() {
                    self.namespaces.set_list(&name, None);
                    affected.push(Affected::Namespace(name));
                }
            }
            Topic::Releases => {
                let held = self.releases.all().map(|revision| (revision.id.clone(), revision.number));
                let gone =
                    held.filter(|revision| id.covers(&revision.0.namespace) && !survivors.contains(&digest(revision)));
                for (release, number) in gone.collect::<Vec<_>>() {
                    affected.extend(self.set_revision(&release, number, None));
                }
            }
            Topic::Related(kind) => {
                let gone = self.owners.names_after(id, None).filter(|name| !survivors.contains(&digest(name)));
                for name in gone.cloned().collect::<Vec<_>>() {
                    self.owners.remove(id, &name);
                    affected.push(Affected::Owner(Reference::new(kind, &name.0, &name.1)));
                }
            }
            Topic::Autoscalers => {
                let gone =
                    self.autoscalers.names().filter(|name| id.covers(&name.0) && !survivors.contains(&digest(name)));
                for name in gone.cloned().collect::<Vec<_>>() {
                    affected.extend(self.set_autoscaler(name, None));
                }
            }
            Topic::Objects(_) | Topic::Records(_) => {}
        }
        affected
    }
}
