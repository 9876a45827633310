//! Says who gets each field that a revert has left with us.

use std::collections::BTreeSet;

use serde_json::Value;

use super::fields::{self, Route, Values};
use crate::compare::Snapshot;
use crate::managers;
use crate::model::{MANAGER, ManagedFieldsEntry, Path};

/// What shows who had the fields.
#[derive(Clone, Debug, Default)]
pub struct PreviousOwners {
    /// The last version that was in sync.
    pub earlier: Option<Snapshot>,
    /// The version that the revert was worked out from.
    pub judged: Option<Snapshot>,
    pub authors: Vec<String>,
    /// The managers in `earlier` that are people's tools.
    pub editors: Vec<String>,
    /// The normalized intent.
    pub intended: Value,
    /// The routes of the fields that the revert leaves different from the intent.
    pub left: BTreeSet<Route>,
}

impl PreviousOwners {
    /// Who gets the member at `route`, each with the route in its own API version.
    pub(super) fn heirs<'a>(&'a self, live: &'a Snapshot, route: &Route) -> Vec<(&'a ManagedFieldsEntry, Route)> {
        let path = fields::path(route).filter(Path::is_in_body);
        let spec = &live.normalized["spec"];
        let in_its_version = |entry: &'a ManagedFieldsEntry| match &path {
            Some(path) if !is_current(entry, live) => {
                let routes = live.normalized.routes(path, &entry.api_version).into_iter();
                routes.filter(|route| fields::has(entry.fields(), route)).map(|route| (entry, route)).collect()
            }
            _ => vec![(entry, route.clone())],
        };
        if let Some(path) = path.as_ref().filter(|path| live.kind.taken_by_any_update(spec).as_ref() == Some(path)) {
            return self.heir_of_taken(live, path).into_iter().flat_map(in_its_version).collect();
        }
        let earlier: Vec<_> = self.earlier.iter().flat_map(others).collect();
        if !earlier.is_empty() {
            let places = earlier.into_iter().flat_map(in_its_version);
            let owners = places.filter(|(entry, route)| fields::has(entry.fields(), route));
            // An editor's share would keep the field alive once its applier has dropped it.
            let (editors, rest): (Vec<_>, Vec<_>) = owners.partition(|(entry, _)| self.is_editor(entry));
            return if rest.is_empty() { editors } else { rest };
        }
        // An apply that leaves out a field it owns removes it, which the server refuses for one that cannot be cleared.
        if path.as_ref().is_some_and(|path| live.kind.unclearable_fields(spec).contains(path)) {
            return Vec::new();
        }
        self.likeliest(live).into_iter().flat_map(in_its_version).collect()
    }

    /// Who gets a field that changes hands with every update. Its owner may be whoever last added a label, and its
    /// value may be drift that the revert has left alone. An applier gets only a value that it has declared.
    pub(super) fn heir_of_taken<'a>(&'a self, live: &'a Snapshot, path: &Path) -> Option<&'a ManagedFieldsEntry> {
        let is_live_value = |value| live.kind.same(path, value, live.get(path));
        let versions = [&self.earlier, &self.judged].into_iter().flatten();
        let owners: Vec<_> = versions
            .filter(|version| is_live_value(version.get(path)))
            .flat_map(|version| version.owners(path))
            .filter(|entry| entry.manager != MANAGER)
            .collect();
        // The write moves its manager's time, so one for a tool that has been replaced would end the takeover.
        let appliers = owners.iter().copied().filter(|entry| entry.is_apply());
        let applier = appliers.max_by_key(|entry| (self.authors.contains(&entry.manager), entry.time));
        let is_declared = is_live_value(live.kind.get(&self.intended, path));
        let deploys = |entry: &ManagedFieldsEntry| self.authors.contains(&entry.manager) || live.is_creator(entry);
        let deployer = self.likeliest(live).filter(|entry| is_declared && deploys(entry));
        let last_updater = others(live).filter(|entry| !entry.is_apply()).max_by_key(|entry| entry.time);
        applier.or(deployer).or(owners.first().copied()).or(last_updater)
    }

    /// Whether neither `updater` nor an author has written since the judgement. If one has, the updater's claim may be
    /// on a value that has become drift.
    pub(super) fn is_up_to_date(&self, updater: &ManagedFieldsEntry, live: &Snapshot) -> bool {
        let Some(judged) = &self.judged else { return true };
        let authors = live.object.writers().filter(|entry| self.authors.contains(&entry.manager));
        !authors.chain([updater]).any(|entry| managers::has_written(entry, judged))
    }

    /// `kubectl apply --server-side` has an editor's name.
    fn is_editor(&self, entry: &ManagedFieldsEntry) -> bool {
        self.editors.contains(&entry.manager) && !entry.is_apply() && !self.authors.contains(&entry.manager)
    }

    /// Whether an updater has come to own the member at `route` only by way of the drift, since it is as it was.
    /// `stored` is `live` and the earlier version, as whole objects.
    pub(super) fn is_stray_claim(
        &self,
        entry: &ManagedFieldsEntry,
        route: &Route,
        live: &Snapshot,
        stored: &[Values<'_>; 2],
    ) -> bool {
        let Some(earlier) = self.earlier.as_ref().filter(|earlier| others(earlier).next().is_some()) else {
            return false;
        };
        let [now, then] = stored.each_ref().map(|object| object.get(route));
        let is_as_it_was = match fields::path(route) {
            Some(path) => live.kind.same(&path, now, then),
            None if route.last().is_some_and(|step| step == ".") => now.is_some() && then.is_some(),
            None => now == then,
        };
        let owned_it = others(earlier).any(|other| other.is(entry) && fields::has(other.fields(), route));
        // What was in sync then may be drift or a delegate's value now, and would become the author's.
        let is_left = (1..=route.len()).any(|length| self.left.contains(&route[..length]));
        is_as_it_was && !owned_it && !is_left && !self.authors.contains(&entry.manager)
    }

    /// The author, and else whoever applied last.
    fn likeliest<'a>(&self, live: &'a Snapshot) -> Option<&'a ManagedFieldsEntry> {
        let is_author = |entry: &ManagedFieldsEntry| self.authors.contains(&entry.manager);
        // Whoever applies only a label or an annotation would remove the fields with its next apply.
        let is_bystander = |entry: &ManagedFieldsEntry| entry.is_apply() && !entry.owns_body();
        let writers = others(live).filter(|entry| entry.subresource.is_empty());
        let candidates = writers.filter(|entry| is_author(entry) || !is_bystander(entry));
        candidates.max_by_key(|entry| (is_author(entry), managers::is_apply(entry), entry.time))
    }
}

/// Whether the entry names fields as the API version that we read does.
pub(super) fn is_current(entry: &ManagedFieldsEntry, live: &Snapshot) -> bool {
    entry.api_version == live.kind.names().api_version
}

/// Every entry but ours.
pub(super) fn others(version: &Snapshot) -> impl Iterator<Item = &ManagedFieldsEntry> {
    version.object.metadata.managed_fields.iter().filter(|entry| entry.manager != MANAGER)
}
