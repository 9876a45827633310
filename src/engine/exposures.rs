//! Follows the exposures of a managed object: when each began, what caused it, and what to announce of it.

use std::collections::BTreeMap;

use super::compare::Comparison;
use super::context::Case;
use super::objects::Details;
use crate::drift::{Cause, Drift, Exposure, Field, FieldChange, Finding, Replica, Transition};
use crate::exposure;
use crate::journal::Fact;
use crate::managers::{Change, WriteKind};
use crate::model::large_values::resting_form;
use crate::model::{ExposureCause, Path, PathMap, Provenance, Resolution};

/// The fields through which the object is reached from further away than its intent says.
pub fn beyond_intent(Case { context, live, .. }: Case<'_>, comparison: &Comparison) -> PathMap {
    let Some(intent) = comparison.resolved.intent.as_ref().filter(|_| !comparison.differences.is_empty()) else {
        return PathMap::default();
    };
    // Where the expected value is unknown, a baseline has the foreign one.
    let mut intended = comparison.intended.value().clone();
    live.kind.set_all(&mut intended, intent.unknown.iter().map(|path| (path, None)));
    PathMap::of(&exposure::opened(live.kind, &intended, &live.normalized, &context.view.config().exposure))
}

/// What the change being judged has opened up.
pub fn opened_by_change(case @ Case { context, live, change, .. }: Case<'_>) -> Vec<FieldChange> {
    let Some((change, _)) = change.filter(|(change, _)| !change.differences.is_empty()) else { return Vec::new() };
    let paths =
        exposure::opened(live.kind, &change.before.normalized, &live.normalized, &context.view.config().exposure);
    paths.into_iter().map(|path| changed_field(case, change, path)).collect()
}

pub fn changed_field(case: Case<'_>, change: &Change<'_>, path: Path) -> FieldChange {
    let [old, new] = [change.before, change.after].map(|version| version.get(&path).map(resting_form));
    FieldChange {
        old: old.into(),
        new,
        actor: change.writer(&path).map(|entry| entry.manager.clone()),
        provenance: case.provenance(),
        path,
    }
}

/// A field of an object of which no earlier version is known.
pub fn first_value(case @ Case { live, change, .. }: Case<'_>, path: Path) -> FieldChange {
    let (new, actor) = (live.get(&path).map(resting_form), live.last_writer(&path).map(|entry| entry.manager.clone()));
    let is_created = change.is_none_or(|(change, _)| change.is_replacement);
    let provenance = if is_created { case.provenance() } else { Provenance::default() };
    FieldChange { old: None.into(), new, actor, provenance, path }
}

/// Dates each field of `drift` and its exposure, and returns what there is to announce.
pub fn track(
    case: Case<'_>,
    comparison: &Comparison,
    earlier: &Details,
    drift: &mut Drift,
    transitions: &[Transition],
) -> Vec<Fact> {
    let mut opened = opened_by_change(case);
    let is_any_opened = !opened.is_empty();
    let mut opened_paths = PathMap::of(opened.iter().map(|change| &change.path));
    let through_type = take_opened_through_type(case, comparison, drift, &mut opened);
    if !through_type.is_empty() {
        opened_paths.insert(&type_path(), ());
    }
    let known: PathMap<_> = earlier.drift.fields.iter().map(|field| (&field.finding.path, field)).collect();
    for field in &mut drift.fields {
        let earlier = known.get(&field.finding.path).copied();
        field.predates_install = predates_install(case, &field.finding, earlier);
        // With nothing opened, a field that turns out to expose has done so all along: only the rules have changed.
        let earlier = earlier.filter(|earlier| earlier.exposure.is_some() || is_any_opened);
        field.exposure = exposure_of(case, comparison, field, earlier, opened_paths.overlaps(&field.finding.path));
    }
    if case.context.replica == Replica::Standby {
        return Vec::new();
    }

    let mut news = ended_unannounced(&earlier.drift, drift, transitions);
    news.extend(through_type.into_iter().map(|change| (ExposureCause::Drift, change)));
    for Field { finding, exposure, .. } in drift.fields.iter_mut().filter(|field| field.silent_until.is_none()) {
        if let Some(exposure) = exposure.as_mut().filter(|exposure| !exposure.is_announced) {
            exposure.is_announced = true;
            news.push((exposure.cause, FieldChange::of(finding)));
        }
    }
    news.extend(without_drift(case, comparison, earlier, drift, opened));
    let mut by_cause = BTreeMap::<_, Vec<_>>::new();
    news.into_iter().for_each(|(cause, change)| by_cause.entry(cause).or_default().push(change));
    by_cause.into_iter().map(|(cause, changes)| Fact::Exposed { cause, changes }).collect()
}

fn type_path() -> Path {
    Path::of(&["spec", "type"])
}

/// Takes out what has opened up a load balancer that should be none. The intent has no annotation or source range to
/// compare that with, so it widens the exposure of the type.
fn take_opened_through_type(
    case: Case<'_>,
    comparison: &Comparison,
    drift: &Drift,
    opened: &mut Vec<FieldChange>,
) -> Vec<FieldChange> {
    let is_exposing = |finding: &&Finding| finding.exposes && finding.cause == Cause::Edited;
    let exposing = PathMap::of(drift.findings().filter(is_exposing).map(|finding| &finding.path));
    if !exposing.has(&type_path()) {
        return Vec::new();
    }
    let is_through_type = |change: &mut FieldChange| {
        !exposing.overlaps(&change.path)
            && change.path.spec_field() != Some("ports")
            && write_kind(case, comparison, &change.path) != Some(WriteKind::Deploy)
    };
    opened.extract_if(.., is_through_type).collect()
}

/// What kind of write the change being judged has made at `path`; `None` for a removal that names nobody.
fn write_kind(Case { context, live, change, .. }: Case<'_>, comparison: &Comparison, path: &Path) -> Option<WriteKind> {
    Some(comparison.classifier(context.view, live).kind_of(change?.0.writer(path)?))
}

fn predates_install(case: Case<'_>, finding: &Finding, earlier: Option<&Field>) -> bool {
    let is_deleted = finding.is_missing_object() && finding.cause == Cause::Edited;
    let is_changed = is_deleted || case.change.is_some_and(|(change, _)| change.touches(&finding.path));
    let was_before = || !finding.write.at.is_some_and(|at| case.is_since_install(at));
    !is_changed && earlier.map_or_else(was_before, |earlier| earlier.predates_install)
}

/// `is_opened` says that the change being judged has opened the field further.
fn exposure_of(
    case: Case<'_>,
    comparison: &Comparison,
    field: &Field,
    earlier: Option<&Field>,
    is_opened: bool,
) -> Option<Exposure> {
    let Finding { exposes, cause, write, .. } = &field.finding;
    if !exposes || *cause != Cause::Edited {
        return None;
    }
    let classifier = comparison.classifier(case.context.view, case.live);
    let is_deploy = write.writer.as_ref().is_some_and(|writer| classifier.classify(writer) == WriteKind::Deploy);
    let cause = if is_deploy { ExposureCause::Deploy } else { ExposureCause::Drift };
    let new = Exposure { since: case.now, predates_install: false, cause, is_announced: false };
    Some(match earlier.map(|earlier| earlier.exposure) {
        None => Exposure { since: field.since(), predates_install: field.predates_install, ..new },
        Some(None) => new,
        // An exposure that pages keeps its start, or each further edit would put the page off.
        Some(Some(known)) if is_opened && known.pages() && !is_deploy => Exposure { is_announced: false, ..known },
        Some(Some(_)) if is_opened => new,
        Some(Some(known)) if is_deploy => Exposure { cause, ..known },
        Some(Some(known)) => known,
    })
}

/// The exposures of fields that have ended while they waited for a release or an owner to explain them.
fn ended_unannounced(earlier: &Drift, drift: &Drift, transitions: &[Transition]) -> Vec<(ExposureCause, FieldChange)> {
    let open = PathMap::of(drift.findings().map(|finding| &finding.path));
    let undone =
        transitions.iter().filter(|it| matches!(it, Transition::Resolved(how, _) if *how != Resolution::Adopted));
    let undone = PathMap::of(undone.flat_map(Transition::fields).map(|field| &field.finding.path));
    let ended = earlier.fields.iter().filter(|field| !open.has(&field.finding.path));
    let news = |Field { finding, exposure, .. }: &Field| {
        let exposure = exposure.filter(|exposure| !exposure.is_announced)?;
        let cause = if undone.has(&finding.path) { exposure.cause } else { ExposureCause::Deploy };
        Some((cause, FieldChange::of(finding)))
    };
    ended.filter_map(news).collect()
}

/// What has been opened up and is neither drift nor a return to the intent.
fn without_drift(
    case: Case<'_>,
    comparison: &Comparison,
    earlier: &Details,
    drift: &Drift,
    mut opened: Vec<FieldChange>,
) -> Vec<(ExposureCause, FieldChange)> {
    let Case { context, live, change, .. } = case;
    if change.is_none()
        && case.is_new_object()
        && earlier.drift.fields.iter().all(|it| it.finding.cause != Cause::Edited)
    {
        let paths = exposure::ways_in(live.kind, &live.normalized, &context.view.config().exposure);
        opened = paths.into_iter().map(|path| first_value(case, path)).collect();
    }
    if opened.is_empty() {
        return Vec::new();
    }
    let differing = PathMap::of(comparison.differences.iter().map(|difference| &difference.path));
    // A port that comes back may get another node port, and so is not just as it was expected.
    let is_restored = |Finding { path, expected, .. }: &Finding| {
        live.normalized.has(path, expected.value())
            || (!differing.overlaps(path) && write_kind(case, comparison, path) != Some(WriteKind::Deploy))
    };
    let restored = earlier.drift.findings().chain(&earlier.ignored).filter(|finding| is_restored(finding));
    let explained = restored.chain(drift.findings()).filter(|finding| finding.cause == Cause::Edited);
    let explained = PathMap::of(explained.map(|finding| &finding.path));
    let cause = |path: &Path| {
        // A removal names nobody, and a creation any tool. If it is a deploy, the intent agrees with it.
        let is_intended = || comparison.resolved.intent.is_some() && !differing.overlaps(path);
        let is_deploy = write_kind(case, comparison, path).map_or_else(is_intended, |kind| kind == WriteKind::Deploy);
        if is_deploy { ExposureCause::Deploy } else { ExposureCause::Ignored }
    };
    opened.retain(|change| !explained.overlaps(&change.path));
    opened.into_iter().map(|change| (cause(&change.path), change)).collect()
}
