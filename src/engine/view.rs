//! Everything that an object is judged against: settings, namespaces, manifests, releases and owners.
//!
//! Each change of the view returns what it affects, and judges nothing itself.

mod autoscalers;
mod namespaces;
mod owners;
mod scope;
mod updates;
mod watches;

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

pub use namespaces::Namespaces;
pub use owners::{Owner, OwnerName, OwnerPart, Owners};
pub use scope::Scope;
pub use watches::{Arrival, Extent, HealthChange, Received, Watches};

use self::autoscalers::Autoscalers;
use super::versions::Declarer;
use crate::compare::Watched;
use crate::config::{Config, IgnoreRules};
use crate::intent::helm::{self, ReleaseId, Releases};
use crate::intent::manifest::Manifests;
use crate::intent::profile::{Catalog, Profile};
use crate::intent::{Resolved, Sources};
use crate::journal::Entry;
use crate::kinds::{Key, Kind, Kinds};
use crate::managers::Roles;
use crate::model::duration::shift;
use crate::model::{GroupKind, Mode, Object, Reference, Source, is_name};
use crate::revert::Pause;
use crate::watch::{Topic, WatchId, WatchRequest};

/// What has to be judged again after a change of the view.
pub enum Affected {
    Object(Key),
    /// An object that some source declares, whether or not it has been seen.
    Declared(Key, Option<Declarer>),
    Namespace(Arc<str>),
    /// Whatever has read this object, and the children that it should have.
    Owner(Reference),
}

#[derive(Default)]
pub struct Changes {
    pub affected: Vec<Affected>,
    pub entries: Vec<Entry>,
}

impl Changes {
    pub fn of(affected: Vec<Affected>) -> Self {
        Self { affected, entries: Vec::new() }
    }
}

pub struct ClusterView {
    scope: Scope,
    config: Config,
    roles: Roles,
    ignore_rules: IgnoreRules,
    watched: Watched,
    profiles: Vec<Profile>,
    watches: Watches,
    namespaces: Namespaces,
    manifests: Manifests,
    releases: Releases,
    owners: Owners,
    autoscalers: Autoscalers,
    /// The earliest sign of driftwarden in this cluster: its oldest record, or the start of this process.
    installed_at: Timestamp,
    /// Everything has been listed and judged once, so intent that appears from here on is new.
    has_started: bool,
    is_config_settling: bool,
    has_unread_manifests: bool,
}

impl ClusterView {
    pub fn new(config: Config, profiles: Vec<Profile>, scope: Scope, now: Timestamp) -> Self {
        let ids = scope.watches(&config, &profiles);
        let mut view = Self {
            roles: config.roles(),
            ignore_rules: config.ignore_rules(),
            watched: config.watched(),
            watches: Watches::new(
                !config.watch.namespaces.is_empty(),
                Arc::clone(&scope.own_namespace),
                config.watch.stale_after,
            ),
            namespaces: Namespaces::default(),
            manifests: Manifests::default(),
            releases: Releases::default(),
            owners: Owners::default(),
            autoscalers: Autoscalers::default(),
            installed_at: now,
            has_started: false,
            is_config_settling: false,
            has_unread_manifests: false,
            scope,
            config,
            profiles,
        };
        for id in ids {
            let ends_if_not_served = matches!(id.topic, Topic::Related(_));
            let request = WatchRequest { ends_if_not_served, ..view.watch_request(id, None) };
            view.watches.request(request);
        }
        view
    }

    /// A view with this one's settings and manifests and nothing of the cluster, and the objects that those declare.
    pub fn restarted(&mut self, now: Timestamp) -> (Self, Vec<Affected>) {
        let mut view = Self::new(self.config.clone(), std::mem::take(&mut self.profiles), self.scope.clone(), now);
        (view.is_config_settling, view.has_unread_manifests) = (self.is_config_settling, self.has_unread_manifests);
        view.installed_at = self.installed_at;
        let manifests = self.manifests.take_all();
        let affected = manifests.filter_map(|(key, manifest)| view.set_manifest(key, Some(manifest))).collect();
        (view, affected)
    }

    pub fn config(&self) -> &Config {
        &self.config
    }

    pub fn kinds(&self) -> &Kinds {
        &self.scope.kinds
    }

    pub fn own_namespace(&self) -> &Arc<str> {
        &self.scope.own_namespace
    }

    pub fn is_autoscaled(&self, key: &Key) -> bool {
        self.autoscalers.scales(key)
    }

    /// Takes over what discovery has found, and starts or ends the watches that follow from it. Returns those that end.
    pub fn set_kinds(&mut self, kinds: Kinds) -> Vec<(WatchId, HealthChange)> {
        let earlier = std::mem::replace(&mut self.scope.kinds, kinds);
        let is_new = |id: &WatchId| match id.topic {
            Topic::Objects(kind) => !earlier.current(kind).is_some_and(|known| known.has_definition_of(kind)),
            _ => false,
        };
        let (new, others): (Vec<_>, Vec<_>) =
            self.scope.watches(&self.config, &self.profiles).into_iter().partition(is_new);
        for id in others.into_iter().filter(|id| !matches!(id.topic, Topic::Related(_))) {
            // What releases and records have for a kind was passed over while that kind was unknown.
            if !new.is_empty() && matches!(id.topic, Topic::Releases | Topic::Records(_)) {
                self.watches.list_again(id);
            } else {
                self.watches.request(WatchRequest::new(id));
            }
        }
        new.into_iter().for_each(|id| self.watches.start_after_lists(id));
        let gone = earlier.discovered().iter().filter(|kind| self.scope.kinds.current(**kind).is_none());
        gone.flat_map(|kind| self.watches.end(*kind)).collect()
    }

    pub fn server_minor(&self) -> Option<u32> {
        self.scope.server_minor
    }

    pub fn keeps_every_value(&self) -> bool {
        self.scope.keeps_every_value
    }

    pub fn roles(&self) -> &Roles {
        &self.roles
    }

    pub fn ignore_rules(&self) -> &IgnoreRules {
        &self.ignore_rules
    }

    pub fn watched(&self) -> &Watched {
        &self.watched
    }

    pub fn profiles(&self) -> &[Profile] {
        &self.profiles
    }

    pub fn watches(&self) -> &Watches {
        &self.watches
    }

    pub fn watches_mut(&mut self) -> &mut Watches {
        &mut self.watches
    }

    pub fn namespaces(&self) -> &Namespaces {
        &self.namespaces
    }

    pub fn releases(&self) -> &Releases {
        &self.releases
    }

    pub fn owners(&self) -> &Owners {
        &self.owners
    }

    pub fn installed_at(&self) -> Timestamp {
        self.installed_at
    }

    pub fn has_started(&self) -> bool {
        self.has_started
    }

    pub fn sources<'a>(&'a self, catalog: &'a dyn Catalog) -> Sources<'a> {
        let Self { manifests, releases, profiles, roles, .. } = self;
        Sources { manifests, releases, profiles, catalog, roles }
    }

    pub fn key(&self, kind: Kind, namespace: &str, name: &str) -> Key {
        Key::new(kind, self.namespaces.shared_name(namespace), name)
    }

    /// The mode in force in a namespace, and what decided it.
    pub fn mode(&self, namespace: &str) -> (Mode, &'static str) {
        self.config.mode_of(namespace, self.namespaces.get(namespace).and_then(|known| known.label.as_deref()))
    }

    /// The pauses in force that are not on the object itself: that of its entry in the list, and its namespace's.
    pub fn pauses_around(&self, key: &Key, now: Timestamp) -> [Option<Pause>; 2] {
        let list = self.namespaces.list(&key.namespace);
        let listed = list.and_then(|list| list.on_object(key, self.config.revert.max_pause));
        [listed.filter(|pause| pause.is_in_force(now)), self.namespaces.pause(&key.namespace, &self.config, now)]
    }

    pub fn judging_mode(&self, namespace: &str) -> Mode {
        self.mode(namespace).0.max(self.scope.least_mode)
    }

    /// Whether the namespace is being deleted or is gone, so that nothing can be created in it.
    pub fn is_terminating(&self, namespace: &Arc<str>) -> bool {
        match self.namespaces.get(namespace) {
            Some(known) => known.is_terminating,
            None => !namespace.is_empty() && self.watches.is_listed(Topic::Namespaces, namespace),
        }
    }

    /// How to start a watch. `version` is the API version that an owner reference names.
    pub fn watch_request(&self, id: WatchId, version: Option<&str>) -> WatchRequest {
        let Topic::Related(kind) = &id.topic else { return WatchRequest::new(id) };
        let mut versions = self.profiled_versions(kind).to_vec();
        let is_metadata_only = versions.is_empty();
        versions.extend(version.map(str::to_owned));
        WatchRequest { versions, is_metadata_only, ..WatchRequest::new(id) }
    }

    /// The further watch that would hold the object's Helm release, if it is wanted and has yet to answer.
    pub fn awaited_releases(&self, object: &Object) -> Option<WatchRequest> {
        if !(self.scope.follows_releases && self.scope.reads_cluster_intent && self.config.intent.helm) {
            return None;
        }
        let named = ReleaseId::of(object).filter(|_| object.metadata.namespace.is_empty());
        let namespace =
            helm::flux_namespace(object).or(named.as_ref().map(|id| &*id.namespace)).filter(|name| is_name(name))?;
        let id = self.watches.id(Topic::Releases, &namespace.into());
        (self.watches.get(&id).is_none() || !self.watches.is_settled(&id)).then(|| WatchRequest::new(id))
    }

    /// The API versions in which profiles read a kind; none if no profile does.
    fn profiled_versions(&self, kind: &GroupKind) -> &[String] {
        let mut resources = self.profiles.iter().flat_map(Profile::resources);
        resources.find(|resource| resource.is(kind)).map_or(&[], |resource| &resource.versions)
    }

    pub fn mark_started(&mut self) {
        self.has_started = true;
    }

    pub fn note_record_created(&mut self, at: Timestamp) {
        self.installed_at = self.installed_at.min(at);
    }

    /// Takes over the settings that can change while running.
    pub fn configure(&mut self, config: Config) {
        self.config = self.config.with_rules_of(config);
        (self.roles, self.ignore_rules) = (self.config.roles(), self.config.ignore_rules());
        self.watched = self.config.watched();
    }

    pub fn is_config_settling(&self) -> bool {
        self.is_config_settling
    }

    pub fn set_config_settling(&mut self, is_settling: bool) {
        self.is_config_settling = is_settling;
    }

    /// Whether a manifest that has never been read may declare the object that was `resolved` without it.
    pub fn may_be_declared_unread(&self, resolved: &Resolved) -> bool {
        self.has_unread_manifests && resolved.source() != Some(Source::Manifest)
    }

    /// Returns whether that is a change.
    pub fn set_manifests_unread(&mut self, are_unread: bool) -> bool {
        std::mem::replace(&mut self.has_unread_manifests, are_unread) != are_unread
    }

    pub fn on_clock_step(&mut self, step: SignedDuration) {
        self.watches.on_clock_step(step);
        self.owners.on_clock_step(step);
        shift(&mut self.installed_at, step.min(SignedDuration::ZERO));
    }
}
