//! The state that the daemon and every command share. It does no I/O and reads no clock.
//!
//! A driver gives it [`Input`]s, calls [`Engine::step`] while work is left, and collects what it wants done: watches
//! to start, journal entries to publish, and reverts and records to write. `docs/architecture.md` follows one edit.

mod arrivals;
mod attempt;
mod commit;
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
mod requesters;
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
mod writes;

use jiff::{SignedDuration, Timestamp};

pub use forecast::{Forecast, Proposal};
pub use gauges::Gauges;
pub use item::Name;
pub use judgement::Judgement;
pub use query::{Inspection, Query, Status};
pub use view::Scope;

use self::context::Context;
use self::dependents::Dependents;
use self::dirty::{DirtySet, Work};
use self::fan_out::FanOut;
use self::objects::{ObjectState, ObjectTable};
use self::record_sync::RecordSync;
use self::revert_queue::RevertQueue;
use self::timers::Timers;
use self::unanswered::Unanswered;
use self::view::{Changes, ClusterView, Received};
use crate::config::Config;
use crate::drift::Replica;
use crate::intent::manifest::Manifest;
use crate::intent::profile::Profile;
use crate::journal::{Entry, Outbox};
use crate::kinds::{Key, Kind, Kinds};
use crate::records::{RecordKind, WriteResult};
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
        self.spread(Changes::of(affected), now);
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
                let changes = Changes::of(affected.collect());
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

    pub fn take_journal(&mut self) -> Vec<Entry> {
        self.journal.take()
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
}

#[cfg(test)]
mod tests;
