//! Reads one manifest file.

use std::collections::BTreeMap;
use std::num::NonZero;

use super::foreign::{is_foreign, may_declare_our_kinds};
use super::walk::FoundFile;
use crate::decode::{self, MAX_DOCUMENTS};
use crate::intent::manifest::{self, Item, Manifest};
use crate::kinds::{Key, Kinds};

pub const MAX_BYTES: u64 = 64 << 20;

#[derive(Default)]
pub struct Content {
    pub objects: Vec<(Key, Manifest)>,
    pub skipped: Vec<String>,
    pub left_out: LeftOut,
}

/// How many documents describe an object and give no intent.
#[derive(Clone, Default)]
pub struct LeftOut {
    pub other_kinds: BTreeMap<String, usize>,
    pub patches: usize,
}

impl LeftOut {
    pub fn add(&mut self, other: &Self) {
        self.patches += other.patches;
        for (kind, count) in &other.other_kinds {
            *self.other_kinds.entry(kind.clone()).or_default() += count;
        }
    }
}

/// Any error fails the whole file, since what follows a mistake may be only a fragment.
pub fn read(found: &FoundFile, namespace: &str, kinds: &Kinds) -> Result<Content, String> {
    let name = &found.name;
    let bytes = match &found.path {
        None => decode::capped(std::io::stdin().lock(), MAX_BYTES),
        Some(_) if found.version.length > MAX_BYTES => Err(decode::Error::TooLarge(MAX_BYTES)),
        Some(path) => std::fs::File::open(path)
            .map_err(|error| decode::Error::Unreadable(error.to_string()))
            .and_then(|file| decode::capped(file, MAX_BYTES)),
    };
    let bytes = bytes.map_err(|error| format!("{name}: {error}"))?;
    let text = match decode::text(&bytes) {
        Err(_) if !found.is_named && !may_declare_our_kinds(&String::from_utf8_lossy(&bytes), kinds) => {
            return Ok(Content::default());
        }
        other => other.map_err(|error| format!("{name}: {error}"))?,
    };

    let documents = decode::split(&text);
    if documents.len() > MAX_DOCUMENTS {
        return Err(format!("{name}: it has more than the limit of {MAX_DOCUMENTS} documents; split it"));
    }
    let mut content = Content::default();
    let results = in_parallel(&documents, |document| manifest::read(name, document, namespace, kinds));
    for (document, items) in documents.iter().zip(results) {
        let items = match items {
            // A document that parses is no template, and its mistake may be a misspelt kind.
            Err(_) if !found.is_named && document.value().is_err() && is_foreign(name, &text, kinds) => {
                return Ok(Content::default());
            }
            other => other.map_err(|error| format!("{name}:{}: {}", error.line, error.message))?,
        };
        for item in items {
            match item {
                Item::Whole(key, manifest) if found.kustomized.is_rewritten && may_be_rewritten(&key, &manifest) => {
                    content.skipped.push(format!(
                        "skipped {name}:{}: a kustomization may change {key}; render it first",
                        manifest.line
                    ));
                    content.left_out.patches += 1;
                }
                Item::Note { line, message } => content.skipped.push(format!("{name}:{line}: {message}")),
                Item::Whole(key, manifest) => content.objects.push((key, manifest)),
                Item::OtherKind(kind) => *content.left_out.other_kinds.entry(kind).or_default() += 1,
                Item::Patch { line, reason } => {
                    let message = format!("{name}:{line}: {reason}, so it is a patch and not a whole object");
                    if found.is_named {
                        return Err(format!(
                            "{message}; render it first, as in `kustomize build DIR | driftwarden check -f -`"
                        ));
                    }
                    content.skipped.push(format!("skipped {message}"));
                    content.left_out.patches += 1;
                }
            }
        }
    }
    if found.kustomized.is_unlisted && !content.objects.is_empty() {
        content.skipped.push(format!("no kustomization includes {name}, so its objects may be absent"));
    }
    content.objects.shrink_to_fit();
    Ok(content)
}

/// Whether a kustomization's images, replicas or generated names could reach into the object.
fn may_be_rewritten(key: &Key, manifest: &Manifest) -> bool {
    key.kind.discovered().is_some_and(|kind| {
        let text = format!("{} {}", key.kind, manifest.document.get()).to_lowercase();
        kind.resource.is_scalable || ["image", "secret", "configmap"].iter().any(|word| text.contains(word))
    })
}

/// Maps `items` in order, on every core once there are enough of them to pay for the threads.
pub fn in_parallel<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    if items.len() < 256 {
        return items.iter().map(work).collect();
    }
    let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(8);
    std::thread::scope(|scope| {
        let chunks = items.chunks(items.len().div_ceil(threads));
        let workers: Vec<_> = chunks.map(|chunk| scope.spawn(|| chunk.iter().map(&work).collect::<Vec<_>>())).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
