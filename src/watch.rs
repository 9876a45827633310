//! What the engine asks to have listed and watched, and what comes back. No I/O.

use std::fmt;
use std::sync::Arc;

use crate::kinds::Kind;
use crate::model::text::printable;
use crate::model::{GroupKind, with_group};
use crate::records::RecordKind;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    Objects(Kind),
    Namespaces,
    /// The one ConfigMap of each namespace that lists pauses.
    Pauses,
    Releases,
    /// HPAs, for what they scale.
    Autoscalers,
    Records(RecordKind),
    Related(Arc<GroupKind>),
}

impl Topic {
    /// Whether all else goes on while its watch fails. An operator's or an aggregated API may be broken for long.
    pub fn may_fail_alone(&self) -> bool {
        matches!(self, Self::Related(_) | Self::Autoscalers | Self::Objects(Kind::Discovered(_)))
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Objects(Kind::Discovered(kind)) => f.write_str(&kind.resource_name()),
            Self::Objects(kind) => f.write_str(kind.names().plural),
            Self::Autoscalers => f.write_str(Kind::Hpa.names().plural),
            Self::Namespaces => f.write_str("namespaces"),
            Self::Pauses => f.write_str("configmaps"),
            Self::Releases => f.write_str("secrets"),
            Self::Records(kind) => f.write_str(kind.plural()),
            Self::Related(kind) => f.write_str(&printable(&with_group(&kind.kind, &kind.group))),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WatchId {
    pub topic: Topic,
    /// `None` for the whole cluster.
    pub namespace: Option<Arc<str>>,
}

impl WatchId {
    /// One watch of each topic in each namespace, or in the whole cluster if no namespace is named.
    pub fn each(topics: &[Topic], namespaces: &[String]) -> Vec<Self> {
        let mut scopes: Vec<_> = namespaces.iter().map(|name| Some(Arc::from(name.as_str()))).collect();
        if scopes.is_empty() {
            scopes.push(None);
        }
        let mut ids = Vec::new();
        for scope in &scopes {
            for topic in topics {
                let is_cluster_scoped = matches!(topic, Topic::Objects(kind) if !kind.is_namespaced());
                let id = Self { topic: topic.clone(), namespace: scope.clone().filter(|_| !is_cluster_scoped) };
                ids.extend((!is_cluster_scoped || *scope == scopes[0]).then_some(id));
            }
        }
        ids
    }

    pub fn covers(&self, namespace: &str) -> bool {
        self.namespace.as_deref().is_none_or(|own| own == namespace)
    }
}

impl fmt::Display for WatchId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} in {}", self.topic, printable(namespace)),
            None => self.topic.fmt(f),
        }
    }
}

/// A request to start a watch.
#[derive(Clone, Debug)]
pub struct WatchRequest {
    pub id: WatchId,
    /// For a related kind: the API versions to try, in order.
    pub versions: Vec<String>,
    /// Only metadata is needed.
    pub is_metadata_only: bool,
    /// Nothing suggests that the server has this kind, so the watch ends if it does not.
    pub ends_if_not_served: bool,
}

impl WatchRequest {
    pub fn new(id: WatchId) -> Self {
        Self { id, versions: Vec::new(), is_metadata_only: false, ends_if_not_served: false }
    }
}

#[derive(Debug, PartialEq)]
pub enum WatchEvent {
    /// A list starts. It may start again without having finished.
    Listing,
    /// An object, as JSON.
    Put(Box<str>),
    Deleted(Box<str>),
    /// The list is complete: whatever was not in it is gone.
    Listed,
    /// The watch is alive, and has caught up.
    Contact,
    /// The server's resourceVersion has gone back, so what was delivered earlier may never have happened.
    Rewound {
        from: u64,
        to: u64,
    },
    Failed(Health),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Health {
    Starting,
    Live,
    /// It was live, and has to be listed again.
    Relisting,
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
            Self::Relisting => "it is being listed again",
            Self::Stale(reason) => reason,
            Self::Forbidden => "access is forbidden",
            Self::NotServed => "the server has no such API",
        })
    }
}
