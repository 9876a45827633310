//! Intent learned from what an object's author last wrote.

use std::cell::OnceCell;

use jiff::Timestamp;
use serde_json::Value;

use super::Intent;
use super::declaration::is_bookkeeping;
use crate::compare::{self, Snapshot, Watched};
use crate::kinds::{Incidental, Indexed, Kind, Node};
use crate::managers::{Authors, Change, Claim, Roles, owns_live_value};
use crate::model::large_values::is_digest;
use crate::model::text::printable;
use crate::model::{Difference, ManagedFieldsEntry, Packed, Path, PathMap, Source};

/// How many untraced changes are kept for an owner's late event to explain.
const MAX_UNTRACED: usize = 32;

#[derive(Clone, Debug, Hash)]
pub struct Baseline {
    authors: Authors,
    document: Packed<Value>,
    /// Fields that held a foreign value at first sight.
    unknown: Vec<Path>,
    recent: Recent,
}

/// When the spec of an object's owner changed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OwnerChange {
    /// At this resource version.
    At(u64),
    /// At some time while no daemon ran, which counts as before every write that has been seen since.
    WhileStopped,
}

impl OwnerChange {
    /// `write` is a resource version, or `None` for a write from before this process started.
    pub fn is_after(self, write: Option<u64>) -> bool {
        match self {
            Self::At(version) => Some(version) > write,
            Self::WhileStopped => write.is_none(),
        }
    }
}

/// Orders the author's writes against its owner's changes, by resource version. It is not stored.
#[derive(Clone, Debug, Default)]
struct Recent {
    last_write: Option<u64>,
    untraced: Vec<Untraced>,
}

/// A change that named no writer.
#[derive(Clone, Debug)]
struct Untraced {
    path: Path,
    /// The author's last write before it.
    after: Option<u64>,
    at: Option<u64>,
}

/// A baseline's hash says whether its record needs writing, so what is not stored stays out of it.
impl std::hash::Hash for Recent {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

/// Answers for many fields what a baseline has there, and unpacks it once.
pub struct BaselineValues<'a> {
    pub baseline: &'a Baseline,
    kind: Kind,
    document: OnceCell<Indexed>,
    normalized: OnceCell<(Indexed, PathMap)>,
}

impl BaselineValues<'_> {
    /// Whether it has a value at `path` that is no default.
    pub fn declares(&self, path: &Path) -> bool {
        self.document.get_or_init(|| Indexed::new(self.kind, self.baseline.document())).at(path).is_some()
    }

    /// Whether the author's last write has `value` at `path`; `None` if that is not known.
    pub fn has(&self, path: &Path, value: Option<&Value>) -> Option<bool> {
        let unpack = || (self.kind.normalized(self.baseline.document()), PathMap::of(&self.baseline.unknown));
        let (normalized, unknown) = self.normalized.get_or_init(unpack);
        (!unknown.overlaps(path)).then(|| normalized.has(path, value))
    }
}

impl Baseline {
    pub fn new(authors: Authors, document: Packed<Value>, unknown: Vec<Path>) -> Self {
        Self { authors, document, unknown, recent: Recent::default() }
    }

    /// What can be learned from one version alone; `None` if the object has no author.
    pub fn at_first_sight(live: &Snapshot, roles: &Roles, watched: &Watched) -> Option<Self> {
        let authors = Authors::of(live, roles)?;
        let is_foreign = |entry: &ManagedFieldsEntry| authors.is_foreign(entry, live, roles);
        let has_foreign =
            live.object.metadata.managed_fields.iter().any(|it| it.subresource != "status" && is_foreign(it));
        let unknown = if has_foreign { foreign_fields(live, &is_foreign, watched) } else { Vec::new() };
        let document = Packed::new(&authored(live, &authors));
        let recent = Recent { last_write: live.object.resource_version(), untraced: Vec::new() };
        Some(Self { authors, document, unknown, recent })
    }

    /// The baseline of an undeclared object that a person has accepted as it is. It has no author, so whoever made the
    /// object is an editor like any other from here on.
    pub fn accepted(live: &Snapshot) -> Self {
        let authors = |managers| Authors { managers, claim: Claim::Mark, accepted: Vec::new() };
        let everyone = authors(live.object.writers().map(|entry| entry.manager.clone()).collect());
        Self::new(authors(Vec::new()), Packed::new(&authored(live, &everyone)), Vec::new())
    }

    pub fn authors(&self) -> &Authors {
        &self.authors
    }

    pub fn document(&self) -> Value {
        self.document.get()
    }

    pub fn unknown(&self) -> &[Path] {
        &self.unknown
    }

    pub fn values(&self, kind: Kind) -> BaselineValues<'_> {
        BaselineValues { baseline: self, kind, document: OnceCell::new(), normalized: OnceCell::new() }
    }

    pub fn intent(&self) -> Intent {
        let origin = if self.authors.managers.is_empty() {
            "what was accepted".to_owned()
        } else {
            format!("the last write of {}", printable(&self.authors.managers.join(", ")))
        };
        Intent { unknown: self.unknown.clone(), ..Intent::new(Source::Baseline, origin, self.document()) }
    }

    /// Takes in the part of a change that the author made.
    pub fn advance(&mut self, change: &Change<'_>, roles: &Roles, now: Timestamp) {
        let live = change.after;
        self.authors.update(live, roles);
        let Self { authors, recent, .. } = self;
        let is_author = |entry: &ManagedFieldsEntry| authors.is_authors_entry(entry, &live.object);
        let author_wrote = !change.is_only_hand_back() && change.writers.iter().any(|entry| is_author(entry));
        let document = Indexed::new(live.kind, self.document.get());
        // Among missed writes, an entry that has only grown may show no more than our revert and its hand-back.
        let is_new_value = |Difference { path, actual, .. }: &Difference| {
            change.writer(path).is_some_and(is_author) && !document.has(path, actual.as_ref())
        };
        let is_surely_a_deploy =
            || change.timed_writers().any(is_author) || change.differences.iter().any(is_new_value);
        let may_have_removed = author_wrote && (change.is_single_write || is_surely_a_deploy());
        let mut adopted = Vec::new();
        for path in change.differences.iter().map(|difference| &difference.path) {
            recent.untraced.retain(|earlier| earlier.path != *path);
            match change.writer(path).or_else(|| change.quick_remover(path, now)) {
                Some(writer) if is_author(writer) => adopted.push(path.clone()),
                None if may_have_removed => adopted.push(path.clone()),
                None if recent.untraced.len() < MAX_UNTRACED => {
                    let (after, at) = (recent.last_write, live.object.resource_version());
                    recent.untraced.push(Untraced { path: path.clone(), after, at });
                }
                _ => {}
            }
        }
        if author_wrote {
            recent.last_write = live.object.resource_version();
        }
        let differences = compare::differences(live.kind, &document, &live.normalized);
        let differing: Vec<_> = differences.into_iter().map(|difference| difference.path).collect();
        // A return to the baseline, such as our own revert, needs no explaining and must not use up an owner's change.
        recent.untraced.retain(|untraced| differing.iter().any(|path| path.overlaps(&untraced.path)));
        let own: Vec<_> = live.object.writers().filter(|entry| is_author(entry)).collect();
        let is_declared = |path: &Path| {
            change.claimant(path).is_some_and(is_author)
                || own.iter().any(|entry| entry.is_apply() && owns_live_value(entry, live, path, &document))
        };
        adopted.extend(differing.into_iter().filter(is_declared));
        let is_settled = |path: &&Path| live.get(path).is_none() || live.owners(path).into_iter().any(is_author);
        adopted.extend(self.unknown.iter().filter(is_settled).cloned());
        self.adopt(&adopted, live);
    }

    /// Among missed writes, the author may have changed a field that someone then changed back. The value looks as
    /// it did, but it has a new owner, and what the author wants there is unknown.
    pub fn doubt_unseen_writes(&mut self, change: &Change<'_>, roles: &Roles) {
        let (before, live) = (change.before, change.after);
        let is_author = |entry: &ManagedFieldsEntry| self.authors.is_authors_entry(entry, &live.object);
        if change.is_single_write || !change.timed_writers().any(is_author) {
            return;
        }
        let is_foreign = |entry: &ManagedFieldsEntry| self.authors.is_foreign(entry, live, roles);
        let mut taken = foreign_fields(live, &is_foreign, &Watched::default());
        let is_changed = |path: &Path| change.overlapping(path).any(|it| !live.is_allocated(&it.path));
        let unknown = PathMap::of(&self.unknown);
        taken.retain(|path| !is_changed(path) && before.owners(path).into_iter().any(is_author) && !unknown.has(path));
        self.unknown.extend(taken);
    }

    /// An apply sets all that it declares. If the change is one, then what the object lacks or others own is no
    /// longer declared. Do not call this once a person has accepted values, which no apply declares.
    pub fn drop_undeclared(&mut self, change: &Change<'_>, roles: &Roles) {
        let live = change.after;
        let is_apply = |applier: &ManagedFieldsEntry| {
            let has_grown = |earlier: &ManagedFieldsEntry| earlier.is(applier) && applier.has_grown_from(earlier);
            change.timed_writers().any(|entry| entry.is(applier))
                || (!change.is_hand_back() && change.before.object.writers().any(has_grown))
        };
        let Some(applier) = self.authors.sole_applier(live, roles).filter(|_| !change.is_only_hand_back()) else {
            return;
        };
        if !change.is_single_write {
            // Others may have written since the apply, but what was missing before it would have come back.
            if change.timed_writers().any(|entry| entry.is(applier)) {
                let mut absent = self.absent_fields(live);
                absent.retain(|path| !change.touches(path));
                self.rewrite(&absent, &Value::Null, live);
            }
            return;
        }
        // An apply that only gives up what it shared with an editor changes no value, and so moves no time.
        let may_be_giving_up = change.differences.is_empty() && change.writers.is_empty();
        if !is_apply(applier) && !may_be_giving_up {
            return;
        }
        let mut undeclared =
            foreign_fields(live, &|entry| self.authors.is_foreign(entry, live, roles), &Watched::default());
        let unknown = PathMap::of(&self.unknown);
        undeclared.retain(|path| !unknown.overlaps(path));
        if is_apply(applier) {
            undeclared.extend(self.absent_fields(live));
        } else {
            undeclared.retain(|path| change.before.owners(path).iter().any(|owner| owner.is(applier)));
        }
        self.rewrite(&undeclared, &Value::Null, live);
    }

    fn absent_fields(&self, live: &Snapshot) -> Vec<Path> {
        let differences = compare::differences(live.kind, &self.document.get(), &live.normalized);
        let absent = differences.into_iter().filter(|it| it.actual.is_none() && !live.is_atomic(&it.path));
        absent.map(|difference| difference.path).collect()
    }

    /// Gives the author each untraced change that came after one of its owner's `changes`.
    ///
    /// Resource versions of two kinds compare only when one etcd holds both. Elsewhere this errs towards doing
    /// nothing: the change is either adopted, or reported with no actor and never reverted.
    pub fn explain_by_owner(&mut self, changes: &[OwnerChange], live: &Snapshot) {
        let follows_owner = |Untraced { after, at, .. }: &mut Untraced| {
            changes.iter().any(|change| change.is_after(*after) && !change.is_after(*at))
        };
        let explained: Vec<_> = self.recent.untraced.extract_if(.., follows_owner).collect();
        self.recent.last_write = explained.iter().map(|change| change.at).fold(self.recent.last_write, Option::max);
        self.adopt(&explained.into_iter().map(|change| change.path).collect::<Vec<_>>(), live);
    }

    /// Whether the author has not written since one of its owner's `changes`.
    pub fn lags(&self, changes: &[OwnerChange]) -> bool {
        changes.iter().any(|change| change.is_after(self.recent.last_write))
    }

    /// Makes the live value of each path the expected one, and `author` a further author.
    pub fn accept(&mut self, paths: &[Path], author: Option<&str>, live: &Snapshot) {
        if let Some(author) = author {
            self.authors.accept(author);
        }
        self.rewrite(paths, &live.normalized, live);
    }

    fn adopt(&mut self, paths: &[Path], live: &Snapshot) {
        if !paths.is_empty() {
            self.rewrite(paths, &authored(live, &self.authors), live);
        }
    }

    fn rewrite(&mut self, paths: &[Path], from: &Value, live: &Snapshot) {
        let (mut document, from) = (self.document.get(), Indexed::new(live.kind, from));
        live.kind.set_all(&mut document, paths.iter().map(|path| (path, from.at(path).cloned())));
        let rewritten = PathMap::of(paths);
        self.unknown.retain(|unknown| !rewritten.covers(unknown));
        self.document = Packed::new(&document);
    }
}

/// The object without what the server put there, and without other managers' labels and annotations.
fn authored(live: &Snapshot, authors: &Authors) -> Value {
    let kind = live.kind;
    let is_tracked = live.object.has_writers();
    let by_author = |path: &Path| live.owners(path).iter().any(|entry| authors.contains(&entry.manager));
    let mut dropped = Vec::new();
    for (path, value) in parts(live, &Path::of(&["metadata"])).iter().flat_map(|(section, _)| parts(live, section)) {
        // A value of which only the digest is kept was not audited, and could not be restored.
        if is_bookkeeping(path.leaf()) || value.as_str().is_some_and(is_digest) || !by_author(&path) {
            dropped.push(path);
        }
    }
    let mut pending = top_level_fields(live);
    while let Some((path, value)) = pending.pop() {
        // A discovered kind keeps these, or nothing would show that it has been scaled.
        let is_unowned =
            || !kind.is_discovered() && is_tracked && path.steps().len() == 2 && live.owners(&path).is_empty();
        let may_hold_allocations =
            || kind.is_discovered() || kind.has_allocations_to_remember(&live.normalized["spec"]);
        if (live.is_allocated(&path) && !by_author(&path)) || is_unowned() {
            dropped.push(path);
        } else if !value.is_string() && may_hold_allocations() {
            pending.extend(parts(live, &path));
        }
    }
    let mut document = live.normalized.value().clone();
    kind.set_all(&mut document, dropped.iter().map(|path| (path, None)));
    document
}

/// The fields of the spec, and the members beside it.
fn top_level_fields(live: &Snapshot) -> Vec<(Path, &Value)> {
    let beside = live.object.rest.keys().map(|name| Path::member(name));
    let beside = beside.filter_map(|path| live.get(&path).map(|value| (path, value)));
    parts(live, &Path::of(&["spec"])).into_iter().chain(beside).collect()
}

fn parts<'a>(live: &'a Snapshot, path: &Path) -> Vec<(Path, &'a Value)> {
    let parts = live.get(path).map(|value| live.kind.node(path).parts(value)).unwrap_or_default();
    parts.into_iter().map(|(step, value)| (path.child(step), value)).collect()
}

/// The fields that only foreign managers own, each as large a piece as they own.
fn foreign_fields(live: &Snapshot, is_foreign: &dyn Fn(&ManagedFieldsEntry) -> bool, watched: &Watched) -> Vec<Path> {
    let keys = ["annotations", "labels"].into_iter().flat_map(|section| parts(live, &Path::of(&["metadata", section])));
    let mut pending: Vec<_> = keys.map(|(path, _)| path).filter(|path| watched.contains(path)).collect();
    pending.extend(top_level_fields(live).into_iter().map(|(path, _)| path));

    let (mut found, mut implied) = (Vec::new(), Vec::new());
    while let Some(path) = pending.pop() {
        let owners = live.owners(&path);
        let Some(owner) = owners.iter().copied().find(|entry| is_foreign(entry)) else { continue };
        let has_items = match (live.kind.node(&path), parts(live, &path).first()) {
            (Node::Keyed(..), Some(_)) => true,
            (Node::Map(_), Some((entry, _))) => !live.is_atomic(entry),
            _ => false,
        };
        if has_items || !owners.iter().all(|entry| is_foreign(entry)) {
            pending.extend(parts(live, &path).into_iter().map(|(part, _)| part));
            continue;
        }
        match live.incidental(&path) {
            Some(Incidental::Allocated) => {}
            Some(Incidental::Implied) => implied.push((path, owner)),
            None => found.push((path, owner)),
        }
    }
    // A default that came along with the same manager's change of what it depends on is a side effect.
    implied.retain(|(_, entry)| !found.iter().any(|(path, other)| other.is(entry) && live.kind.brings_defaults(path)));
    let mut paths: Vec<_> = found.into_iter().chain(implied).map(|(path, _)| path).collect();
    paths.sort();
    paths
}

#[cfg(test)]
mod tests;
