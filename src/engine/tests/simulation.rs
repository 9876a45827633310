//! Connects an engine to the simulated server, as the daemon does to a real one. No other file here calls the engine.

mod writer;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

pub use writer::{Request, Response};

use super::server::{Event, NAMESPACE, Resource, Server, name_of, version_of};
use super::spec::Spec;
use crate::config::Config;
use crate::drift::{Exposure, Finding};
use crate::engine::{Engine, Input, Scope, Status};
use crate::fixtures::{SERVICE, at};
use crate::intent::manifest::{self, Item};
use crate::intent::profile;
use crate::journal::{self, Fact, wording};
use crate::kinds::Key;
use crate::model::{Hold, Path, Resolution};
use crate::records::{self, RecordKind, WriteResult};
use crate::watch::{Health, Topic, WatchEvent, WatchId};

/// What the tests read of a line of the audit trail.
#[derive(Debug)]
pub struct Entry {
    /// As in the log.
    pub event: &'static str,
    pub name: String,
    pub drift_id: Option<String>,
    /// The last step of each field's path.
    pub fields: Vec<String>,
    pub hold: Option<Hold>,
    pub resolution: Option<Resolution>,
    pub message: String,
}

impl From<journal::Entry> for Entry {
    fn from(entry: journal::Entry) -> Self {
        Self {
            event: wording::names(&entry.fact).event,
            name: entry.subject.name.to_string(),
            drift_id: entry.drift_id.as_ref().map(|id| id.0.clone()),
            fields: entry.findings.iter().map(leaf).collect(),
            hold: entry.fact.hold(),
            resolution: if let Fact::Resolved { resolution, .. } = entry.fact { Some(resolution) } else { None },
            message: wording::message(&entry),
        }
    }
}

fn leaf(finding: &Finding) -> String {
    finding.path.leaf().to_owned()
}

/// What `check` would say of one Service.
#[derive(Debug, Default)]
pub struct Report {
    pub is_missing: bool,
    pub is_unknown: bool,
    /// The last step of each drifted field's path, and when it changed.
    pub fields: Vec<(String, Option<Timestamp>)>,
}

struct Watch {
    id: WatchId,
    /// How many of the server's events have been delivered, or replaced by a list.
    position: usize,
    is_stale: bool,
}

pub struct Simulation {
    pub server: Server,
    pub journal: Vec<Entry>,
    pub reverts: usize,
    pub is_leading: bool,
    /// How much of the work that an input leaves is done at once. The rest is done before time passes.
    pub budget: usize,
    engine: Engine,
    clock_readings: Cell<i64>,
    /// How many seconds the engine's clock is ahead of the server's.
    clock_error: i64,
    config: Config,
    /// The text of a profile file that the next restart reads.
    pub profiles: Option<&'static str>,
    manifests: BTreeMap<String, Spec>,
    watches: BTreeMap<Resource, Watch>,
}

fn key(name: &str) -> Key {
    Key::new(SERVICE, NAMESPACE, name)
}

fn resource_of(topic: &Topic) -> Option<Resource> {
    match topic {
        Topic::Objects(kind) => (*kind == SERVICE).then_some(Resource::Services),
        Topic::Namespaces => Some(Resource::Namespaces),
        Topic::Pauses | Topic::Autoscalers => None,
        Topic::Releases => Some(Resource::Secrets),
        Topic::Related(_) => Some(Resource::Owners),
        Topic::Records(RecordKind::Baseline) => Some(Resource::Baselines),
        Topic::Records(RecordKind::Drift) => Some(Resource::Drifts),
    }
}

impl Simulation {
    /// Starts a leader, and gives it a second.
    pub fn new(config: &str, server: Server) -> Self {
        let config = Config::parse(config).unwrap();
        let mut simulation = Self {
            engine: Engine::new(config.clone(), Vec::new(), Scope::default(), server.now()),
            clock_readings: Cell::new(0),
            clock_error: 0,
            journal: Vec::new(),
            reverts: 0,
            is_leading: false,
            budget: usize::MAX,
            manifests: BTreeMap::new(),
            watches: BTreeMap::new(),
            server,
            config,
            profiles: None,
        };
        simulation.set_leading(true);
        simulation.run_for(1);
        simulation
    }

    /// Replaces the engine by a new leader, which has only what the server and the manifests hold.
    pub fn restart(&mut self) {
        let profiles = self.profiles.map(|text| profile::parse(text).unwrap()).unwrap_or_default();
        self.engine = Engine::new(self.config.clone(), profiles, Scope::default(), self.now());
        self.watches.clear();
        for (name, spec) in self.manifests.clone() {
            self.engine.apply(manifest_input(&name, Some(spec)), self.now());
        }
        self.set_leading(true);
    }

    /// The server's second, and a nanosecond more each time, as no two readings of a real clock are the same.
    fn now(&self) -> Timestamp {
        self.clock_readings.update(|readings| readings + 1);
        self.server.now()
            + SignedDuration::from_secs(self.clock_error)
            + SignedDuration::from_nanos(self.clock_readings.get())
    }

    pub fn step_clock(&mut self, seconds: i64) {
        self.clock_error += seconds;
        self.apply(Input::ClockStep(SignedDuration::from_secs(seconds)));
    }

    fn apply(&mut self, input: Input) {
        self.engine.apply(input, self.now());
        self.engine.step(self.budget, self.now());
        self.follow_up();
    }

    /// Does all the work that inputs and timers have left.
    pub fn finish_work(&mut self) {
        loop {
            self.engine.step(usize::MAX, self.now());
            self.follow_up();
            // The lists of new watches may have left more.
            if !self.engine.step(0, self.now()) {
                return;
            }
        }
    }

    /// Collects what the engine has to say, and starts the watches that it wants.
    fn follow_up(&mut self) {
        self.journal.extend(self.engine.take_journal().into_iter().map(Entry::from));
        for wanted in self.engine.take_watch_requests() {
            match resource_of(&wanted.id.topic) {
                Some(Resource::Owners) if self.server.forbids_owners => {
                    self.apply(Input::Watch(wanted.id, WatchEvent::Failed(Health::Forbidden)));
                }
                Some(resource) => {
                    self.watches.insert(resource, Watch { id: wanted.id, position: 0, is_stale: false });
                    self.relist(resource);
                }
                None => self.list(&wanted.id, Vec::new()),
            }
        }
    }

    fn list(&mut self, id: &WatchId, items: Vec<WatchEvent>) {
        for event in [WatchEvent::Listing].into_iter().chain(items).chain([WatchEvent::Listed]) {
            self.apply(Input::Watch(id.clone(), event));
        }
    }

    pub fn set_leading(&mut self, is_leading: bool) {
        self.is_leading = is_leading;
        self.apply(Input::Leading(is_leading));
    }

    pub fn set_manifest(&mut self, name: &str, spec: Option<Spec>) {
        match spec {
            Some(spec) => self.manifests.insert(name.to_owned(), spec),
            None => self.manifests.remove(name),
        };
        self.apply(manifest_input(name, spec));
    }

    /// Stops a watch until the next list.
    pub fn break_watch(&mut self, resource: Resource) {
        let Some(watch) = self.watches.get_mut(&resource) else { return };
        watch.is_stale = true;
        let id = watch.id.clone();
        self.apply(Input::Watch(id, WatchEvent::Failed(Health::Stale("cut".to_owned()))));
    }

    /// Loses the events that were on their way.
    pub fn relist(&mut self, resource: Resource) {
        let Some(watch) = self.watches.get_mut(&resource) else { return };
        (watch.position, watch.is_stale) = (self.server.events(resource).len(), false);
        let id = watch.id.clone();
        let items = self.server.list(resource).map(|item| WatchEvent::Put(item.to_string().into())).collect();
        self.list(&id, items);
    }

    pub fn is_stale(&self, resource: Resource) -> bool {
        self.watches.get(&resource).is_some_and(|watch| watch.is_stale)
    }

    /// The events that have yet to reach the engine.
    pub fn backlog(&self, resource: Resource) -> &[Event] {
        self.watches.get(&resource).map_or(&[], |watch| &self.server.events(resource)[watch.position..])
    }

    /// The latest event of an object that has reached the engine.
    pub fn delivered(&self, resource: Resource, name: &str) -> Option<&Event> {
        let events = &self.server.events(resource)[..self.watches.get(&resource)?.position];
        events.iter().rfind(|event| name_of(&event.object) == name)
    }

    /// Delivers the next event of a watch, and says whether there was one.
    pub fn deliver(&mut self, resource: Resource) -> bool {
        let Some(watch) = self.watches.get_mut(&resource).filter(|watch| !watch.is_stale) else { return false };
        let Some(event) = self.server.events(resource).get(watch.position) else { return false };
        watch.position += 1;
        let json = event.object.to_string().into();
        let event = if event.is_deletion { WatchEvent::Deleted(json) } else { WatchEvent::Put(json) };
        let id = watch.id.clone();
        self.apply(Input::Watch(id, event));
        true
    }

    pub fn deliver_all(&mut self) {
        for resource in Resource::ALL {
            while self.deliver(resource) {}
        }
    }

    pub fn save_records(&mut self) {
        while self.engine.has_record_to_write(&|_, _| true) {
            let Some(write) = self.engine.next_record(&|_, _| true, self.now()) else { continue };
            let (resource, name) = (resource_of(&Topic::Records(write.kind)).unwrap(), records::name(&write.key));
            let result = match write.object {
                Some(record) => WriteResult::Written(version_of(&self.server.put(resource, &name, record))),
                None => {
                    self.server.delete(resource, &name);
                    WriteResult::Deleted
                }
            };
            self.apply(Input::Stored(write.kind, write.key, result));
        }
        self.follow_up();
    }

    pub fn next_request(&mut self) -> Option<Request> {
        let request = self.engine.next_revert(self.now());
        self.follow_up();
        request.map(Request)
    }

    pub fn answer(&mut self, Response(request, outcome): Response) {
        self.apply(Input::Reverted(Box::new(request), outcome));
    }

    /// Moves the clock on and does nothing else.
    pub fn skip(&mut self, seconds: i64) {
        self.finish_work();
        self.server.second += seconds;
        self.finish_work();
    }

    /// Moves the clock on to the engine's next timer, and no further than the second `end`.
    pub fn skip_to_timer(&mut self, end: i64) {
        let timer =
            self.engine.next_timer(self.now()).map_or(end, |due| due.duration_since(at(self.clock_error)).as_secs());
        self.skip(timer.clamp(self.server.second + 1, end) - self.server.second);
    }

    /// Lets time pass with everything working.
    pub fn run_for(&mut self, seconds: i64) {
        let end = self.server.second + seconds;
        loop {
            self.deliver_all();
            if let Some(request) = self.next_request() {
                let response = self.send(request, true);
                self.answer(response);
                continue;
            }
            self.save_records();
            if self.server.second == end {
                return;
            }
            self.skip_to_timer(end);
        }
    }

    pub fn report(&self, name: &str) -> Report {
        let Some(inspection) = self.engine.query().inspection(&key(name)) else { return Report::default() };
        Report {
            is_missing: inspection.status == Status::Missing,
            is_unknown: inspection.status == Status::Unknown,
            fields: inspection.findings.iter().map(|finding| (leaf(finding), finding.write.at)).collect(),
        }
    }

    /// The Services whose drift shows in the metrics.
    pub fn drifted(&self) -> Vec<String> {
        self.engine.query().gauges(self.now()).drifts.iter().map(|(key, _)| key.name.to_string()).collect()
    }

    /// Each exposure in the metrics: its field's last step, its cause, and its age unless it predates the install.
    pub fn exposures(&self) -> Vec<String> {
        let gauges = self.engine.query().gauges(self.now());
        let drifted = gauges.drifts.iter().flat_map(|(_, drift)| drift.announced());
        let drifted = drifted.filter_map(|field| Some((&field.finding.path, field.exposure?)));
        let undeclared =
            gauges.undeclared.iter().flat_map(|(_, it)| &it.exposures).map(|(change, it)| (&change.path, *it));
        let describe = |(path, exposure): (&Path, Exposure)| {
            let age = self.now().duration_since(exposure.since).as_secs();
            let age = if exposure.predates_install { "old".to_owned() } else { format!("{age}s") };
            format!("{} {} {age}", path.leaf(), exposure.cause)
        };
        drifted.chain(undeclared).map(describe).collect()
    }

    pub fn waiting_reverts(&self) -> usize {
        self.engine.query().gauges(self.now()).waiting_reverts
    }

    pub fn may_revert_to_a_manifest(&self) -> bool {
        self.engine.query().may_revert_to_a_manifest()
    }

    /// Whether no revert, record or timer is left.
    pub fn is_idle(&self) -> bool {
        let gauges = self.engine.query().gauges(self.now());
        (gauges.waiting_reverts, gauges.unsaved_records) == (0, 0) && self.engine.next_timer(self.now()).is_none()
    }
}

fn manifest_input(name: &str, spec: Option<Spec>) -> Input {
    let manifest = spec.map(|spec| {
        let text = spec.manifest(name).to_string();
        match manifest::read(
            &Arc::from("service.json"),
            &crate::decode::split(&text)[0],
            NAMESPACE,
            &Default::default(),
        )
        .unwrap()
        .pop()
        {
            Some(Item::Whole(_, manifest)) => manifest,
            other => panic!("{other:?} is no whole Service"),
        }
    });
    Input::Manifests(vec![(key(name), manifest)])
}
