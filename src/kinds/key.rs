//! The name of an audited object.

use std::fmt;
use std::sync::Arc;

use super::Kind;
use crate::model::text::{printable, shell_word};

/// Names an audited object. It is one pointer wide, because every index and queue holds a copy.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(Arc<KeyFields>);

/// The namespace comes first, so that the objects of one namespace are adjacent in a sorted map.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyFields {
    /// Empty for a cluster-scoped object.
    pub namespace: Arc<str>,
    pub name: Box<str>,
    pub kind: Kind,
}

impl Key {
    pub fn new(kind: Kind, namespace: impl Into<Arc<str>>, name: &str) -> Self {
        Self(Arc::new(KeyFields { namespace: namespace.into(), name: name.into(), kind }))
    }

    /// The object of this name in `namespace`, unless its kind is cluster-scoped.
    pub fn placed(kind: Kind, namespace: &str, name: &str) -> Self {
        Self::new(kind, if kind.is_namespaced() { namespace } else { "" }, name)
    }

    pub fn is_cluster_scoped(&self) -> bool {
        self.namespace.is_empty()
    }

    /// A key that sorts before every object of `namespace`.
    pub fn first_in(namespace: &str) -> Self {
        Self::new(Kind::Service, namespace, "")
    }

    /// `svc/web`
    pub fn short_name(&self) -> String {
        format!("{}/{}", self.kind.names().short, printable(&self.name))
    }

    /// The object as a command takes it: `svc/web -n shop`.
    pub fn argument(&self) -> String {
        // RBAC allows nearly any name.
        let object = shell_word(&self.short_name());
        if self.is_cluster_scoped() { object } else { format!("{object} -n {}", printable(&self.namespace)) }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.is_cluster_scoped() { "" } else { "/" };
        write!(f, "{} {}{separator}{}", self.kind, printable(&self.namespace), printable(&self.name))
    }
}

impl std::ops::Deref for Key {
    type Target = KeyFields;

    fn deref(&self) -> &KeyFields {
        &self.0
    }
}
