//! One judgement of one object: assess it, move its drift on, and decide what is to be done.

use std::rc::Rc;

use jiff::Timestamp;

use super::assess::Assessment;
use super::attribution::Attribution;
use super::feeds::Topic;
use super::notice::{Notice, What, describe};
use super::tracked::{Notes, Presence, Tracked, Witness};
use super::{Engine, Purpose};
use crate::compare::{Change, Version};
use crate::config::Ignored;
use crate::intent::helm::{ReleaseId, Revision};
use crate::intent::{Intent, Problem};
use crate::ledger::{Clock, Field, Observation, Sighting, Transition};
use crate::model::span::elapsed;
use crate::model::text::printable;
use crate::model::{Cause, Finding, Hold, Key, Mode, Object, Resolution, Source, sha256};
use crate::records::RecordKind;
use crate::revert::{Pause, handback};

/// All that one judgement found, for whoever acts on it next.
pub struct Verdict {
    pub key: Key,
    pub live: Rc<Version>,
    pub good: Option<Version>,
    pub assessment: Assessment,
    pub mode: Mode,
    pub ignored: Vec<(Finding, Ignored)>,
    pub now: Timestamp,
}

impl Verdict {
    pub fn intent(&self) -> Option<&Intent> {
        self.assessment.resolved.intent.as_ref()
    }
}

impl Engine {
    /// Judges the latest version of an object; `parsed` saves unpacking it. Gives nothing if it has to wait.
    pub(super) fn judge(&mut self, key: &Key, parsed: Option<Object>, now: Timestamp) -> Option<Verdict> {
        let feeds = &self.world.feeds;
        let is_present = self.objects.get(key)?.presence == Presence::Present;
        let absence_is_known = || feeds.is_settled(&feeds.id(Topic::Objects(key.kind), &key.namespace));
        if self.world.purpose == Purpose::Records || !feeds.are_settled_for(key) || !(is_present || absence_is_known())
        {
            self.waiting.insert(key.clone());
            return None;
        }
        let mut tracked = std::mem::take(self.objects.get_mut(key)?);
        let live = Rc::new(Version::new(key.kind, parsed.unwrap_or_else(|| tracked.object())));
        let verdict = self.weigh(key, &mut tracked, live, now);
        match &verdict {
            Some(verdict) => self.conclude(verdict, tracked),
            None => {
                self.waiting.insert(key.clone());
                self.objects.insert(key.clone(), tracked);
            }
        }
        verdict
    }

    fn weigh(&mut self, key: &Key, tracked: &mut Tracked, live: Rc<Version>, now: Timestamp) -> Option<Verdict> {
        let before = tracked.before.as_ref().map(|before| Version::new(key.kind, before.get()));
        let change = before.as_ref().map(|before| Change::new(before, &live, tracked.witness == Witness::OneWrite));
        let mut assessment = self.world.assess(key, tracked, &live, change.as_ref(), now);
        for wanted in assessment.readings.wanted.drain(..) {
            self.world.feeds.want(wanted);
        }
        if assessment.readings.must_wait {
            return None;
        }
        self.qualify(key, tracked, &live, &mut assessment);

        let is_selected = |label: &dyn Fn(&str) -> Option<_>| self.world.config.watch.selector.matches(label);
        let is_selected = is_selected(&|name| live.object.label(name))
            || is_selected(&|name| assessment.shape["metadata"]["labels"][name].as_str());
        let least = if self.world.purpose == Purpose::Daemon { Mode::Off } else { Mode::Audit };
        let mode = if is_selected { self.world.mode(&key.namespace).0.max(least) } else { Mode::Off };
        let is_eventful =
            tracked.notes.is_some() || tracked.presence != Presence::Present || !assessment.differences.is_empty();
        let good = tracked.good.as_ref().filter(|_| is_eventful).map(|good| Version::new(key.kind, good.get()));
        let mut verdict =
            Verdict { key: key.clone(), live: Rc::clone(&live), good, assessment, mode, ignored: Vec::new(), now };

        let mut notes = tracked.notes.take().unwrap_or_default();
        let (transitions, ignored) = self.observe(&verdict, tracked, &mut notes, change.as_ref());
        let pause = remembered_pause(&verdict, change.as_ref(), notes.memory.pause.as_ref());
        verdict.ignored = ignored;
        self.record(&verdict, &mut notes, &transitions, pause);
        tracked.notes = Some(notes);
        Some(verdict)
    }

    /// Adds what only the engine as a whole knows to what the sources said.
    fn qualify(&self, key: &Key, tracked: &Tracked, live: &Version, assessment: &mut Assessment) {
        let resolved = &mut assessment.resolved;
        let bad_baseline =
            tracked.notes.as_ref().and_then(|notes| notes.bad_records[RecordKind::Baseline as usize].clone());
        if let Some(message) =
            bad_baseline.filter(|_| resolved.intent.as_ref().is_none_or(|i| i.source >= Source::Profile))
        {
            resolved.problems.push(Problem { source: Source::Baseline, message });
            resolved.hold = Some(Hold::IntentUnreadable);
        }
        let Some(intent) = resolved.intent.as_mut().filter(|_| tracked.presence == Presence::NeverSeen) else { return };
        // Once another tool has taken over any object of a release, what the release lacks was that tool's to prune.
        let release = ReleaseId::of(&live.object).filter(|_| intent.source == Source::Helm);
        let mut siblings = release.iter().flat_map(|id| self.world.releases.revisions(id)).flat_map(Revision::keys);
        let has_left = |other: &Tracked| other.presence == Presence::Present && other.source > Some(Source::Helm);
        intent.must_exist &= !siblings.any(|sibling| sibling != key && self.objects.get(sibling).is_some_and(has_left));
    }

    /// Tells the ledger what is drifted now.
    fn observe(
        &self,
        verdict: &Verdict,
        tracked: &Tracked,
        notes: &mut Notes,
        change: Option<&Change<'_>>,
    ) -> (Vec<Transition>, Vec<(Finding, Ignored)>) {
        let Verdict { key, live, assessment, now, .. } = verdict;
        let world = &self.world;
        let is_ours = change.is_some() && notes.attempt.based_on.take().is_some();
        let has_history = tracked.is_judged && tracked.source.is_some() && tracked.witness != Witness::Restart;
        let has_history =
            has_history && (change.is_some() || notes.drift.field(&crate::model::Path::missing()).is_none());
        let (witness, good) = (tracked.witness, verdict.good.as_ref());
        let attribution = Attribution { world, assessment, live, change, witness, good, notes, has_history, now: *now };

        let is_listed = world.feeds.knows(Topic::Objects(key.kind), &key.namespace);
        let sightings = match (verdict.intent(), tracked.presence) {
            (_, Presence::Present) if live.object.metadata.deletion_timestamp.is_some() => None,
            (intent, Presence::Present) => Some(intent.map(|intent| attribution.sightings(intent)).unwrap_or_default()),
            (Some(intent), presence) if intent.must_exist && is_listed => {
                let absence = attribution.absence(intent, presence);
                let earlier = notes.drift.fields.iter().filter(|field| !field.finding.path.is_missing());
                let earlier = earlier.map(|field| Sighting { finding: field.finding.clone(), wait: absence.wait });
                Some(earlier.collect::<Vec<_>>().into_iter().chain([absence]).collect())
            }
            _ => None,
        };

        let mut ignored = Vec::new();
        let sightings = sightings.map(|mut sightings: Vec<Sighting>| {
            sightings.retain_mut(|Sighting { finding, .. }| {
                let off = || Ignored { reason: "it is not audited".to_owned(), report: false, until: None };
                let rule = world.rules.find(key, live, finding, &world.roles, *now);
                let rule = if verdict.mode == Mode::Off { Some(off()) } else { rule };
                finding.report_only = rule.as_ref().is_some_and(|rule| rule.report);
                let is_shown = rule.is_none() || finding.report_only;
                ignored.extend(rule.map(|rule| (finding.clone(), rule)));
                is_shown
            });
            sightings
        });

        let mut drift = notes.drift.clone();
        if drift.fields.is_empty() {
            let seed = format!("{key} {} {}", live.object.metadata.uid, live.object.metadata.resource_version);
            drift.id = if sightings.as_ref().is_some_and(|s| !s.is_empty()) {
                sha256(&seed)[..12].to_owned()
            } else {
                String::new()
            };
            drift.preexisting = true;
        }
        drift.owner_kind.clone_from(&assessment.owner_kind);
        let is_absent = tracked.presence != Presence::Present;
        let ending =
            |finding: &Finding| if is_absent { Resolution::Adopted } else { attribution.ending(finding, is_ours) };
        let observation = sightings.map_or(Observation::Absent, |sightings| Observation::Judged(sightings, &ending));
        let clock = Clock { now: *now, heal_deadline: world.config.audit.heal_deadline, is_speaking: self.is_leading };
        let transitions = drift.observe(observation, &clock);
        drift.preexisting &=
            drift.fields.iter().all(|field| field.finding.changed_at.is_none_or(|at| at < world.installed));
        drift.preexisting &=
            !change.is_some_and(|change| drift.fields.iter().any(|field| change.touches(&field.finding.path)));
        notes.drift = drift;
        (transitions, ignored)
    }

    /// Keeps and announces what has changed.
    fn record(&mut self, verdict: &Verdict, notes: &mut Notes, transitions: &[Transition], pause: Option<Pause>) {
        notes.ignored = verdict.ignored.iter().filter(|(_, rule)| !rule.report).map(|(f, _)| f.clone()).collect();
        notes.drift.hint = hint(verdict, &notes.drift.fields);
        if let Some((what, message)) = What::of_pause(notes.memory.pause.as_ref(), pause.as_ref()) {
            self.announce(verdict, notes, what, Vec::new(), message);
        }
        notes.memory.pause = pause;
        let problems = &verdict.assessment.resolved.problems;
        // A broken manifest is named once, where it is read.
        for problem in problems.iter().filter(|p| p.source != Source::Manifest && !notes.problems.contains(p)) {
            self.announce(verdict, notes, What::Unreadable, Vec::new(), problem.message.clone());
        }
        notes.problems.clone_from(problems);
        for transition in transitions {
            notes.memory.history.count(transition, verdict.now);
            notes.memory.owner_kind.clone_from(&notes.drift.owner_kind);
            self.announce_transition(verdict, notes, transition);
        }
    }

    fn announce_transition(&mut self, verdict: &Verdict, notes: &Notes, transition: &Transition) {
        let (Transition::Detected(fields) | Transition::Gap(fields) | Transition::Resolved(_, fields)) = transition;
        let findings: Vec<_> = fields.iter().map(|field| field.finding.clone()).collect();
        let changes = describe(&findings);
        let (what, message) = match transition {
            Transition::Detected(_) if findings.iter().all(|finding| finding.cause == Cause::Unapplied) => {
                (What::Detected, format!("the intent has not been applied: {changes}"))
            }
            Transition::Detected(_) => (What::Detected, format!("drifted: {changes}{}", how_to_pause(verdict))),
            Transition::Gap(_) => {
                let owner = printable(notes.drift.owner_kind.as_deref().unwrap_or_default());
                let hint = notes.drift.hint.as_ref().map(|hint| format!(". Hint: {hint}")).unwrap_or_default();
                let deadline = self.world.config.audit.heal_deadline;
                (
                    What::Gap,
                    format!("the controller of its {owner} has not healed this within {deadline}: {changes}{hint}"),
                )
            }
            Transition::Resolved(resolution, _) => {
                let since = fields.iter().map(Field::since).min().unwrap_or(verdict.now);
                let seconds = verdict.now.duration_since(since).as_secs_f64().max(0.0);
                (
                    What::Resolved { resolution: *resolution, seconds },
                    format!("{resolution} after {}: {changes}", elapsed(seconds)),
                )
            }
        };
        self.announce(verdict, notes, what, findings, message);
    }

    pub(super) fn announce(
        &mut self,
        verdict: &Verdict,
        notes: &Notes,
        what: What,
        findings: Vec<Finding>,
        message: String,
    ) {
        if self.is_leading {
            let Key { namespace, name, kind } = verdict.key.clone();
            self.notices.push(Notice {
                is_homeless: self.world.is_going_away(&namespace),
                uid: verdict.live.object.metadata.uid.clone(),
                drift_id: Some(notes.drift.id.clone()).filter(|id| !id.is_empty()),
                owner_kind: verdict.assessment.owner_kind.clone(),
                kind: Some(kind),
                what,
                namespace,
                name,
                findings,
                message,
            });
        }
    }

    /// Stores the verdict, and arranges whatever follows from it.
    fn conclude(&mut self, verdict: &Verdict, mut tracked: Tracked) {
        let Verdict { key, live, assessment, now, .. } = verdict;
        let mut notes = tracked.notes.take().unwrap_or_default();
        let is_present = tracked.presence == Presence::Present;
        let is_in_sync =
            is_present && notes.drift.fields.is_empty() && (verdict.mode != Mode::Off || notes.ignored.is_empty());
        // Until our fields are handed back, the earlier version is what says to whom.
        if is_in_sync && (tracked.good.is_none() || !handback::is_owed(&live.object)) {
            tracked.good.clone_from(&tracked.last);
        }
        (tracked.before, tracked.witness, tracked.is_judged) = (None, Witness::OneWrite, true);
        tracked.baseline = assessment.baseline.clone().map(Box::new);
        tracked.source = verdict.intent().map(|intent| intent.source);
        tracked.reads = assessment.readings.marks.as_slice().into();
        tracked.owner_generation = assessment.readings.generation();

        if notes.drift.fields.is_empty() {
            notes.drift = crate::ledger::Drift::default();
            notes.memory.reverts.take_if(|reverts| reverts.shown_until() <= *now);
        }
        let planned = self.arrange_revert(verdict, &tracked, &mut notes);
        let expiries = verdict.ignored.iter().filter_map(|(_, rule)| rule.until);
        let memory = [
            notes.memory.pause.as_ref().map(|pause| pause.until),
            notes.memory.reverts.as_ref().map(|r| r.shown_until()),
        ];
        let deadlines = notes.drift.deadlines(self.world.config.audit.heal_deadline);
        let alarm =
            deadlines.chain(expiries).chain(memory.into_iter().flatten()).chain(planned).filter(|at| at > now).min();
        if let Some(earlier) = std::mem::replace(&mut notes.alarm, alarm) {
            self.alarms.remove(&(earlier, key.clone()));
        }

        let is_over =
            !is_present && notes.drift.fields.is_empty() && !verdict.intent().is_some_and(|intent| intent.must_exist);
        let is_learned = matches!(tracked.source, Some(Source::Baseline | Source::Profile));
        let is_fragile = key.kind.is_fragile(&verdict.good.as_ref().unwrap_or(live).shape["spec"]);
        let is_worth_keeping = is_learned || is_fragile || notes.memory != crate::records::Memory::default();
        let is_kept =
            tracked.source.is_some() && tracked.presence != Presence::NeverSeen && is_worth_keeping && !is_over;
        // Switching a namespace off writes nothing and loses nothing.
        let has_record = tracked.slots[RecordKind::Baseline as usize].revision != 0;
        tracked.needs_record = is_kept && (verdict.mode != Mode::Off || has_record);
        tracked.notes = (*notes != Notes::default()).then_some(notes);

        self.mark_unsaved(key, &tracked, verdict.mode == Mode::Off && !is_over);
        if is_over && tracked.slots.iter().all(|slot| slot.revision == 0 && !slot.is_writing) {
            self.objects.remove(key);
        } else {
            self.alarms.extend(alarm.map(|at| (at, key.clone())));
            self.objects.insert(key.clone(), tracked);
        }
    }
}

/// The object's pause. An owner that rewrites the object drops the annotation, and the pause must outlive that.
fn remembered_pause(verdict: &Verdict, change: Option<&Change<'_>>, earlier: Option<&Pause>) -> Option<Pause> {
    let assessment = &verdict.assessment;
    let is_lifted = change.is_some_and(|change| {
        let is_author = |name: &str| assessment.baseline.as_ref().is_some_and(|baseline| baseline.is_author(name));
        // A bare removal names no writer, so on a controller's child it may always be the controller's.
        Pause::read(&change.before.object).is_some()
            && assessment.owner_kind.is_none()
            && !change.movers.iter().any(|entry| is_author(&entry.manager))
    });
    let remembered = || earlier.filter(|pause| !is_lifted && !pause.is_invalid()).cloned();
    Pause::read(&verdict.live.object).or_else(remembered).filter(|pause| verdict.now < pause.until)
}

pub fn how_to_pause(verdict: &Verdict) -> String {
    if verdict.mode != Mode::Revert {
        return String::new();
    }
    format!(". To keep a change for a while: driftwarden pause {} --for 2h --reason TEXT", verdict.key.argument())
}

/// Why a controller may be leaving this drift in place.
fn hint(verdict: &Verdict, fields: &[Field]) -> Option<String> {
    let intent = verdict.intent().filter(|_| !fields.is_empty() && verdict.assessment.owner_kind.is_some())?;
    let (kind, live) = (verdict.key.kind, &verdict.live);
    let is_undeclared = |path: &_| kind.get(&intent.document, path).is_none() || intent.unknown.contains(path);
    let stuck = kind.pinned(&live.shape["spec"]).into_iter().find(is_undeclared).map(|path| {
        format!("its owner may be stuck: {path} is set, immutable and not declared, so an update that omits it fails")
    });
    let generation = verdict.assessment.readings.generation();
    let may_be_adopted =
        |field: &Field| field.finding.source == Source::Baseline && field.finding.owner_generation != generation;
    let adopted = fields.iter().any(may_be_adopted).then(|| {
        format!(
            "its owner has changed too; if it wants this value, run `driftwarden accept {}`",
            verdict.key.argument()
        )
    });
    stuck.into_iter().chain(adopted).reduce(|first, second| format!("{first}; {second}"))
}
