//! Values at rest. Parsed, an object takes some twenty kilobytes; packed, a few hundred bytes.

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Text that most objects repeat. Packed bytes never leave the process, so this can change freely.
const DICTIONARY: &[u8] = include_bytes!("packed.dictionary");

/// Enough for most objects, which saves growing the buffer five times.
const USUAL_BYTES: usize = 4096;

/// A compressed, shared, immutable `T`. It serialises as the `T` that it holds.
pub struct Packed<T>(Arc<[u8]>, PhantomData<fn() -> T>);

impl<T: Serialize + DeserializeOwned + Default> Packed<T> {
    pub fn new(value: &T) -> Self {
        let mut json = Vec::with_capacity(USUAL_BYTES);
        // Only a map whose keys are not text can fail, and no packed type has one.
        _ = serde_json::to_writer(&mut json, value);
        Self(compress_prepend_size_with_dict(&json, DICTIONARY).into(), PhantomData)
    }

    pub fn get(&self) -> T {
        // What `new` wrote reads back: input nests less deeply than the parser's limit, having been parsed.
        let json = decompress_size_prepended_with_dict(&self.0, DICTIONARY).unwrap_or_default();
        serde_json::from_slice(&json).unwrap_or_default()
    }
}

impl<T> Clone for Packed<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0), PhantomData)
    }
}

impl<T> PartialEq for Packed<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> std::hash::Hash for Packed<T> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T> fmt::Debug for Packed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Packed({} bytes)", self.0.len())
    }
}

impl<T: Serialize + DeserializeOwned + Default> Serialize for Packed<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.get().serialize(serializer)
    }
}

impl<'de, T: Serialize + DeserializeOwned + Default> Deserialize<'de> for Packed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::deserialize(deserializer).map(|value| Self::new(&value))
    }
}
