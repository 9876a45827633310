//! Raises every hold. `docs/reverting.md` gives the reason for each.

use jiff::Timestamp;

use super::fight::Reverts;
use crate::config;
use crate::drift::{Cause, Finding};
use crate::intent::helm::{ReleaseId, RevisionStatus};
use crate::intent::{BaselineValues, Resolved};
use crate::kinds::{Discovered, Indexed, Key};
use crate::managers::{self, Classifier, WriteKind};
use crate::model::{Hold, Object, OwnerVersion, Source};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Initiative {
    Automatic,
    /// A person asked, which answers the guards that only doubt whether anyone wants the revert.
    Manual,
    /// A person insisted, also on a value that the object may never have had.
    Forced,
}

/// Everything that the guards look at besides the findings.
pub struct Guards<'a> {
    pub key: &'a Key,
    /// The object as it is, or as it last was.
    pub object: &'a Object,
    pub is_missing: bool,
    pub resolved: &'a Resolved,
    /// The normalized intent.
    pub intended: &'a Indexed,
    pub baseline: Option<BaselineValues<'a>>,
    pub classifier: Classifier<'a>,
    /// The object that its controller reference, or else its first owner reference, names; `None` if that is absent or
    /// cannot be read.
    pub controller: Option<&'a OwnerVersion>,
    pub owner_generation: i64,
    pub is_watch_stale: bool,
    pub is_namespace_unreadable: bool,
    /// Nothing is known of HPAs, so one may target the object.
    pub are_autoscalers_unreadable: bool,
    pub is_config_settling: bool,
    /// A manifest that has never been read may declare the object.
    pub may_be_declared_unread: bool,
    pub is_paused: bool,
    pub is_window_open: bool,
    pub is_namespace_terminating: bool,
    /// The object names a Helm release, and no revision of that release declares it.
    pub is_dropped_from_release: bool,
    pub reverts: Option<&'a Reverts>,
    pub has_failed: bool,
    pub settings: &'a config::Revert,
    pub initiative: Initiative,
    pub now: Timestamp,
}

impl Guards<'_> {
    /// The weightiest hold that stops every revert of the object.
    pub(super) fn object_hold(&self) -> Option<Hold> {
        let checks = [
            (Hold::WatchStale, self.is_watch_stale),
            (Hold::NamespaceUnreadable, self.is_namespace_unreadable && self.initiative == Initiative::Automatic),
            (Hold::ConfigChanging, self.is_config_settling),
            (Hold::IntentUnreadable, !self.resolved.problems.is_empty() || self.may_be_declared_unread),
            (Hold::Secret, self.key.kind.is_secret()),
            (Hold::Paused, self.is_paused),
            (Hold::Window, self.is_window_open && self.initiative == Initiative::Automatic),
            (Hold::GoingAway, self.is_going_away()),
            (Hold::GitOpsTracked, self.is_missing && managers::is_gitops_tracked(self.object)),
            (Hold::OwnerRejected, self.is_missing && self.resolved.is_owner_rejected),
        ];
        weightiest(checks).into_iter().chain(self.release_hold()).min()
    }

    fn is_going_away(&self) -> bool {
        if self.is_namespace_terminating || self.controller.is_some_and(|owner| owner.deletion_timestamp.is_some()) {
            return true;
        }
        if !self.is_missing {
            return self.object.metadata.deletion_timestamp.is_some();
        }
        // The garbage collector may be why it is missing, unless its very controller is known to be there.
        let may_be_collected = match self.object.controller() {
            Some(reference) => self.controller.is_none_or(|owner| owner.uid != reference.uid),
            None => !self.object.metadata.owner_references.is_empty(),
        };
        may_be_collected || self.is_dropped_from_release || !self.resolved.must_exist()
    }

    /// A release that is being changed holds reverts even where a manifest overrides its content.
    fn release_hold(&self) -> Option<Hold> {
        let release = self.resolved.release.as_ref()?;
        // Flux may store a release of the object's own namespace elsewhere. That one is held field by field.
        let is_own = ReleaseId::of(self.object).is_some_and(|named| named.namespace == self.key.namespace);
        if release.id.namespace != self.key.namespace && !is_own && !self.key.is_cluster_scoped() {
            return self.resolved.rests_on_foreign_release(self.key).then_some(Hold::CrossNamespace);
        }
        match release.revisions.last()?.1 {
            RevisionStatus::Deployed => None,
            RevisionStatus::Pending => Some(Hold::ReleasePending),
            RevisionStatus::Failed => Some(Hold::ReleaseFailed),
            RevisionStatus::Uninstalling => Some(Hold::GoingAway),
        }
    }

    /// The weightiest hold that one finding raises.
    pub(super) fn field_hold(&self, finding: &Finding) -> Option<Hold> {
        let write = &finding.write;
        let kind = write.writer.as_ref().map(|writer| self.classifier.classify(writer));
        let is_automatic = self.initiative == Initiative::Automatic;
        let is_learned = is_automatic && finding.source == Source::Baseline;
        // This asks the object alone, so it also covers a hotfix whose later deploy nobody saw.
        let is_declared = || !self.is_missing && self.classifier.declarer(&finding.path, self.intended).is_some();
        // Only a deploy creates an object that was never seen.
        let is_forced = self.initiative == Initiative::Forced && !finding.is_missing_object();
        let discovered = self.key.kind.discovered();
        // A tenant can write a release or an owner, and must not gain our right to write a Role by that.
        let is_tenants_word = matches!(finding.source, Source::Helm | Source::Profile);
        let needs_sight = discovered.is_some() && (is_automatic || is_tenants_word);
        let has_evidence = if needs_sight { finding.evidence.was_seen() } else { finding.evidence.exists() };
        let has_matched = has_evidence && finding.cause != Cause::Unapplied;
        let may_be_forged = |kind: &Discovered| match finding.is_missing_object() {
            true => kind.grants_access(self.object),
            // A removal names nobody, so a deploy's looks like an edit once a forged revision follows it.
            false => kind.controls_access() && (write.writer.is_none() || !self.is_in_baseline(finding)),
        };
        let is_replicas = discovered.and_then(Discovered::replicas).as_ref() == Some(&finding.path);
        let is_confirmed = || kind == Some(WriteKind::HandEdit) && self.is_in_baseline(finding);
        weightiest([
            (Hold::CrossNamespace, self.resolved.rests_on_foreign_release(self.key) && !is_confirmed()),
            (Hold::AutoscalersUnreadable, is_automatic && is_replicas && self.are_autoscalers_unreadable),
            (Hold::Forgeable, is_automatic && is_tenants_word && has_matched && discovered.is_some_and(may_be_forged)),
            (Hold::ReportOnly, finding.report_only),
            (Hold::Deploy, is_automatic && (kind == Some(WriteKind::Deploy) || is_declared())),
            (Hold::UnknownExpected, !finding.expected.is_known()),
            (Hold::NotAnEditor, is_learned && kind != Some(WriteKind::HandEdit)),
            (Hold::OwnerChanged, is_learned && write.has_owner_changed(self.owner_generation)),
            (Hold::NeverMatched, !has_matched && !is_forced),
            (Hold::UnknownAge, is_automatic && write.at.is_none()),
            (Hold::TooOld, is_automatic && write.at.is_some_and(|at| self.settings.max_age.after(at) < self.now)),
        ])
    }

    /// Whether the author's last write has the expected value too.
    fn is_in_baseline(&self, Finding { path, expected, .. }: &Finding) -> bool {
        self.baseline.as_ref().and_then(|baseline| baseline.has(path, expected.value())) == Some(true)
    }

    /// The hold on drift that began at `drifted` and continues a fight, and when that hold ends.
    pub(super) fn fight_hold(&self, drifted: Timestamp) -> Option<(Hold, Timestamp)> {
        let until = self.reverts?.suspension(drifted, self.settings.fight_limit.get())?;
        (self.now < until).then_some((Hold::Suspended, until))
    }

    /// The hold that shows while a failed revert waits for its retry.
    pub(super) fn retry_hold(&self) -> Option<Hold> {
        self.has_failed.then_some(Hold::Failed)
    }
}

fn weightiest<const N: usize>(checks: [(Hold, bool); N]) -> Option<Hold> {
    checks.into_iter().filter_map(|(hold, applies)| applies.then_some(hold)).min()
}
