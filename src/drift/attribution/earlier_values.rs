//! Looks through what is known of an object's past for evidence that it had the expected value.

use serde_json::Value;

use super::Attribution;
use crate::compare::{self, Snapshot};
use crate::drift::evidence::{Doubt, Evidence};
use crate::drift::exceptions::DeferralReason;
use crate::drift::finding::Finding;
use crate::intent::BaselineValues;
use crate::managers::{WriteKind, owns_live_value};
use crate::model::{Difference, ManagedFieldsEntry, Path, PathMap, Source};

#[derive(Clone, Copy)]
pub(super) enum Version {
    /// The one before the change that is being judged.
    Previous,
    LastGood,
}

impl Attribution<'_> {
    pub(super) fn lasting_evidence(
        &self,
        previous: &Finding,
        Difference { path, expected, .. }: &Difference,
    ) -> Evidence {
        let is_authors_value = self.is_authors_value(path, expected.as_ref()) == Some(true);
        let is_same_intent = self.live.kind.same(path, previous.expected.value(), expected.as_ref());
        previous.evidence.lasting(is_same_intent, is_authors_value)
    }

    pub(super) fn observed_evidence(&self, difference: &Difference) -> Evidence {
        let path = &difference.path;
        if let Some(open) = self.index.open.get(path).map(|field| &field.finding) {
            return self.lasting_evidence(open, difference).overwritten(self.kind_of(&open.write));
        }
        if self.index.defers(path, DeferralReason::DeployedPast) {
            return Evidence::None(Doubt::ReplacedDeploy);
        }
        if self.index.defers(path, DeferralReason::UntracedRemoval) {
            return Evidence::None(Doubt::UnseenWrite);
        }
        if self.previous(path).is_some() {
            return Evidence::None(Doubt::ReplacedIgnored);
        }
        let overlapping = self.index.open.overlapping(path).map(|field| &field.finding);
        Evidence::of_write(
            self.had_expected(Version::Previous, path) == Some(true),
            self.had_expected(Version::LastGood, path),
            overlapping.map(|other| other.evidence.overwritten(self.kind_of(&other.write))),
        )
    }

    /// Whether a version had the expected value at `path`, apart from what the server allocated. `None` if there is no
    /// such version.
    pub(super) fn had_expected(&self, which: Version, path: &Path) -> Option<bool> {
        let version = match which {
            Version::Previous => self.change?.0.before,
            Version::LastGood => self.last_good?,
        };
        let is_allocated = |difference: &&Difference| {
            difference.actual.is_some()
                && version.is_allocated(&difference.path)
                && version.kind.is_side_effect(difference, self.intended, &version.normalized)
        };
        let unexpected = || {
            let differences = compare::differences(version.kind, self.intended, &version.normalized);
            PathMap::of(differences.iter().filter(|it| !is_allocated(it)).map(|difference| &difference.path))
        };
        let is_same = self.intended.has(path, version.get(path));
        Some(is_same || !self.index.unexpected[which as usize].get_or_init(unexpected).overlaps(path))
    }

    /// Whether, among writes that were missed, an edit may have replaced a new value of an author or a delegate.
    pub(super) fn may_hide_a_write(&self, difference: &Difference, source: Source) -> bool {
        let Some((change, _)) = self.change.filter(|(change, _)| !change.is_single_write) else { return false };
        let Some(last) = self.live.last_writer(&difference.path) else { return false };
        if !change.writers.iter().any(|writer| writer.is(last)) || self.is_ours(last) {
            return false;
        }
        // An operator whose owner has not changed is taken to have written no more than what shows.
        let visible_writers = || {
            let writers: Vec<_> = change.differences.iter().filter_map(|other| change.writer(&other.path)).collect();
            (0..change.writers.len()).filter(|index| writers.iter().any(|it| it.is(change.writers[*index]))).collect()
        };
        let is_explained = |entry: &ManagedFieldsEntry| {
            self.is_owner_unchanged
                && self
                    .index
                    .visible_writers
                    .get_or_init(visible_writers)
                    .iter()
                    .any(|it| change.writers[*it].is(entry))
        };
        change.timed_writers().any(|entry| {
            if entry.is(last) {
                self.classifier.may_cover_a_deploy(entry) && !self.is_known_as_deployed(difference, source)
            } else if self.classifier.kind_of(entry) == WriteKind::Deploy {
                // A release or an annotation does not show whether the deploy overwrote a delegate's value.
                let is_known = self.is_known_as_deployed(difference, source) && !self.is_delegated(&difference.path);
                !is_known && !is_explained(entry)
            } else {
                (self.is_delegate)(&entry.manager, &difference.path)
            }
        })
    }

    /// Whether a deploy has just left the drifted value, and may no longer declare the expected one. An update owns
    /// only what it changes, so it may have declared any value. On an operator's child, the owner's generation tells.
    pub(super) fn is_left_by_deploy(&self, difference: &Difference, source: Source) -> bool {
        let Some((change, _)) = self.change.filter(|(change, _)| !change.touches(&difference.path)) else {
            return false;
        };
        let may_have_moved_on = |entry: &&ManagedFieldsEntry| {
            if self.classifier.kind_of(entry) != WriteKind::Deploy {
                false
            } else if entry.is_apply() {
                let is_timed = || change.timed_writers().any(|timed| timed.is(entry));
                let is_ours = change.is_only_hand_back() || (change.is_hand_back() && !is_timed());
                !is_ours && self.is_dropped_by(entry, difference)
            } else {
                !self.can_heal && !change.is_hand_back()
            }
        };
        change.writers.iter().any(may_have_moved_on) && !self.is_known_as_deployed(difference, source)
    }

    /// Whether the manifest has a field that the object's one applier does not declare. An editor's claim on the
    /// value hides that, since it keeps the object in sync with the manifest.
    pub(super) fn has_applier_moved_on(&self, difference: &Difference, source: Source) -> bool {
        let Difference { path, expected, .. } = difference;
        let is_left_out = |values: &BaselineValues<'_>| {
            values.baseline.authors().sole_applier(self.live, self.classifier.roles).is_some() && !values.declares(path)
        };
        // A baseline also lacks an allocated value that `managedFields` do not show as the author's.
        source == Source::Manifest
            && !self.live.is_allocated(path)
            && self.baseline.as_ref().is_some_and(is_left_out)
            && self.is_authors_value(path, expected.as_ref()) == Some(false)
            && !self.is_known_as_deployed(difference, source)
            && !self.is_delegated(path)
    }

    /// Whether an applier that has not brought the expected value back once declared it. An apply sets all that it
    /// declares, but leaves an edit of a field that it never named.
    fn is_dropped_by(&self, applier: &ManagedFieldsEntry, Difference { path, expected, .. }: &Difference) -> bool {
        let has_owned_it = |good: &Snapshot| {
            let earlier = good.object.writers().find(|entry| entry.is(applier));
            expected.is_some()
                && self.had_expected(Version::LastGood, path) == Some(true)
                && earlier.is_some_and(|entry| owns_live_value(entry, good, path, self.intended))
        };
        self.last_good.is_some_and(has_owned_it) || self.is_authors_value(path, expected.as_ref()) == Some(false)
    }

    /// Whether the author's last write has `value` at `path`; `None` if that is not known.
    fn is_authors_value(&self, path: &Path, value: Option<&Value>) -> Option<bool> {
        self.baseline.as_ref()?.has(path, value)
    }

    /// Whether something that changes with each deploy has the expected value.
    fn is_known_as_deployed(&self, Difference { path, expected, .. }: &Difference, source: Source) -> bool {
        !matches!(source, Source::Manifest | Source::Baseline)
            || self.is_released(path, expected.as_ref())
            || self.was_applied(path, expected.as_ref()) == Some(true)
    }
}
