//! The kinds that are known in one cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Kind, KindName, group_of};

/// Services and HPAs, and whatever further kinds have been asked for and found.
#[derive(Clone, Debug, Default)]
pub struct Kinds {
    discovered: Arc<[Kind]>,
    /// What was asked for and not found, and why. Both are safe to print.
    pub unresolved: BTreeMap<String, String>,
}

impl Kinds {
    pub fn new(mut discovered: Vec<Kind>, unresolved: BTreeMap<String, String>) -> Self {
        discovered.sort();
        Self { discovered: discovered.into(), unresolved }
    }

    /// Services, HPAs and this one.
    pub fn with(kind: Kind) -> Self {
        Self::new(Vec::from_iter(kind.is_discovered().then_some(kind)), BTreeMap::new())
    }

    pub fn without_cluster_scoped(self) -> Self {
        Self::new(self.discovered.iter().copied().filter(|kind| kind.is_namespaced()).collect(), self.unresolved)
    }

    pub fn discovered(&self) -> &[Kind] {
        &self.discovered
    }

    pub fn all(&self) -> impl Iterator<Item = Kind> {
        Kind::DEFAULT.into_iter().chain(self.discovered.iter().copied())
    }

    /// Those that any of `names` includes.
    pub fn named(&self, names: &[KindName]) -> Vec<Kind> {
        self.all().filter(|kind| names.iter().any(|name| name.includes(*kind))).collect()
    }

    /// The kind of a manifest. A kind of the same name in another API group is not it.
    pub fn of(&self, api_version: &str, kind: &str) -> Option<Kind> {
        self.all().find(|known| known.is(group_of(api_version), kind))
    }

    /// The latest definition of a kind; `None` if the server no longer has it.
    pub fn current(&self, kind: Kind) -> Option<Kind> {
        if kind.is_discovered() {
            Some(self.discovered[self.discovered.binary_search(&kind).ok()?])
        } else {
            Some(kind)
        }
    }

    pub fn has_definitions_of(&self, other: &Self) -> bool {
        self.discovered.len() == other.discovered.len()
            && self.discovered.iter().zip(other.discovered()).all(|(own, other)| own.has_definition_of(*other))
    }
}
