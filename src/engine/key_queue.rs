//! A first-in, first-out queue that holds each key once, so it never outgrows the number of objects.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use crate::kinds::Key;

pub struct KeyQueue<K = Key> {
    by_position: BTreeMap<u64, K>,
    positions: HashMap<K, u64>,
}

impl<K> Default for KeyQueue<K> {
    fn default() -> Self {
        Self { by_position: BTreeMap::new(), positions: HashMap::new() }
    }
}

impl<K: Clone + Eq + Hash> KeyQueue<K> {
    /// A key that is queued already keeps its place.
    pub fn push(&mut self, key: &K) {
        self.positions.entry(key.clone()).or_insert_with(|| {
            let position = self.by_position.last_key_value().map_or(0, |(last, _)| last + 1);
            self.by_position.insert(position, key.clone());
            position
        });
    }

    pub fn remove(&mut self, key: &K) {
        if let Some(position) = self.positions.remove(key) {
            self.by_position.remove(&position);
            if self.positions.is_empty() {
                // A fan-out makes the table as large as the cluster, and it would stay so.
                self.positions.shrink_to_fit();
            }
        }
    }

    pub fn contains(&self, key: &K) -> bool {
        self.positions.contains_key(key)
    }

    pub fn front(&self) -> Option<&K> {
        self.iter().next()
    }

    pub fn iter(&self) -> impl Iterator<Item = &K> {
        self.by_position.values()
    }

    pub fn len(&self) -> usize {
        self.positions.len()
    }
}
