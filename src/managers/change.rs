//! Attributes what changed between two versions of an object.

use std::cell::OnceCell;

use jiff::Timestamp;

use super::names::NAMES;
use crate::compare::{Snapshot, differences};
use crate::kinds::{Incidental, Indexed};
use crate::model::{Difference, MANAGER, ManagedFieldsEntry, Path, PathMap};

/// The step from one version to a later one.
pub struct Change<'a> {
    pub before: &'a Snapshot,
    pub after: &'a Snapshot,
    /// No version lies between the two, so one client made the whole change.
    pub is_single_write: bool,
    /// The object has been deleted and created again.
    pub is_replacement: bool,
    /// `expected` is the earlier value and `actual` the later.
    pub differences: Vec<Difference>,
    /// The entries that show a write: they are new, have a later time or more fields, or own a changed value.
    pub writers: Vec<&'a ManagedFieldsEntry>,
    /// The entries that show a write by their time or their fields alone.
    moved_entries: Vec<&'a ManagedFieldsEntry>,
    // The rest is asked for once for each difference, and takes a pass over the object.
    changed_paths: OnceCell<PathMap<usize>>,
    is_hand_back: OnceCell<bool>,
    /// The later document without the defaults that the server does not store.
    stored: OnceCell<Indexed>,
}

impl<'a> Change<'a> {
    pub fn new(before: &'a Snapshot, after: &'a Snapshot, is_single_write: bool) -> Self {
        let differences = differences(after.kind, &before.normalized, &after.normalized);
        let is_replacement = before.object.metadata.uid != after.object.metadata.uid;
        let moved_entries: Vec<_> = after.object.writers().filter(|entry| has_written(entry, before)).collect();
        let mut writers = if is_replacement { after.object.writers().collect() } else { moved_entries.clone() };
        // Times have a resolution of one second, so a quick second write may show only in the value that it owns.
        let is_explained = is_single_write && !writers.is_empty();
        if !is_explained {
            let written = differences.iter().filter(|difference| !is_servers_doing(after, difference));
            for entry in written.filter_map(|difference| last_writer(before, after, &moved_entries, &difference.path)) {
                if !writers.iter().any(|writer| writer.is(entry)) {
                    writers.push(entry);
                }
            }
        }
        writers.retain(|entry| !NAMES.synthetic.matches(&entry.manager));
        let (changed_paths, is_hand_back, stored) = Default::default();
        Self {
            is_replacement,
            before,
            after,
            is_single_write,
            differences,
            writers,
            moved_entries,
            changed_paths,
            is_hand_back,
            stored,
        }
    }

    /// Takes a write that has left no trace for that of `entry`, whose manager is known to have sent it.
    pub fn sent_by(mut self, entry: impl FnOnce() -> Option<&'a ManagedFieldsEntry>) -> Self {
        if self.is_single_write && self.writers.is_empty() && !self.differences.is_empty() {
            self.writers.extend(entry());
        }
        self
    }

    /// The differences at, in or around `path`.
    pub fn overlapping(&self, path: &Path) -> impl Iterator<Item = &Difference> + use<'_, 'a> {
        let index = || self.differences.iter().map(|difference| &difference.path).zip(0..).collect();
        self.changed_paths.get_or_init(index).overlapping(path).map(|index| &self.differences[*index])
    }

    /// Whether any part of the atomic field around `path` changed.
    pub fn touches_field_of(&self, path: &Path) -> bool {
        self.after.atomic_field(path).is_some_and(|field| self.overlapping(&field).next().is_some())
    }

    /// Whether the value at `path` changed.
    pub fn touches(&self, path: &Path) -> bool {
        !self.after.kind.same(path, self.before.get(path), self.after.get(path))
    }

    /// Whether this may be our own hand-back, which moves ownership without anyone having asked for a value.
    pub fn is_hand_back(&self) -> bool {
        let was_owed = || self.before.object.writers().any(|entry| entry.manager == MANAGER);
        *self.is_hand_back.get_or_init(|| was_owed() || self.only_moves_claims())
    }

    /// A revert that only removes something leaves no entry of ours, but its hand-back still moves an editor's claims.
    /// An apply that changes no value would share those fields, and not take them.
    fn only_moves_claims(&self) -> bool {
        let has_shrunk = |earlier: &ManagedFieldsEntry| {
            let later = self.after.object.writers().find(|later| later.is(earlier));
            !earlier.is_apply() && later.is_none_or(|later| earlier.has_grown_from(later))
        };
        // An updater that had lost all of its fields comes back as a new entry, with the time that it had.
        let is_revived = |entry: &ManagedFieldsEntry| {
            !entry.is_apply()
                && !self.before.object.writers().any(|earlier| earlier.is(entry))
                && self.before.object.writers().any(|earlier| earlier.time >= entry.time)
        };
        self.differences.is_empty()
            && !self.writers.is_empty()
            && self.timed_writers().all(is_revived)
            && self.before.object.writers().any(has_shrunk)
    }

    /// Whether this is our hand-back and no more. It may be written in the author's name, and is still no deploy.
    pub fn is_only_hand_back(&self) -> bool {
        self.is_hand_back() && self.differences.is_empty()
    }

    /// Who has come to own the value at `path`: by applying it as it was, or by writes that a gap has hidden.
    pub fn claimant(&self, path: &Path) -> Option<&'a ManagedFieldsEntry> {
        // An atomic field goes to whoever changes any part of it, and some go to whoever updates the object at all.
        let is_carried_along = || {
            self.touches_field_of(path)
                || self.after.kind.taken_by_any_update(&self.after.normalized["spec"]) == Some(path.head())
        };
        if self.is_hand_back()
            || self.after.get(path).is_none()
            || (self.after.is_atomic(path) && is_carried_along())
            || self.after.normalized.has_renamed(path, &self.before.normalized)
        {
            return None;
        }
        let earlier = self.before.owners(path);
        // Nor have we asked for a held value that we recreate an object with.
        let is_new =
            |entry: &&ManagedFieldsEntry| entry.manager != MANAGER && !earlier.iter().any(|earlier| earlier.is(entry));
        self.after.owners(path).into_iter().find(is_new)
    }

    /// The server-side apply that may have just removed `path`. Within the second of its manager's last apply it
    /// moves no time, and so looks like anybody's removal. Two applies in one second are far likelier than that.
    pub fn quick_remover(&self, path: &Path, now: Timestamp) -> Option<&'a ManagedFieldsEntry> {
        if !self.is_single_write || !self.writers.is_empty() {
            return None;
        }
        // No apply removes what another manager owns too.
        let [owner] = self.before.owners(path)[..] else { return None };
        // The normalized object also has defaults that the server does not store, and nobody can own those.
        let is_stored =
            self.stored.get_or_init(|| Indexed::new(self.after.kind, self.after.object.document())).at(path).is_some();
        let is_likely = if is_stored {
            // An update owns the default that takes a removed value's place, so only an apply leaves it unowned.
            // What the server allocates or keeps has no owner after either.
            let is_default = path.is_in_body()
                && self.after.is_default(path)
                && !self.after.kind.is_kept_when_omitted(path)
                && !self.after.is_allocated(path);
            let were_owners_cleared = !self.after.object.writers().any(|entry| entry.is(owner));
            is_default && !were_owners_cleared && self.after.owners(path).is_empty()
        } else {
            owner.time.is_some_and(|time| time.as_second() == now.as_second())
        };
        (owner.is_apply() && is_likely).then_some(owner)
    }

    /// The writers whose time has moved. Our hand-back makes an entry grow, but leaves its time.
    pub fn timed_writers(&self) -> impl Iterator<Item = &'a ManagedFieldsEntry> {
        self.writers.iter().copied().filter(|entry| {
            !self.before.object.writers().any(|earlier| earlier.is(entry) && earlier.time == entry.time)
        })
    }

    /// Who changed `path`; `None` for a removal that left no trace.
    pub fn writer(&self, path: &Path) -> Option<&'a ManagedFieldsEntry> {
        match self.writers.as_slice() {
            [only] if self.is_single_write => Some(only),
            several => last_writer(self.before, self.after, &self.moved_entries, path).or_else(|| {
                // A server-side apply that takes over from kubectl moves several entries at once.
                several.iter().copied().find(|entry| self.is_single_write && entry.is_apply())
            }),
        }
    }
}

/// Whether `entry` is new since `before`, or has a later time or more fields.
pub fn has_written(entry: &ManagedFieldsEntry, before: &Snapshot) -> bool {
    let earlier = before.object.writers().find(|earlier| earlier.is(entry));
    earlier.is_none_or(|earlier| earlier.time != entry.time || entry.has_grown_from(earlier))
}

/// The values of a renamed item keep their owner, who counts only if something shows that it has written.
fn last_writer<'a>(
    before: &Snapshot,
    after: &'a Snapshot,
    moved_entries: &[&ManagedFieldsEntry],
    path: &Path,
) -> Option<&'a ManagedFieldsEntry> {
    let (kind, owner) = (after.kind, after.last_writer(path));
    match kind.naming_field(path) {
        Some(name) if after.normalized.has_renamed(path, &before.normalized) => {
            let writing_owner = owner
                .filter(|owner| !owner.subresource.is_empty() || moved_entries.iter().any(|moved| moved.is(owner)));
            after.last_writer(&name).into_iter().chain(writing_owner).max_by_key(|entry| entry.time)
        }
        _ => owner,
    }
}

/// An allocated or implied value can appear or change under an entry that was left over from an earlier write.
fn is_servers_doing(after: &Snapshot, difference: &Difference) -> bool {
    let Difference { path, expected, .. } = difference;
    match after.incidental(path) {
        Some(Incidental::Allocated) => true,
        Some(Incidental::Implied) => expected.is_none(),
        None => false,
    }
}
