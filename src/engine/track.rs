//! The second stage of a judgement: attribute the differences, and move the object's drift and pause on.

use std::collections::BTreeMap;

use super::attempt::Attempt;
use super::compare::Comparison;
use super::context::Case;
use super::lagging::{note_lagging_fields, note_untraced_removals};
use super::objects::Details;
use super::versions::Presence;
use super::wipe::wipe;
use super::{exceptions, exposures, requesters, undeclared};
use crate::compare::Snapshot;
use crate::config::Ignored;
use crate::drift::{
    Attribution, AttributionIndex, Basis, Continuity, Delegation, DriftId, Finding, Observation, OwnerState, Sighting,
    Transition,
};
use crate::journal::{Fact, wording};
use crate::model::{Mode, Path, PathMap, Resolution, Source, sha256};
use crate::revert::{Pause, PauseEnd};
use crate::watch::Topic;

/// What has become of an object's drift.
pub struct Tracked {
    /// As the next judgement is to find them.
    pub details: Details,
    pub transitions: Vec<Transition>,
    pub ignored: Vec<(Finding, Ignored)>,
    /// What there is to announce besides drift.
    pub facts: Vec<Fact>,
}

pub fn track(case: Case<'_>, comparison: &Comparison, last_good: Option<&Snapshot>, mode: Mode) -> Tracked {
    let Case { context, key, state, change, now, .. } = case;
    let blank = Details::default();
    let earlier = state.details().unwrap_or(&blank);
    let is_delegate = |manager: &str, path: &Path| {
        context.view.ignore_rules().names_delegate(key, case.live, manager, path, now)
            || context.view.roles().is_status_delegate(manager, path, &case.live.object)
    };
    let attribution = attribution(case, comparison, last_good, earlier, &is_delegate);
    let mut sightings = sightings(case, comparison, &attribution);
    if context.view.may_be_declared_unread(&comparison.resolved) {
        keep_findings_of_manifests(case, &attribution, &mut sightings);
    }
    let mut details = Details { exceptions: comparison.exceptions.clone(), ..earlier.clone() };
    let delegations = &mut details.exceptions.delegations;
    let ignored = sightings.as_mut().map(|all| take_ignored(case, all, mode, delegations)).unwrap_or_default();

    let drift = &mut details.drift;
    if drift.fields.is_empty() {
        drift.id = sightings.as_ref().is_some_and(|sightings| !sightings.is_empty()).then(|| new_drift_id(case));
        drift.preexisting = true;
    }
    drift.owner_kind.clone_from(&comparison.owner_kind);
    drift.variant = drift.id.as_ref().and_then(|_| comparison.variant(case.live));
    if details.activity.variant.is_none() && !details.activity.history.0.is_empty() {
        // Release 0.1.0 stored its counts without a variant, and they would pass for those of another variant.
        details.activity.variant = comparison.variant(case.live);
    }
    let is_our_patch = change.is_some() && context.reverts.attempt(key).is_some_and(Attempt::expects_own_patch);
    let resolution_of = |finding: &Finding| {
        if !state.is_present() {
            return Resolution::Adopted;
        }
        attribution.resolution(finding, is_our_patch, comparison.readings.has_just_changed_after(&finding.write))
    };
    let observation = sightings.map_or(Observation::Absent, |sightings| Observation::Judged(sightings, &resolution_of));
    let transitions = drift.observe(observation, &context.clock(now));

    let mut facts = exposures::track(case, comparison, earlier, drift, &transitions);
    drift.preexisting &= drift.fields.iter().all(|field| field.predates_install);
    details.activity.undeclared = None;
    if mode == Mode::Off {
        facts.clear();
    } else if let Some((known, news)) = undeclared::track(case, comparison, earlier.activity.undeclared.as_deref()) {
        (details.activity.undeclared, facts) = (Some(Box::new(known)), news);
    }
    let owner_generation = attribution.is_owner_watched.then(|| comparison.readings.generation());
    note_lagging_fields(case, &mut details.exceptions, drift, attribution.classifier, owner_generation);
    if comparison.resolved.source() == Some(Source::Baseline) {
        note_untraced_removals(case, &mut details.exceptions, &comparison.intended);
    }
    details.exceptions.wipe = wipe(case, drift, &comparison.intended);
    details.drift.hint = hint(case, comparison, &details);
    details.ignored = ignored.iter().filter(|(_, rule)| !rule.report).map(|(finding, _)| finding.clone()).collect();
    let earlier_pause = earlier.activity.pause.as_ref().or(earlier.activity.lapsed_pause.as_ref());
    (details.activity.pause, details.activity.lapsed_pause) = match pause(case, comparison, earlier_pause) {
        Some(pause) if pause.is_in_force(now) => (Some(pause), None),
        other => (None, other.filter(|pause| Some(pause) == earlier_pause)),
    };
    details.problems.clone_from(&comparison.resolved.problems);
    Tracked { details, transitions, ignored, facts }
}

fn attribution<'a>(
    case: Case<'a>,
    comparison: &'a Comparison,
    last_good: Option<&'a Snapshot>,
    earlier: &'a Details,
    is_delegate: &'a dyn Fn(&str, &Path) -> bool,
) -> Attribution<'a> {
    let (view, readings) = (case.context.view, &comparison.readings);
    let is_continuous = match case.change {
        Some((_, continuity)) => continuity != Continuity::AcrossRestart,
        // An object that was missing and has appeared has no earlier version to compare with.
        None => earlier.drift.field(&Path::missing()).is_none(),
    };
    Attribution {
        live: case.live,
        change: case.change,
        provenance: case.provenance(),
        intended: &comparison.intended,
        overridden_release: comparison.resolved.overridden_release.as_ref(),
        exposing: exposures::beyond_intent(case, comparison),
        classifier: comparison.classifier(view, case.live),
        open: &earlier.drift,
        index: AttributionIndex::new(
            &earlier.drift,
            &earlier.ignored,
            &comparison.exceptions,
            comparison.resolved.intent.as_ref(),
        ),
        baseline: comparison.baseline.as_ref().map(|baseline| baseline.values(case.key.kind)),
        was_compared: case.state.conclusion().source.is_some() && is_continuous,
        owner: if comparison.is_owner_ahead {
            OwnerState::NotReconciled
        } else {
            OwnerState::Generation(readings.generation())
        },
        is_owner_watched: readings.owner().is_some(),
        is_owner_unchanged: readings.owner().is_some()
            && readings.changes.is_empty()
            && readings.generation() == case.state.conclusion().owner_generation,
        can_heal: comparison.owner_kind.is_some(),
        has_started: view.has_started(),
        settle: view.config().audit.settle,
        max_age: view.config().revert.max_age,
        now: case.now,
        last_good,
        is_delegate,
    }
}

/// All that is drifted now; `None` if the object is deleted or terminating, and nothing says that it must exist.
fn sightings(case: Case<'_>, comparison: &Comparison, attribution: &Attribution<'_>) -> Option<Vec<Sighting>> {
    let Case { context, key, state, live, .. } = case;
    let intent = comparison.resolved.intent.as_ref();
    if state.is_present() && live.object.metadata.deletion_timestamp.is_none() {
        return Some(intent.map(|intent| attribution.sightings(intent, &comparison.differences)).unwrap_or_default());
    }
    let intent = intent?;
    if !intent.must_exist || !context.view.watches().is_listed(Topic::Objects(key.kind), &key.namespace) {
        return None;
    }
    // Its drift stays open, so that the object is not brought back with it.
    let earlier = attribution.open.findings().filter(|finding| !finding.is_missing_object());
    let mut sightings: Vec<_> =
        earlier.map(|finding| Sighting { finding: finding.clone(), wait: attribution.settle }).collect();
    if !state.is_present() {
        let was_seen = state.versions.presence() == Presence::Deleted;
        sightings.push(attribution.missing_object(
            intent,
            was_seen,
            requesters::deleter(case, comparison),
            context.view.is_terminating(&key.namespace),
        ));
    }
    Some(sightings)
}

/// A manifest that cannot be read ends no drift. What was found against it stays while the live value does.
fn keep_findings_of_manifests(case: Case<'_>, attribution: &Attribution<'_>, sightings: &mut Option<Vec<Sighting>>) {
    let is_current = |finding: &&Finding| {
        let is_same = || case.key.kind.same(&finding.path, finding.actual.as_ref(), case.live.get(&finding.path));
        finding.source == Source::Manifest
            && if finding.is_missing_object() { !case.state.is_present() } else { case.state.is_present() && is_same() }
    };
    let kept: BTreeMap<_, _> = attribution.open.findings().filter(is_current).map(|it| (&it.path, it)).collect();
    if !kept.is_empty() {
        let sightings = sightings.get_or_insert_default();
        sightings.retain(|sighting| !kept.contains_key(&sighting.finding.path));
        sightings.extend(kept.into_values().map(|it| Sighting { finding: it.clone(), wait: attribution.settle }));
    }
}

/// Returns the findings that a delegation, a rule or the mode covers, and leaves in `sightings` those that are still
/// reported. A delegate's new value joins `delegations`.
fn take_ignored(
    case: Case<'_>,
    sightings: &mut Vec<Sighting>,
    mode: Mode,
    delegations: &mut Vec<Delegation>,
) -> Vec<(Finding, Ignored)> {
    let hidden = |reason: &str| Ignored { reason: reason.to_owned(), report: false, until: None, is_delegation: false };
    let (mut ignored, mut new) = (Vec::new(), Vec::new());
    let by_path: PathMap<_> = delegations.iter().map(|delegation| (&delegation.finding.path, delegation)).collect();
    sightings.retain_mut(|Sighting { finding, .. }| {
        let mut rule = exceptions::rule_for(case, finding);
        let known = by_path.get(&finding.path).filter(|delegation| delegation.finding == *finding);
        let keeps_status =
            |manager| case.context.view.roles().is_status_delegate(manager, &finding.path, &case.live.object);
        let basis = match (&rule, known) {
            (_, Some(delegation)) => Some(delegation.basis),
            (Some(rule), None) => rule.is_delegation.then_some(Basis::Rule),
            (None, None) => finding.write.manager().is_some_and(keeps_status).then_some(Basis::Status),
        };
        if let (Some(basis), None) = (basis, known) {
            new.push(Delegation { finding: finding.clone(), basis });
        }
        if mode == Mode::Off {
            rule = Some(hidden(wording::NOT_AUDITED));
        } else if basis == Some(Basis::Status) {
            rule = Some(hidden(wording::KEEPS_STATUS));
        }
        finding.report_only = rule.as_ref().is_some_and(|rule| rule.report);
        let Some(rule) = rule else { return true };
        ignored.push((finding.clone(), rule));
        finding.report_only
    });
    // What a new one expects may be an earlier delegate's value, which the next judgement then drops.
    let replaced = PathMap::of(new.iter().map(|delegation| &delegation.finding.path));
    delegations.retain(|delegation| !replaced.overlaps(&delegation.finding.path));
    delegations.extend(new);
    ignored
}

/// One write opens at most one drift, and every replica that sees it gives that drift the same id. A drift that
/// opens for any other reason can do so again at the same resource version, so its id also takes in the time.
fn new_drift_id(Case { key, live, change, now, .. }: Case<'_>) -> DriftId {
    let metadata = &live.object.metadata;
    let mut seed = format!("{key} {} {}", metadata.uid, metadata.resource_version);
    if !matches!(change, Some((_, Continuity::Consecutive))) {
        seed += &format!(" {now}");
    }
    DriftId(sha256(&seed)[..12].to_owned())
}

/// The object's pause, which may be over. An author that rewrites the object drops the annotation, and the pause must
/// outlive that.
fn pause(case: Case<'_>, comparison: &Comparison, earlier: Option<&Pause>) -> Option<Pause> {
    let (view, limit) = (case.context.view, case.context.view.config().revert.max_pause);
    let is_lifted = || {
        let Some((change, _)) = case.change else { return false };
        let classifier = comparison.classifier(view, case.live);
        // A removal names no writer, so on a controller's child it may always be the controller's.
        Pause::read(&change.before.object, None).is_some()
            && comparison.owner_kind.is_none()
            && !change.writers.iter().any(|entry| classifier.is_author(entry))
    };
    let remembered = || earlier.filter(|pause| pause.end != PauseEnd::WhenCorrected && !is_lifted()).cloned();
    let pause = Pause::read(&case.live.object, limit).or_else(|| Some(remembered()?.limited(Some(case.now), limit)))?;
    // Every pause without an end looks alike, so an entry ends such a one only while the object is gone.
    let is_resumed = view.namespaces().list(&case.key.namespace).is_some_and(|list| list.has_resumed(case.key, &pause))
        && (pause.end != PauseEnd::WhenCorrected || !case.state.is_present());
    (!is_resumed).then_some(pause)
}

/// Why a controller may be leaving this drift in place.
fn hint(Case { key, live, .. }: Case<'_>, comparison: &Comparison, details: &Details) -> Option<String> {
    if details.drift.fields.is_empty() || comparison.owner_kind.is_none() {
        return None;
    }
    let intent = comparison.resolved.intent.as_ref()?;
    let is_undeclared = |path: &Path| key.kind.get(&intent.document, path).is_none() || intent.unknown.contains(path);
    let pinned = key.kind.unclearable_fields(&live.normalized["spec"]).into_iter().find(is_undeclared);
    let mut hints: Vec<_> = pinned.iter().map(wording::owner_may_be_stuck).collect();
    let generation = comparison.readings.generation();
    if details
        .drift
        .findings()
        .any(|finding| finding.source == Source::Baseline && finding.write.has_owner_changed(generation))
    {
        hints.push(wording::owner_has_changed(key));
    }
    (!hints.is_empty()).then(|| hints.join("; "))
}
