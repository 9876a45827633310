//! Remembers the fields on which a manifest or a baseline may be out of date. It still gives the expected value there,
//! but no edit is reverted to it.

use super::context::Case;
use super::exceptions::lasting_deferrals;
use crate::drift::{Deferral, DeferralReason, Doubt, Drift, Evidence, Exceptions, Finding};
use crate::kinds::Indexed;
use crate::managers::{Classifier, Operation, WriteKind, Writer};
use crate::model::{Difference, ManagedFieldsEntry, PathMap, Source};

/// Those noted earlier that no deploy has settled since. An edit that puts the expected value back settles nothing.
pub fn lagging_fields(case: Case<'_>, intended: &Indexed, classifier: Classifier<'_>) -> Vec<Deferral> {
    let is_deployed_again = |Deferral { path, declared, .. }: &Deferral| {
        let Some((change, _)) = case.change.filter(|(change, _)| !change.is_only_hand_back()) else { return false };
        let is_meant = |entry: &&ManagedFieldsEntry| match classifier.kind_of(entry) {
            WriteKind::Deploy => true,
            WriteKind::Ours => change.touches(path),
            _ => false,
        };
        case.key.kind.same(path, declared.as_ref(), case.live.get(path)) && change.writers.iter().any(is_meant)
    };
    let reasons = [DeferralReason::DeployedPast, DeferralReason::OwnerChanged, DeferralReason::UntracedRemoval];
    let lasting = reasons.into_iter().flat_map(|reason| lasting_deferrals(case, reason, intended));
    lasting.filter(|deferral| !is_deployed_again(deferral)).collect()
}

/// Adds the findings that show a deploy ahead of the manifest, or an owner that may be ahead of the baseline.
/// `owner_generation` is `None` unless the owner is watched.
pub fn note_lagging_fields(
    case: Case<'_>,
    exceptions: &mut Exceptions,
    drift: &Drift,
    classifier: Classifier<'_>,
    owner_generation: Option<i64>,
) {
    let mut deferred: PathMap<_> = exceptions.deferrals.iter().map(|it| (&it.path, it.reason)).collect();
    let mut defer = |Finding { path, expected, .. }: &Finding, reason| {
        if !deferred.overlapping(path).any(|other| *other == reason) {
            deferred.insert(path, reason);
            exceptions.deferrals.push(Deferral { path: path.clone(), declared: expected.value().cloned(), reason });
        }
    };
    let is_deploy = |writer: &Writer| classifier.classify(writer) == WriteKind::Deploy;
    for finding @ Finding { source, write, evidence, .. } in drift.findings() {
        let is_ahead = (write.writer.as_ref().is_some_and(is_deploy) && evidence.exists())
            || *evidence == Evidence::None(Doubt::LeftByDeploy);
        if *source == Source::Manifest && is_ahead {
            defer(finding, DeferralReason::DeployedPast);
        } else if *source == Source::Baseline && owner_generation.is_some_and(|now| write.has_owner_changed(now)) {
            defer(finding, DeferralReason::OwnerChanged);
        }
    }

    // Whether the manifest or the apply is ahead, an edit of an applied value leaves it declared.
    let (Some((change, _)), Some(earlier)) = (case.change, case.state.drift()) else { return };
    let is_edit =
        |entry: &ManagedFieldsEntry| matches!(classifier.kind_of(entry), WriteKind::HandEdit | WriteKind::Other);
    for finding @ Finding { path, source, write, .. } in earlier.findings() {
        let is_applied = write.writer.as_ref().is_some_and(|it| it.operation == Operation::Apply && is_deploy(it));
        if *source == Source::Manifest && is_applied && change.touches(path) && change.writer(path).is_some_and(is_edit)
        {
            defer(finding, DeferralReason::DeployedPast);
        }
    }
}

/// Adds the removals that named nobody, and that the baseline `intended` has just taken for the author's.
pub fn note_untraced_removals(case: Case<'_>, exceptions: &mut Exceptions, intended: &Indexed) {
    let Case { key, state, live, change, .. } = case;
    let Some(earlier) = state.conclusion().baseline.as_ref() else { return };
    let seen = change.into_iter().flat_map(|(change, _)| {
        let is_untraced = |it: &&Difference| it.actual.is_none() && change.writer(&it.path).is_none();
        change.differences.iter().filter(is_untraced).map(|it| &it.path)
    });
    // The owner's event may come after the removal that it explains. Among missed writes, the author may have put
    // the field back and an editor removed it again.
    let has_missed_writes = change.is_some_and(|(change, _)| !change.is_single_write);
    let findings = state.drift().into_iter().flat_map(Drift::findings);
    let open = findings.filter(|finding| has_missed_writes || finding.write.writer.is_none());
    let (earlier, mut deferred) = (earlier.values(key.kind), exceptions.deferred(DeferralReason::UntracedRemoval));
    for path in seen.chain(open.map(|finding| &finding.path)) {
        let is_taken_in = live.get(path).is_none() && intended.at(path).is_none() && earlier.declares(path);
        if is_taken_in && !deferred.overlaps(path) {
            deferred.insert(path, ());
            exceptions.deferrals.push(Deferral {
                path: path.clone(),
                declared: None,
                reason: DeferralReason::UntracedRemoval,
            });
        }
    }
}
