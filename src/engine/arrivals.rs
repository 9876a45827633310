//! Takes in one item of a list or a watch: an audited object, one of its records, or a source of its intent.

use jiff::Timestamp;

use super::attempt::Attempt;
use super::item::{self, Parsed};
use super::objects::{Authority, Retention};
use super::view::{Arrival, Changes};
use super::{Engine, Rewind, probing};
use crate::drift::{Continuity, Replica};
use crate::journal::{Entry, Fact, Subject};
use crate::kinds::{Key, Kind, secrets};
use crate::model::{Metadata, Object, Provenance, digest, size};
use crate::probe::is_undo_name;
use crate::records::{Acceptance, RecordKind, Stored};
use crate::revert::PauseList;
use crate::review::Requester;
use crate::watch::WatchId;

/// A version of an object of an audited kind.
struct Audited {
    kind: Kind,
    object: Object,
    /// The limit that it is past.
    excess: Option<String>,
}

impl Engine {
    pub(super) fn on_item(&mut self, id: &WatchId, json: &str, arrival: Arrival, now: Timestamp) {
        let changes = match item::parse(id, json) {
            Ok(Parsed::Object(kind, object)) => {
                let excess = size::excess(&object);
                return self.on_audited(id, Audited { kind, object, excess }, json, arrival, now);
            }
            Ok(Parsed::TooDeep(kind, object)) => {
                let excess = Some(size::TOO_DEEP.to_owned());
                return self.on_audited(id, Audited { kind, object, excess }, json, arrival, now);
            }
            Ok(Parsed::Record(kind, stored)) => {
                let known = self.key_of(&stored).and_then(|key| self.records.resource_version(kind, &key));
                let requester = self.requester(&stored.metadata, known, json, arrival, now);
                return self.on_record(id, kind, &stored, provenance(requester), arrival, now);
            }
            Ok(Parsed::Namespace(object)) => {
                let known = self.view.namespaces().resource_version(&object.metadata.name);
                let requester = self.requester(&object.metadata, known, json, arrival, now);
                named(self.view.on_namespace(id, &object, arrival, self.replica, now), requester)
            }
            Ok(Parsed::Pauses(list)) => {
                let known = self.view.namespaces().list(&list.metadata.namespace);
                let known = known.and_then(|known| known.metadata.resource_version.parse().ok());
                let requester = self.requester(&list.metadata, known, json, arrival, now);
                named(self.view.on_pause_list(id, list, arrival, self.replica, now), requester)
            }
            Ok(Parsed::Autoscaler(hpa)) => self.view.on_autoscaler(id, &hpa, arrival),
            Ok(Parsed::Release(secret)) => self.view.on_release(id, &secret, arrival, now),
            Ok(Parsed::Owner(kind, object)) => self.view.on_owner(id, kind, object, arrival, now),
            Err(undecodable) => {
                // It still exists, so a relist must not take it for deleted.
                if let Some(key) = &undecodable.key {
                    self.view.watches_mut().note_listed(id, digest(key));
                }
                Changes { affected: Vec::new(), entries: vec![Entry::new(undecodable.subject, undecodable.fact, now)] }
            }
        };
        self.spread(changes, now);
    }

    fn on_audited(&mut self, id: &WatchId, mut audited: Audited, json: &str, arrival: Arrival, now: Timestamp) {
        let Audited { kind, object, .. } = &mut audited;
        let key = self.view.key(*kind, &object.metadata.namespace, &object.metadata.name);
        if self.is_left_out(&key, object) {
            return;
        }
        if kind.is_secret() {
            secrets::conceal_object(&key, object);
        }
        self.view.watches_mut().note_listed(id, digest(&key));
        let known = self.objects.get(&key).and_then(|state| state.versions.resource_version());
        // After a restore, the list's own version may have passed ours again. An object's has not.
        match known.zip(object.resource_version()) {
            Some((from, to)) if arrival == Arrival::Listed && to < from && !id.topic.may_fail_alone() => {
                self.rewind = Some(Rewind { watch: id.clone(), from, to });
            }
            _ => {
                let requester = self.requester(&object.metadata, known, json, arrival, now);
                self.on_object(key, audited, requester, arrival, now);
            }
        }
    }

    /// An object that is known already stays audited, so that no edit can take it out.
    fn is_left_out(&self, key: &Key, object: &Object) -> bool {
        let Some(kind) = key.kind.discovered() else { return false };
        let is_our_own = key.kind.is("", "ConfigMap") && (*key.name == *PauseList::NAME || is_undo_name(&key.name));
        (is_our_own || kind.is_bookkeeping(object)) && self.objects.get(key).is_none()
    }

    fn key_of(&self, stored: &Stored<'_>) -> Option<Key> {
        let key = stored.key(self.view.kinds(), self.view.own_namespace())?;
        Some(self.view.key(key.kind, &key.namespace, &key.name))
    }

    /// A list may have skipped any number of writes, so only a watch confirms a review.
    fn requester(
        &mut self,
        metadata: &Metadata,
        known: Option<u64>,
        json: &str,
        arrival: Arrival,
        now: Timestamp,
    ) -> Option<Requester> {
        let requester = self.reviews.confirm(&metadata.uid, known, arrival == Arrival::Deleted, json, now);
        requester.filter(|_| arrival != Arrival::Listed)
    }

    fn on_object(
        &mut self,
        key: Key,
        Audited { mut object, excess, .. }: Audited,
        requester: Option<Requester>,
        arrival: Arrival,
        now: Timestamp,
    ) {
        self.judge_if_dirty(&key, now);
        let (key, state) = self.objects.track(key);
        if arrival == Arrival::Deleted {
            state.versions.delete(&mut object);
            state.versions.set_requester(requester, true);
            return self.judge(&key, None, now);
        }
        if let Some(excess) = excess {
            let was_selected = state.versions.is_judged() && state.conclusion().retention != Retention::Frozen;
            let is_selected = was_selected || self.view.config().watch.selector.matches(|name| object.label(name));
            state.versions.skip(&object, excess, is_selected);
            self.reverts.withdraw(&key);
            return self.judge(&key, None, now);
        }
        if let Some(until) = probing::set_aside_until(&self.view, &key, state, &object, arrival, now) {
            state.versions.set_aside(&object, until);
            self.reverts.withdraw(&key);
            return self.judge(&key, None, now);
        }
        let continuity = if arrival == Arrival::Listed { Continuity::MissedWrites } else { Continuity::Consecutive };
        let stored_after_all = self.unanswered.on_version(&key, &object);
        let has_changed = state.versions.update(&mut object, continuity);
        if has_changed {
            state.versions.set_requester(requester, object.metadata.deletion_timestamp.is_some());
        }
        if has_changed || self.reverts.attempt(&key).is_some_and(Attempt::is_awaiting_watch) {
            let parsed = state.versions.large_values().is_none().then_some(object);
            self.judge(&key, parsed, now);
        }
        if let Some((request, outcome)) = stored_after_all {
            self.on_outcome(&request, outcome, now);
        }
    }

    pub(super) fn announce_excess(&mut self, key: &Key, now: Timestamp) {
        let Some(state) = self.objects.get(key) else { return };
        if self.replica == Replica::Leader
            && self.context().audited_excess(key, state).is_some()
            && let Some(excess) = self.objects.get_mut(key).and_then(|state| state.versions.excess_to_announce())
        {
            let (subject, fact) =
                (Subject::object(key).with_uid(&excess.uid), Fact::TooLarge { excess: excess.limit.clone() });
            self.journal.publish([Entry::new(subject, fact, now)], self.replica);
        }
    }

    fn on_record(
        &mut self,
        id: &WatchId,
        kind: RecordKind,
        stored: &Stored<'_>,
        provenance: Provenance,
        arrival: Arrival,
        now: Timestamp,
    ) {
        self.view.note_record_created(stored.metadata.creation_timestamp.unwrap_or(now));
        let Some(key) = self.key_of(stored) else { return };
        let Ok(resource_version) = stored.metadata.resource_version.parse() else { return };
        if !self.view.watches().covers(&key) {
            return;
        }
        self.view.watches_mut().note_listed(id, digest(&key));
        self.judge_if_dirty(&key, now);
        let known = self.records.resource_version(kind, &key);
        if arrival == Arrival::Deleted && Some(resource_version) >= known {
            self.records.on_deleted(kind, &key);
            return self.judge(&key, None, now);
        }
        // An event may be older than our own last write. A list tells what is there, whatever we have written.
        if Some(resource_version) == known || (Some(resource_version) < known && arrival != Arrival::Listed) {
            return;
        }

        let (key, state) = self.objects.track(key);
        let authority = match self.replica {
            _ if !state.versions.is_judged() => Authority::Earlier,
            _ if arrival == Arrival::Listed && self.records.is_unheard_of(kind, &key) => Authority::Earlier,
            Replica::Standby => Authority::Leader,
            Replica::Leader => Authority::Ours,
        };
        let (digest, fact) = match stored.read(kind) {
            // Its fields may have other names now, so it is only there to be replaced.
            Ok((_, digest)) if stored.is_of_another_version(key.kind) => (Ok(!digest), None),
            Ok((content, digest)) => {
                let accepted = state.take_record(content, authority, now);
                (Ok(digest), accepted.map(|Acceptance { fields, author, .. }| Fact::Accepted { fields, author }))
            }
            Err(reason) => (Err(reason.clone()), Some(Fact::Unreadable { reason })),
        };
        self.journal.publish(
            fact.map(|fact| Entry { provenance, ..Entry::new(Subject::object(&key), fact, now) }),
            self.replica,
        );
        if self.records.on_read(kind, &key, resource_version, digest) || authority == Authority::Earlier {
            self.judge(&key, None, now);
        }
    }
}

fn provenance(requester: Option<Requester>) -> Provenance {
    Provenance { version: None, users: requester.map(|requester| requester.users).unwrap_or_default() }
}

fn named(mut changes: Changes, requester: Option<Requester>) -> Changes {
    let provenance = provenance(requester);
    changes.entries.iter_mut().for_each(|entry| entry.provenance = provenance.clone());
    changes
}
