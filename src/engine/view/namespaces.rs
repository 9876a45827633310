//! Each namespace's mode label, its pause, and its list of pauses.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;

use crate::config::Config;
use crate::drift::Replica;
use crate::journal::{Entry, Fact, Subject};
use crate::kinds::{Key, Kinds};
use crate::model::{MODE_LABEL, Mode, Object};
use crate::probe;
use crate::revert::{Pause, PauseList};

#[derive(Clone, PartialEq)]
pub struct Namespace {
    uid: String,
    pub label: Option<String>,
    /// What its annotations ask for, and when that was written.
    pause: Option<(Pause, Option<Timestamp>)>,
    pub is_terminating: bool,
    pub allows_probe: bool,
}

/// A namespace as it was last reviewed, so that only changes are announced.
#[derive(PartialEq)]
struct Reviewed {
    namespace: Namespace,
    mode: Mode,
    replica: Replica,
    /// The pauses that were in force then.
    pause: Option<Pause>,
    object_pauses: BTreeMap<Key, Pause>,
}

#[derive(Default)]
pub struct Namespaces {
    known: BTreeMap<Arc<str>, Namespace>,
    /// Apart from the rest, since a write that changes only this affects no object.
    resource_versions: BTreeMap<Arc<str>, u64>,
    lists: BTreeMap<Arc<str>, PauseList>,
    reviewed: BTreeMap<Arc<str>, Reviewed>,
    next_pause_end: Option<Timestamp>,
}

impl Namespaces {
    pub fn get(&self, name: &str) -> Option<&Namespace> {
        self.known.get(name)
    }

    pub fn resource_version(&self, name: &str) -> Option<u64> {
        self.resource_versions.get(name).copied()
    }

    pub fn names(&self) -> impl Iterator<Item = &Arc<str>> {
        self.known.keys()
    }

    /// The name as one allocation that all keys in the namespace can share.
    pub fn shared_name(&self, name: &str) -> Arc<str> {
        self.known.get_key_value(name).map_or_else(|| name.into(), |(shared, _)| Arc::clone(shared))
    }

    /// The longer of the pauses that the namespace's annotation and its list ask for, if that is in force.
    pub fn pause(&self, name: &str, config: &Config, now: Timestamp) -> Option<Pause> {
        let limit = config.revert.max_pause;
        let annotated =
            self.get(name).and_then(|it| it.pause.clone()).map(|(pause, since)| pause.limited(since, limit));
        let listed = self.list(name).and_then(|list| list.on_namespace(limit));
        annotated.into_iter().chain(listed).filter(|pause| pause.is_in_force(now)).max_by_key(|pause| pause.end)
    }

    pub fn list(&self, name: &str) -> Option<&PauseList> {
        self.lists.get(name)
    }

    pub fn lists(&self) -> impl Iterator<Item = (&Arc<str>, &PauseList)> {
        self.lists.iter()
    }

    pub fn set_list(&mut self, name: &Arc<str>, list: Option<PauseList>) {
        match list {
            Some(list) => self.lists.insert(Arc::clone(name), list),
            None => self.lists.remove(name),
        };
    }

    pub fn next_pause_end(&self) -> Option<Timestamp> {
        self.next_pause_end
    }

    pub fn insert(&mut self, object: &Object) -> Arc<str> {
        let namespace = Namespace {
            uid: object.metadata.uid.clone(),
            label: object.label(MODE_LABEL).map(str::to_owned),
            pause: Pause::read(object, None).map(|pause| (pause, Pause::written_at(object))),
            is_terminating: object.metadata.deletion_timestamp.is_some(),
            allows_probe: probe::is_allowed_in(object),
        };
        let name = self.shared_name(&object.metadata.name);
        self.known.insert(Arc::clone(&name), namespace);
        self.resource_versions.extend(object.resource_version().map(|version| (Arc::clone(&name), version)));
        name
    }

    pub fn remove(&mut self, name: &str) {
        self.known.remove(name);
        self.resource_versions.remove(name);
        self.reviewed.remove(name);
    }

    /// Reviews every namespace, and returns those that have changed.
    pub fn review_all(
        &mut self,
        config: &Config,
        kinds: &Kinds,
        replica: Replica,
        now: Timestamp,
    ) -> Vec<(Arc<str>, Vec<Entry>)> {
        self.next_pause_end = None;
        let names: Vec<_> = self.names().cloned().collect();
        names
            .into_iter()
            .filter_map(|name| Some((Arc::clone(&name), self.review(&name, config, kinds, replica, now)?)))
            .collect()
    }

    /// What there is to say about a namespace since its last review; `None` if nothing about it has changed.
    pub fn review(
        &mut self,
        name: &Arc<str>,
        config: &Config,
        kinds: &Kinds,
        replica: Replica,
        now: Timestamp,
    ) -> Option<Vec<Entry>> {
        let namespace = self.known.get(name)?.clone();
        let (mode, decided_by) = config.mode_of(name, namespace.label.as_deref());
        let listed = self.list(name).into_iter().flat_map(|list| list.on_objects(kinds, config.revert.max_pause));
        let object_pauses = listed.filter(|(_, pause)| pause.is_in_force(now)).collect();
        let current = Reviewed { pause: self.pause(name, config, now), namespace, mode, replica, object_pauses };
        let ends = current.pause.iter().chain(current.object_pauses.values()).filter_map(|pause| pause.end.time());
        self.next_pause_end = ends.chain(self.next_pause_end).min();
        if self.reviewed.get(name) == Some(&current) {
            return None;
        }
        // What a standby saw was never published, so a new leader starts from the defaults.
        let earlier = self.reviewed.remove(name).filter(|earlier| earlier.replica == Replica::Leader);
        let earlier = earlier.as_ref();
        let mut facts = Vec::new();
        if let Some(label) = &current.namespace.label
            && Mode::named(label).is_none()
            && earlier.is_none_or(|earlier| earlier.namespace.label != current.namespace.label)
        {
            facts.push(Fact::InvalidMode { label: label.clone() });
        }
        if earlier.map_or(config.mode, |earlier| earlier.mode) != mode {
            facts.push(Fact::ModeChanged {
                previous: earlier.map(|earlier| earlier.mode),
                mode,
                decided_by: decided_by.to_owned(),
            });
        }
        facts.extend(Fact::of_pause(earlier.and_then(|earlier| earlier.pause.as_ref()), current.pause.as_ref()));
        let subject = Subject::namespace(name).with_uid(&current.namespace.uid);
        let mut entries: Vec<_> = facts.into_iter().map(|fact| Entry::new(subject.clone(), fact, now)).collect();

        let earlier_keys = earlier.into_iter().flat_map(|earlier| earlier.object_pauses.keys());
        for key in earlier_keys.chain(current.object_pauses.keys()).collect::<BTreeSet<_>>() {
            let fact = Fact::of_pause(earlier.and_then(|it| it.object_pauses.get(key)), current.object_pauses.get(key));
            entries.extend(fact.map(|fact| Entry::new(Subject::object(key), fact, now)));
        }
        self.reviewed.insert(Arc::clone(name), current);
        Some(entries)
    }
}
