//! From a verdict to a write, and from the write's outcome back.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::Engine;
use super::feeds::Topic;
use super::judge::{Verdict, how_to_pause};
use super::notice::{What, describe};
use super::related::Stamp;
use super::tracked::{Attempt, Notes, Presence, Tracked};
use crate::compare::{self, Declared, Version};
use crate::config::Config;
use crate::intent::helm::{ReleaseId, Standing};
use crate::intent::is_gitops_tracked;
use crate::ledger::Field;
use crate::model::span::Span;
use crate::model::{Finding, Hold, Key, Mode, Object, Path, Reference, State, sha256};
use crate::revert::handback::{self, Heirs};
use crate::revert::{Decision, Guards, Initiative, Plan, Reverts};

const MINUTE: Span = Span::seconds(60);
/// How long before a pause ends on an open drift its end is announced.
const PAUSE_WARNING: Span = Span::seconds(10 * 60);

/// Something that a revert rests on, to be read afresh before it because watches have no order among themselves.
#[derive(Clone, Debug)]
pub enum Premise {
    /// The object is in this state, or does not exist.
    Related(Reference, Option<Stamp>),
    Release(Standing),
    /// The namespace is not being deleted.
    Namespace(Arc<str>),
}

#[derive(Clone, Debug)]
pub struct Order {
    pub key: Key,
    /// Nothing if only a hand-back is left to do.
    pub plan: Option<Plan>,
    pub premises: Vec<Premise>,
    pub heirs: Heirs,
    pub fields: Vec<Field>,
    /// Some drift is left that this order does not touch.
    pub is_partial: bool,
    drift_id: String,
    intent: Value,
    prefixes: Vec<String>,
    based_on: u64,
    issued: Timestamp,
}

#[derive(Debug)]
pub enum Outcome {
    /// The server's answer to the revert, and the resource version after the hand-back.
    Written(Box<Object>, u64),
    /// The object or a premise has changed, or this process no longer leads. Nothing was written.
    Superseded,
    /// The server said no, for this reason.
    Refused(String),
    /// The server could not be asked, or was too busy.
    Unreachable(String),
}

impl Order {
    /// The fields that are still drifted in the object that came back, because admission rewrote the revert.
    pub fn unrestored(&self, result: &Object) -> Vec<Path> {
        let kind = self.key.kind;
        let declared = Declared { document: &self.intent, shape: &kind.shape(self.intent.clone()) };
        let left = compare::drift(&declared, &Version::new(kind, result.clone()), &self.prefixes);
        let paths = self.fields.iter().map(|field| &field.finding.path);
        paths.filter(|path| left.iter().any(|difference| difference.path.overlaps(path))).cloned().collect()
    }
}

/// The objects whose revert is due, in the order they became so, and the writes of the last minute.
#[derive(Default)]
pub struct Queue {
    line: VecDeque<Key>,
    members: BTreeSet<Key>,
    recent: VecDeque<Timestamp>,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// When `max_per_minute` next allows a waiting revert, if it does not now.
    pub fn next_opening(&self, config: &Config, now: Timestamp) -> Option<Timestamp> {
        let index = self.recent.len().checked_sub(config.revert.max_per_minute.get() as usize)?;
        Some(MINUTE.after(self.recent[index])).filter(|at| now < *at && !self.members.is_empty())
    }
}

impl Engine {
    pub(super) fn decide(
        &self,
        verdict: &Verdict,
        tracked: &Tracked,
        notes: &Notes,
        initiative: Initiative,
    ) -> Decision {
        let guards = Guards {
            settings: &self.world.config.revert,
            roles: &self.world.roles,
            initiative,
            hold: self.object_hold(verdict, tracked, notes),
            is_child: verdict.assessment.owner_kind.is_some(),
            owner_generation: verdict.assessment.readings.generation(),
            reverts: notes.memory.reverts.as_ref(),
            now: verdict.now,
        };
        guards.decide(&notes.drift.fields)
    }

    fn object_hold(&self, verdict: &Verdict, tracked: &Tracked, notes: &Notes) -> Option<Hold> {
        let Verdict { key, live, assessment, now, .. } = verdict;
        let (world, object) = (&self.world, &live.object);
        let is_missing = tracked.presence != Presence::Present;
        let release = ReleaseId::of(object);
        let is_stale = assessment.readings.is_stale || world.feeds.staleness(key, release.is_some()).is_some();
        let is_paused = notes.memory.pause.is_some() || world.namespaces.pause(&key.namespace, *now).is_some();

        let owner = object.controller().map(|controller| (controller, assessment.readings.stamps.first()));
        let owner_is_leaving = owner.is_some_and(|(controller, read)| match read {
            Some((_, Some(stamp))) => stamp.deletion_timestamp.is_some() || (is_missing && stamp.uid != controller.uid),
            // The garbage collector may be why it is missing, unless the owner is known to be there.
            _ => is_missing,
        });
        let release_is_gone = release.is_some_and(|id| {
            world.feeds.knows(Topic::Releases, &id.namespace) && world.releases.revisions(&id).next().is_none()
        });
        let is_unwanted = is_missing && (release_is_gone || !verdict.intent().is_some_and(|intent| intent.must_exist));
        let is_leaving = !is_missing && object.metadata.deletion_timestamp.is_some();
        let checks = [
            (Hold::WatchStale, is_stale),
            (Hold::Paused, is_paused),
            (Hold::GoingAway, is_leaving || is_unwanted || owner_is_leaving || world.is_going_away(&key.namespace)),
            (Hold::GitOpsTracked, is_missing && is_gitops_tracked(object)),
        ];
        checks.into_iter().filter_map(|(hold, applies)| applies.then_some(hold)).chain(assessment.resolved.hold).min()
    }

    /// Announces a decision and queues a write that is due. Returns when to look again.
    pub(super) fn arrange_revert(&mut self, verdict: &Verdict, tracked: &Tracked, notes: &mut Notes) -> Vec<Timestamp> {
        let Verdict { key, live, mode, now, .. } = verdict;
        let is_owed = tracked.presence == Presence::Present && handback::is_owed(&live.object);
        if live.object.revision() >= notes.attempt.awaited {
            notes.attempt.awaited = 0;
        }
        if notes.drift.fields.is_empty() && !is_owed {
            let Attempt { is_in_flight, awaited, .. } = notes.attempt;
            notes.attempt = Attempt { is_in_flight, awaited, ..Attempt::default() };
        }
        if *mode < Mode::DryRun || !self.is_leading || (notes.drift.fields.is_empty() && !is_owed) {
            notes.drift.hold.take_if(|_| self.is_leading);
            self.queue.members.remove(key);
            return Vec::new();
        }

        let decision = self.decide(verdict, tracked, notes, Initiative::Automatic);
        let has_failed = notes.attempt.failures > 0 && !decision.fields.is_empty();
        notes.drift.hold = decision.hold().or(has_failed.then_some(Hold::Failed));
        let is_due = !decision.fields.is_empty() && decision.due.is_some_and(|due| due <= *now);
        self.announce_decision(verdict, notes, &decision, is_due);
        let warning = self.warn_of_expiry(verdict, notes);

        let attempt = &notes.attempt;
        let is_free = !attempt.is_in_flight && attempt.awaited == 0 && attempt.retry_at.is_none_or(|at| at <= *now);
        if *mode != Mode::Revert || !is_free || !(is_due || is_owed) {
            self.queue.members.remove(key);
        } else if self.queue.members.insert(key.clone()) {
            self.queue.line.push_back(key.clone());
        }
        [decision.due, attempt.retry_at, warning].into_iter().flatten().collect()
    }

    fn announce_decision(&mut self, verdict: &Verdict, notes: &mut Notes, decision: &Decision, is_due: bool) {
        let drift = &notes.drift;
        let findings: Vec<_> = drift.announced().map(|field| field.finding.clone()).collect();
        let (what, findings, message) = match (drift.state(), decision.hold()) {
            _ if is_due && verdict.mode == Mode::DryRun => {
                let findings: Vec<_> = decision.fields.iter().map(|field| field.finding.clone()).collect();
                let message = format!("would revert: {}", describe(&findings));
                (What::DryRun, findings, message)
            }
            (State::Blocked, _) => {
                let reason = findings.iter().find_map(|finding| finding.immutable.as_deref()).unwrap_or_default();
                let message =
                    format!("cannot revert {}: {reason}. Recreate the object to restore it", describe(&findings));
                (What::Blocked, findings, message)
            }
            (State::Held, Some(hold)) => {
                let suspension = notes.memory.reverts.as_ref().zip(decision.due).filter(|_| hold == Hold::Suspended);
                let detail = suspension.map(|(reverts, until)| {
                    format!(
                        " (after {} reverts against {}, suspended until {until:.0})",
                        reverts.in_a_row, reverts.opponent
                    )
                });
                let message =
                    format!("not reverting {}: {}{}", describe(&findings), hold.advice(), detail.unwrap_or_default());
                (What::Held(hold), findings, message)
            }
            _ => return,
        };
        let told = sha256(&message)[..12].to_owned();
        if told != notes.drift.told {
            notes.drift.told = told;
            self.announce(verdict, notes, what, findings, message);
        }
    }

    /// Warns that a pause is about to end on an open drift, or says when to.
    fn warn_of_expiry(&mut self, verdict: &Verdict, notes: &mut Notes) -> Option<Timestamp> {
        let pauses = notes.memory.pause.iter().chain(self.world.namespaces.pause(&verdict.key.namespace, verdict.now));
        let until = pauses.map(|pause| pause.until).max().filter(|_| verdict.mode == Mode::Revert)?;
        let findings: Vec<_> = notes.drift.announced().map(|field| field.finding.clone()).collect();
        let at = PAUSE_WARNING.before(until);
        if at <= verdict.now && !findings.is_empty() && notes.warned_of.replace(until) != Some(until) {
            let message = format!(
                "the pause ends at {until:.0} with drift open: {}{}",
                describe(&findings),
                how_to_pause(verdict)
            );
            self.announce(verdict, notes, What::PauseExpiring, findings, message);
        }
        Some(at)
    }

    /// The next write to make, if one is due and `max_per_minute` allows it.
    pub fn next_order(&mut self, now: Timestamp) -> Option<Order> {
        while self.queue.recent.pop_front_if(|at| MINUTE.after(*at) <= now).is_some() {}
        while self.queue.next_opening(self.config(), now).is_none() {
            let key = self.queue.line.pop_front()?;
            // Judged once more, the order rests on this very moment; the object keeps its place if nothing changed.
            let verdict = self.queue.members.contains(&key).then(|| self.judge(&key, None, now)).flatten();
            let (Some(verdict), true) = (verdict, self.queue.members.remove(&key)) else { continue };
            let tracked = self.objects.get(&key)?;
            let decision =
                tracked.notes.as_ref().map(|notes| self.decide(&verdict, tracked, notes, Initiative::Automatic));
            let due = decision.filter(|decision| decision.due.is_some_and(|due| due <= now));
            let order = self.order(&verdict, due.map(|decision| decision.fields).unwrap_or_default())?;
            let attempt = &mut self.objects.get_mut(&key)?.notes().attempt;
            attempt.is_in_flight = true;
            if order.plan.is_some() {
                attempt.based_on = Some(order.based_on);
                self.queue.recent.push_back(now);
            }
            return Some(order);
        }
        None
    }

    /// The order that restores `fields`.
    pub(super) fn order(&self, verdict: &Verdict, fields: Vec<Field>) -> Option<Order> {
        let Verdict { key, live, good, assessment, now, .. } = verdict;
        let (tracked, blank) = (self.objects.get(key)?, Notes::default());
        let notes = tracked.notes.as_deref().unwrap_or(&blank);
        let mut premises: Vec<_> = assessment.readings.premises().collect();
        premises.extend(assessment.resolved.release.clone().map(Premise::Release));

        let findings: Vec<_> = fields.iter().map(|field| &field.finding).collect();
        let is_missing = tracked.presence != Presence::Present;
        let plan = (!findings.is_empty()).then(|| {
            if !is_missing {
                return Plan::patch(live, &assessment.shape, good.as_ref(), &findings);
            }
            premises.push(Premise::Namespace(Arc::clone(&key.namespace)));
            let had = notes.drift.fields.iter().map(|field| &field.finding);
            let had: Vec<_> =
                had.filter(|f| !f.path.is_missing() && f.matched && f.expected_known && !f.report_only).collect();
            Plan::recreate(live, &assessment.shape, good.as_ref(), &had)
        });
        let earlier =
            good.as_ref().or(is_missing.then_some(live)).map(|version| &version.object.metadata.managed_fields);
        let authors = assessment.baseline.as_ref().map(|baseline| baseline.authors.clone());
        Some(Order {
            key: key.clone(),
            heirs: Heirs { earlier: earlier.cloned().unwrap_or_default(), authors: authors.unwrap_or_default() },
            is_partial: !is_missing && fields.len() < notes.drift.fields.len(),
            drift_id: notes.drift.id.clone(),
            intent: verdict.intent().map(|intent| intent.document.clone()).unwrap_or_default(),
            prefixes: self.world.config.audit.annotation_prefixes.clone(),
            based_on: live.object.revision(),
            issued: *now,
            fields,
            premises,
            plan,
        })
    }

    pub(super) fn on_outcome(&mut self, order: &Order, outcome: Outcome, now: Timestamp) {
        let Some(tracked) = self.objects.get_mut(&order.key) else { return };
        let Notes { attempt, memory, .. } = tracked.notes();
        attempt.is_in_flight = false;
        let findings: Vec<Finding> = order.fields.iter().map(|field| field.finding.clone()).collect();
        let changes = describe(&findings);
        let mut said = Vec::new();
        let failure = match outcome {
            Outcome::Written(result, revision) => {
                attempt.awaited = revision;
                let left = order.unrestored(&result);
                if left.len() < findings.len() {
                    let drifted = order.fields.iter().map(Field::since).min().unwrap_or(now);
                    let heads: BTreeSet<_> = findings.iter().map(|finding| finding.path.head().to_string()).collect();
                    let (fields, opponent) = (Vec::from_iter(heads).join(","), findings[0].actor_name());
                    memory.reverts = Some(Reverts::after(memory.reverts.as_ref(), drifted, now, fields, opponent));
                    let is_partial = order.is_partial || !left.is_empty();
                    let rest = if is_partial { "; other drift remains" } else { "" };
                    said.push((What::Reverted { is_partial }, format!("reverted {changes}{rest}")));
                }
                let rewritten =
                    left.first().map(|path| format!("the server accepted the patch, but admission rewrote {path}"));
                rewritten.map(|reason| (reason, Span::seconds(5), Span::seconds(600)))
            }
            Outcome::Superseded => {
                attempt.retry_at = Some(Span::seconds(1).after(now));
                None
            }
            Outcome::Refused(reason) => Some((reason, Span::seconds(5), Span::seconds(600))),
            Outcome::Unreachable(reason) => Some((reason, Span::seconds(1), Span::seconds(30))),
        };
        if said.is_empty() {
            // What wrote nothing uses none of the budget, so one object's failures do not hold up the others.
            let index = self.queue.recent.iter().rposition(|at| *at == order.issued).filter(|_| order.plan.is_some());
            index.map(|index| self.queue.recent.remove(index));
            attempt.based_on = None;
        } else {
            attempt.failures = 0;
        }
        if let Some((reason, first, longest)) = failure {
            attempt.retry_at = Some(first.doubled(attempt.failures, longest).after(now));
            attempt.failures += 1;
            let is_repeat = std::mem::replace(&mut attempt.last_failure, reason.clone()) == reason;
            let task =
                if findings.is_empty() { "hand back field ownership".to_owned() } else { format!("revert {changes}") };
            said.push((What::RevertFailed { is_repeat }, format!("could not {task}: {reason}")));
        }

        let Some(verdict) = self.judge(&order.key, None, now) else { return };
        // The watch may have closed the drift before the answer came.
        let mut notes = Notes::default();
        notes.drift.id.clone_from(&order.drift_id);
        for (what, message) in said {
            let advice = if matches!(what, What::Reverted { .. }) { how_to_pause(&verdict) } else { String::new() };
            self.announce(&verdict, &notes, what, findings.clone(), format!("{message}{advice}"));
        }
    }
}
