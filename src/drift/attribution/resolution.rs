//! Says how a finding ended.

use super::Attribution;
use crate::drift::finding::Finding;
use crate::model::Resolution;

impl Attribution<'_> {
    /// Why a field is no longer drifted. `is_our_patch` says that the change being judged is our own revert.
    pub fn resolution(&self, finding: &Finding, is_our_patch: bool, has_owner_just_changed: bool) -> Resolution {
        let path = &finding.path;
        let entry = if finding.is_missing_object() {
            self.live.object.writers().max_by_key(|entry| (self.is_ours(entry), self.classifier.is_author(entry)))
        } else if self.live.normalized.has(path, finding.actual.as_ref()) {
            return Resolution::Adopted;
        } else {
            self.change.map_or_else(|| self.live.last_writer(path), |(change, _)| change.writer(path))
        };
        let is_gap = self.index.open.get(path).is_some_and(|field| field.gap);
        match entry {
            Some(entry) if self.is_ours(entry) => Resolution::Reverted,
            Some(entry) if self.classifier.is_author(entry) => Resolution::Healed,
            None if is_our_patch => Resolution::Reverted,
            None if !self.provenance.users.is_disjoint(&finding.write.provenance.users) => Resolution::Undone,
            // Taking an added value away leaves no trace. Before the deadline or right after a change of the
            // owner, that is most likely the controller.
            None if self.can_heal && (!is_gap || has_owner_just_changed) => Resolution::Healed,
            _ => Resolution::Undone,
        }
    }
}
