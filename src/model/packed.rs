//! Compressed values. Parsed, an object takes some twenty kilobytes; packed, a few hundred bytes.

mod shared;

use std::fmt;
use std::sync::Arc;

use lz4_flex::block::{compress_prepend_size_with_dict, decompress_size_prepended_with_dict};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::shared::{SharedString, long_strings};

/// Text that most objects repeat. Packed bytes never leave the process, so this can change freely.
const DICTIONARY: &str = include_str!("packed.dictionary");
/// Every compression hashes its whole dictionary, so only a value with a pod template gets the longer one.
const POD_DICTIONARY: &str = concat!(include_str!("packed-pods.dictionary"), include_str!("packed.dictionary"));

/// The nesting at which serde_json stops reading.
const MAX_DEPTH: usize = 128;

/// Enough for most objects, which saves growing the buffer five times.
const USUAL_BYTES: usize = 4096;

/// In a value that is longer, the long strings are worth sharing with other values.
const LARGE_BYTES: usize = 8 << 10;

/// A compressed, shared, immutable `T`.
///
/// Invariant: unpacking cannot fail. serde_json can write values that it cannot read, so those are kept as they are.
#[derive(Clone)]
pub struct Packed<T>(Storage<T>);

#[derive(Clone)]
enum Storage<T> {
    Compressed(Arc<[u8]>),
    /// Without its long strings, each of which comes with its place in the rest.
    Split(Arc<Split>),
    /// The bytes serve only to compare and hash.
    Verbatim(Arc<(Vec<u8>, T)>),
}

struct Split {
    rest: Box<[u8]>,
    strings: Vec<(usize, Arc<SharedString>)>,
}

impl Split {
    fn new(json: &[u8]) -> Self {
        let (mut rest, mut strings, mut copied) = (Vec::new(), Vec::new(), 0);
        for range in long_strings(json) {
            rest.extend_from_slice(&json[copied..range.start]);
            copied = range.end;
            strings.push((rest.len(), SharedString::new(&json[range])));
        }
        rest.extend_from_slice(&json[copied..]);
        Self { rest: compress(&rest).as_slice().into(), strings }
    }

    fn json(&self) -> Vec<u8> {
        let (rest, mut json, mut copied) = (decompress(&self.rest), Vec::new(), 0);
        for (place, string) in &self.strings {
            json.extend_from_slice(&rest[copied..*place]);
            json.extend(string.text());
            copied = *place;
        }
        json.extend_from_slice(&rest[copied..]);
        json
    }
}

fn dictionary(has_pods: bool) -> &'static [u8] {
    if has_pods { POD_DICTIONARY } else { DICTIONARY }.as_bytes()
}

/// The last byte says which dictionary was used.
fn compress(bytes: &[u8]) -> Vec<u8> {
    let has_pods = str::from_utf8(bytes).is_ok_and(|text| text.contains(r#""containers":"#));
    let mut compressed = compress_prepend_size_with_dict(bytes, dictionary(has_pods));
    compressed.push(has_pods.into());
    compressed
}

fn decompress(bytes: &[u8]) -> Vec<u8> {
    let (has_pods, compressed) = bytes.split_last().expect("`compress` made these bytes");
    decompress_size_prepended_with_dict(compressed, dictionary(*has_pods == 1)).expect("`compress` made these bytes")
}

impl Packed<String> {
    /// Shares the text with every large value that has it, whatever its own length.
    pub fn shared(text: &str) -> Self {
        Self(Storage::Split(Arc::new(Split::new(&to_json(&text)))))
    }
}

impl<T: Serialize + DeserializeOwned + Clone> Packed<T> {
    pub fn new(value: &T) -> Self {
        let json = to_json(value);
        let reads_back =
            is_ordinary(&json) || serde_json::from_slice(&json).is_ok_and(|read: T| to_json(&read) == json);
        Self(if !reads_back {
            Storage::Verbatim(Arc::new((compress(&json), value.clone())))
        } else if json.len() >= LARGE_BYTES {
            Storage::Split(Arc::new(Split::new(&json)))
        } else {
            Storage::Compressed(compress(&json).into())
        })
    }

    pub fn get(&self) -> T {
        let json = match &self.0 {
            Storage::Compressed(bytes) => decompress(bytes),
            Storage::Split(split) => split.json(),
            Storage::Verbatim(kept) => return kept.1.clone(),
        };
        serde_json::from_slice(&json).expect("`new` compresses only JSON that reads back")
    }
}

fn to_json(value: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::with_capacity(USUAL_BYTES);
    serde_json::to_writer(&mut json, value).expect("no packed type has a map whose keys are not strings");
    json
}

/// Rules out, without parsing, the three things that serde_json writes but may not read back: deep nesting,
/// the key that it reserves for raw values, and a float so near the largest that its parser overflows.
fn is_ordinary(json: &[u8]) -> bool {
    let brackets = json.iter().filter(|byte| matches!(byte, b'{' | b'[')).count();
    let is_suspect = |text: &str| ["$serde_json::", "e308", "e+308"].iter().any(|part| text.contains(part));
    (brackets < MAX_DEPTH || depth(json) < MAX_DEPTH) && !str::from_utf8(json).is_ok_and(is_suspect)
}

fn depth(json: &[u8]) -> usize {
    let (mut in_string, mut is_escaped, mut depth, mut deepest) = (false, false, 0_usize, 0);
    for &byte in json {
        in_string ^= (byte == b'"') & !is_escaped;
        is_escaped = (byte == b'\\') & !is_escaped;
        depth += usize::from(!in_string & matches!(byte, b'{' | b'['));
        depth -= usize::from(!in_string & matches!(byte, b'}' | b']'));
        deepest = deepest.max(depth);
    }
    deepest
}

impl<T> Packed<T> {
    /// Equal for equal values.
    fn content(&self) -> (&[u8], &[(usize, Arc<SharedString>)]) {
        match &self.0 {
            Storage::Compressed(bytes) => (bytes, &[]),
            Storage::Split(split) => (&split.rest, &split.strings),
            Storage::Verbatim(kept) => (&kept.0, &[]),
        }
    }
}

impl<T> PartialEq for Packed<T> {
    fn eq(&self, other: &Self) -> bool {
        self.content() == other.content()
    }
}

impl<T> std::hash::Hash for Packed<T> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.content().hash(state);
    }
}

impl<T> fmt::Debug for Packed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Packed({} bytes)", self.content().0.len())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn values_that_serde_json_cannot_read_back_still_unpack() {
        let nested = [126, 127, 128, 129, 300].map(|depth| (0..depth).fold(json!(1), |inner, _| json!([inner])));
        let disguised = (0..200).fold(json!(1), |inner, _| json!([r#"\"]}"#, inner]));
        let reserved = ["not JSON", "1"].map(|text| json!({"a": {"$serde_json::private::RawValue": text}}));
        let largest = (0..50).map(|below| json!(f64::from_bits(f64::MAX.to_bits() - below)));
        for value in nested.into_iter().chain([disguised]).chain(reserved).chain(largest) {
            assert_eq!(Packed::new(&value).get(), value);
            assert_ne!(Packed::new(&value), Packed::new(&json!([value])));
        }
    }

    #[test]
    fn a_long_string_is_kept_once_for_all_large_values_that_have_it() {
        let text = r#"a "quoted" \ text "#.repeat(1000);
        let values = [json!({"a": text, "b": ["\\", text]}), json!([1, text])];
        let (packed, alone) = (values.each_ref().map(Packed::new), Packed::shared(&text));
        assert_eq!((packed.each_ref().map(Packed::get), alone.get()), (values, text));
        let strings: Vec<_> = packed.iter().flat_map(|packed| packed.content().1).collect();
        assert!(strings.len() == 3 && strings.iter().all(|(_, string)| Arc::ptr_eq(string, &alone.content().1[0].1)));
    }

    #[test]
    fn a_pod_template_is_packed_against_its_own_dictionary() {
        let container = json!({"terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File"});
        let values = ["containers", "containerz"].map(|name| json!({name: [container]}));
        let [pod, other] = values.each_ref().map(Packed::new);
        assert!(pod.content().0.len() < other.content().0.len() / 2, "{pod:?} and {other:?}");
        assert_eq!([pod.get(), other.get()], values);
    }

    #[test]
    fn a_wide_value_is_compressed_like_any_other() {
        let wide = Value::from(vec![json!({"uid": "e308"}); 500]);
        let packed = Packed::new(&wide);
        assert!(!matches!(packed.0, Storage::Verbatim(_)) && packed.content().0.len() < 200, "{packed:?}");
        assert_eq!(packed.get(), wide);
    }
}
