//! Amends an object's intent where its source is known to be wrong, and says which exceptions still stand.

use std::cell::LazyCell;

use super::context::Case;
use super::view::Owner;
use crate::compare::{self, Declared};
use crate::config::Ignored;
use crate::drift::{Basis, Deferral, DeferralReason, Delegation, Expected, Finding};
use crate::intent::{Baseline, Intent, Resolved};
use crate::journal::wording;
use crate::kinds::Indexed;
use crate::managers::{self, Classifier, WriteKind};
use crate::model::large_values::is_digest;
use crate::model::{Difference, ManagedFieldsEntry, Path, PathMap, Source};

fn earlier_deferrals(case: Case<'_>, reason: DeferralReason) -> impl Iterator<Item = &Deferral> {
    let all = case.state.details().into_iter().flat_map(|details| &details.exceptions.deferrals);
    all.filter(move |deferral| deferral.reason == reason)
}

/// Those of the earlier deferrals for which the normalized `document` still says the same.
pub fn lasting_deferrals(case: Case<'_>, reason: DeferralReason, document: &Indexed) -> Vec<Deferral> {
    earlier_deferrals(case, reason).filter(|it| document.has(&it.path, it.declared.as_ref())).cloned().collect()
}

/// Whether [`defer_copied_edits`] has anything to look at, and so needs a baseline.
pub fn may_have_copied_edits(case: Case<'_>, resolved: &Resolved) -> bool {
    let is_edited = || case.live.object.writers().any(|entry| case.context.view.roles().is_editor(&entry.manager));
    resolved.operators_annotation().is_some()
        && (is_edited() || earlier_deferrals(case, DeferralReason::CopiedEdit).next().is_some())
}

/// Some operators carry live values over into their next update and its last-applied annotation. A value that still
/// belongs to an editor has not become intent by that, so the baseline speaks for it.
pub fn defer_copied_edits(case: Case<'_>, resolved: &mut Resolved, baseline: &Baseline) -> Vec<Deferral> {
    let (live, kind) = (case.live, case.key.kind);
    let Some(annotation) = resolved.operators_annotation() else { return Vec::new() };
    let (applied, learned) = (kind.normalized(annotation.document.clone()), baseline.intent());
    let classifier =
        Classifier { roles: case.context.view.roles(), authors: Some(baseline.authors()), operators: &[], live };
    let is_editors = |path: &Path| {
        let owners = live.owners(path);
        !owners.is_empty() && owners.iter().all(|entry| classifier.kind_of(entry) == WriteKind::HandEdit)
    };

    let mut deferrals = lasting_deferrals(case, DeferralReason::CopiedEdit, &applied);
    let differences = compare::differences(kind, &kind.normalize(learned.document.clone()), &applied);
    // With no history, an edit that was undone by hand looks the same, so only what operators are known to copy counts.
    let unknown = learned.unknown.iter().filter(|path| managers::is_controllers_note(path)).cloned();
    let mut deferred = PathMap::of(deferrals.iter().map(|deferral| &deferral.path));
    for path in differences.into_iter().map(|difference| difference.path).chain(unknown) {
        let declared = applied.at(&path);
        let is_copy = declared.is_some() && kind.same(&path, declared, live.get(&path)) && is_editors(&path);
        if is_copy && !deferred.has(&path) {
            deferred.insert(&path, ());
            deferrals.push(Deferral { declared: declared.cloned(), path, reason: DeferralReason::CopiedEdit });
        }
    }
    if let Some(intent) = &mut resolved.intent {
        let mut paths: Vec<_> = deferrals.iter().map(|deferral| &deferral.path).collect();
        paths.retain(|path| intent.source_of(path) == Source::Annotation);
        intent.defer(kind, &paths, &learned);
        resolved.notes.extend(paths.into_iter().map(wording::copied_edit));
    }
    deferrals
}

/// A profile knows less than the operator. Where the operator's own write has contradicted it from the start, and no
/// change of an owner is waiting to be acted on, the next source speaks for the field.
pub fn defer_to_operator(case: Case<'_>, resolved: &mut Resolved, owners: &[&Owner]) -> Vec<Deferral> {
    let (live, kind) = (case.live, case.key.kind);
    let Resolved { intent: Some(intent), beneath_profile: Some(next), operators, notes, .. } = resolved else {
        return Vec::new();
    };
    let versions = &case.state.versions;
    let is_start = !versions.has_last_good() || case.state.conclusion().source != Some(Source::Profile);
    if !is_start && earlier_deferrals(case, DeferralReason::OtherVersion).next().is_none() {
        return Vec::new();
    }
    let rendered = kind.normalized(intent.document.clone());
    let mut deferrals = lasting_deferrals(case, DeferralReason::OtherVersion, &rendered);

    if is_start && case.state.is_present() {
        let (view, declared) = (case.context.view, Declared { document: &intent.document, normalized: &rendered });
        let differences = compare::drift(&declared, live, view.watched());
        let authors = if differences.is_empty() { None } else { managers::Authors::of(live, view.roles()) };
        let classifier = Classifier { roles: view.roles(), authors: authors.as_ref(), operators, live };
        let written = live.object.writers().filter(|entry| classifier.is_author(entry)).map(|entry| entry.time).max();
        let is_reconciled = written.is_some_and(|at| owners.iter().all(|owner| owner.is_reconciled_by(at)));

        let last_write = LazyCell::new(|| kind.normalized(next.document.clone()));
        let last_good = LazyCell::new(|| versions.last_good().map(|good| kind.normalized(good.document())));
        let deferred = PathMap::of(deferrals.iter().map(|deferral| &deferral.path));
        let is_operators = |Difference { path, actual, .. }: &Difference| {
            let is_last_write = last_write.has(path, actual.as_ref());
            // Anybody's removal looks the same, so only the operator's annotation can vouch for an absence.
            let is_its =
                live.last_writer(path).map_or(next.source == Source::Annotation, |entry| classifier.is_author(entry));
            is_last_write && is_its
        };
        let has_agreed = |Difference { path, expected, .. }: &Difference| {
            last_good.as_ref().is_some_and(|good| good.has(path, expected.as_ref()))
        };
        for difference in differences.iter().filter(|it| is_reconciled && intent.source_of(&it.path) == Source::Profile)
        {
            if !deferred.has(&difference.path) && is_operators(difference) && !has_agreed(difference) {
                let Difference { path, expected, .. } = difference.clone();
                deferrals.push(Deferral { path, declared: expected, reason: DeferralReason::OtherVersion });
            }
        }
    }
    let paths: Vec<_> = deferrals.iter().map(|deferral| &deferral.path).collect();
    intent.defer(kind, &paths, next);
    notes.extend(paths.into_iter().map(wording::profile_is_contradicted));
    deferrals
}

/// Returns the delegations that still stand, and expects the value of each one that someone has overwritten. One
/// that is intact stays a difference, so that `explain` can show why it is ignored.
pub fn expect_delegated(case: Case<'_>, intent: &mut Intent, classifier: Classifier<'_>) -> Vec<Delegation> {
    let earlier = case.state.details().map_or(&[][..], |details| &details.exceptions.delegations);
    if earlier.is_empty() {
        return Vec::new();
    }
    let (kind, declared) = (case.key.kind, case.key.kind.normalized(intent.document.clone()));
    let unknown = PathMap::of(&intent.unknown);
    let stands = |Delegation { finding, basis }: &&Delegation| {
        let is_same_intent = match &finding.expected {
            Expected::Unknown => unknown.has(&finding.path),
            expected => declared.has(&finding.path, expected.value()),
        };
        let is_delegate = *basis == Basis::Status || rule_for(case, finding).is_some_and(|rule| rule.is_delegation);
        is_same_intent && is_delegate && !is_withdrawn(case, finding, classifier)
    };
    let standing: Vec<_> = earlier.iter().filter(stands).cloned().collect();
    let findings = standing.iter().map(|delegation| &delegation.finding);
    let overwritten = findings.filter(|it| !case.live.normalized.has(&it.path, it.actual.as_ref()));
    // Of a large value that was written before its writer became a delegate, only the digest is left.
    let (lost, overwritten): (Vec<_>, Vec<_>) =
        overwritten.partition(|it| it.actual.as_ref().and_then(|value| value.as_str()).is_some_and(is_digest));
    kind.set_all(&mut intent.document, overwritten.iter().map(|it| (&it.path, it.actual.clone())));
    let known = PathMap::of(overwritten.iter().map(|it| &it.path));
    intent.unknown.retain(|unknown| !known.covers(unknown));
    intent.unknown.extend(lost.into_iter().map(|it| it.path.clone()));
    standing
}

/// Whether the change being judged is a deploy over the delegate's value, or may be the delegate's own.
fn is_withdrawn(Case { change, live, key, .. }: Case<'_>, delegated: &Finding, classifier: Classifier<'_>) -> bool {
    let path = &delegated.path;
    let Some((change, _)) = change else { return false };
    if key.kind.same(path, delegated.actual.as_ref(), live.get(path)) {
        return false;
    }
    let may_withdraw = |entry: &ManagedFieldsEntry| {
        Some(&*entry.manager) == delegated.write.manager() || classifier.kind_of(entry) == WriteKind::Deploy
    };
    // Among missed writes, the value may be the same as before and yet be the delegate's or a deployer's now.
    let has_written = |entry: &&ManagedFieldsEntry| change.writers.iter().any(|writer| writer.is(entry));
    // An atomic field goes to whoever changes any part of it, so a deploy of another part says nothing of this one.
    let is_carried_along = |entry: &ManagedFieldsEntry| {
        classifier.kind_of(entry) == WriteKind::Deploy && live.is_atomic(path) && change.touches_field_of(path)
    };
    let claimant = || live.last_writer(path).filter(has_written).filter(|entry| !is_carried_along(entry));
    if !change.is_single_write && claimant().is_some_and(may_withdraw) {
        return true;
    }
    let changed = change.overlapping(path).map(|difference| &difference.path);
    // A removal of a part of the value is as likely to be an edit as any other change of it.
    let is_untraced_end = |changed: &Path| changed.contains(path) && live.get(path).is_none();
    changed.into_iter().any(|changed| change.writer(changed).map_or_else(|| is_untraced_end(changed), may_withdraw))
}

pub fn rule_for(Case { context, key, live, now, .. }: Case<'_>, finding: &Finding) -> Option<Ignored> {
    context.view.ignore_rules().find(key, live, finding, context.view.roles(), now)
}
