//! Names of audited objects and of the objects their intent rests on.

use std::fmt;
use std::sync::Arc;

use super::text::printable;
use crate::kinds::Kind;

/// Names an audited object. Keys sort by namespace first, so a namespace is one range of a map.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: Arc<str>,
    pub name: Arc<str>,
    pub kind: Kind,
}

impl Key {
    pub fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self { namespace: namespace.into(), name: name.into(), kind }
    }

    /// A key that sorts before every object of `namespace`.
    pub fn first_in(namespace: &str) -> Self {
        Self::new(Kind::ALL[0], namespace, "")
    }

    /// The object as a command takes it: `svc/web -n shop`.
    pub fn argument(&self) -> String {
        format!("{}/{} -n {}", self.kind.names().short, printable(&self.name), printable(&self.namespace))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}/{}", self.kind, printable(&self.namespace), printable(&self.name))
    }
}

/// A kind that is not audited but read: an owner's, or one that an owner refers to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupKind {
    pub group: String,
    pub kind: String,
}

/// Names an object of any kind.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reference {
    pub kind: GroupKind,
    /// Empty for an object that is known to be cluster-scoped.
    pub namespace: String,
    pub name: String,
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let separator = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{separator}{}", printable(&self.kind.kind), printable(&self.namespace), printable(&self.name))
    }
}
