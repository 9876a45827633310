//! Each namespace's mode label and pause.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

use crate::config::Config;
use crate::drift::Replica;
use crate::journal::{Entry, Fact, Subject};
use crate::model::{MODE_LABEL, Mode, Object};
use crate::revert::Pause;

#[derive(Clone, PartialEq)]
pub struct Namespace {
    uid: String,
    pub label: Option<String>,
    pause: Option<Pause>,
    pub is_terminating: bool,
}

/// A namespace as it was last reviewed, so that only changes are announced.
#[derive(PartialEq)]
struct Reviewed {
    namespace: Namespace,
    mode: Mode,
    replica: Replica,
}

#[derive(Default)]
pub struct Namespaces {
    known: BTreeMap<Arc<str>, Namespace>,
    reviewed: BTreeMap<Arc<str>, Reviewed>,
    next_pause_end: Option<Timestamp>,
}

impl Namespaces {
    pub fn get(&self, name: &str) -> Option<&Namespace> {
        self.known.get(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &Arc<str>> {
        self.known.keys()
    }

    /// The name as one allocation that all keys in the namespace can share.
    pub fn shared_name(&self, name: &str) -> Arc<str> {
        self.known.get_key_value(name).map_or_else(|| name.into(), |(shared, _)| Arc::clone(shared))
    }

    pub fn pause(&self, name: &str, now: Timestamp) -> Option<&Pause> {
        self.get(name)?.pause.as_ref().filter(|pause| pause.is_in_force(now))
    }

    pub fn next_pause_end(&self) -> Option<Timestamp> {
        self.next_pause_end
    }

    pub fn insert(&mut self, object: &Object) -> Arc<str> {
        let namespace = Namespace {
            uid: object.metadata.uid.clone(),
            label: object.label(MODE_LABEL).map(str::to_owned),
            pause: Pause::read(object),
            is_terminating: object.metadata.deletion_timestamp.is_some(),
        };
        let name = self.shared_name(&object.metadata.name);
        self.known.insert(Arc::clone(&name), namespace);
        name
    }

    pub fn remove(&mut self, name: &str) {
        self.known.remove(name);
        self.reviewed.remove(name);
    }

    /// Reviews every namespace, and returns those that have changed.
    pub fn review_all(&mut self, config: &Config, replica: Replica, now: Timestamp) -> Vec<(Arc<str>, Vec<Entry>)> {
        self.next_pause_end = None;
        let names: Vec<_> = self.names().cloned().collect();
        names
            .into_iter()
            .filter_map(|name| Some((Arc::clone(&name), self.review(&name, config, replica, now)?)))
            .collect()
    }

    /// What there is to say about a namespace since its last review; `None` if nothing about it has changed.
    pub fn review(&mut self, name: &Arc<str>, config: &Config, replica: Replica, now: Timestamp) -> Option<Vec<Entry>> {
        // The pause stays known after its end, since the clock may be set back.
        let mut namespace = self.known.get(name)?.clone();
        namespace.pause.take_if(|pause| !pause.is_in_force(now));
        let pause_end = namespace.pause.as_ref().and_then(|pause| pause.end.time());
        self.next_pause_end = self.next_pause_end.into_iter().chain(pause_end).min();

        let (mode, decided_by) = config.mode_of(name, namespace.label.as_deref());
        let current = Reviewed { namespace: namespace.clone(), mode, replica };
        if self.reviewed.get(name) == Some(&current) {
            return None;
        }
        // What a standby saw was never published, so a new leader starts from the defaults.
        let earlier =
            self.reviewed.insert(Arc::clone(name), current).filter(|earlier| earlier.replica == Replica::Leader);
        let earlier_namespace = earlier.as_ref().map(|earlier| &earlier.namespace);
        let mut facts = Vec::new();
        if let Some(label) = &namespace.label
            && Mode::named(label).is_none()
            && earlier_namespace.is_none_or(|earlier| earlier.label != namespace.label)
        {
            facts.push(Fact::InvalidMode { label: label.clone() });
        }
        if earlier.as_ref().map_or(config.mode, |earlier| earlier.mode) != mode {
            facts.push(Fact::ModeChanged { mode, decided_by: decided_by.to_owned() });
        }
        facts.extend(Fact::of_pause(
            earlier_namespace.and_then(|earlier| earlier.pause.as_ref()),
            namespace.pause.as_ref(),
        ));
        let subject = Subject::namespace(name).with_uid(&namespace.uid);
        Some(facts.into_iter().map(|fact| Entry::new(subject.clone(), fact, now)).collect())
    }
}
