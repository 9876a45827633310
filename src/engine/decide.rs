//! The third stage of a judgement: ask the guards, and say what is to be written and announced.

use std::sync::Arc;

use serde_json::{Value, json};

use super::attempt::Attempt;
use super::context::Context;
use super::judgement::Judgement;
use crate::drift::{Field, Finding, Replica};
use crate::intent::helm::{ReleaseId, Revision};
use crate::journal::{Entry, Fact, Suspension, wording};
use crate::model::duration::Duration;
use crate::model::large_values::resting_form;
use crate::model::{Hold, Mode, Path, PathMap, State, sha256};
use crate::revert::handback::PreviousOwners;
use crate::revert::{Decision, Guards, Initiative, Plan, Precondition, Remembered, RevertRequest};
use crate::watch::Topic;

/// How long before a pause ends on an open drift its end is announced.
const PAUSE_WARNING: Duration = Duration::seconds(10 * 60);

const HASH_LENGTH: usize = 16;

/// Gathers what the guards need, and lets them decide.
pub fn decision(context: Context<'_>, judgement: &Judgement, initiative: Initiative) -> Decision {
    let Judgement { key, live, comparison, details, now, .. } = judgement;
    let (view, readings) = (context.view, &comparison.readings);
    let release = ReleaseId::of(&live.object);
    let is_dropped_from = |id: &ReleaseId| {
        let mut declared = view.releases().revisions(id).flat_map(Revision::keys);
        view.watches().is_listed(Topic::Releases, &id.namespace) && !declared.any(|declared| declared == key)
    };
    let guards = Guards {
        object: &live.object,
        is_missing: !judgement.is_present,
        resolved: &comparison.resolved,
        intended: &comparison.intended,
        baseline: comparison.baseline.as_ref().map(|baseline| baseline.values(key.kind)),
        classifier: comparison.classifier(view, live),
        controller: if live.object.owners().is_empty() {
            None
        } else {
            readings.versions.first().and_then(|(_, version)| version.as_ref())
        },
        owner_generation: readings.generation(),
        is_watch_stale: readings.is_stale
            || view.watches().is_stale(Topic::Pauses, &key.namespace)
            || view.watches().staleness(key, release.is_some()).is_some(),
        is_namespace_unreadable: view.watches().has_failed(Topic::Namespaces, &key.namespace),
        are_autoscalers_unreadable: !view.watches().is_listed(Topic::Autoscalers, &key.namespace)
            || view.watches().is_stale(Topic::Autoscalers, &key.namespace),
        is_config_settling: view.is_config_settling(),
        may_be_declared_unread: view.may_be_declared_unread(&comparison.resolved),
        is_paused: details.activity.pause.is_some() || view.pauses_around(key, *now).iter().any(Option::is_some),
        is_window_open: view.config().is_window_open(&key.namespace, *now),
        is_namespace_terminating: view.is_terminating(&key.namespace),
        is_dropped_from_release: release.as_ref().is_some_and(is_dropped_from),
        reverts: details.activity.reverts.as_ref(),
        has_failed: context.reverts.attempt(key).is_some_and(Attempt::has_failed),
        settings: &view.config().revert,
        now: *now,
        key,
        initiative,
    };
    Decision::new(&details.drift.fields, &guards)
}

/// Adds the leader's decision to a judgement: the hold, what to announce of it, and the write if one is due.
pub fn decide(context: Context<'_>, judgement: &mut Judgement) {
    let (is_owed, now) = (judgement.owes_hand_back(), judgement.now);
    if judgement.mode < Mode::DryRun || (judgement.details.drift.fields.is_empty() && !is_owed) {
        judgement.details.drift.hold = None;
        return;
    }
    let mut decision = decision(context, judgement, Initiative::Automatic);
    let drift = &mut judgement.details.drift;
    // Do not report a hold for a field that has not been announced yet.
    let announced = PathMap::of(drift.announced().map(|field| &field.finding.path));
    decision.held.retain(|(path, _)| announced.has(path));
    let earlier_hold = std::mem::replace(&mut drift.hold, decision.hold().or(decision.retry_hold));
    announce_decision(context, judgement, &decision, earlier_hold);
    judgement.wake_at(decision.due);
    let windows = context.view.config().windows_of(&judgement.key.namespace, now);
    judgement.wake_at(windows.map(|(_, opening)| opening.next_change(now)).min());
    if judgement.mode == Mode::Revert {
        announce_pause_end(context, judgement);
        if decision.is_due(now) {
            judgement.write = Some(decision);
        } else if is_owed {
            judgement.write = Some(Decision::default());
        }
    }
}

fn findings<'a>(fields: impl IntoIterator<Item = &'a Field>) -> Vec<Finding> {
    fields.into_iter().map(|field| field.finding.clone()).collect()
}

fn announce_decision(context: Context<'_>, judgement: &mut Judgement, decision: &Decision, earlier_hold: Option<Hold>) {
    let (drift, reverts) = (&judgement.details.drift, &judgement.details.activity.reverts);
    let (fact, findings) = match (drift.state(), decision.hold()) {
        _ if judgement.mode == Mode::DryRun && decision.is_due(judgement.now) => {
            (Fact::DryRun, findings(&decision.fields))
        }
        (State::Blocked, _) => (Fact::Blocked, findings(drift.announced())),
        (State::Held, Some(hold)) => {
            let fact = match (hold, reverts, decision.due) {
                (Hold::Suspended, Some(reverts), Some(until)) => {
                    Fact::Suspended(Suspension { reverts: reverts.in_a_row, opponent: reverts.opponent.clone(), until })
                }
                _ => Fact::Held { hold },
            };
            let held = PathMap::of(decision.held.iter().map(|(path, _)| path));
            (fact, findings(drift.announced().filter(|field| held.has(&field.finding.path))))
        }
        _ => return,
    };
    let entry = judgement.entry(context, fact, findings);
    let hash = decision_hash(&entry);
    // Release 0.1.0 stored a shorter hash of its message, and an upgrade must not announce every held drift again.
    let is_as_before = earlier_hold == drift.hold && !judgement.entries.iter().any(|it| it.fact == Fact::Detected);
    let is_announced = |last: &String| *last == hash || (last.len() < HASH_LENGTH && is_as_before);
    if !drift.last_decision_hash.as_ref().is_some_and(is_announced) {
        judgement.entries.push(entry);
    }
    judgement.details.drift.last_decision_hash = Some(hash);
}

/// It is stored, so it covers only what a user would call the decision, and no wording.
fn decision_hash(Entry { fact, findings, .. }: &Entry) -> String {
    let until = if let Fact::Suspended(suspension) = fact { Some(suspension.until) } else { None };
    let change = |finding: &Finding| {
        let [expected, actual] = [finding.expected.value(), finding.actual.as_ref()].map(|it| it.map(resting_form));
        json!([finding.path, expected, actual, finding.write.manager()])
    };
    let decision =
        json!([wording::names(fact).event, fact.hold(), until, findings.iter().map(change).collect::<Vec<_>>()]);
    sha256(&decision.to_string())[..HASH_LENGTH].to_owned()
}

/// Warns that a pause is about to end on an open drift, or sets the timer for that.
fn announce_pause_end(context: Context<'_>, judgement: &mut Judgement) {
    let around = context.view.pauses_around(&judgement.key, judgement.now);
    let last_end = judgement.details.activity.pause.iter().chain(around.iter().flatten()).map(|pause| pause.end).max();
    let Some(until) = last_end.and_then(|end| end.time()) else { return };
    let (warn_at, findings) = (PAUSE_WARNING.before(until), findings(judgement.details.drift.announced()));
    judgement.wake_at(Some(warn_at));
    if warn_at <= judgement.now && !findings.is_empty() && judgement.details.announced_pause_end != Some(until) {
        judgement.details.announced_pause_end = Some(until);
        judgement.entries.push(judgement.entry(context, Fact::PauseExpiring { until }, findings));
    }
}

/// The request that carries a decision out.
pub fn request(context: Context<'_>, judgement: &Judgement, decision: &Decision) -> RevertRequest {
    let Judgement { key, live, last_good, comparison, details, is_present, now, .. } = judgement;
    let read = comparison.readings.versions.iter().cloned();
    let mut preconditions: Vec<_> =
        read.map(|(reference, version)| Precondition::Related(reference, version)).collect();
    preconditions.extend(comparison.resolved.release.clone().map(Precondition::Release));
    // A pause or a change of mode made while the revert waited may be stuck in a watch that only seems alive.
    let has_waited = decision.fields.iter().any(|field| Duration::seconds(1).after(field.seen_at) < *now);
    if (has_waited || !is_present)
        && let Some(namespace) = context.view.namespaces().get(&key.namespace)
    {
        let max_pause = context.view.config().revert.max_pause;
        preconditions.push(Precondition::Namespace(Arc::clone(&key.namespace), namespace.label.clone(), max_pause));
        if context.view.watches().is_listed(Topic::Pauses, &key.namespace) {
            preconditions.push(Precondition::NotListedAsPaused(key.clone(), max_pause));
        }
    }

    let before_wipe = details.exceptions.wipe.as_ref().map_or(&Value::Null, |wipe| &wipe.spec_before);
    let remembered =
        Remembered { good: last_good.as_ref().map_or(before_wipe, |good| &good.normalized["spec"]), before_wipe };
    let plan = if decision.fields.is_empty() {
        None
    } else if key.kind.is_discovered() {
        let restored = decision.fields.iter().map(|field| &field.finding).filter(|_| *is_present);
        let findings: Vec<_> = restored.chain(&decision.drift_before_deletion).collect();
        Some(Plan::as_seen(live, !is_present, last_good.as_ref(), &comparison.intended, &findings))
    } else if *is_present {
        let findings: Vec<_> = decision.fields.iter().map(|field| &field.finding).collect();
        // The intent also gives the values that a change of type wiped, and a foreign release must not choose those.
        let trusted = comparison.baseline.as_ref().filter(|_| comparison.resolved.rests_on_foreign_release(key));
        let trusted = trusted.map(|baseline| key.kind.normalize(baseline.document()));
        Some(Plan::patch(live, trusted.as_ref().unwrap_or(comparison.intended.value()), remembered, &findings))
    } else {
        let findings: Vec<_> = decision.drift_before_deletion.iter().collect();
        Some(Plan::recreate(live, &comparison.intended, remembered, &findings))
    };
    let earlier = last_good.as_ref().or((!is_present).then_some(live));
    let managers = earlier.into_iter().flat_map(|version| version.object.writers()).map(|entry| &entry.manager);
    let restored = PathMap::of(decision.fields.iter().map(|field| &field.finding.path));
    let is_left = |path: &Path| !restored.has(path);
    // A command announces nothing, so for it every field counts.
    let is_reported = |field: &&Field| context.replica == Replica::Standby || field.silent_until.is_none();
    RevertRequest {
        key: key.clone(),
        previous_owners: PreviousOwners {
            earlier: earlier.cloned(),
            editors: managers.filter(|manager| context.view.roles().is_editor(manager)).cloned().collect(),
            judged: Some(live.clone()),
            intended: comparison.intended.value().clone(),
            left: comparison
                .differences
                .iter()
                .map(|it| &it.path)
                .filter(|path| is_left(path))
                .map(|path| live.normalized.route(path))
                .collect(),
            authors: comparison.baseline.iter().flat_map(|baseline| &baseline.authors().managers).cloned().collect(),
        },
        is_partial: *is_present
            && details.drift.fields.iter().filter(is_reported).any(|field| is_left(&field.finding.path)),
        fields: decision.fields.clone(),
        uid: live.object.metadata.uid.clone(),
        owner_kind: comparison.owner_kind.clone(),
        drift_id: details.drift.id.clone(),
        intent: judgement.intent().map(|intent| intent.document.clone()).unwrap_or_default(),
        watched: context.view.watched().clone(),
        hides_free_text: key.kind.is_discovered()
            && context.replica == Replica::Leader
            && !context.view.config().audit.show_free_text,
        issued: *now,
        preconditions,
        plan,
    }
}
