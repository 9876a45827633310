//! Answers a judgement's lookups of owners from the view, and keeps a list of what was read.

use std::cell::RefCell;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;

use super::dependents::Dependency;
use super::dirty::ScanPosition;
use super::view::{ClusterView, Owner, OwnerPart};
use crate::drift::{Field, OwnerState, Write};
use crate::intent::OwnerChange;
use crate::intent::profile::{Catalog, Lookup};
use crate::kinds::Key;
use crate::model::{OwnerReference, OwnerVersion, Reference};
use crate::watch::{Health, Topic, WatchRequest};

/// So many changes of its owners' metadata within `settle` are taken for periodic updates, such as a heartbeat.
const BUSY_METADATA_CHANGES: usize = 3;

/// What one judgement has read, and what it could not.
#[derive(Default)]
pub struct Readings {
    /// Each readable reference in order, the owner first, with its version or `None` if it does not exist.
    pub versions: Vec<(Reference, Option<OwnerVersion>)>,
    pub dependencies: Vec<Dependency>,
    /// The changes of any of their specs within `settle`.
    pub changes: Vec<OwnerChange>,
    /// The same for changes that moved no generation. They explain a removal, but are too common to hold a revert.
    pub metadata_changes: Vec<OwnerChange>,
    /// Changes with each of `metadata_changes`; `None` if no owner was found.
    pub metadata_digest: Option<u32>,
    pub is_stale: bool,
    /// The first object that a profile asked for and whose kind cannot be read.
    pub unreadable: Option<Reference>,
    /// Some kind has yet to be listed.
    pub is_incomplete: bool,
    /// The watches of those kinds that have not even been asked for.
    pub requests: Vec<WatchRequest>,
}

impl Readings {
    pub fn owner(&self) -> Option<&Reference> {
        self.versions.first().map(|(reference, _)| reference)
    }

    /// The sum of the generations, which moves when the spec of anything that was read does.
    pub fn generation(&self) -> i64 {
        self.versions.iter().filter_map(|(_, version)| version.as_ref()).map(|version| version.generation).sum()
    }

    /// The digest to store. An owner with a heartbeat in its metadata would have its children's records rewritten
    /// without end.
    pub fn steady_metadata_digest(&self) -> Option<u32> {
        self.metadata_digest.filter(|_| self.metadata_changes.len() < BUSY_METADATA_CHANGES)
    }

    /// Whether an owner has just changed, and after `write`. A heartbeat in its metadata is no such change.
    pub fn has_just_changed_after(&self, write: &Write) -> bool {
        self.changes_after(write).next().is_some()
    }

    fn changes_after(&self, write: &Write) -> impl Iterator<Item = &OwnerChange> {
        let of_metadata = if self.steady_metadata_digest().is_some() { &self.metadata_changes[..] } else { &[] };
        self.changes.iter().chain(of_metadata).filter(|change| change.is_after(write.provenance.version))
    }

    /// Whether an owner has changed while the field was drifted. Only the latest changes can be put in order with the
    /// edit and with `end`, the resource version that ended it. So for an older drift the generation has to tell.
    pub fn has_changed_during(&self, Field { finding, gap, .. }: &Field, end: Option<u64>) -> bool {
        let has_moved_on = matches!(finding.write.owner, OwnerState::Generation(then) if then != self.generation());
        self.changes_after(&finding.write).any(|change| !change.is_after(end)) || (*gap && has_moved_on)
    }

    fn depend_on(&mut self, reference: &Reference, namespace: &str) {
        let dependency = Dependency::on(&reference.kind, namespace, &reference.name);
        if !self.dependencies.contains(&dependency) {
            self.dependencies.push(dependency);
        }
    }
}

pub struct Reader<'a> {
    view: &'a ClusterView,
    now: Timestamp,
    /// Profiles look objects up through a shared reference.
    pub readings: RefCell<Readings>,
    found: RefCell<Vec<&'a Owner>>,
}

impl<'a> Reader<'a> {
    pub fn new(view: &'a ClusterView, now: Timestamp) -> Self {
        Self { view, now, readings: RefCell::default(), found: RefCell::default() }
    }

    /// Finds an object, or says why its kind cannot be read. `version` is the API version that a reference names.
    pub fn read(&self, reference: &Reference, version: Option<&str>) -> Result<Option<&'a Owner>, String> {
        let (view, mut readings) = (self.view, self.readings.borrow_mut());
        let id =
            view.watches().id(Topic::Related(Arc::new(reference.kind.clone())), &reference.namespace.as_str().into());
        if !view.watches().is_running(&id) {
            let request = view.watch_request(id, version);
            if !view.watches().should_start(&request) {
                return Err("too many owner kinds are watched already".to_owned());
            }
            readings.requests.push(request);
            readings.is_incomplete = true;
            return Err(Health::Starting.to_string());
        }
        readings.is_incomplete |= !view.watches().is_settled(&id);
        if let Some(watch) = view.watches().get(&id) {
            // A kind that may not be read never has been, but one whose list fails may hide a change.
            readings.is_stale |= watch.is_stale() || matches!(watch.health(), Health::Stale(_));
            // No dependency is needed, because every object is judged again when a watch gains content.
            if !watch.has_content() {
                return Err(watch.health().to_string());
            }
        }

        // A reference does not say whether its kind is cluster-scoped, so until the owner is found it may be either.
        let namespaces = [reference.namespace.as_str(), ""];
        let found = namespaces
            .into_iter()
            .find_map(|namespace| Some((namespace, view.owners().get(&id, namespace, &reference.name)?)));
        match found {
            Some((namespace, _)) => readings.depend_on(reference, namespace),
            None => namespaces.into_iter().for_each(|namespace| readings.depend_on(reference, namespace)),
        }
        let owner = found.map(|(_, owner)| owner);
        if readings.versions.iter().all(|(read, _)| read != reference) {
            readings.versions.push((reference.clone(), owner.map(|owner| owner.version.clone())));
            if let Some(owner) = owner {
                let recent = |part| owner.changes_within(part, view.config().audit.settle, self.now);
                readings.changes.extend(recent(OwnerPart::Spec));
                readings.metadata_changes.extend(recent(OwnerPart::Metadata));
                readings.metadata_digest = Some(readings.metadata_digest.unwrap_or(0) ^ owner.metadata_digest);
                self.found.borrow_mut().push(owner);
            }
        }
        Ok(owner)
    }

    /// What was read, and the objects that were found.
    pub fn finish(self) -> (Readings, Vec<&'a Owner>) {
        (self.readings.into_inner(), self.found.into_inner())
    }

    /// The children that the profiles say an owner should have, and the controller reference that they would carry.
    pub fn children(&self, reference: &Reference) -> Option<(Vec<Key>, OwnerReference)> {
        let mut profiles = self.view.profiles().iter().filter(|profile| profile.owner.is(&reference.kind)).peekable();
        profiles.peek()?;
        let Lookup::Found(owner) = self.lookup(reference) else { return None };
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let controller = OwnerReference {
            api_version: text(&owner["apiVersion"]),
            kind: reference.kind.kind.clone(),
            name: reference.name.clone(),
            uid: text(&owner["metadata"]["uid"]),
            controller: Some(true),
            block_owner_deletion: None,
        };
        Some((profiles.flat_map(|profile| profile.children(&owner, self, self.view.kinds())).collect(), controller))
    }
}

impl Catalog for Reader<'_> {
    fn lookup(&self, reference: &Reference) -> Lookup {
        match self.read(reference, None) {
            Ok(found) => {
                found.and_then(|owner| owner.body.as_ref()).map_or(Lookup::Absent, |body| Lookup::Found(body.get()))
            }
            Err(reason) => {
                self.readings.borrow_mut().unreadable.get_or_insert_with(|| reference.clone());
                Lookup::Unreadable(reason)
            }
        }
    }
}

/// The first owner after `last` that some profile is about.
pub fn next_profiled_owner(view: &ClusterView, last: Option<&ScanPosition>) -> Option<(Reference, ScanPosition)> {
    view.watches().iter().find_map(|(id, _)| {
        let Topic::Related(kind) = &id.topic else { return None };
        let after = match last {
            Some((last_id, _)) if id < last_id => return None,
            Some((last_id, name)) if id == last_id => Some(name),
            _ => None,
        };
        if !view.profiles().iter().any(|profile| profile.owner.is(kind)) {
            return None;
        }
        let name = view.owners().names_after(id, after).next()?;
        Some((Reference::new(kind, &name.0, &name.1), (id.clone(), name.clone())))
    })
}
