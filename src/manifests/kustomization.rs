//! Tells from kustomization files which manifests do not reach the cluster as they are written.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use crate::decode::{self, Document};

const MAX_BYTES: u64 = 4 << 20;
const FILES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// The members of a kustomization that leave every object as it is written.
const NON_TRANSFORMING: [&str; 7] =
    ["apiVersion", "kind", "metadata", "resources", "bases", "generatorOptions", "sortOptions"];
/// Those that leave Services and HPAs so, and may change any other kind.
const REWRITING: [&str; 4] = ["images", "replicas", "configMapGenerator", "secretGenerator"];

/// Every path here is canonical.
pub struct Kustomization {
    /// Its folder, as the user would write it.
    name: Arc<str>,
    /// What it renders differs from the files that it reads.
    transforms: bool,
    /// It has one of [`REWRITING`].
    rewrites: bool,
    is_component: bool,
    /// Every file and folder that it names.
    inputs: Vec<PathBuf>,
    patches: Vec<PathBuf>,
}

impl Kustomization {
    pub fn in_folder(folder: &Path, name: Arc<str>) -> Option<Self> {
        let file = FILES.iter().map(|name| folder.join(name)).find(|file| file.is_file())?;
        let parsed = read(&file).unwrap_or_default();
        let members = || parsed.as_object().into_iter().flatten();
        let paths = |prefix: &str| {
            let lists = members().filter(|(key, _)| key.starts_with(prefix)).filter_map(|(_, list)| list.as_array());
            let paths = lists.flatten().filter_map(|item| item.as_str().or_else(|| item["path"].as_str()));
            paths.filter_map(|path| folder.join(path).canonicalize().ok()).collect()
        };
        let is_set = |value: &Value| !value.is_null() && value.as_array().is_none_or(|items| !items.is_empty());
        Some(Self {
            name,
            transforms: !parsed.is_object()
                || members().any(|(k, v)| {
                    is_set(v) && !NON_TRANSFORMING.contains(&k.as_str()) && !REWRITING.contains(&k.as_str())
                }),
            rewrites: REWRITING.iter().any(|name| is_set(&parsed[name])),
            is_component: parsed["kind"] == "Component",
            inputs: paths(""),
            patches: paths("patches"),
        })
    }
}

/// `None` if the file cannot be read or parsed. It is then assumed to transform its folder.
fn read(file: &Path) -> Option<Value> {
    let bytes = decode::capped(std::fs::File::open(file).ok()?, MAX_BYTES).ok()?;
    Document { text: &decode::text(&bytes).ok()?, line: 1 }.value().ok()
}

pub fn advice(folder: &str) -> String {
    format!("render it: `kustomize build {folder} | driftwarden check -f -`")
}

/// Advice on each top-level kustomization, the skipped ones first. Bases and components get none, since they are not
/// deployed alone.
pub fn notes(all: &BTreeMap<PathBuf, Kustomization>) -> Vec<String> {
    let included: BTreeSet<_> = all.values().flat_map(|kustomization| &kustomization.inputs).collect();
    let skipped = transformed(all);
    let note = |(folder, Kustomization { name, inputs, .. }): (&PathBuf, &Kustomization)| {
        let is_skipped = inputs.iter().chain([folder]).any(|path| path.ancestors().any(|path| skipped.contains(path)));
        let what = if is_skipped { "skipped" } else { "read the plain files of" };
        (is_skipped, format!("{what} the kustomization {name}; {}", advice(name)))
    };
    let mut notes: Vec<_> =
        all.iter().filter(|(folder, k)| !k.is_component && !included.contains(folder)).map(note).collect();
    notes.sort_by_key(|(is_skipped, _)| !is_skipped);
    notes.into_iter().map(|(_, note)| note).collect()
}

/// The folders and files whose objects reach the cluster only as some kustomization has changed them.
pub fn transformed(all: &BTreeMap<PathBuf, Kustomization>) -> BTreeSet<PathBuf> {
    reached_from(all.iter().filter(|(_, k)| k.transforms).map(|(folder, _)| folder).collect(), all)
}

/// The same for what only has its images, its replicas or its references changed, also from above `root`.
pub fn rewritten(root: &Path, all: &BTreeMap<PathBuf, Kustomization>) -> BTreeSet<PathBuf> {
    let mut paths = reached_from(all.iter().filter(|(_, k)| k.rewrites).map(|(folder, _)| folder).collect(), all);
    paths.extend(above(root).filter(|(_, k)| k.rewrites).flat_map(|(_, k)| k.inputs));
    paths
}

/// What the kustomizations in and above a folder deploy of the files that lie under them.
#[derive(Hash)]
pub struct Inclusion {
    folders: BTreeSet<PathBuf>,
    included: BTreeSet<PathBuf>,
}

impl Inclusion {
    /// `all` holds the kustomizations under `root`. One that lies inside another's folder is deployed only through it.
    pub fn new(root: &Path, mut all: BTreeMap<PathBuf, Kustomization>) -> Self {
        if !all.contains_key(root) {
            all.extend(above(root).next().map(|(folder, kustomization)| (folder.to_owned(), kustomization)));
        }
        let is_outermost = |folder: &Path| !folder.ancestors().skip(1).any(|outer| all.contains_key(outer));
        let outermost = all.iter().filter(|(folder, k)| !k.is_component && is_outermost(folder));
        let included = reached_from(outermost.map(|(folder, _)| folder).collect(), &all);
        Self { folders: all.into_keys().collect(), included }
    }

    /// Whether the file at `path` lies under a kustomization, and none includes it.
    pub fn leaves_out(&self, path: &Path) -> bool {
        if self.folders.is_empty() {
            return false;
        }
        let real = path.canonicalize().unwrap_or_default();
        let is_governed = path.ancestors().chain(real.ancestors()).any(|folder| self.folders.contains(folder));
        is_governed && !self.included.contains(&real)
    }
}

/// These folders, and all that their kustomizations name, at any remove.
fn reached_from<'a>(mut pending: Vec<&'a PathBuf>, all: &'a BTreeMap<PathBuf, Kustomization>) -> BTreeSet<PathBuf> {
    let mut reached = BTreeSet::new();
    while let Some(path) = pending.pop() {
        if reached.insert(path.clone()) {
            pending.extend(all.get(path).into_iter().flat_map(|k| &k.inputs));
        }
    }
    reached
}

/// Each folder above `path` that has a kustomization, with its patches. A patch can look like a whole object.
pub fn patches_above(path: &Path) -> impl Iterator<Item = (&Path, Vec<PathBuf>)> {
    above(path).map(|(folder, kustomization)| (folder, kustomization.patches))
}

/// The kustomizations of the folders above `path`, the nearest first.
fn above(path: &Path) -> impl Iterator<Item = (&Path, Kustomization)> {
    path.ancestors().skip(1).filter_map(|folder| Some((folder, Kustomization::in_folder(folder, "".into())?)))
}

/// The folder to render, if `file` is a kustomization or one of its patches.
pub fn owning_folder(file: &Path) -> Option<PathBuf> {
    let is_itself = FILES.iter().any(|name| file.ends_with(name));
    let home = patches_above(file).find(|(_, patches)| is_itself || patches.iter().any(|patch| patch == file));
    home.map(|(folder, _)| folder.to_owned())
}
