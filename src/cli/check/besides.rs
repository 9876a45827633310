//! What `check` reports besides drift. None of it changes the exit code.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::cluster::{self, Api};
use crate::drift::Undeclared;
use crate::engine::{Inspection, Query};
use crate::journal::wording;
use crate::kinds::Key;

pub type Deletions = Result<Vec<(Key, Timestamp)>, cluster::Error>;

pub async fn list_deletions(api: &Api, namespace: Option<&str>) -> Deletions {
    cluster::deletions::list(api, namespace, wording::DELETED).await
}

pub struct Besides<'a> {
    pub undeclared: Vec<(&'a Key, &'a Undeclared)>,
    /// The objects that are still gone, each with the time at which its last deletion was recorded.
    pub deleted: BTreeMap<Key, Timestamp>,
}

impl<'a> Besides<'a> {
    pub fn new(query: Query<'_>, unmanaged: &[Inspection<'a>], mut deletions: Vec<(Key, Timestamp)>) -> Self {
        deletions.retain(|(key, _)| query.inspection(key).is_none());
        deletions.sort();
        let undeclared = unmanaged.iter().filter_map(|inspection| Some((inspection.key, inspection.undeclared?)));
        Self { undeclared: undeclared.collect(), deleted: deletions.into_iter().collect() }
    }

    pub fn lines(&self) -> impl Iterator<Item = String> {
        let describe = |it: &Undeclared| wording::undeclared(&it.creator, it.ways_in());
        let undeclared = self.undeclared.iter().map(move |(key, it)| format!("undeclared: {key}: {}", describe(it)));
        undeclared.chain(self.deleted.iter().map(|(key, at)| format!("deleted: {key}, recorded at {at:.0}")))
    }
}
