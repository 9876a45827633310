//! Finds the files under a path that can be whole manifests, leaving out charts and kustomize's inputs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rustix::io::Errno;
use walkdir::{DirEntry, WalkDir};

use super::kustomization::{self, Inclusion, Kustomization};
use crate::model::digest;
use crate::model::text::printable;

/// How far into a folder to read.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    Recursive,
    /// Only the files directly in it, as `kubectl apply -f` does.
    TopLevel,
}

/// Changes when a file's content may have. A pipe's never does, so it is read once.
#[derive(Clone, Copy, Default, PartialEq, Hash)]
pub struct FileVersion {
    pub length: u64,
    modified: Option<SystemTime>,
    /// `ctime`, which also moves when `chmod` makes a file readable, and when `cp -p` keeps the other time.
    changed: (i64, i64),
    inode: u64,
}

impl FileVersion {
    fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        let (modified, changed) = (metadata.modified().ok(), (metadata.ctime(), metadata.ctime_nsec()));
        let version = Self { length: metadata.len(), modified, changed, inode: metadata.ino() };
        if metadata.is_file() { version } else { Self::default() }
    }
}

/// A link that loops or dangles hides nothing, but a folder or a file that cannot be read may.
fn if_present<T>(result: walkdir::Result<T>) -> Result<Option<T>, String> {
    match result {
        Ok(found) => Ok(Some(found)),
        Err(error) if error.io_error().is_none_or(leads_nowhere) => Ok(None),
        Err(error) => Err(printable(&error.to_string()).into_owned()),
    }
}

/// Whether a path has failed only because nothing is there.
pub(super) fn leads_nowhere(error: &std::io::Error) -> bool {
    matches!(Errno::from_io_error(error), Some(Errno::NOENT | Errno::LOOP | Errno::NOTDIR | Errno::NAMETOOLONG))
}

pub struct FoundFile {
    /// As the user would write it, and safe to print.
    pub name: Arc<str>,
    /// `None` means standard input.
    pub path: Option<PathBuf>,
    pub version: FileVersion,
    /// The user named this file and not its folder, so what would be skipped in it is an error.
    pub is_named: bool,
    pub kustomized: Kustomized,
}

/// What kustomizations make of a file whose Services and HPAs they leave as they are.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Kustomized {
    /// It lies under a kustomization that does not include it.
    pub is_unlisted: bool,
    /// One that includes it sets images or replicas, or renames what it generates.
    pub is_rewritten: bool,
}

#[derive(Default)]
pub struct Listing {
    pub files: Vec<FoundFile>,
    /// Advice, the most useful first.
    pub skipped: Vec<String>,
    /// Changes whenever the files of a folder do.
    pub digest: Option<u64>,
    /// Changes whenever the kustomizations come to include or to transform other files.
    pub layout: u64,
    pub folders: Folders,
}

/// The folders of a listing. They are far fewer than its files, and show every change but a write in place or
/// behind a link.
#[derive(Default)]
pub struct Folders {
    /// The one that was asked for, and where its links led.
    root: Option<(PathBuf, PathBuf)>,
    modified: Vec<(PathBuf, Option<SystemTime>)>,
}

impl Folders {
    /// Whether the symlinks lead elsewhere than when they were listed.
    pub fn were_relinked(&self) -> bool {
        self.root.as_ref().is_some_and(|(root, target)| resolve(root).ok().as_ref() != Some(target))
    }

    pub fn have_changed(&self) -> bool {
        self.were_relinked() || self.modified.iter().any(|(folder, then)| modified(folder) != *then)
    }
}

fn modified(folder: &Path) -> Option<SystemTime> {
    folder.metadata().and_then(|metadata| metadata.modified()).ok()
}

pub fn is_manifest(path: &Path) -> bool {
    let extension = path.extension().unwrap_or_default();
    !is_hidden(path) && ["yaml", "yml", "json"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".") || name == "node_modules")
}

/// A ConfigMap mount keeps its files behind `..data`, which is swapped in one step.
fn resolve(root: &Path) -> std::io::Result<PathBuf> {
    root.join("..data").canonicalize().or_else(|_| root.canonicalize())
}

pub fn display_name(path: &Path) -> Arc<str> {
    if path == Path::new("-") { "standard input".into() } else { printable(&path.to_string_lossy()).into() }
}

pub fn list(root: &Path, depth: Depth) -> Result<Listing, String> {
    walk(root, depth, true)
}

/// A folder's listing with its digest, but without the files, which would take memory.
pub fn list_without_files(root: &Path, depth: Depth) -> Option<Listing> {
    walk(root, depth, false).ok()
}

fn walk(root: &Path, depth: Depth, keeps_files: bool) -> Result<Listing, String> {
    let single_file = |name, path, version| Listing {
        files: vec![FoundFile { name, path, version, is_named: true, kustomized: Kustomized::default() }],
        ..Listing::default()
    };
    if root == Path::new("-") {
        return Ok(single_file(display_name(root), None, FileVersion::default()));
    }
    if root.starts_with("http:") || root.starts_with("https:") {
        return Err("a URL is not fetched; pipe it in: `curl -fsSL URL | driftwarden check -f -`".to_owned());
    }
    let metadata = root.metadata().map_err(|error| error.to_string())?;
    if !metadata.is_dir() {
        if let Some(folder) = root.canonicalize().ok().and_then(|file| kustomization::owning_folder(&file)) {
            return Err(format!(
                "it is only a part of a kustomization; {}",
                kustomization::advice(&display_name(&folder))
            ));
        }
        return Ok(single_file(display_name(root), Some(root.to_owned()), FileVersion::of(&metadata)));
    }

    let target = resolve(root).map_err(|error| error.to_string())?;
    let name = |path: &Path| match path.strip_prefix(&target) {
        Ok(inside) if inside != Path::new("") => display_name(&root.join(inside)),
        _ => display_name(root),
    };
    let mut listing = Listing::default();
    let mut kustomizations = BTreeMap::new();
    let mut sum = 0_u64;
    let mut visited = BTreeSet::new();
    let is_wanted = |entry: &DirEntry| {
        entry.depth() == 0 || (!is_hidden(entry.path()) && (depth == Depth::Recursive || !entry.file_type().is_dir()))
    };
    let mut entries = WalkDir::new(&target).follow_links(true).into_iter().filter_entry(is_wanted);
    while let Some(entry) = entries.next() {
        let Some(entry) = if_present(entry)? else { continue };
        let path = entry.path();
        if entry.file_type().is_dir() {
            let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
            listing.folders.modified.push((path.to_owned(), modified(path)));
            if !visited.insert(real.clone()) {
                entries.skip_current_dir();
            } else if path.join("Chart.yaml").is_file() {
                listing.skipped.push(format!(
                    "skipped the chart {0}; render it: `helm template NAME {0} | driftwarden check -f -`",
                    name(path)
                ));
                entries.skip_current_dir();
            } else if let Some(kustomization) = Kustomization::in_folder(&real, name(path)) {
                kustomizations.insert(real, kustomization);
            }
        } else if entry.file_type().is_file() && is_manifest(path) {
            let Some(metadata) = if_present(entry.metadata())? else { continue };
            let version = FileVersion::of(&metadata);
            sum = sum.wrapping_add(digest(&(path.as_os_str(), version)));
            if keeps_files {
                listing.files.push(FoundFile {
                    name: name(path),
                    version,
                    path: Some(entry.into_path()),
                    is_named: false,
                    kustomized: Kustomized::default(),
                });
            }
        }
    }
    listing.skipped.sort();
    listing.skipped.extend(kustomization::notes(&kustomizations));
    let mut inputs = kustomization::transformed(&kustomizations);
    inputs.extend(kustomization::patches_above(&target).flat_map(|(_, patches)| patches));
    let rewritten = kustomization::rewritten(&target, &kustomizations);
    let inclusion = Inclusion::new(&target, kustomizations);
    listing.layout = digest(&(&inputs, &inclusion));
    listing.digest = Some(digest(&(sum, listing.layout, &rewritten)));
    let real = |found: &FoundFile| found.path.as_ref().and_then(|path| path.canonicalize().ok()).unwrap_or_default();
    if !inputs.is_empty() {
        listing.files.retain(|found| !real(found).ancestors().any(|path| inputs.contains(path)));
    }
    for found in &mut listing.files {
        found.kustomized = Kustomized {
            is_unlisted: found.path.as_ref().is_some_and(|path| inclusion.leaves_out(path)),
            is_rewritten: !rewritten.is_empty() && real(found).ancestors().any(|path| rewritten.contains(path)),
        };
    }
    listing.folders.root = Some((root.to_owned(), target.clone()));
    Ok(listing)
}
