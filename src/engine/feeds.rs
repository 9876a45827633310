//! The lists and watches that the engine reads, and how far each can be trusted.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;

use crate::kinds::Kind;
use crate::model::text::printable;
use crate::model::{GroupKind, Key};
use crate::records::RecordKind;

/// Owner references are tenants' to write, so the watches that they cause are bounded.
const MAX_RELATED_KINDS: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Objects(Kind),
    Namespaces,
    Releases,
    Records(RecordKind),
    Related(Arc<GroupKind>),
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Objects(kind) => f.write_str(kind.names().plural),
            Self::Namespaces => f.write_str("namespaces"),
            Self::Releases => f.write_str("secrets"),
            Self::Records(kind) => f.write_str(kind.plural()),
            Self::Related(kind) => {
                f.write_str(printable(&format!("{}.{}", kind.kind, kind.group)).trim_end_matches('.'))
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FeedId {
    pub topic: Topic,
    /// Nothing for the whole cluster.
    pub namespace: Option<Arc<str>>,
}

impl FeedId {
    pub fn holds(&self, namespace: &str) -> bool {
        self.namespace.as_deref().is_none_or(|own| own == namespace)
    }
}

impl fmt::Display for FeedId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} in {}", self.topic, printable(namespace)),
            None => self.topic.fmt(f),
        }
    }
}

/// A request to start a feed.
#[derive(Clone, Debug)]
pub struct Wanted {
    pub id: FeedId,
    /// For a related kind: the API versions to try, in order.
    pub versions: Vec<String>,
    /// Only metadata is needed.
    pub is_slim: bool,
    /// Nothing suggests that the server has this kind, so the feed ends if it does not.
    pub is_probe: bool,
}

pub enum FeedEvent {
    /// A list starts. It may start again without having finished.
    Listing,
    /// An object, as JSON.
    Put(Box<str>),
    Deleted(Box<str>),
    /// The list is complete: whatever was not in it is gone.
    Listed,
    /// The watch is known to be alive.
    Contact,
    Failed(Health),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Health {
    Starting,
    Live,
    /// The server cannot be reached, or has gone silent.
    Stale(String),
    Forbidden,
    NotServed,
}

impl fmt::Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Starting => "not listed yet",
            Self::Live => "live",
            Self::Stale(reason) => reason,
            Self::Forbidden => "access is forbidden",
            Self::NotServed => "the server has no such API",
        })
    }
}

pub struct Feed {
    pub health: Health,
    /// It has been listed, and its content has not been dropped since.
    pub has_content: bool,
    pub last_contact: Option<Timestamp>,
    /// During a list: digests of the names seen so far.
    pub listed: Option<HashSet<u64>>,
    is_probe: bool,
}

impl Feed {
    /// Whether waiting longer would tell no more. An owner kind that fails must not hold up its children.
    fn is_settled(&self, topic: &Topic) -> bool {
        match self.health {
            Health::Starting => false,
            Health::Stale(_) => self.has_content || matches!(topic, Topic::Related(_)),
            Health::Live | Health::Forbidden | Health::NotServed => true,
        }
    }

    /// It holds content that may be out of date.
    pub fn is_stale(&self) -> bool {
        self.has_content && self.health != Health::Live
    }
}

#[derive(Default)]
pub struct Feeds {
    all: BTreeMap<FeedId, Feed>,
    wanted: Vec<Wanted>,
    /// Each feed covers one namespace, so that Roles are enough.
    pub is_scoped: bool,
}

impl Feeds {
    /// Asks for a feed unless it runs already.
    pub fn want(&mut self, wanted: Wanted) {
        if self.should_start(&wanted.id, wanted.is_slim) {
            let is_probe = wanted.is_probe;
            let feed =
                Feed { health: Health::Starting, has_content: false, last_contact: None, listed: None, is_probe };
            self.all.insert(wanted.id.clone(), feed);
            self.wanted.push(wanted);
        }
    }

    /// `is_optional` is for an owner kind that no profile names.
    pub fn should_start(&self, id: &FeedId, is_optional: bool) -> bool {
        match self.all.get(id) {
            Some(feed) => feed.is_probe && feed.health == Health::NotServed,
            None => {
                let is_peer =
                    |other: &&FeedId| matches!(other.topic, Topic::Related(_)) && other.namespace == id.namespace;
                !is_optional || self.all.keys().filter(is_peer).count() < MAX_RELATED_KINDS
            }
        }
    }

    pub fn take_wanted(&mut self) -> Vec<Wanted> {
        std::mem::take(&mut self.wanted)
    }

    /// The feed of `topic` that `namespace` falls under; an empty namespace is the whole cluster.
    pub fn id(&self, topic: Topic, namespace: &Arc<str>) -> FeedId {
        FeedId { topic, namespace: (self.is_scoped && !namespace.is_empty()).then(|| Arc::clone(namespace)) }
    }

    pub fn get(&self, id: &FeedId) -> Option<&Feed> {
        self.all.get(id)
    }

    pub fn get_mut(&mut self, id: &FeedId) -> Option<&mut Feed> {
        self.all.get_mut(id)
    }

    pub fn of(&self, topic: Topic, namespace: &Arc<str>) -> Option<&Feed> {
        self.get(&self.id(topic, namespace))
    }

    /// Whether the feed of `topic` for `namespace` has content, so that what it lacks does not exist.
    pub fn knows(&self, topic: Topic, namespace: &Arc<str>) -> bool {
        self.of(topic, namespace).is_some_and(|feed| feed.has_content)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&FeedId, &Feed)> {
        self.all.iter()
    }

    pub fn covers(&self, key: &Key) -> bool {
        self.of(Topic::Objects(key.kind), &key.namespace).is_some()
    }

    pub fn is_settled(&self, id: &FeedId) -> bool {
        self.get(id).is_none_or(|feed| feed.is_settled(&id.topic))
    }

    pub fn are_all_settled(&self) -> bool {
        self.iter().all(|(id, feed)| feed.is_settled(&id.topic))
    }

    /// Whether all that any object's judgement rests on has arrived.
    pub fn are_settled_for(&self, key: &Key) -> bool {
        let records = RecordKind::ALL.map(Topic::Records);
        let mut topics = [Topic::Namespaces, Topic::Releases].into_iter().chain(records);
        topics.all(|topic| self.is_settled(&self.id(topic, &key.namespace)))
    }

    /// Why what we know of an object may be out of date.
    pub fn staleness(&self, key: &Key, rests_on_release: bool) -> Option<String> {
        let topics = [Topic::Objects(key.kind), Topic::Namespaces, Topic::Records(RecordKind::Baseline)];
        topics.into_iter().chain(rests_on_release.then_some(Topic::Releases)).find_map(|topic| {
            let id = self.id(topic, &key.namespace);
            self.get(&id)
                .filter(|feed| feed.is_stale())
                .map(|feed| format!("the watch of {id} is stale: {}", feed.health))
        })
    }

    /// Whether any audited kind has been listed.
    pub fn has_objects(&self) -> bool {
        self.iter().any(|(id, feed)| matches!(id.topic, Topic::Objects(_)) && feed.has_content)
    }

    pub fn unreadiness(&self) -> Option<String> {
        let trouble = self.iter().find(|(id, feed)| match id.topic {
            // One operator's broken API leaves every other object audited.
            Topic::Related(_) => feed.health == Health::Starting,
            _ => !feed.is_settled(&id.topic) || feed.is_stale(),
        });
        let trouble = trouble.or_else(|| self.iter().next().filter(|_| !self.has_objects()));
        trouble.map(|(id, feed)| format!("{id}: {}", feed.health))
    }
}
