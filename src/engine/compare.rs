//! The first stage of a judgement: find the object's intent, and where the object differs from it.

use std::cell::LazyCell;

use super::context::{Case, Context};
use super::exceptions;
use super::lagging::lagging_fields;
use super::reader::{Reader, Readings};
use super::versions::Presence;
use super::view::{ClusterView, Owner};
use crate::compare::{self, Declared, Snapshot};
use crate::drift::{Cause, Continuity, Exceptions};
use crate::intent::helm::{ReleaseId, Revision};
use crate::intent::{Admission, Baseline, Deployment, Intent, OwnerChange, Problem, Resolved};
use crate::journal::wording;
use crate::kinds::{Discovered, Indexed};
use crate::managers::Classifier;
use crate::model::text::{printable, shorten};
use crate::model::{Difference, MANAGER, Path, PathMap, Source};
use crate::records::RecordKind;
use crate::revert::handback;
use crate::watch::WatchRequest;

/// How many owners of an object with no controller are followed.
const MAX_OWNERS: usize = 8;
const VARIANT_LABELS: [&str; 2] = ["app.kubernetes.io/name", "app.kubernetes.io/component"];
const MAX_VARIANT_BYTES: usize = 128;

pub struct Comparison {
    pub resolved: Resolved,
    /// The normalized intent; null for an unmanaged object.
    pub intended: Indexed,
    pub differences: Vec<Difference>,
    /// The baseline with this change taken in, if one was needed.
    pub baseline: Option<Baseline>,
    /// Those that still stand. `resolved` has them taken in.
    pub exceptions: Exceptions,
    pub readings: Readings,
    /// An owner has changed of late, and the author has not written since.
    pub is_owner_ahead: bool,
    /// The kind of controller that could heal the object.
    pub owner_kind: Option<String>,
}

impl Comparison {
    pub fn classifier<'a>(&'a self, view: &'a ClusterView, live: &'a Snapshot) -> Classifier<'a> {
        Classifier {
            roles: view.roles(),
            authors: self.baseline.as_ref().map(Baseline::authors),
            operators: &self.resolved.operators,
            live,
        }
    }

    /// What tells the object apart from its controller's other children: its profile's word, or its standard labels.
    pub fn variant(&self, live: &Snapshot) -> Option<String> {
        self.owner_kind.as_ref()?;
        // The intent comes first, so that an edit of a label does not move the object to another row.
        let label = |key| self.intended["metadata"]["labels"][key].as_str().or_else(|| live.object.label(key));
        let by_labels = || Vec::from_iter(VARIANT_LABELS.into_iter().filter_map(label)).join("/");
        let variant = self.resolved.variant.clone().unwrap_or_else(by_labels);
        (!variant.is_empty()).then(|| printable(&shorten(&variant, MAX_VARIANT_BYTES)).into_owned())
    }
}

/// Fails if an owner's kind has yet to be listed, with the watches that have not even been asked for.
pub fn compare(case: Case<'_>) -> Result<Comparison, Vec<WatchRequest>> {
    let Case { context: Context { view, .. }, key, state, live, .. } = case;
    if let Some(request) = view.awaited_releases(&live.object) {
        return Err(vec![request]);
    }
    let reader = Reader::new(view, case.now);
    // Tenants write ownerReferences, so one must never start a watch of Secrets.
    for reference in
        view.roles().acting_owners(&live.object).take(MAX_OWNERS).filter(|reference| reference.kind != "Secret")
    {
        let (owner, version) = reference.target(&key.namespace);
        // The readings keep all that is needed of the answer.
        _ = reader.read(&owner, Some(version));
    }
    require_listed(&reader)?;

    let mut learned = None;
    let successor = state.details().and_then(|details| details.exceptions.successor.as_ref());
    let mut resolved = view.sources(&reader).resolve(key, live, successor, || {
        let baseline = learned.insert(learn_baseline(case, &mut reader.readings.borrow_mut()));
        baseline.as_ref().map(Baseline::intent)
    });
    require_listed(&reader)?;
    let (mut readings, owners) = reader.finish();

    if let Some(reason) = case.context.records.unreadable(RecordKind::Baseline, key)
        && resolved.source().is_none_or(|source| source >= Source::Profile)
    {
        resolved.problems.push(Problem { source: Source::Baseline, message: reason.to_owned() });
    }
    if let Some(intent) = &mut resolved.intent
        && intent.source == Source::Helm
        && intent.must_exist
        && state.versions.presence() == Presence::NeverSeen
    {
        intent.must_exist = !is_release_abandoned(case);
    }
    if let Some(intent) = &mut resolved.intent {
        let last_good = || state.versions.last_good().map(|good| Snapshot::new(key.kind, good));
        Deployment { live, last_good: &last_good, roles: view.roles(), server_minor: view.server_minor() }
            .adjust(intent);
    }
    if let Some(kind) = key.kind.discovered() {
        admit(case, kind, &mut resolved);
    }

    let mut deferrals = exceptions::defer_to_operator(case, &mut resolved, &owners);
    let has_copies = exceptions::may_have_copied_edits(case, &resolved);
    // An object that nothing has happened to needs no baseline: its first one can be learned from it later.
    if learned.is_none() && (has_copies || case.change.is_some() || state.conclusion().baseline.is_some()) {
        learned = Some(learn_baseline(case, &mut readings));
    }
    let known = learned.as_ref().and_then(Option::as_ref);
    if let Some(baseline) = known.filter(|_| has_copies) {
        deferrals.extend(exceptions::defer_copied_edits(case, &mut resolved, baseline));
    }
    let (authors, operators) = (known.map(Baseline::authors), &resolved.operators);
    let classifier = Classifier { roles: view.roles(), authors, operators, live };
    let delegations = resolved.intent.as_mut().map(|intent| exceptions::expect_delegated(case, intent, classifier));

    let intended =
        resolved.intent.as_ref().map(|intent| key.kind.normalize(intent.document.clone())).unwrap_or_default();
    let intended = Indexed::new(key.kind, intended);
    deferrals.extend(lagging_fields(case, &intended, classifier));
    let (delegations, successor) = (delegations.unwrap_or_default(), resolved.successor.clone());
    let exceptions = Exceptions { delegations, deferrals, successor, wipe: None };
    let differences = match &resolved.intent {
        Some(intent) if state.is_present() && live.object.metadata.deletion_timestamp.is_none() => {
            differences(case, intent, &intended)
        }
        _ => Vec::new(),
    };
    let baseline = match learned {
        Some(baseline) => baseline,
        None if !differences.is_empty() => learn_baseline(case, &mut readings),
        None => None,
    };
    let owner_kind = match view.roles().acting_owners(&live.object).next() {
        Some(owner) => Some(owner.kind.clone()),
        None if resolved.source() == Some(Source::Profile) => readings.owner().map(|owner| owner.kind.kind.clone()),
        None => None,
    };
    let is_owner_ahead = !differences.is_empty()
        && baseline.as_ref().is_some_and(|baseline| is_owner_ahead(case, baseline, &readings, &owners));
    Ok(Comparison { resolved, intended, differences, baseline, exceptions, readings, is_owner_ahead, owner_kind })
}

/// Gives the intent of a discovered kind what is not the declaration's to say.
fn admit(
    Case { context: Context { view, .. }, key, state, live, .. }: Case<'_>,
    kind: &Discovered,
    resolved: &mut Resolved,
) {
    let Some(intent) = &mut resolved.intent else { return };
    intent.must_exist &= !kind.expires(&intent.document) && view.kinds().current(key.kind).is_some();
    if state.versions.presence() == Presence::NeverSeen {
        return;
    }
    let findings = state.drift().into_iter().flat_map(|drift| drift.findings());
    let edits = findings.filter(|it| it.cause == Cause::Edited && live.normalized.has(&it.path, it.actual.as_ref()));
    let is_autoscaled = kind.resource.is_scalable && view.is_autoscaled(key);
    let admission = Admission {
        last_good: &|| state.versions.last_good().map(|good| Snapshot::new(key.kind, good)),
        baseline: state.conclusion().baseline.as_ref().map(|baseline| baseline.values(key.kind)),
        edited: PathMap::of(edits.map(|finding| &finding.path)),
        roles: view.roles(),
        kind,
        live,
        is_autoscaled,
    };
    resolved.notes.extend(admission.adjust(intent).iter().map(wording::stored_otherwise));
    resolved.notes.extend(is_autoscaled.then(|| wording::AUTOSCALED.to_owned()));
}

/// The order of events says so if they were seen in time. After a restart or a delay, the server's times do.
fn is_owner_ahead(
    Case { context, live, .. }: Case<'_>,
    baseline: &Baseline,
    readings: &Readings,
    owners: &[&Owner],
) -> bool {
    let own = live.object.writers().filter(|entry| baseline.authors().contains(&entry.manager));
    let (authored, written) =
        (own.map(|entry| entry.time).max().flatten(), live.object.writers().map(|entry| entry.time).max().flatten());
    let is_recent = |owner: &Owner| {
        let Some(changed) = owner.spec_changed_at else { return false };
        // Within one second, only the events tell which came first.
        let is_later = if owner.was_seen_to_change() { Some(changed) > authored } else { Some(changed) >= authored };
        is_later && Some(context.view.config().audit.settle.after(changed)) >= written
    };
    baseline.lags(&readings.changes)
        || owners.iter().any(|owner| owner.has_changed_after(live.object.resource_version()) || is_recent(owner))
}

fn require_listed(reader: &Reader<'_>) -> Result<(), Vec<WatchRequest>> {
    let mut readings = reader.readings.borrow_mut();
    if readings.is_incomplete { Err(std::mem::take(&mut readings.requests)) } else { Ok(()) }
}

/// Whether another object of the release is no longer Helm's. What the release lacks was then its successor's to prune.
fn is_release_abandoned(Case { context, live, .. }: Case<'_>) -> bool {
    let Some(release) = ReleaseId::of(&live.object) else { return false };
    let siblings = context.view.releases().revisions(&release).flat_map(Revision::keys);
    siblings
        .filter_map(|key| context.objects.get(key))
        .any(|sibling| sibling.is_present() && sibling.conclusion().source > Some(Source::Helm))
}

fn learn_baseline(case: Case<'_>, readings: &mut Readings) -> Option<Baseline> {
    let mut baseline = advance_baseline(case)?;
    if matches!(case.change, Some((_, Continuity::AcrossRestart))) {
        let stored = case.state.conclusion();
        if readings.generation() != stored.owner_generation {
            readings.changes.push(OwnerChange::WhileStopped);
        } else if stored.owner_digest.zip(readings.metadata_digest).is_some_and(|(then, now)| then != now) {
            readings.metadata_changes.push(OwnerChange::WhileStopped);
        }
    }
    baseline.explain_by_owner(&[&readings.changes[..], &readings.metadata_changes].concat(), case.live);
    Some(baseline)
}

fn advance_baseline(
    Case { context: Context { view, .. }, state, live, change, now, .. }: Case<'_>,
) -> Option<Baseline> {
    let at_first_sight = |version| Baseline::at_first_sight(version, view.roles(), view.watched());
    let known = state.conclusion().baseline.as_deref().cloned();
    let Some((change, _)) = change else { return known.or_else(|| at_first_sight(live)) };
    let Some(mut baseline) = known.or_else(|| at_first_sight(change.before)) else { return at_first_sight(live) };
    // What a person has accepted of an undeclared object says nothing of the next one with its name.
    let is_another =
        baseline.authors().are_only_accepted() || baseline.authors().is_redeployed(&live.object, view.roles());
    if change.is_replacement && !handback::is_owed(&live.object) && is_another {
        return at_first_sight(live);
    }
    baseline.advance(change, view.roles(), now);
    baseline.doubt_unseen_writes(change, view.roles());
    if state.details().is_none_or(|details| details.activity.accepted.is_none()) {
        baseline.drop_undeclared(change, view.roles());
    }
    Some(baseline)
}

fn differences(Case { context, state, live, .. }: Case<'_>, intent: &Intent, intended: &Indexed) -> Vec<Difference> {
    let watched = context.view.watched();
    let mut differences = compare::drift(&Declared { document: &intent.document, normalized: intended }, live, watched);
    if let Some(document) = &intent.upcoming {
        let upcoming =
            compare::drift(&Declared { document, normalized: &live.kind.normalize(document.clone()) }, live, watched);
        let upcoming = PathMap::of(upcoming.iter().map(|other| &other.path));
        differences.retain(|difference| upcoming.overlaps(&difference.path));
    }
    let known = state.details().into_iter().flat_map(|details| details.drift.findings().chain(&details.ignored));
    for edit in known.filter(|finding| finding.cause == Cause::Edited) {
        let kept = compare::kept_edit(intended, live, &edit.path, edit.actual.as_ref());
        differences.extend(kept.filter(|kept| !differences.iter().any(|other| other.path == kept.path)));
    }
    let last_good = LazyCell::new(|| state.versions.last_good().map(|good| Snapshot::new(live.kind, good)));
    let as_written = Indexed::new(live.kind, &intent.document);
    let unknown: PathMap<_> = intent.unknown.iter().map(|path| (path, path)).collect();
    // What admission once put there and a revert has brought back is ours only until it is handed back.
    let is_brought_back = |path: &Path| {
        let owners = live.owners(path);
        !owners.is_empty()
            && owners.iter().all(|entry| entry.manager == MANAGER)
            && as_written.at(path).is_none()
            && last_good.as_ref().is_some_and(|good| good.get(path) == live.get(path))
    };
    differences.retain(|Difference { path, actual, .. }| {
        // A manifest says that an annotation must be there, even where a variable hides its value.
        if intent.source == Source::Manifest && actual.is_none() {
            return true;
        }
        // An atomic field is unknown as a whole, but a later edit of one of its parts still shows.
        let hides = |unknown: &&Path| live.atomic_field(path).as_ref() != Some(*unknown);
        !unknown.around(path).any(hides) && !is_brought_back(path)
    });
    let foreign = intent.unknown.iter().filter_map(|path| Some((path.clone(), live.get(path)?.clone())));
    differences.extend(foreign.map(|(path, actual)| Difference { path, expected: None, actual: Some(actual) }));
    differences
}
