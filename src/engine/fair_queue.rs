//! A queue of keys in which namespaces take turns, so that a flood in one delays no other.

use std::collections::HashMap;
use std::sync::Arc;

use super::key_queue::KeyQueue;
use crate::kinds::Key;

#[derive(Default)]
pub struct FairQueue {
    /// The namespaces that have keys, in the order of their turns.
    turns: KeyQueue<Arc<str>>,
    queues: HashMap<Arc<str>, KeyQueue>,
}

impl FairQueue {
    /// A key that is queued already keeps its place.
    pub fn push(&mut self, key: &Key) {
        self.turns.push(&key.namespace);
        self.queues.entry(Arc::clone(&key.namespace)).or_default().push(key);
    }

    /// Takes a key out without using up its namespace's turn.
    pub fn remove(&mut self, key: &Key) {
        let Some(queue) = self.queues.get_mut(&key.namespace) else { return };
        queue.remove(key);
        if queue.front().is_none() {
            self.queues.remove(&key.namespace);
            self.turns.remove(&key.namespace);
        }
    }

    /// Takes a key out because its turn has come, and sends its namespace to the back.
    pub fn serve(&mut self, key: &Key) {
        self.turns.remove(&key.namespace);
        self.turns.push(&key.namespace);
        self.remove(key);
    }

    /// The oldest key of the first namespace that `may_go`.
    pub fn front(&self, may_go: impl Fn(&str) -> bool) -> Option<&Key> {
        self.queues.get(self.turns.iter().find(|namespace| may_go(namespace))?)?.front()
    }

    pub fn contains(&self, key: &Key) -> bool {
        self.queues.get(&key.namespace).is_some_and(|queue| queue.contains(key))
    }

    pub fn len(&self) -> usize {
        self.queues.values().map(KeyQueue::len).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::SERVICE;

    #[test]
    fn namespaces_take_turns_and_one_that_may_not_go_is_passed_over() {
        let mut queue = FairQueue::default();
        for (namespace, name) in [("flood", "3"), ("flood", "1"), ("flood", "2"), ("full", "a"), ("quiet", "b")] {
            queue.push(&Key::new(SERVICE, namespace, name));
        }
        let mut served = Vec::new();
        while let Some(key) = queue.front(|namespace| namespace != "full").cloned() {
            queue.serve(&key);
            served.push(key.name.to_string());
        }
        assert_eq!((served.concat().as_str(), queue.len()), ("3b12", 1));
    }
}
