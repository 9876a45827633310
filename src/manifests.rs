//! Manifests on disk, read once or polled for changes.
//!
//! The polling is hand-written, because file notifications miss the symlink swaps of ConfigMap mounts and git-sync.

mod file;
mod foreign;
mod kustomization;
mod loaded;
mod walk;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

pub use file::LeftOut;
pub use loaded::SETTLING_TIME;
pub use walk::{Depth, is_manifest};

use self::file::{Content, in_parallel};
use self::loaded::{LoadedFile, Occasion};
use self::walk::{Folders, FoundFile};
use crate::intent::manifest::Manifest;
use crate::kinds::{Key, Kinds};

struct Root {
    path: PathBuf,
    depth: Depth,
    files: BTreeMap<Arc<str>, LoadedFile>,
    /// The digest of the listing that `files` was read from. `None` makes the next scan list the files again.
    digest: Option<u64>,
    /// The [`walk::Listing::layout`] of that listing. `None` until the path has been read.
    layout: Option<u64>,
    folders: Folders,
    error: Option<Arc<str>>,
}

/// What one pass over the paths found.
#[derive(Default)]
pub struct Scan {
    /// Every object of a file that has changed, with what is declared for it now.
    pub changes: Vec<(Key, Option<Manifest>)>,
    /// Everything that is wrong at present, each naming its file.
    pub errors: Vec<Arc<str>>,
    /// What was skipped although it may declare an audited object, with advice on each.
    pub skipped: Vec<String>,
    /// What the files that were read in this pass hold besides audited objects.
    pub left_out: LeftOut,
    /// Those of `errors` that this pass found, and that only say that a path declares no audited object.
    pub empty_paths: Vec<Arc<str>>,
    /// The files that have just changed and may be half written.
    pub doubts: Vec<Arc<str>>,
    /// Some file or path has been broken from the start, and so may declare any object.
    pub has_unread_files: bool,
}

pub struct Library {
    roots: Vec<Root>,
    namespace: String,
    kinds: Kinds,
    conflicts: BTreeMap<Key, Arc<str>>,
}

impl Library {
    /// `namespace` is the default for manifests that have none.
    pub fn new(paths: Vec<PathBuf>, depth: Depth, namespace: String, kinds: Kinds) -> Self {
        let root = |path| Root {
            path,
            depth,
            files: BTreeMap::new(),
            digest: None,
            layout: None,
            folders: Folders::default(),
            error: None,
        };
        let roots = paths.into_iter().map(root).collect();
        Self { roots, namespace, kinds, conflicts: BTreeMap::new() }
    }

    /// If the kinds have changed, the next scan reads every file again.
    pub fn set_kinds(&mut self, kinds: &Kinds) {
        if !self.kinds.has_definitions_of(kinds) {
            self.kinds = kinds.clone();
            for root in &mut self.roots {
                root.digest = None;
                root.files.values_mut().for_each(LoadedFile::forget_version);
            }
        }
    }

    /// False if a scan could only find files that were written in place. This costs far less than one.
    pub fn expects_changes(&self) -> bool {
        self.roots.iter().any(|root| {
            let is_settling = root.files.values().any(|file| file.doubt().is_some() || file.error.is_some());
            root.digest.is_none() || is_settling || root.folders.have_changed()
        })
    }

    pub fn scan(&mut self) -> Scan {
        self.scan_at(Instant::now())
    }

    /// Reads the files that are new or have changed. A file that fails or may be half written keeps its last good
    /// objects, marked as broken.
    pub fn scan_at(&mut self, now: Instant) -> Scan {
        let mut scan = Scan::default();
        let mut touched = BTreeSet::new();
        for root in &mut self.roots {
            root.scan(&self.namespace, &self.kinds, &mut touched, &mut scan, now);
            root.settle(&mut touched, now);
            scan.has_unread_files |= root.layout.is_none() || root.files.values().any(|file| file.is_unread);
        }
        if !touched.is_empty() {
            scan.changes = self.merge(touched);
        }
        let files = self.roots.iter().flat_map(|root| root.files.values().map(|file| &file.error).chain([&root.error]));
        scan.errors = files.flatten().chain(self.conflicts.values()).cloned().collect();
        scan
    }

    fn merge(&mut self, touched: BTreeSet<Key>) -> Vec<(Key, Option<Manifest>)> {
        self.conflicts.retain(|key, _| !touched.contains(key));
        let mut merged: BTreeMap<Key, Option<Manifest>> = touched.into_iter().map(|key| (key, None)).collect();
        let mut declarations: BTreeMap<&Key, Vec<_>> = BTreeMap::new();
        for (root, file) in self.roots.iter().flat_map(|root| root.files.values().map(move |file| (root, file))) {
            for (key, manifest) in file.objects().iter().filter(|(key, _)| merged.contains_key(key)) {
                declarations.entry(key).or_default().push((root, file, manifest));
            }
        }
        for (key, all) in declarations {
            // An object may have moved to another file. And a file that its kustomization leaves out speaks only for
            // the objects that no other file declares.
            let rank = |file: &LoadedFile| (file.is_unlisted(), file.doubt_about(key).is_some());
            let best = all.iter().map(|(_, file, _)| rank(file)).min();
            let Some(slot) = merged.get_mut(key) else { continue };
            for (root, file, manifest) in all.into_iter().filter(|(_, file, _)| Some(rank(file)) == best) {
                let must_exist = manifest.must_exist && !file.is_unlisted();
                let first = slot.get_or_insert_with(|| Manifest { must_exist, ..manifest.clone() });
                if first.document != manifest.document && !is_equivalent(key, first, manifest) {
                    let message = root.conflict(key, first, manifest);
                    first.broken = Some(Arc::clone(self.conflicts.entry(key.clone()).or_insert(message.into())));
                }
                if first.broken.is_none() {
                    first.broken = file.error.as_ref().or(root.error.as_ref()).or(file.doubt_about(key)).cloned();
                }
            }
        }
        merged.into_iter().collect()
    }
}

fn is_equivalent(key: &Key, a: &Manifest, b: &Manifest) -> bool {
    let normalized = |manifest: &Manifest| key.kind.normalize(manifest.document.get());
    crate::compare::differences(key.kind, &normalized(a), &normalized(b)).is_empty()
}

impl Root {
    fn scan(&mut self, namespace: &str, kinds: &Kinds, touched: &mut BTreeSet<Key>, scan: &mut Scan, now: Instant) {
        if self.digest.is_some()
            && let Some(listing) =
                walk::list_without_files(&self.path, self.depth).filter(|it| it.digest == self.digest)
        {
            self.folders = listing.folders;
            return;
        }
        self.digest = None;
        let error = self.refresh(namespace, kinds, touched, scan, now).err().map(|reason| self.error_for(&reason));
        if error != self.error {
            self.error = error;
            touched.extend(self.files.values().flat_map(LoadedFile::keys));
        }
    }

    /// While the path cannot be read, nothing shows that a file has stayed the same. And while a file is broken, what
    /// another has lost may have moved there.
    fn settle(&mut self, touched: &mut BTreeSet<Key>, now: Instant) {
        if self.error.is_none() {
            let is_any_broken = self.files.values().any(|file| file.error.is_some());
            let ready = self.files.values_mut().filter(|file| !(is_any_broken && file.would_drop_an_object()));
            touched.extend(ready.flat_map(|file| file.settle(now)));
            self.files.retain(|_, file| !file.is_forgotten());
        }
    }

    fn refresh(
        &mut self,
        namespace: &str,
        kinds: &Kinds,
        touched: &mut BTreeSet<Key>,
        scan: &mut Scan,
        now: Instant,
    ) -> Result<(), String> {
        let listing = walk::list(&self.path, self.depth)?;
        let is_known = |found: &FoundFile| self.files.get(&found.name).is_some_and(|file| file.is_as(found));
        let (same, changed): (Vec<_>, Vec<_>) = listing.files.iter().partition(|found| is_known(found));
        let contents = in_parallel(&changed, |found| file::read(found, namespace, kinds));
        if listing.folders.were_relinked() {
            // The old tree may have been deleted while it was being read. The next scan reads the new one.
            return if self.files.is_empty() { Err("it was replaced while being read".to_owned()) } else { Ok(()) };
        }
        (self.digest, self.folders) = (listing.digest, listing.folders);
        let hints: Vec<_> = listing
            .skipped
            .iter()
            .chain(contents.iter().flatten().flat_map(|content| &content.skipped))
            .cloned()
            .collect();
        let is_empty = |content: &Result<Content, _>| content.as_ref().is_ok_and(|content| content.objects.is_empty());
        let was_empty = |found: &&FoundFile| self.files.get(&found.name).is_some_and(LoadedFile::is_empty);
        contents.iter().flatten().for_each(|content| scan.left_out.add(&content.left_out));
        if contents.iter().all(is_empty) && same.iter().all(was_empty) {
            let reason = self.holds_nothing(kinds, hints.first());
            scan.empty_paths.push(self.error_for(&reason));
            return Err(reason);
        }

        let occasion = match self.layout.replace(listing.layout) {
            None if self.error.is_some() => Occasion::Arrival,
            None => Occasion::FirstReading,
            Some(earlier) if earlier == listing.layout => Occasion::Change,
            Some(_) => Occasion::NewLayout,
        };
        let is_unchanged = changed.is_empty() && same.len() == self.files.values().filter(|it| it.is_on_disk()).count();
        if is_unchanged {
            return Ok(());
        }
        scan.skipped.extend(hints);
        let present: BTreeSet<_> = listing.files.iter().map(|found| &found.name).collect();
        for (name, file) in self.files.iter_mut().filter(|(name, file)| file.is_on_disk() && !present.contains(name)) {
            touched.extend(file.keys());
            file.on_gone(name, now);
            scan.doubts.extend(file.doubt().cloned());
        }
        for (found, content) in changed.into_iter().zip(contents) {
            let file = self.files.entry(Arc::clone(&found.name)).or_default();
            touched.extend(file.keys());
            file.on_read(found, content.map(|content| content.objects), occasion, now);
            touched.extend(file.keys());
            scan.doubts.extend(file.doubt().cloned());
        }
        Ok(())
    }

    fn error_for(&self, reason: &str) -> Arc<str> {
        format!("{}: {reason}", walk::display_name(&self.path)).into()
    }

    fn holds_nothing(&self, kinds: &Kinds, hint: Option<&String>) -> String {
        let reason = match kinds.discovered() {
            [] => "it holds no Service or HorizontalPodAutoscaler",
            _ => "it holds no object of an audited kind",
        };
        match hint {
            Some(hint) => format!("{reason}; {hint}"),
            None if self.depth == Depth::TopLevel && self.path.is_dir() => {
                format!("{reason}; --recursive also reads its subfolders")
            }
            None => reason.to_owned(),
        }
    }

    /// The refusal of two declarations that differ. Either may come from this path.
    fn conflict(&self, key: &Key, a: &Manifest, b: &Manifest) -> String {
        let depth = |manifest: &Manifest| {
            Path::new(&*manifest.file).strip_prefix(&self.path).map_or(0, |inside| inside.components().count())
        };
        let (shallow, deep) = (depth(a).min(depth(b)), depth(a).max(depth(b)));
        let advice =
            if shallow == 1 && deep > 1 { "--recursive=false leaves subfolders out" } else { "pass only one of them" };
        format!("{key} is declared differently in {}:{} and {}:{}; {advice}", a.file, a.line, b.file, b.line)
    }
}

#[cfg(test)]
mod tests;
