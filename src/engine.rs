//! The state that the daemon and every command share. It does no I/O and reads no clock.
//!
//! A driver gives it [`Input`]s, calls [`Engine::step`] while work is left, and collects what it wants done: watches
//! to start, journal entries to publish, and reverts and records to write. `docs/architecture.md` follows one edit.

mod arrivals;
mod attempt;
mod compare;
mod context;
mod decide;
mod dependents;
mod dirty;
mod exceptions;
mod exposures;
mod fair_queue;
mod fan_out;
mod forecast;
mod gauges;
mod item;
mod judge;
mod judgement;
mod key_queue;
mod lagging;
mod objects;
mod outcome;
mod probing;
mod query;
mod reader;
mod record_sync;
mod requests;
mod resting;
mod revert_queue;
mod timers;
mod track;
mod unanswered;
mod undeclared;
mod unread;
mod versions;
mod view;
mod wipe;

use jiff::{SignedDuration, Timestamp};

pub use forecast::{Forecast, Proposal};
pub use gauges::Gauges;
pub use item::Name;
pub use judgement::Judgement;
pub use query::{Inspection, Query, Status};
pub use view::Scope;

use self::attempt::Attempt;
use self::context::Context;
use self::dependents::Dependents;
use self::dirty::{DirtySet, Work};
use self::fan_out::FanOut;
use self::judge::NotReady;
use self::objects::{ObjectState, ObjectTable, Retention};
use self::record_sync::{MayWrite, RecordSync};
use self::revert_queue::RevertQueue;
use self::timers::Timers;
use self::unanswered::Unanswered;
use self::view::{Changes, ClusterView, Received};
use crate::config::Config;
use crate::drift::Replica;
use crate::intent::manifest::Manifest;
use crate::intent::profile::Profile;
use crate::journal::{Numbered, Outbox};
use crate::kinds::{Key, Kind, Kinds};
use crate::model::Object;
use crate::records::{RecordKind, RecordWrite, WriteResult};
use crate::revert::{Outcome, RevertRequest};
use crate::review::{Review, Reviews};
use crate::watch::{Topic, WatchEvent, WatchId, WatchRequest};

/// How many drifted objects a change of their intent judges at once. Any more wait in the dirty set.
const MAX_JUDGED_AT_ONCE: usize = 16;

pub enum Input {
    Watch(WatchId, WatchEvent),
    /// The objects whose manifest has changed or is gone.
    Manifests(Vec<(Key, Option<Manifest>)>),
    /// Whether some manifest has been broken from the start.
    ManifestsUnread(bool),
    /// What discovery has found, after a CRD has been installed, changed or removed.
    Kinds(Kinds),
    Config(Box<Config>),
    /// Whether the configuration file may be half written.
    ConfigSettling(bool),
    /// The time that the engine is given has been set, by this much. It never jumps otherwise.
    ClockStep(SignedDuration),
    /// Whether this process is the one that announces and writes.
    Leading(bool),
    /// It comes before the event of its write, if that is stored at all.
    Review(Review),
    Reverted(Box<RevertRequest>, Outcome),
    Stored(RecordKind, Key, WriteResult),
}

/// A resource version that has gone back.
pub struct Rewind {
    pub watch: WatchId,
    pub from: u64,
    pub to: u64,
}

pub struct Engine {
    view: ClusterView,
    objects: ObjectTable,
    dependents: Dependents,
    dirty: DirtySet,
    timers: Timers,
    reverts: RevertQueue,
    unanswered: Unanswered,
    records: RecordSync,
    reviews: Reviews,
    journal: Outbox,
    replica: Replica,
    rewind: Option<Rewind>,
}

impl Engine {
    pub fn new(config: Config, profiles: Vec<Profile>, scope: Scope, now: Timestamp) -> Self {
        Self::with_view(ClusterView::new(config, profiles, scope, now))
    }

    fn with_view(view: ClusterView) -> Self {
        Self {
            records: RecordSync::new(view.own_namespace()),
            view,
            objects: ObjectTable::default(),
            dependents: Dependents::default(),
            dirty: DirtySet::default(),
            timers: Timers::default(),
            reverts: RevertQueue::default(),
            unanswered: Unanswered::default(),
            reviews: Reviews::default(),
            journal: Outbox::default(),
            replica: Replica::Standby,
            rewind: None,
        }
    }

    /// Set once the cluster has gone back in time. The driver then has to [`restart`](Self::restart) the engine.
    pub fn rewind(&self) -> Option<&Rewind> {
        self.rewind.as_ref()
    }

    /// Forgets all that it knows of the cluster, and asks for every watch again. The driver ends the earlier ones.
    ///
    /// After a restore of etcd, the records are as old as the objects, whereas what is in memory may never have
    /// happened. Judging by that would undo the restore.
    pub fn restart(&mut self, now: Timestamp) {
        let (view, affected) = self.view.restarted(now);
        let (reverts, journal) = (self.reverts.restarted(), std::mem::take(&mut self.journal));
        *self = Self { reverts, journal, replica: self.replica, ..Self::with_view(view) };
        self.spread(Changes { affected, entries: Vec::new() }, now);
    }

    pub fn config(&self) -> &Config {
        self.view.config()
    }

    pub fn query(&self) -> Query<'_> {
        Query { context: self.context() }
    }

    fn context(&self) -> Context<'_> {
        let Self { view, objects, records, reverts, replica, .. } = self;
        Context { view, objects, records, reverts, replica: *replica }
    }

    fn fan_out(&mut self) -> FanOut<'_> {
        let Self { view, objects, dependents, dirty, reverts, records, .. } = self;
        FanOut { view, objects, dependents, dirty, reverts, records }
    }

    /// Takes in one input. An input about one object judges that object at once, or drift that lasts only a moment
    /// would be missed. Other objects that it affects are left to [`step`](Self::step), but for a few.
    pub fn apply(&mut self, input: Input, now: Timestamp) {
        match input {
            // It was on its way when its watch was replaced or ended.
            Input::Watch(WatchId { topic: Topic::Objects(kind), .. }, _) if !self.is_current(kind) => {}
            Input::Watch(id, event) => match self.view.watches_mut().receive(&id, event, now) {
                Received::Item(json, arrival) => self.on_item(&id, &json, arrival, now),
                Received::HealthChange(change) => {
                    self.fan_out().on_health_change(&id, change);
                    if id.topic == Topic::Pauses {
                        self.review_namespaces(now);
                    }
                }
                Received::Rewound { from, to } => self.rewind = Some(Rewind { watch: id, from, to }),
                Received::Nothing => {}
            },
            Input::Manifests(manifests) => {
                let affected =
                    manifests.into_iter().filter_map(|(key, manifest)| self.view.set_manifest(key, manifest));
                let changes = Changes { affected: affected.collect(), entries: Vec::new() };
                self.spread(changes, now);
            }
            Input::Kinds(kinds) => self.on_kinds(kinds, now),
            Input::Config(config) => {
                self.view.configure(*config);
                self.review_namespaces(now);
                self.fan_out().mark_where(|_| true);
            }
            Input::ManifestsUnread(are_unread) => {
                if self.view.set_manifests_unread(are_unread) {
                    self.fan_out().mark_where(|_| true);
                }
            }
            Input::ConfigSettling(is_settling) => {
                self.view.set_config_settling(is_settling);
                self.fan_out().mark_where(|state| state.details().is_some());
            }
            Input::ClockStep(step) => {
                self.view.on_clock_step(step);
                self.reverts.on_clock_step(step);
                self.objects.iter_mut().for_each(|(_, state)| state.on_clock_step(step));
                self.review_namespaces(now);
                self.fan_out().mark_where(|_| true);
            }
            Input::Leading(is_leading) => {
                let replica = if is_leading { Replica::Leader } else { Replica::Standby };
                if std::mem::replace(&mut self.replica, replica) != replica {
                    self.records.withdraw_all();
                    self.review_namespaces(now);
                    self.fan_out().mark_where(|_| true);
                }
            }
            Input::Review(review) => self.reviews.add(review, now),
            Input::Reverted(request, outcome) => {
                let outcome = self.unanswered.on_answer(&request.key, outcome);
                self.on_outcome(&request, outcome, now);
            }
            Input::Stored(kind, key, result) => {
                self.records.on_result(kind, &key, result);
                if self
                    .objects
                    .get(&key)
                    .is_some_and(|state| !state.is_present() || self.records.differs(kind, &key, state))
                {
                    self.judge(&key, None, now);
                }
            }
        }
    }

    /// Does at most `budget` pieces of the work that inputs and timers have left, and says whether more is left.
    pub fn step(&mut self, budget: usize, now: Timestamp) -> bool {
        if self.view.namespaces().next_pause_end().is_some_and(|end| end <= now) {
            self.review_namespaces(now);
        }
        while let Some(key) = self.timers.pop_due(now) {
            self.dirty.mark(&key);
        }
        for _ in 0..budget {
            match self.dirty.next() {
                Some(Work::Judge(key)) => self.judge(&key, None, now),
                Some(Work::FindChildren(owner)) => self.fan_out().find_children(&owner, now),
                Some(Work::ScanOwners(after)) => self.fan_out().scan_owners(after, now),
                None => break,
            }
        }
        !self.dirty.is_empty()
    }

    /// The next moment at which the passing of time alone gives the engine something to do.
    pub fn next_timer(&self, now: Timestamp) -> Option<Timestamp> {
        let opening = self.reverts.next_opening(self.config().revert.max_per_minute, now);
        [self.timers.next(), self.view.namespaces().next_pause_end(), opening].into_iter().flatten().min()
    }

    /// The watches that the driver should start.
    pub fn take_watch_requests(&mut self) -> Vec<WatchRequest> {
        self.view.watches_mut().take_requests()
    }

    /// Whether the driver should end this watch.
    pub fn has_ended(&self, id: &WatchId) -> bool {
        self.view.watches().has_ended(id)
    }

    pub fn take_journal(&mut self) -> Vec<Numbered> {
        self.journal.take()
    }

    /// The next write to an audited object, if one is due and `max_per_minute` allows it.
    pub fn next_revert(&mut self, now: Timestamp) -> Option<RevertRequest> {
        loop {
            let key = self.reverts.front(self.config().revert.max_per_minute, now)?.clone();
            // Judged once more, the request rests on this very moment, whatever else is still dirty.
            let Some(judgement) = self.try_judge(&key, None, now) else {
                self.reverts.withdraw(&key);
                continue;
            };
            let request =
                judgement.write.as_ref().map(|decision| decide::request(self.context(), &judgement, decision));
            self.commit(judgement);
            if let Some(request) = request
                && self.reverts.send(&request)
            {
                self.unanswered.on_sent(&request);
                return Some(request);
            }
            // What made this one lose its turn may apply to the whole queue, which is for `step` to work through.
            if !self.dirty.is_empty() {
                return None;
            }
        }
    }

    /// Keeps the object's records as they are until [`release_records`](Self::release_records) is called as often.
    pub fn hold_records(&mut self, key: &Key) {
        self.records.hold(key);
    }

    pub fn release_records(&mut self, key: &Key) {
        if self.records.release(key)
            && let Some((key, _)) = self.objects.get_with_key(key)
        {
            self.dirty.mark(key);
        }
    }

    pub fn has_record_to_write(&self, may_write: MayWrite<'_>) -> bool {
        self.records.front(may_write).is_some() && self.rewind.is_none() && !self.view.watches().may_be_rewound()
    }

    /// The next record to write. `None` while there is one means that it no longer needed writing.
    pub fn next_record(&mut self, may_write: MayWrite<'_>, now: Timestamp) -> Option<RecordWrite> {
        if !self.has_record_to_write(may_write) {
            return None;
        }
        let (kind, key) = self.records.front(may_write).map(|(kind, key)| (kind, key.clone()))?;
        let published = self.journal.published();
        self.judge_if_dirty(&key, now);
        // What that judgement has to say comes before its records.
        if self.journal.published() > published {
            return None;
        }
        self.records.start_write(kind, &key, self.objects.get(&key)?)
    }

    fn on_outcome(&mut self, request: &RevertRequest, outcome: Outcome, now: Timestamp) {
        let (answer, entries) = outcome::review(self.context(), request, outcome, now);
        self.reverts.on_answer(request, &answer, now);
        if answer.has_restored
            && let Some(state) = self.objects.get_mut(&request.key)
        {
            let activity = state.activity_mut();
            activity.reverts = Some(outcome::count_revert(activity.reverts.as_ref(), request, now));
        }
        self.judge(&request.key, None, now);
        self.journal.publish(entries, self.replica);
    }

    fn is_current(&self, kind: Kind) -> bool {
        self.view.kinds().current(kind).is_some_and(|current| current.has_definition_of(kind))
    }

    fn on_kinds(&mut self, kinds: Kinds, now: Timestamp) {
        for (id, change) in self.view.set_kinds(kinds) {
            self.fan_out().on_health_change(&id, change);
        }
        let keys = self.objects.iter().map(|(key, _)| key.clone());
        for key in Vec::from_iter(keys.filter(|key| !self.is_current(key.kind))) {
            match self.view.kinds().current(key.kind) {
                // Versions of an object in two API versions cannot be compared.
                Some(kind) if kind.names().api_version != key.kind.names().api_version => self.forget(&key),
                Some(kind) => self.dirty.mark(&self.objects.redefine(&key, kind)),
                None => self.dirty.mark(&key),
            }
        }
        self.review_namespaces(now);
    }

    fn review_namespaces(&mut self, now: Timestamp) {
        let changes = self.view.review_namespaces(self.replica, now);
        self.spread(changes, now);
    }

    fn spread(&mut self, Changes { affected, entries }: Changes, now: Timestamp) {
        self.journal.publish(entries, self.replica);
        let mut drifted = Vec::new();
        for affected in affected {
            let marked = self.fan_out().mark(affected);
            drifted
                .extend(marked.into_iter().filter(|key| self.objects.get(key).and_then(ObjectState::drift).is_some()));
        }
        // The new intent may explain an open drift, which would go unnoticed if it changed back before `step` came.
        for key in drifted.iter().take(MAX_JUDGED_AT_ONCE) {
            self.judge_if_dirty(key, now);
        }
    }

    /// What made an object dirty happened before the input at hand, so it is judged first and on its own.
    fn judge_if_dirty(&mut self, key: &Key, now: Timestamp) {
        if self.dirty.contains(key) {
            self.judge(key, None, now);
        }
    }

    fn judge(&mut self, key: &Key, parsed: Option<Object>, now: Timestamp) {
        if let Some(judgement) = self.try_judge(key, parsed, now) {
            self.commit(judgement);
        }
    }

    fn try_judge(&mut self, key: &Key, parsed: Option<Object>, now: Timestamp) -> Option<Judgement> {
        let is_dependent = self.dirty.remove(key);
        let state = self.objects.get_mut(key)?;
        if state.versions.probed_until().is_some_and(|until| until <= now || !probing::may_be_allowed(&self.view, key))
        {
            state.versions.end_probe();
        }
        state.expand_findings();
        let (key, state) = self.objects.get_with_key(key)?;
        match judge::judge(self.context(), key, state, parsed, now) {
            Ok(judgement) => {
                if is_dependent && let Some(owner) = judgement.comparison.readings.owner() {
                    self.dirty.mark_owner(owner.clone());
                }
                let key = key.clone();
                if self.learn_declared_values(&judgement) { self.try_judge(&key, None, now) } else { Some(judgement) }
            }
            Err(NotReady::Unlisted) => None,
            Err(NotReady::Probed(until)) => {
                self.timers.set(key, Some(until));
                None
            }
            Err(NotReady::TooLarge) => {
                self.announce_excess(&key.clone(), now);
                None
            }
            Err(NotReady::Waiting(requests)) => {
                self.dirty.wait(key);
                requests.into_iter().for_each(|request| self.view.watches_mut().request(request));
                None
            }
        }
    }

    /// Returns true if a source has a large value that was not kept. The judgement may then have compared that with
    /// its own digest, and has to be made again.
    fn learn_declared_values(&mut self, judgement: &Judgement) -> bool {
        let state = self.objects.get_mut(&judgement.key).filter(|state| state.versions.large_values().is_some());
        let Some(values) = state.map(|state| state.versions.large_values_mut()) else { return false };
        resting::declared_values(judgement).iter().filter(|text| values.add(text)).count() > 0
    }

    /// Hands each part of a judgement to the part of the engine that keeps it.
    fn commit(&mut self, mut judgement: Judgement) {
        let (key, retention) = (judgement.key.clone(), judgement.retention);
        self.journal.publish(std::mem::take(&mut judgement.entries), self.replica);
        self.dependents.set(&key, &judgement.comparison.readings.dependencies);
        self.reverts.on_judged(&key, judgement.seen(), judgement.write.is_some(), judgement.now);
        judgement.wake_at(self.reverts.attempt(&key).and_then(Attempt::retry_at));
        self.timers.set(&key, judgement.timer);

        let Some(state) = self.objects.get_mut(&key) else { return };
        let has_digests = state.versions.large_values().is_some() && !self.view.keeps_every_value();
        let needed = has_digests.then(|| resting::needed_digests(&judgement));
        judgement.conclude(state);
        if let Some(needed) = needed {
            state.rest(&needed);
        }
        let may_write = self.replica == Replica::Leader && !self.view.is_terminating(&key.namespace);
        for kind in RecordKind::ALL {
            // A stale watch is no reason to wait: each write is conditional, and is retried if it fails.
            let is_writable = may_write && self.view.watches().is_listed(Topic::Records(kind), &key.namespace);
            self.records.review(kind, &key, state, is_writable);
        }
        if retention == Retention::Expired && !self.records.has_any(&key) {
            self.forget(&key);
        }
    }

    fn forget(&mut self, key: &Key) {
        self.objects.remove(key);
        self.dependents.set(key, &[]);
        self.timers.set(key, None);
        self.reverts.forget(key);
        self.unanswered.forget(key);
        self.records.forget(key);
    }
}

#[cfg(test)]
mod tests;
