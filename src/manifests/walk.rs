//! Finds the files under a path that can be whole manifests, leaving out charts and kustomize's inputs.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use walkdir::WalkDir;

use super::kustomization::{self, Kustomization};
use crate::model::digest;
use crate::model::text::printable;

/// Changes when a file's content may have. A pipe's never does, so it is read once.
#[derive(Clone, Copy, Default, PartialEq, Hash)]
pub struct Stamp {
    pub length: u64,
    modified: Option<SystemTime>,
    inode: u64,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        let stamp = Self { length: metadata.len(), modified: metadata.modified().ok(), inode: metadata.ino() };
        if metadata.is_file() { stamp } else { Self::default() }
    }
}

pub struct Found {
    /// As the user would write it, and safe to print.
    pub name: Arc<str>,
    /// Nothing for standard input.
    pub path: Option<PathBuf>,
    pub stamp: Stamp,
    /// The user named this very file, so nothing in it is passed over.
    pub is_named: bool,
}

#[derive(Default)]
pub struct Listing {
    pub files: Vec<Found>,
    pub skipped: Vec<String>,
    /// Changes whenever the files of a folder do.
    pub digest: Option<u64>,
    /// The folder that was asked for, and where its links led.
    folder: Option<(PathBuf, PathBuf)>,
}

impl Listing {
    pub fn has_moved(&self) -> bool {
        self.folder.as_ref().is_some_and(|(root, target)| resolve(root).ok().as_ref() != Some(target))
    }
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

pub fn shown(path: &Path) -> Arc<str> {
    if path == Path::new("-") { "standard input".into() } else { printable(&path.to_string_lossy()).into() }
}

pub fn list(root: &Path) -> Result<Listing, String> {
    walk(root, true)
}

/// The digest of a folder's listing, without the memory that the listing takes.
pub fn glance(root: &Path) -> Option<u64> {
    walk(root, false).ok()?.digest
}

fn walk(root: &Path, keeps_files: bool) -> Result<Listing, String> {
    let alone =
        |name, path, stamp| Listing { files: vec![Found { name, path, stamp, is_named: true }], ..Listing::default() };
    if root == Path::new("-") {
        return Ok(alone(shown(root), None, Stamp::default()));
    }
    if root.starts_with("http:") || root.starts_with("https:") {
        return Err("a URL is not fetched; pipe it in: `curl -fsSL URL | driftwarden check -f -`".to_owned());
    }
    let metadata = root.metadata().map_err(|error| error.to_string())?;
    if !metadata.is_dir() {
        if let Some(folder) = root.canonicalize().ok().and_then(|file| kustomization::home_of(&file)) {
            return Err(format!("it is only a part of a kustomization; {}", kustomization::advice(&shown(&folder))));
        }
        return Ok(alone(shown(root), Some(root.to_owned()), Stamp::of(&metadata)));
    }

    let target = resolve(root).map_err(|error| error.to_string())?;
    let name = |path: &Path| match path.strip_prefix(&target) {
        Ok(inside) if inside != Path::new("") => shown(&root.join(inside)),
        _ => shown(root),
    };
    let mut listing = Listing::default();
    let mut kustomizations = BTreeMap::new();
    let mut sum = 0_u64;
    let mut visited = BTreeSet::new();
    let mut entries =
        WalkDir::new(&target).follow_links(true).into_iter().filter_entry(|e| e.depth() == 0 || !is_hidden(e.path()));
    while let Some(entry) = entries.next() {
        let entry = match entry {
            Ok(entry) => entry,
            // A link that loops or dangles hides nothing, but a folder that cannot be read may.
            Err(error) if error.io_error().is_none_or(|e| e.kind() != std::io::ErrorKind::PermissionDenied) => continue,
            Err(error) => return Err(printable(&error.to_string()).into_owned()),
        };
        let path = entry.path();
        if entry.file_type().is_dir() {
            let real = path.canonicalize().unwrap_or_else(|_| path.to_owned());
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
        } else if let (true, Ok(metadata)) = (entry.file_type().is_file() && is_manifest(path), entry.metadata()) {
            let stamp = Stamp::of(&metadata);
            sum = sum.wrapping_add(digest(&(path.as_os_str(), stamp)));
            if keeps_files {
                listing.files.push(Found { name: name(path), stamp, path: Some(entry.into_path()), is_named: false });
            }
        }
    }
    listing.skipped.extend(kustomization::notes(&kustomizations));
    let mut inputs = kustomization::transformed(&kustomizations);
    inputs.extend(kustomization::patches_above(&target).flat_map(|(_, patches)| patches));
    listing.digest = Some(digest(&(sum, &inputs)));
    if !inputs.is_empty() {
        let real = |found: &Found| found.path.as_ref().and_then(|path| path.canonicalize().ok()).unwrap_or_default();
        listing.files.retain(|found| !real(found).ancestors().any(|path| inputs.contains(path)));
    }
    listing.skipped.sort();
    listing.folder = Some((root.to_owned(), target.clone()));
    Ok(listing)
}
