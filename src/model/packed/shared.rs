//! Keeps each long string of a large packed value once, however many versions and sources have it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use sha2::{Digest, Sha256};

const LONG_BYTES: usize = 256;

/// By the SHA-256 of their text. It is one table for the process because manifests are packed on other threads.
static STRINGS: Mutex<BTreeMap<[u8; 32], Weak<SharedString>>> = Mutex::new(BTreeMap::new());

fn strings() -> MutexGuard<'static, BTreeMap<[u8; 32], Weak<SharedString>>> {
    STRINGS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct SharedString {
    digest: [u8; 32],
    compressed: Box<[u8]>,
}

impl SharedString {
    pub fn new(text: &[u8]) -> Arc<Self> {
        let digest = Sha256::digest(text).into();
        let known = strings().get(&digest).and_then(Weak::upgrade);
        known.unwrap_or_else(|| {
            let shared = Arc::new(Self { digest, compressed: super::compress(text).as_slice().into() });
            strings().insert(digest, Arc::downgrade(&shared));
            shared
        })
    }

    pub fn text(&self) -> Vec<u8> {
        super::decompress(&self.compressed)
    }
}

impl PartialEq for SharedString {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl std::hash::Hash for SharedString {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

impl Drop for SharedString {
    fn drop(&mut self) {
        let mut strings = strings();
        // Another thread may have packed the same text since the last reference went.
        if strings.get(&self.digest).is_some_and(|entry| entry.strong_count() == 0) {
            strings.remove(&self.digest);
        }
    }
}

/// Where the long strings of a JSON text are, without their quotes.
pub fn long_strings(json: &[u8]) -> Vec<Range<usize>> {
    let (mut found, mut start, mut is_escaped) = (Vec::new(), None, false);
    for (at, byte) in json.iter().enumerate() {
        if *byte == b'"' && !is_escaped {
            match start.take() {
                Some(start) if at - start >= LONG_BYTES => found.push(start..at),
                Some(_) => {}
                None => start = Some(at + 1),
            }
        }
        is_escaped = *byte == b'\\' && !is_escaped;
    }
    found
}
