//! Judges one object in three stages: [`compare`], [`track`] and [`decide`]. It changes nothing.

use jiff::Timestamp;

use super::compare::{Comparison, compare};
use super::context::{Case, Context};
use super::decide::decide;
use super::judgement::Judgement;
use super::objects::{Details, ObjectState, Retention};
use super::requesters;
use super::track::{Tracked, track};
use super::versions::Presence;
use crate::compare::Snapshot;
use crate::drift::{Continuity, Controller, DriftId, Ending, Field, Finding, Replica, Transition};
use crate::journal::{Entry, Fact};
use crate::kinds::Key;
use crate::managers::Change;
use crate::model::{Mode, Object, Provenance, Resolution, Source, sha256, size};
use crate::records::{Activity, RecordKind};
use crate::revert::handback;
use crate::review::Verb;
use crate::watch::{Topic, WatchRequest};

/// Why an object cannot be judged yet.
pub enum NotReady {
    /// Its absence is unknown until its kind has been listed.
    Unlisted,
    TooLarge,
    /// One of the probe's edits stands, at most until then.
    Probed(Timestamp),
    /// Something that it rests on has yet to be listed. These watches have not even been asked for.
    Waiting(Vec<WatchRequest>),
}

/// Judges the latest version of an object. Passing it as `parsed` saves unpacking it.
pub fn judge(
    context: Context<'_>,
    key: &Key,
    state: &ObjectState,
    parsed: Option<Object>,
    now: Timestamp,
) -> Result<Judgement, NotReady> {
    let watches = context.view.watches();
    if state.versions.excess().is_some() && watches.are_settled_in(&key.namespace) {
        return Err(NotReady::TooLarge);
    }
    if let Some(until) = state.versions.probed_until() {
        let is_settled = watches.are_settled_in(&key.namespace);
        return Err(if is_settled { NotReady::Probed(until) } else { NotReady::Waiting(Vec::new()) });
    }
    let is_presence_known = match state.versions.presence() {
        Presence::Present => true,
        Presence::NeverSeen => watches.is_settled(&watches.id(Topic::Objects(key.kind), &key.namespace)),
        // A record makes an object count as deleted until it is listed, and a list that fails proves nothing.
        Presence::Deleted => watches.is_listed(Topic::Objects(key.kind), &key.namespace),
    };
    if !is_presence_known && state.versions.excess().is_none() {
        return Err(NotReady::Unlisted);
    }
    if !watches.are_settled_in(&key.namespace) {
        return Err(NotReady::Waiting(Vec::new()));
    }

    let live = Snapshot::new(key.kind, parsed.unwrap_or_else(|| state.versions.object(key)));
    let previous = state.versions.previous().map(|(object, continuity)| (Snapshot::new(key.kind, object), continuity));
    let change = previous.as_ref().map(|(before, continuity)| {
        let change = Change::new(before, &live, *continuity == Continuity::Consecutive);
        (change.sent_by(|| requesters::deployers_entry(context, state, &live)), *continuity)
    });
    let case = Case {
        context,
        key,
        state,
        live: &live,
        change: change.as_ref().map(|(change, continuity)| (change, *continuity)),
        now,
    };

    let comparison = compare(case).map_err(NotReady::Waiting)?;
    let mode = mode(case, &comparison);
    let is_uneventful = state.details().is_none()
        && state.is_present()
        && comparison.differences.is_empty()
        && !handback::is_owed(&live.object);
    let last_good =
        if is_uneventful { None } else { state.versions.last_good().map(|good| Snapshot::new(key.kind, good)) };
    let Tracked { details, transitions, ignored, facts } = track(case, &comparison, last_good.as_ref(), mode);
    let (provenance, deployer) = (case.provenance(), requesters::deployer(case, &comparison));
    let is_deleted_by_hand = !provenance.users.is_empty()
        && provenance.users.iter().all(|user| requesters::is_person(user))
        && requesters::deleter(case, &comparison).is_none();

    let mut judgement = Judgement {
        key: key.clone(),
        is_present: state.is_present(),
        has_changed: previous.is_some(),
        entries: Vec::new(),
        write: None,
        timer: None,
        retention: Retention::default(),
        now,
        live,
        last_good,
        comparison,
        mode,
        ignored,
        details,
        deployer,
    };
    announce_pause_and_problems(context, state, &mut judgement);
    let may_be_unannounced = may_be_unannounced(context, key);
    let Details { pending_transitions, drift, .. } = &mut judgement.details;
    if !may_be_unannounced {
        pending_transitions.clear();
    }
    if may_be_unannounced || context.replica == Replica::Leader {
        pending_transitions.extend(transitions.into_iter().map(|transition| (drift.id.clone(), transition)));
    }
    if context.replica == Replica::Leader {
        announce_transitions(context, &mut judgement);
    }
    for fact in facts {
        judgement.entries.push(judgement.entry(context, fact, Vec::new()));
    }
    if judgement.details.drift.fields.is_empty() {
        judgement.details.drift.close();
        judgement.details.activity.reverts.take_if(|reverts| reverts.shown_until() <= now);
    }
    if context.replica == Replica::Leader {
        decide(context, &mut judgement);
    }
    set_timer(context, &mut judgement);
    judgement.retention = retention(context, state, &judgement);
    announce_deletion(context, state, &mut judgement, is_deleted_by_hand.then_some(&provenance));
    name_users(state, &provenance, &mut judgement.entries);
    Ok(judgement)
}

/// Gives the facts that the latest request has brought about its users.
fn name_users(state: &ObjectState, provenance: &Provenance, entries: &mut [Entry]) {
    let verb = state.versions.requester().map(|requester| requester.verb);
    for entry in entries {
        let is_theirs = match entry.fact {
            Fact::Paused(_) | Fact::InvalidPause | Fact::Resumed => verb != Some(Verb::Delete),
            Fact::Undeclared { .. } => verb == Some(Verb::Create),
            Fact::Deleted { .. } => verb == Some(Verb::Delete),
            _ => false,
        };
        if is_theirs {
            entry.provenance = provenance.clone();
        }
    }
}

/// The selector may match either side, so that removing a label cannot hide an object.
fn mode(Case { context, key, live, .. }: Case<'_>, comparison: &Comparison) -> Mode {
    let selector = &context.view.config().watch.selector;
    let is_selected = selector.matches(|name| live.object.label(name))
        || selector.matches(|name| comparison.intended["metadata"]["labels"][name].as_str());
    let most = if context.view.config().reverts(key.kind) { Mode::Revert } else { Mode::Audit };
    if is_selected { context.view.judging_mode(&key.namespace).min(most) } else { Mode::Off }
}

fn announce_pause_and_problems(context: Context<'_>, state: &ObjectState, judgement: &mut Judgement) {
    let (earlier, current) = (state.details(), &judgement.details);
    let earlier_pause = earlier.and_then(|earlier| earlier.activity.pause.as_ref());
    let mut facts = Vec::from_iter(Fact::of_pause(earlier_pause, current.activity.pause.as_ref()));
    for problem in &current.problems {
        // A broken manifest is named once, where it is read.
        if problem.source != Source::Manifest && earlier.is_none_or(|earlier| !earlier.problems.contains(problem)) {
            facts.push(Fact::IntentUnreadable { source: problem.source, reason: problem.message.clone() });
        }
    }
    for fact in facts {
        judgement.entries.push(judgement.entry(context, fact, Vec::new()));
    }
}

/// Announces the transitions that are pending, also those from the time as a standby, and counts them in the history.
fn announce_transitions(context: Context<'_>, judgement: &mut Judgement) {
    for (drift_id, transition) in std::mem::take(&mut judgement.details.pending_transitions) {
        let activity = &mut judgement.details.activity;
        let (kind, comparison) = (judgement.key.kind, &judgement.comparison);
        (activity.owner_kind, activity.variant) = (comparison.owner_kind.clone(), comparison.variant(&judgement.live));
        let fact = match &transition {
            Transition::Detected(fields) => {
                activity.history.count_detected(kind, fields);
                Fact::Detected
            }
            Transition::Gap(_) => Fact::Gap {
                heal_deadline: context.view.config().audit.heal_deadline,
                hint: judgement.details.drift.hint.clone(),
            },
            Transition::Resolved(resolution, fields) => {
                let since = fields.iter().map(Field::since).min().unwrap_or(judgement.now);
                let end = judgement.live.object.resource_version();
                let controller = Controller {
                    has_owner_changed_during: &|field| comparison.readings.has_changed_during(field, end),
                };
                let controller = comparison.owner_kind.as_ref().map(|_| &controller);
                let endings = Ending::of(kind, *resolution, fields, controller, &context.clock(judgement.now));
                endings.iter().for_each(|ending| activity.history.count_ended(ending));
                Fact::Resolved {
                    resolution: *resolution,
                    seconds: judgement.now.duration_since(since).as_secs_f64().max(0.0),
                    endings,
                }
            }
        };
        let findings = transition.fields().iter().map(|field| field.finding.clone()).collect();
        judgement.entries.push(Entry { drift_id, ..judgement.entry(context, fact, findings) });
    }
}

/// A deletion is announced once the object has had its time to come back, and a source its time to want it. A
/// person's, which `by_hand` tells of, is also drift of a managed object. That ends at once, since nothing may recreate it.
fn announce_deletion(
    context: Context<'_>,
    state: &ObjectState,
    judgement: &mut Judgement,
    by_hand: Option<&Provenance>,
) {
    let source = judgement.comparison.resolved.source().or(state.conclusion().source);
    let was_followed = source.is_some() || judgement.details.activity.undeclared.is_some();
    let is_news = !matches!(state.conclusion().retention, Retention::Expired | Retention::Frozen);
    let is_gone = state.versions.presence() == Presence::Deleted && judgement.retention == Retention::Expired;
    if is_gone && is_news && was_followed && judgement.mode != Mode::Off {
        judgement.entries.push(judgement.entry(context, Fact::Deleted { source }, Vec::new()));
        if let Some((source, provenance)) = source.zip(by_hand) {
            let deletion = Finding::deletion(source, judgement.now, provenance.clone());
            let drift_id = Some(DriftId(sha256(&judgement.live.object.metadata.uid)[..12].to_owned()));
            for fact in
                [Fact::Detected, Fact::Resolved { resolution: Resolution::Gone, seconds: 0.0, endings: Vec::new() }]
            {
                let mut entry =
                    Entry { drift_id: drift_id.clone(), ..judgement.entry(context, fact, vec![deletion.clone()]) };
                // No revert follows, so there is none to advise pausing.
                entry.subject.mode = None;
                judgement.entries.push(entry);
            }
        }
    }
}

/// Whether the end of a drift that a standby saw may still be news. The leader deletes the `Drift` object once it has
/// announced that end.
fn may_be_unannounced(context: Context<'_>, key: &Key) -> bool {
    context.records.resource_version(RecordKind::Drift, key).is_some()
        || !context.view.watches().is_listed(Topic::Records(RecordKind::Drift), &key.namespace)
}

fn set_timer(context: Context<'_>, judgement: &mut Judgement) {
    let (drift, activity) = (&judgement.details.drift, &judgement.details.activity);
    let mut deadlines: Vec<_> = drift.deadlines(context.view.config().audit.heal_deadline).collect();
    deadlines.extend(judgement.ignored.iter().filter_map(|(_, rule)| rule.until));
    deadlines.extend(activity.pause.as_ref().and_then(|pause| pause.end.time()));
    deadlines.extend(activity.reverts.as_ref().map(|reverts| reverts.shown_until()));
    for deadline in deadlines {
        judgement.wake_at(Some(deadline));
    }
}

fn retention(context: Context<'_>, state: &ObjectState, judgement: &Judgement) -> Retention {
    let Judgement { key, live, last_good, comparison, details, .. } = judgement;
    let (presence, source) = (state.versions.presence(), comparison.resolved.source());
    // Until the manifest can be read, nobody knows whether the object is wanted, or whether it is in sync.
    let is_unjudged = source.is_none() || presence == Presence::Deleted;
    if is_unjudged && context.view.may_be_declared_unread(&comparison.resolved) {
        return Retention::Undecided;
    }
    let may_return = presence == Presence::Deleted && details.drift.may_return(judgement.now);
    if presence != Presence::Present
        && !may_return
        && !comparison.resolved.must_exist()
        && details.drift.fields.is_empty()
    {
        // The leader deletes the record once it has announced the deletion. Until then that may fall to a standby.
        let is_unannounced = context.replica == Replica::Standby
            && context.records.resource_version(RecordKind::Baseline, key).is_some();
        return if is_unannounced { Retention::InMemory } else { Retention::Expired };
    }
    if judgement.mode == Mode::Off {
        return Retention::Frozen;
    }
    let is_worth_storing = matches!(source, Some(Source::Baseline | Source::Profile))
        || comparison.resolved.release.as_ref().is_some_and(|release| release.id.namespace != key.namespace)
        || key.kind.has_allocations_to_remember(&last_good.as_ref().unwrap_or(live).normalized["spec"])
        || details.activity != Activity::default()
        || !details.exceptions.is_empty();
    let is_followed = source.is_some() || details.activity.undeclared.is_some();
    if is_followed && presence != Presence::NeverSeen && is_worth_storing && can_be_stored(live) {
        Retention::Stored
    } else {
        Retention::InMemory
    }
}

/// The digests of a Secret mean nothing to another process, and a record holds an object up to three times.
fn can_be_stored(live: &Snapshot) -> bool {
    const MAX_BYTES: usize = 256 << 10;
    let bytes = || live.object.rest.values().chain([&live.object.spec]).map(size::bytes).sum::<usize>();
    !live.kind.is_discovered() || (!live.kind.is_secret() && bytes() <= MAX_BYTES)
}
