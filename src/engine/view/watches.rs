//! The watches that the engine reads, and how far each can be trusted.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use crate::kinds::{Key, Kind};
use crate::model::duration::{Duration, shift};
use crate::records::RecordKind;
use crate::watch::{Health, Topic, WatchEvent, WatchId, WatchRequest};

/// Tenants write owner references, so the watches that they cause are bounded.
const MAX_RELATED_KINDS: usize = 64;

/// How an object reached us.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    Listed,
    Watched,
    Deleted,
}

/// What is left to do about a watch's event.
pub enum Received {
    /// An object, as JSON.
    Item(Box<str>, Arrival),
    HealthChange(HealthChange),
    Rewound {
        from: u64,
        to: u64,
    },
    Nothing,
}

pub struct HealthChange {
    /// Digests of the names that still exist, if whatever else the watch held is gone.
    pub survivors: Option<HashSet<u64>>,
    pub extent: Extent,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    /// The watch has answered for the first time, so nothing has been judged on it yet.
    FirstAnswer,
    /// Its content has turned stale or fresh.
    Freshness,
    /// Its content has appeared or has been dropped.
    Content,
}

pub struct WatchState {
    health: Health,
    /// It has been listed, and its content has not been dropped since.
    has_content: bool,
    last_contact: Option<Timestamp>,
    /// During a list: digests of the names seen so far.
    listed: Option<HashSet<u64>>,
    ends_if_not_served: bool,
}

impl WatchState {
    fn new(ends_if_not_served: bool) -> Self {
        Self { health: Health::Starting, has_content: false, last_contact: None, listed: None, ends_if_not_served }
    }

    pub fn health(&self) -> &Health {
        &self.health
    }

    pub fn has_content(&self) -> bool {
        self.has_content
    }

    pub fn last_contact(&self) -> Option<Timestamp> {
        self.last_contact
    }

    /// Whether it holds content that may be out of date.
    pub fn is_stale(&self) -> bool {
        self.has_content && self.health != Health::Live
    }

    /// Whether waiting longer would tell no more. An owner kind that fails must not hold up its children.
    fn is_settled(&self, topic: &Topic) -> bool {
        match self.health {
            Health::Starting => false,
            Health::Stale(_) => self.has_content || topic.may_fail_alone(),
            Health::Live | Health::Relisting | Health::Forbidden | Health::NotServed => true,
        }
    }

    fn set_health(&mut self, health: Health, survivors: Option<HashSet<u64>>) -> Received {
        if health == self.health && survivors.is_none() {
            return Received::Nothing;
        }
        let has_content = health == Health::Live || (self.has_content && survivors.is_none());
        let extent = if self.health == Health::Starting {
            Extent::FirstAnswer
        } else if has_content == self.has_content {
            Extent::Freshness
        } else {
            Extent::Content
        };
        (self.health, self.has_content) = (health, has_content);
        Received::HealthChange(HealthChange { survivors, extent })
    }
}

pub struct Watches {
    all: BTreeMap<WatchId, WatchState>,
    /// Those that the driver has yet to start.
    requests: Vec<WatchRequest>,
    /// Those of further kinds, which start once the lists in `awaited` are through.
    deferred: Vec<WatchRequest>,
    awaited: BTreeSet<WatchId>,
    /// Those of kinds that the server no longer has. They count as listed and empty, so that their objects are gone.
    ended: BTreeSet<WatchId>,
    /// Each watch covers one namespace, so that Roles are enough.
    is_namespaced: bool,
    own_namespace: Arc<str>,
    stale_after: Duration,
    /// When records were last listed again, until `stale_after` has passed.
    records_relisted_at: Option<Timestamp>,
}

impl Watches {
    pub fn new(is_namespaced: bool, own_namespace: Arc<str>, stale_after: Duration) -> Self {
        let (all, requests, deferred, awaited, ended, records_relisted_at) = Default::default();
        Self { all, requests, deferred, awaited, ended, is_namespaced, own_namespace, stale_after, records_relisted_at }
    }

    /// Asks for a watch unless it runs already.
    pub fn request(&mut self, request: WatchRequest) {
        if self.should_start(&request) {
            self.all.insert(request.id.clone(), WatchState::new(request.ends_if_not_served));
            self.requests.push(request);
        }
    }

    /// Has the driver replace a watch, so that all of its objects come again.
    pub fn list_again(&mut self, id: WatchId) {
        self.all.entry(id.clone()).or_insert_with(|| WatchState::new(false));
        self.awaited.insert(id.clone());
        self.requests.push(WatchRequest::new(id));
    }

    /// Starts or replaces the watch of a kind, once what is being [listed again](Self::list_again) has come.
    pub fn start_after_lists(&mut self, id: WatchId) {
        // An equal id may hold the kind's earlier definition, and a map would keep that one.
        self.all.remove(&id);
        self.ended.remove(&id);
        self.deferred.retain(|request| request.id != id);
        self.all.insert(id.clone(), WatchState::new(false));
        self.deferred.push(WatchRequest::new(id));
    }

    /// Ends the watches of a kind, as if each had listed nothing.
    pub fn end(&mut self, kind: Kind) -> Vec<(WatchId, HealthChange)> {
        let mut changes = Vec::new();
        self.deferred.retain(|request| request.id.topic != Topic::Objects(kind));
        for (id, watch) in self.all.iter_mut().filter(|(id, _)| id.topic == Topic::Objects(kind)) {
            self.ended.insert(id.clone());
            (watch.health, watch.has_content) = (Health::Live, true);
            changes.push((id.clone(), HealthChange { survivors: Some(HashSet::new()), extent: Extent::Freshness }));
        }
        changes
    }

    pub fn has_ended(&self, id: &WatchId) -> bool {
        self.ended.contains(id)
    }

    /// Whether the watch is neither running nor past the bound, which applies to the kinds that no profile reads.
    pub fn should_start(&self, request: &WatchRequest) -> bool {
        let is_peer =
            |other: &&WatchId| matches!(other.topic, Topic::Related(_)) && other.namespace == request.id.namespace;
        let has_room = || !request.is_metadata_only || self.all.keys().filter(is_peer).count() < MAX_RELATED_KINDS;
        if self.all.contains_key(&request.id) { !self.is_running(&request.id) } else { has_room() }
    }

    /// A watch that has ended because its kind is not served starts again once something refers to its kind.
    pub fn is_running(&self, id: &WatchId) -> bool {
        self.get(id).is_some_and(|watch| !(watch.ends_if_not_served && watch.health == Health::NotServed))
    }

    pub fn take_requests(&mut self) -> Vec<WatchRequest> {
        if self.awaited.is_empty() {
            self.requests.append(&mut self.deferred);
        }
        std::mem::take(&mut self.requests)
    }

    pub fn receive(&mut self, id: &WatchId, event: WatchEvent, now: Timestamp) -> Received {
        let Some(watch) = self.all.get_mut(id) else { return Received::Nothing };
        if !matches!(event, WatchEvent::Failed(_) | WatchEvent::Listing) {
            watch.last_contact = Some(now);
        }
        if matches!(event, WatchEvent::Listed | WatchEvent::Failed(_)) {
            self.awaited.remove(id);
        }
        self.records_relisted_at.take_if(|at| self.stale_after.after(*at) <= now);
        match event {
            WatchEvent::Listing => {
                if watch.has_content && matches!(id.topic, Topic::Records(_)) {
                    self.records_relisted_at = Some(now);
                }
                watch.listed = Some(HashSet::new());
                if watch.health == Health::Live { watch.set_health(Health::Relisting, None) } else { Received::Nothing }
            }
            // Such a kind may come from an aggregated API, whose versions start again whenever it does.
            WatchEvent::Rewound { .. } if id.topic.may_fail_alone() => Received::Nothing,
            WatchEvent::Rewound { from, to } => Received::Rewound { from, to },
            WatchEvent::Put(json) if watch.listed.is_some() => Received::Item(json, Arrival::Listed),
            WatchEvent::Put(json) => Received::Item(json, Arrival::Watched),
            WatchEvent::Deleted(json) => Received::Item(json, Arrival::Deleted),
            WatchEvent::Listed => {
                let survivors = watch.listed.take();
                watch.set_health(Health::Live, survivors)
            }
            WatchEvent::Contact => watch.set_health(Health::Live, None),
            // What may no longer be read turns stale. If that lasts it is forgotten, unless it is what we audit or a guard.
            WatchEvent::Failed(health @ (Health::Forbidden | Health::NotServed)) => {
                let is_essential =
                    matches!(id.topic, Topic::Objects(_) | Topic::Namespaces | Topic::Pauses | Topic::Autoscalers);
                let has_lasted = watch.last_contact.is_some_and(|at| self.stale_after.after(at) <= now);
                // Records have gone with their CRD, so there is nothing that we could be missing.
                let is_gone = health == Health::NotServed && matches!(id.topic, Topic::Records(_));
                let is_forgotten = watch.has_content && (has_lasted || is_gone) && !is_essential;
                watch.set_health(health, is_forgotten.then(HashSet::new))
            }
            WatchEvent::Failed(health) => watch.set_health(health, None),
        }
    }

    /// Whether the records may have been restored, and the lists that would show it are not through. Writing now could
    /// replace them by what has never happened.
    pub fn may_be_rewound(&self) -> bool {
        let is_awaited = |(id, watch): (&WatchId, &WatchState)| {
            matches!(id.topic, Topic::Objects(_) | Topic::Records(_)) && !id.topic.may_fail_alone() && watch.is_stale()
        };
        self.records_relisted_at.is_some() && self.iter().any(is_awaited)
    }

    /// Notes that the list under way, if there is one, has the name with this digest.
    pub fn note_listed(&mut self, id: &WatchId, name: u64) {
        if let Some(listed) = self.all.get_mut(id).and_then(|watch| watch.listed.as_mut()) {
            listed.insert(name);
        }
    }

    /// The watch of `topic` that covers `namespace`, which is empty for a cluster-scoped object.
    pub fn id(&self, topic: Topic, namespace: &Arc<str>) -> WatchId {
        let is_own = namespace.is_empty() && matches!(topic, Topic::Records(_));
        let namespace = if is_own { &self.own_namespace } else { namespace };
        WatchId { topic, namespace: (self.is_namespaced && !namespace.is_empty()).then(|| Arc::clone(namespace)) }
    }

    pub fn get(&self, id: &WatchId) -> Option<&WatchState> {
        self.all.get(id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&WatchId, &WatchState)> {
        self.all.iter().filter(|(id, _)| !self.has_ended(id))
    }

    /// Whether `topic` has been listed in `namespace`, so that what the view lacks does not exist.
    pub fn is_listed(&self, topic: Topic, namespace: &Arc<str>) -> bool {
        self.get(&self.id(topic, namespace)).is_some_and(WatchState::has_content)
    }

    pub fn is_stale(&self, topic: Topic, namespace: &Arc<str>) -> bool {
        self.get(&self.id(topic, namespace)).is_some_and(WatchState::is_stale)
    }

    /// Whether `topic` is wanted in `namespace` and has never been listed there.
    pub fn has_failed(&self, topic: Topic, namespace: &Arc<str>) -> bool {
        self.get(&self.id(topic, namespace)).is_some_and(|watch| !watch.has_content)
    }

    pub fn on_clock_step(&mut self, step: SignedDuration) {
        let contacts = self.all.values_mut().filter_map(|watch| watch.last_contact.as_mut());
        contacts.chain(&mut self.records_relisted_at).for_each(|at| shift(at, step));
    }

    /// Whether the object's kind and namespace are audited.
    pub fn covers(&self, key: &Key) -> bool {
        self.all.contains_key(&self.id(Topic::Objects(key.kind), &key.namespace))
    }

    pub fn is_settled(&self, id: &WatchId) -> bool {
        self.get(id).is_none_or(|watch| watch.is_settled(&id.topic))
    }

    pub fn are_all_settled(&self) -> bool {
        self.iter().all(|(id, watch)| watch.is_settled(&id.topic))
    }

    /// Whether all that every judgement in a namespace rests on has arrived.
    pub fn are_settled_in(&self, namespace: &Arc<str>) -> bool {
        if namespace.is_empty() {
            // The release of a cluster-scoped object may be in any namespace.
            let mut sources = self.iter().filter(|(id, _)| matches!(id.topic, Topic::Releases | Topic::Records(_)));
            return sources.all(|(id, watch)| watch.is_settled(&id.topic));
        }
        let topics = [Topic::Namespaces, Topic::Pauses, Topic::Releases, Topic::Autoscalers];
        let mut topics = topics.into_iter().chain(RecordKind::ALL.map(Topic::Records));
        topics.all(|topic| self.is_settled(&self.id(topic, namespace)))
    }

    /// Why what we know of an object may be out of date.
    pub fn staleness(&self, key: &Key, rests_on_release: bool) -> Option<String> {
        let topics = [Topic::Objects(key.kind), Topic::Namespaces, Topic::Records(RecordKind::Baseline)];
        topics.into_iter().chain(rests_on_release.then_some(Topic::Releases)).find_map(|topic| {
            let id = self.id(topic, &key.namespace);
            let watch = self.get(&id)?;
            watch.is_stale().then(|| format!("the watch of {id} is stale: {}", watch.health))
        })
    }

    /// Whether any audited kind has been listed.
    pub fn has_objects(&self) -> bool {
        self.iter().any(|(id, watch)| matches!(id.topic, Topic::Objects(_)) && watch.has_content)
    }

    /// Why not everything is listed and fresh.
    pub fn unreadiness(&self) -> Option<String> {
        let mut unready = self.iter().find(|(id, watch)| match id.topic {
            // One operator's broken API leaves every other object audited.
            _ if id.topic.may_fail_alone() => watch.health == Health::Starting,
            _ => !watch.is_settled(&id.topic) || watch.is_stale(),
        });
        if unready.is_none() && !self.has_objects() {
            // There is none while the only kinds that are asked for have yet to be installed.
            unready = self.iter().find(|(id, _)| matches!(id.topic, Topic::Objects(_)));
        }
        unready.map(|(id, watch)| format!("{id}: {}", watch.health))
    }
}
