//! Attributes what changed between two versions of an object.

use super::{Version, differences};
use crate::model::{Difference, Entry, MANAGER, Path};

/// The step from one version to a later one.
pub struct Change<'a> {
    pub before: &'a Version,
    pub after: &'a Version,
    /// No version lies between the two, so one client made the whole change.
    pub is_single_write: bool,
    /// `expected` is the earlier value and `actual` the later.
    pub differences: Vec<Difference>,
    /// The entries that show a write: they are new, have a later time or more fields, or own a changed value.
    pub movers: Vec<&'a Entry>,
}

impl<'a> Change<'a> {
    pub fn new(before: &'a Version, after: &'a Version, is_single_write: bool) -> Self {
        let differences = differences(after.kind, &before.shape, &after.shape);
        let is_new_object = before.object.metadata.uid != after.object.metadata.uid;
        let earlier = |entry: &Entry| before.object.writers().find(|earlier| earlier.is(entry));
        let mut movers: Vec<_> = after.object.writers().collect();
        let has_moved = |entry: &Entry, earlier: &Entry| earlier.time != entry.time || entry.has_grown_from(earlier);
        movers.retain(|entry| is_new_object || earlier(entry).is_none_or(|earlier| has_moved(entry, earlier)));
        // Times have a resolution of one second, so a quick second write may show only in the value that it owns.
        let is_explained = is_single_write && !movers.is_empty();
        let written = differences.iter().filter(|difference| !is_explained && !is_servers_doing(after, difference));
        for entry in written.filter_map(|difference| last_writer(before, after, &difference.path)) {
            if !movers.iter().any(|mover| mover.is(entry)) {
                movers.push(entry);
            }
        }
        // The server makes these up when it merges old entries or first tracks an object.
        movers.retain(|entry| !matches!(entry.manager.as_str(), "ancient-changes" | "before-first-apply"));
        Self { before, after, is_single_write, differences, movers }
    }

    /// Whether the value at `path` changed.
    pub fn touches(&self, path: &Path) -> bool {
        !self.after.kind.same(path, self.before.get(path), self.after.get(path))
    }

    /// Who has come to own the value at `path`: by applying it as it was, or by writes that a gap has hidden.
    pub fn claimant(&self, path: &Path) -> Option<&'a Entry> {
        // Our own hand-back moves ownership without anyone having asked for the value.
        let is_hand_back = self.before.object.writers().any(|entry| entry.manager == MANAGER);
        let earlier = self.before.owners(path);
        let mut owners = self.after.owners(path).into_iter();
        let is_meaningful = !is_hand_back && self.after.get(path).is_some() && !self.after.is_atomic(path);
        let claimant = owners.find(|entry| is_meaningful && !earlier.iter().any(|earlier| earlier.is(entry)));
        claimant.filter(|_| !is_renamed(self.before, self.after, path))
    }

    /// Who changed `path`; nothing for a removal that left no trace.
    pub fn writer(&self, path: &Path) -> Option<&'a Entry> {
        match self.movers.as_slice() {
            [only] if self.is_single_write => Some(only),
            several => last_writer(self.before, self.after, path).or_else(|| {
                // A server-side apply that takes over from kubectl moves several entries at once.
                several.iter().copied().find(|entry| self.is_single_write && entry.is_apply())
            }),
        }
    }
}

/// Whether the list item around `path` was there before under another name. Its values then keep their owner,
/// who has neither written nor claimed them.
fn is_renamed(before: &Version, after: &Version, path: &Path) -> bool {
    let (kind, list) = (after.kind, path.head());
    let (Some(_), Some(own), Some(earlier)) = (kind.naming_field(path), path.steps().get(2), before.get(&list)) else {
        return false;
    };
    let route = kind.route(&list.child(own.clone()), &after.object.spec);
    let mut others = kind.node(&list).parts(earlier).into_iter().filter(|(other, _)| other != own);
    others.any(|(other, _)| kind.route(&list.child(other), &before.object.spec) == route)
}

/// Of a renamed item only the name tells, if it still has one.
fn last_writer<'a>(before: &Version, after: &'a Version, path: &Path) -> Option<&'a Entry> {
    let name = after.kind.naming_field(path).filter(|_| is_renamed(before, after, path));
    after.last_writer(name.as_ref().unwrap_or(path))
}

/// An allocated or implied value can appear under an entry that was left over from an earlier write.
fn is_servers_doing(after: &Version, difference: &Difference) -> bool {
    let Difference { path, expected, .. } = difference;
    expected.is_none() && path.spec_field().is_some() && after.kind.incidental(path, &after.shape["spec"]).is_some()
}
