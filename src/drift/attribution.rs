//! Finds the write behind each difference and the evidence for reverting it.
//!
//! A difference is one of four: it was known already, the change being judged made it, the intent moved away from
//! the object, or it was there when the object was first seen.

mod earlier_values;
mod index;
mod resolution;

use std::collections::HashMap;

use jiff::Timestamp;
use serde_json::Value;

pub use index::Index;

use self::earlier_values::Version;
use super::evidence::{Doubt, Evidence};
use super::exceptions::DeferralReason;
use super::finding::{Cause, Expected, Finding, OwnerState, Write};
use super::ledger::{Drift, Sighting};
use crate::compare::Snapshot;
use crate::intent::{self, BaselineValues, Intent};
use crate::kinds::Indexed;
use crate::managers::{self, Change, Classifier, WriteKind, Writer};
use crate::model::duration::Duration;
use crate::model::{Difference, ManagedFieldsEntry, Path, PathMap, Provenance, Source};

/// Watches have no order among themselves, so a change that names no writer waits this long for the event of
/// the release or owner that would explain it.
const GRACE: Duration = Duration::seconds(2);
const AT_ONCE: Duration = Duration::seconds(0);

/// What lies between the last judged version of an object and the latest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Continuity {
    /// Exactly one write.
    Consecutive,
    /// A relist, or several events.
    MissedWrites,
    /// The earlier version comes from a record.
    AcrossRestart,
}

pub struct Attribution<'a> {
    pub live: &'a Snapshot,
    /// The change since the last judgement, if there is one.
    pub change: Option<(&'a Change<'a>, Continuity)>,
    /// Of that change, or of the creation of a new object.
    pub provenance: Provenance,
    pub last_good: Option<&'a Snapshot>,
    /// The normalized intent.
    pub intended: &'a Indexed,
    /// What the object's Helm release declares, where a manifest overrides it.
    pub overridden_release: Option<&'a Value>,
    /// The fields through which the object is reached from further away than is intended.
    pub exposing: PathMap,
    pub classifier: Classifier<'a>,
    /// The drift as the last judgement left it.
    pub open: &'a Drift,
    pub index: Index<'a>,
    /// Whether a manager is a delegate for a field.
    pub is_delegate: &'a dyn Fn(&str, &Path) -> bool,
    /// What the author last wrote.
    pub baseline: Option<BaselineValues<'a>>,
    /// This process has compared the object with some intent before, so a new difference has a cause that it saw.
    pub was_compared: bool,
    pub owner: OwnerState,
    /// The owner is watched, so its event may still explain a change.
    pub is_owner_watched: bool,
    /// The owner is watched, and has not changed of late.
    pub is_owner_unchanged: bool,
    /// The object has a controller that could heal it.
    pub can_heal: bool,
    /// Everything has been listed once, so intent that appears from now on is new.
    pub has_started: bool,
    pub settle: Duration,
    pub max_age: Duration,
    pub now: Timestamp,
}

impl Attribution<'_> {
    pub fn sightings(&self, intent: &Intent, differences: &[Difference]) -> Vec<Sighting> {
        let mut sightings: Vec<_> = differences.iter().map(|difference| self.sighting(intent, difference)).collect();
        // Each value of a discovered kind needs evidence of its own.
        if self.live.kind.is_discovered() {
            return sightings;
        }
        // At first sight a removal names nobody, but half of a renamed port shares the writer of the other half.
        let mut siblings = HashMap::new();
        for sighting in sightings.iter().filter(|sighting| sighting.finding.write.writer.is_some()) {
            siblings.entry(sighting.finding.path.head()).or_insert_with(|| sighting.clone());
        }
        for Sighting { finding, wait } in &mut sightings {
            let Finding { path, write, .. } = &finding;
            if write.writer.is_some() || write.at.is_some() || path.spec_field().is_none() {
                continue;
            }
            if let Some(Sighting { finding: sibling, wait: siblings_wait }) = siblings.get(&path.head()) {
                finding.write = Write { owner: finding.write.owner, ..sibling.write.clone() };
                (finding.cause, finding.evidence, *wait) = (sibling.cause, sibling.evidence, *siblings_wait);
            }
        }
        sightings
    }

    fn sighting(&self, intent: &Intent, difference: &Difference) -> Sighting {
        let Difference { path, expected, actual } = difference;
        let (kind, source) = (self.live.kind, intent.source_of(path));
        // Whoever brings a delegate's value back, it is still the delegate's.
        if let Some(delegated) = self.delegated(path).filter(|it| kind.same(path, it.actual.as_ref(), actual.as_ref()))
        {
            return self.with_wait(delegated.clone());
        }
        let change = self.change.filter(|(change, _)| change.touches(path));
        let is_our_revert = change.and_then(|(change, _)| change.writer(path)).is_some_and(|entry| self.is_ours(entry));
        // A revert that admission rewrote leaves the finding with whoever caused it.
        let is_unchanged = |previous: &&Finding| {
            is_our_revert
                || (kind.same(path, previous.actual.as_ref(), actual.as_ref()) && !self.is_rewritten(previous))
        };

        // A source that knew no expected value has left no evidence for or against the one that is known now.
        let is_newly_known = source != Source::Baseline
            && !self.index.unknown.has(path)
            && self.index.open.around(path).any(|open| !open.finding.expected.is_known());

        let (mut write, cause, mut evidence) = if is_newly_known {
            self.at_first_sight(difference, source)
        } else if let Some(previous) = self.previous(path).filter(is_unchanged) {
            let claimant = if is_our_revert { None } else { self.claimant(difference) };
            let writer = claimant.or_else(|| previous.write.writer.clone());
            (Write { writer, ..previous.write.clone() }, previous.cause, self.lasting_evidence(previous, difference))
        } else if let Some((change, continuity)) = change {
            let write = self.observed_write(path, source, change, continuity);
            let cause = if is_ahead_of_its_source(source, &write) { Cause::Unapplied } else { Cause::Edited };
            (write, cause, self.observed_evidence(difference))
        } else if let Some(whole) = self.enclosing(difference) {
            (whole.write.clone(), whole.cause, whole.evidence)
        } else if self.was_compared && !self.is_uncovered(path) {
            let write = self.write(self.live.last_writer(path), Some(self.now));
            (write, Cause::Unapplied, Evidence::None(Doubt::IntentChanged))
        } else {
            self.at_first_sight(difference, source)
        };
        if evidence.exists() && self.may_hide_a_write(difference, source) {
            evidence = Evidence::None(Doubt::UnseenWrite);
        } else if evidence.exists()
            && self.kind_of(&write) != Some(WriteKind::Deploy)
            && (self.is_left_by_deploy(difference, source) || self.has_applier_moved_on(difference, source))
        {
            evidence = Evidence::None(Doubt::LeftByDeploy);
        }
        if self.kind_of(&write) != Some(WriteKind::Deploy)
            && let Some(declarer) = self.classifier.declarer(path, self.intended)
        {
            write.writer = Some(self.classifier.writer(declarer));
        }
        // A write from an earlier generation shows the owner's change by itself.
        if write.owner == self.owner && self.index.defers(path, DeferralReason::OwnerChanged) {
            write.owner = OwnerState::NotReconciled;
        }
        // An upgrade that only removes something leaves no trace on the object, but its release shows it.
        if write.writer.is_none() && self.is_released(path, actual.as_ref()) {
            write.writer = Some(Writer::helm());
        }

        let immutable =
            if path.is_in_body() { kind.immutable(path, self.intended, &self.live.normalized) } else { None };
        self.with_wait(Finding {
            path: path.clone(),
            expected: if self.index.unknown.has(path) { Expected::Unknown } else { expected.clone().into() },
            actual: actual.clone(),
            immutable: immutable.map(str::to_owned),
            exposes: self.exposing.overlaps(path),
            report_only: false,
            source,
            cause,
            write,
            evidence,
        })
    }

    fn previous(&self, path: &Path) -> Option<&Finding> {
        let open = self.index.open.get(path).map(|field| &field.finding);
        open.or_else(|| self.index.ignored.get(path).copied().filter(|_| self.delegated(path).is_none()))
    }

    /// Whether someone else has brought back a drifted value that the last seen version no longer had. The two records
    /// are written apart, so after a restart the finding may be older than that version.
    fn is_rewritten(&self, Finding { path, write, .. }: &Finding) -> bool {
        let Some((change, _)) = self.change.filter(|(change, _)| !change.is_single_write) else { return false };
        let is_another = |entry: &ManagedFieldsEntry| write.manager().is_some_and(|manager| manager != entry.manager);
        change.touches(path) && self.live.last_writer(path).is_some_and(is_another)
    }

    /// The open finding that a difference was part of until now, as when a removed `behavior` is half put back.
    fn enclosing(&self, Difference { path, expected, .. }: &Difference) -> Option<&Finding> {
        let kind = self.live.kind;
        self.index.open.around(path).map(|field| &field.finding).find(|whole| {
            let rest = &path.steps()[whole.path.steps().len()..];
            let part = whole.expected.value().and_then(|value| kind.node(&whole.path).get(value, rest));
            kind.same(path, part, expected.as_ref())
        })
    }

    fn delegated(&self, path: &Path) -> Option<&Finding> {
        self.index.delegated.get(path).copied()
    }

    /// Whether a delegate's value is remembered in or around `path`.
    fn is_delegated(&self, path: &Path) -> bool {
        self.index.delegated.overlaps(path)
    }

    fn write(&self, entry: Option<&ManagedFieldsEntry>, at: Option<Timestamp>) -> Write {
        Write {
            writer: entry.map(|entry| self.classifier.writer(entry)),
            at,
            owner: self.owner,
            provenance: Provenance::default(),
        }
    }

    fn kind_of(&self, write: &Write) -> Option<WriteKind> {
        write.writer.as_ref().map(|writer| self.classifier.classify(writer))
    }

    fn is_ours(&self, entry: &ManagedFieldsEntry) -> bool {
        self.classifier.kind_of(entry) == WriteKind::Ours
    }

    /// Whether the release that a manifest overrides has `value` at `path`.
    fn is_released(&self, path: &Path, value: Option<&Value>) -> bool {
        let read = || self.overridden_release.map(|document| self.live.kind.normalized(document.clone()));
        self.index.overridden_release.get_or_init(read).as_ref().is_some_and(|document| document.has(path, value))
    }

    /// Whether the last-applied annotation has `value` at `path`; `None` if there is none to believe.
    fn was_applied(&self, path: &Path, value: Option<&Value>) -> Option<bool> {
        let read =
            || intent::last_applied(self.live, self.classifier.roles).map(|found| self.live.kind.normalized(found));
        self.index.last_applied.get_or_init(read).as_ref().map(|document| document.has(path, value))
    }

    /// Whoever has declared the drifted value since, and is now the one that a revert would overrule.
    fn claimant(&self, Difference { path, actual, .. }: &Difference) -> Option<Writer> {
        let (change, _) = self.change?;
        let entry = change.claimant(path).or_else(|| {
            // A client-side apply of a value that is already there changes only its annotation.
            let applier = change.writers.iter().copied().find(|entry| managers::is_apply(entry))?;
            self.was_applied(path, actual.as_ref())?.then_some(applier)
        })?;
        Some(self.classifier.writer(entry))
    }

    /// Whether the difference may have been there all along, hidden as the side effect of a field just edited.
    fn is_uncovered(&self, path: &Path) -> bool {
        let Some((change, _)) = self.change else { return false };
        // Only Services and HPAs have such side effects, and the differences in their spec come last.
        path.is_in_body()
            && !self.live.kind.is_discovered()
            && change.differences.last().is_some_and(|difference| difference.path.is_in_body())
            && !change.writers.iter().any(|entry| self.classifier.is_author(entry))
    }

    fn observed_write(&self, path: &Path, source: Source, change: &Change<'_>, continuity: Continuity) -> Write {
        let mut entry = change.writer(path).or_else(|| self.classifier.likely_remover(change));
        let may_hide_a_deploy = match source {
            Source::Manifest => self.overridden_release.is_none(),
            // The owner may have changed back before the event of its child came.
            Source::Profile => self.is_owner_watched && !self.is_owner_unchanged,
            // Any other source changes with the deploy, and so tells a quick second apply from an edit.
            _ => false,
        };
        if entry.is_none() && may_hide_a_deploy {
            entry = change.quick_remover(path, self.now).filter(|_| self.was_applied(path, None).is_none());
        }
        let recorded = entry.and_then(|entry| entry.time);
        let at = match (self.index.open.get(path), continuity) {
            // A second edit does not make an old hotfix young.
            (Some(open), _) if open.finding.cause == Cause::Edited => open.finding.write.at,
            (_, Continuity::Consecutive) => Some(self.now),
            (_, Continuity::MissedWrites) => recorded.or(Some(self.now)),
            (_, Continuity::AcrossRestart) => recorded,
        };
        Write { provenance: self.provenance.clone(), ..self.write(entry, at) }
    }

    /// Attributes a difference that was already there, from the object and any stored version.
    fn at_first_sight(
        &self,
        Difference { path, expected, .. }: &Difference,
        source: Source,
    ) -> (Write, Cause, Evidence) {
        let entry = self.live.last_writer(path);
        let mut write = self.write(entry, entry.and_then(|entry| self.time_of(entry)));
        if self.change.is_none() {
            write.provenance = self.provenance.clone();
        }
        let is_later_change = entry.is_some_and(|entry| self.classifier.is_later_change(entry));
        let last_good = self.had_expected(Version::LastGood, path);
        let is_as_last_good = self.last_good.is_some_and(|good| good.get(path) == self.live.get(path));
        // A baseline says nothing about a label or an annotation that was not watched when it was learned.
        let evidence = if is_as_last_good && !path.is_in_body() && expected.is_none() {
            Evidence::None(Doubt::OtherValueSeen)
        } else {
            Evidence::at_first_sight(source, last_good, self.was_applied(path, expected.as_ref()), is_later_change)
        };

        let is_as_deployed = !is_later_change && (entry.is_some() || evidence == Evidence::None(Doubt::OtherValueSeen));
        let has_intent_moved = !evidence.exists() && (is_as_deployed || is_as_last_good);
        let cause =
            if has_intent_moved || is_ahead_of_its_source(source, &write) { Cause::Unapplied } else { Cause::Edited };
        // A delegate has been at work on the object, and nothing says what it had put into this field.
        let is_other_delegate = |other: &ManagedFieldsEntry| {
            entry.is_some_and(|entry| !entry.is(other)) && (self.is_delegate)(&other.manager, path)
        };
        if evidence.exists() && !self.is_delegated(path) && self.live.object.writers().any(is_other_delegate) {
            return (write, cause, Evidence::None(Doubt::UnseenWrite));
        }
        (write, cause, evidence)
    }

    /// When an entry's manager wrote a field. The entry has only the time of its latest write to any field, so
    /// where it owns several and the object is old, a recent time may hide an old hotfix.
    fn time_of(&self, entry: &ManagedFieldsEntry) -> Option<Timestamp> {
        let is_recent = |time: Option<Timestamp>| time.is_some_and(|at| self.now <= self.max_age.after(at));
        let is_object_old = !is_recent(self.live.object.metadata.creation_timestamp);
        if is_recent(entry.time) && is_object_old && self.live.owns_several(entry) { None } else { entry.time }
    }

    /// The finding for an object that should exist and does not. `deployer` is known to have deleted it.
    pub fn missing_object(
        &self,
        intent: &Intent,
        was_seen: bool,
        deployer: Option<Writer>,
        is_namespace_terminating: bool,
    ) -> Sighting {
        let path = Path::missing();
        let mut finding = self.previous(&path).cloned().unwrap_or_else(|| {
            // A deletion that was in order when it was judged is no edit once the intent wants the object again.
            let (cause, evidence, is_new) = match self.change {
                // The deployer has pruned it, and the intent has yet to follow.
                _ if deployer.is_some() => (Cause::Unapplied, Evidence::None(Doubt::LeftByDeploy), true),
                Some((_, continuity)) if was_seen => {
                    (Cause::Edited, Evidence::SeenBeforeDeletion, continuity != Continuity::AcrossRestart)
                }
                _ => (Cause::Unapplied, Evidence::None(Doubt::DeletionNotSeen), self.has_started),
            };
            let write = Write {
                writer: deployer,
                at: is_new.then_some(self.now),
                owner: self.owner,
                provenance: self.provenance.clone(),
            };
            Finding { write, cause, evidence, ..Finding::deletion(intent.source, self.now, Provenance::default()) }
        });
        finding.immutable = self.live.kind.discovered().and_then(|kind| kind.why_not_recreated()).map(str::to_owned);
        if finding.evidence.exists() && !was_seen {
            finding.evidence = Evidence::None(Doubt::DeletionNotSeen);
        } else if finding.evidence.exists() && is_namespace_terminating {
            // What went with its namespace is not ours to deploy into a new one of that name.
            finding.evidence = Evidence::None(Doubt::NamespaceDeleted);
        }
        self.with_wait(finding)
    }

    fn with_wait(&self, finding: Finding) -> Sighting {
        let has_own_watch = has_own_watch(finding.source);
        let wait = match finding.cause {
            // A manifest that was ahead of the cluster when we started has already had time to be applied.
            Cause::Unapplied if self.has_started || has_own_watch => self.settle,
            Cause::Edited if finding.write.writer.is_none() && (has_own_watch || self.is_owner_watched) => GRACE,
            _ => AT_ONCE,
        };
        Sighting { finding, wait }
    }
}

/// Whether the source changes through a watch other than the object's, so that its event can come second.
fn has_own_watch(source: Source) -> bool {
    matches!(source, Source::Helm | Source::Profile)
}

/// Whether the author wrote what its release or owner does not say, which is how a deploy looks until their event comes.
fn is_ahead_of_its_source(source: Source, write: &Write) -> bool {
    has_own_watch(source) && write.writer.as_ref().is_some_and(|writer| writer.is_author)
}
