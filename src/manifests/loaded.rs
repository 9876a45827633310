//! What one file declares. Content that may be half written takes effect only once it has stayed the same.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::walk::{FileVersion, FoundFile, Kustomized};
use crate::intent::manifest::Manifest;
use crate::kinds::Key;

/// How long a file that has lost something has to stay the same before that loss counts.
pub const SETTLING_TIME: Duration = Duration::from_secs(5);

#[derive(Default)]
struct Declared {
    objects: Vec<(Key, Manifest)>,
    is_unlisted: bool,
    length: u64,
}

impl Declared {
    fn is_same(&self, other: &Self) -> bool {
        let mut pairs = self.objects.iter().zip(&other.objects);
        (self.is_unlisted, self.length, self.objects.len()) == (other.is_unlisted, other.length, other.objects.len())
            && pairs
                .all(|((key, manifest), (other_key, other))| key == other_key && manifest.document == other.document)
    }
}

struct Pending {
    declared: Declared,
    since: Instant,
    /// The objects that it would drop or change, and what to say of them meanwhile.
    affected: BTreeSet<Key>,
    message: Arc<str>,
    drops_an_object: bool,
}

/// What a change of a file came with.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    FirstReading,
    /// The first reading of a path that could not be read at the start.
    Arrival,
    Change,
    /// A kustomization has changed too, and may itself be half written.
    NewLayout,
}

#[derive(Default)]
pub struct LoadedFile {
    /// How it was last found, and what kustomizations made of it. `None` once it is gone.
    found: Option<(FileVersion, Kustomized)>,
    in_force: Declared,
    pending: Option<Box<Pending>>,
    pub error: Option<Arc<str>>,
    /// It has been broken or possibly half written from the start, so it may declare anything.
    pub is_unread: bool,
}

impl LoadedFile {
    pub fn objects(&self) -> &[(Key, Manifest)] {
        &self.in_force.objects
    }

    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.objects().iter().map(|(key, _)| key.clone())
    }

    pub fn is_unlisted(&self) -> bool {
        self.in_force.is_unlisted
    }

    pub fn is_on_disk(&self) -> bool {
        self.found.is_some()
    }

    pub fn is_forgotten(&self) -> bool {
        self.found.is_none() && self.pending.is_none()
    }

    pub fn is_as(&self, found: &FoundFile) -> bool {
        self.found == Some((found.version, found.kustomized))
    }

    /// Makes it count as changed. Standard input has no version, and is not read again.
    pub fn forget_version(&mut self) {
        if let Some((version, _)) = &mut self.found {
            *version = FileVersion::default();
        }
    }

    /// Whether the file on disk declares nothing.
    pub fn is_empty(&self) -> bool {
        let latest = self.pending.as_ref().map_or(&self.in_force, |pending| &pending.declared);
        latest.objects.is_empty() && self.error.is_none()
    }

    /// Why the file may be half written.
    pub fn doubt(&self) -> Option<&Arc<str>> {
        self.pending.as_ref().map(|pending| &pending.message)
    }

    /// The same, if the object's declaration is about to change or go.
    pub fn doubt_about(&self, key: &Key) -> Option<&Arc<str>> {
        self.doubt().filter(|_| self.pending.as_ref().is_some_and(|pending| pending.affected.contains(key)))
    }

    pub fn would_drop_an_object(&self) -> bool {
        self.pending.as_ref().is_some_and(|pending| pending.drops_an_object)
    }

    pub fn on_read(
        &mut self,
        found: &FoundFile,
        content: Result<Vec<(Key, Manifest)>, String>,
        occasion: Occasion,
        now: Instant,
    ) {
        self.found = Some((found.version, found.kustomized));
        let (is_unlisted, length) = (found.kustomized.is_unlisted, found.version.length);
        match content {
            Ok(objects) => self.replace(&found.name, Declared { objects, is_unlisted, length }, occasion, now),
            Err(error) => {
                (self.error, self.pending) = (Some(error.into()), None);
                if matches!(occasion, Occasion::FirstReading | Occasion::Arrival) {
                    (self.is_unread, self.in_force.length) = (true, length);
                }
            }
        }
    }

    pub fn on_gone(&mut self, name: &str, now: Instant) {
        self.found = None;
        self.replace(name, Declared { is_unlisted: self.is_unlisted(), ..Declared::default() }, Occasion::Change, now);
    }

    fn replace(&mut self, name: &str, declared: Declared, occasion: Occasion, now: Instant) {
        self.error = None;
        // A pipe has no length either.
        let is_empty = declared.length == 0 && declared.objects.is_empty();
        let may_be_unfinished = occasion == Occasion::Arrival || (occasion == Occasion::FirstReading && is_empty);
        self.is_unread |= may_be_unfinished;
        let later: BTreeMap<_, _> = declared.objects.iter().map(|(key, manifest)| (key, &manifest.document)).collect();
        let is_kept = |(key, manifest): &&(Key, Manifest)| {
            later.get(key) == Some(&&manifest.document) && declared.is_unlisted == self.is_unlisted()
        };
        let affected: BTreeSet<_> =
            self.objects().iter().filter(|it| !is_kept(it)).map(|(key, _)| key.clone()).collect();
        let is_same = affected.is_empty() && later.len() <= self.objects().len() && !self.is_unread;
        let drops_an_object = affected.iter().any(|key| !later.contains_key(key));
        let has_lost = declared.length < self.in_force.length || drops_an_object;
        let is_doubted = has_lost || may_be_unfinished || self.pending.is_some() || occasion == Occasion::NewLayout;
        if is_same || !is_doubted {
            (self.in_force, self.pending, self.is_unread) = (declared, None, false);
        } else {
            let seconds = SETTLING_TIME.as_secs();
            let message =
                format!("{name} may be half written, so its change waits until it has been the same for {seconds} s");
            // A sidecar may write the same content again every few seconds.
            let since =
                self.pending.take().filter(|pending| pending.declared.is_same(&declared)).map_or(now, |it| it.since);
            self.pending =
                Some(Box::new(Pending { declared, since, affected, message: message.into(), drops_an_object }));
        }
    }

    /// Puts pending content in force if its time has come, and returns the objects that it or the earlier one declares.
    pub fn settle(&mut self, now: Instant) -> Vec<Key> {
        let Some(pending) = self.pending.take_if(|pending| pending.since + SETTLING_TIME <= now) else {
            return Vec::new();
        };
        let earlier: Vec<_> = self.keys().collect();
        (self.in_force, self.is_unread) = (pending.declared, false);
        earlier.into_iter().chain(self.keys()).collect()
    }
}
