//! Gives restored fields back to their earlier manager.
//!
//! A revert leaves them owned by us, and the next server-side apply that changes one would fail with a conflict.
//! No single request can both change a field and give it to an Apply entry, so this is a second write. Our entry
//! in `managedFields` shows that it is still to be made, so whoever finds one makes it, also after a crash.
//!
//! The server gives some fields to whoever updates the object, changed or not, and so to that second write too.
//! Those take a [`Transfer`].

pub mod fields;
mod owners;

use serde_json::{Value, json};

pub use owners::PreviousOwners;

use crate::compare::Snapshot;
use crate::model::{MANAGER, ManagedFieldsEntry, Object, Path};
use fields::{Route, Values};
use owners::{is_current, others};

pub fn is_owed(object: &Object) -> bool {
    object.writers().any(|entry| entry.manager == MANAGER)
}

fn our_routes(live: &Snapshot) -> Vec<Route> {
    let ours = live.object.writers().filter(|entry| entry.manager == MANAGER);
    ours.flat_map(|entry| fields::routes(entry.fields())).collect()
}

/// The merge patch that rewrites `managedFields` on exactly the version `live`; `None` if they are in order.
pub fn patch(live: &Snapshot, previous_owners: &PreviousOwners) -> Option<Value> {
    let stored = [json!(live.object), json!(previous_owners.earlier.as_ref().map(|earlier| &earlier.object))];
    let stored = stored.each_ref().map(Values::of);
    let is_updater =
        |entry: &ManagedFieldsEntry| !entry.is_apply() && entry.subresource.is_empty() && is_current(entry, live);

    let mut returned = our_routes(live);
    let mut entries: Vec<_> = others(live).map(|entry| (entry, fields::routes(entry.fields()))).collect();
    for (entry, routes) in entries.iter_mut().filter(|(entry, _)| is_updater(entry)) {
        if previous_owners.is_up_to_date(entry, live) {
            returned.extend(routes.extract_if(.., |route| previous_owners.is_stray_claim(entry, route, live, &stored)));
        }
    }
    for (heir, route) in returned.iter().flat_map(|route| previous_owners.heirs(live, route)) {
        match entries.iter_mut().find(|(entry, _)| entry.is(heir)) {
            Some((_, routes)) => routes.push(route),
            None => entries.push((heir, vec![route])),
        }
    }
    let mut leftovers = 0;
    for (_, routes) in entries.iter_mut().filter(|(entry, _)| is_updater(entry)) {
        leftovers += routes.extract_if(.., |route| is_leftover(route, live, &stored[0])).count();
    }
    // A revert that only removes something leaves no entry of ours, but may leave an editor's claims.
    if !is_owed(&live.object) && returned.is_empty() && leftovers == 0 {
        return None;
    }

    Some(patch_of_entries(&live.object, &entries))
}

/// The merge patch that gives exactly the version `live` these `managedFields`.
pub fn patch_of_entries(live: &Object, entries: &[(&ManagedFieldsEntry, Vec<Route>)]) -> Value {
    let mut rewritten: Vec<_> = entries.iter().filter(|(_, routes)| !routes.is_empty()).map(encode).collect();
    if rewritten.is_empty() {
        // An empty list would mean "no change".
        rewritten.push(json!({}));
    }
    json!({"metadata": {"resourceVersion": live.metadata.resource_version, "managedFields": rewritten}})
}

fn encode((entry, routes): &(&ManagedFieldsEntry, Vec<Route>)) -> Value {
    let mut encoded = json!(entry);
    encoded["fieldsType"] = "FieldsV1".into();
    encoded["fieldsV1"] = fields::tree(routes);
    encoded
}

/// An updater keeps its claim on fields that the server has since dropped, and that claim conflicts too.
fn is_leftover(route: &Route, live: &Snapshot, stored: &Values<'_>) -> bool {
    // The claim on a field that a feature gate drops is all that tells it from one that somebody removed.
    let is_gated = live.kind.gated_fields().iter().any(|gated| fields::path(route) == Some(Path::of(gated.fields)));
    route.first().is_some_and(|step| step != "f:metadata" && step != "f:status")
        && stored.get(route).is_none()
        && !is_gated
}

/// A write in the name of the manager that is to get a field which no update of ours can give away.
#[derive(Debug)]
pub struct Transfer {
    pub manager: String,
    /// For a manager that applies: all that it owns and that field, as they are, for a forced server-side apply.
    /// Any other manager gets the field by sending [`patch`].
    pub configuration: Option<Value>,
}

impl Transfer {
    /// `None` unless such a field is all that we still own.
    pub fn of(live: &Snapshot, previous_owners: &PreviousOwners) -> Option<Self> {
        let (kind, spec) = (live.kind, &live.normalized["spec"]);
        let path = kind.taken_by_any_update(spec)?;
        let mut routes = our_routes(live);
        if routes != [live.normalized.route(&path)] {
            return None;
        }
        let Some(heir) = previous_owners.heir_of_taken(live, &path) else {
            return Some(Self { manager: others(live).next()?.manager.clone(), configuration: None });
        };
        let present = others(live).find(|entry| entry.is(heir));
        let applies = heir.is_apply() && is_current(present.unwrap_or(heir), live);
        let configuration = applies.then(|| {
            routes.extend(present.iter().flat_map(|entry| fields::routes(entry.fields())));
            configuration(live, &routes)
        });
        Some(Self { manager: heir.manager.clone(), configuration })
    }

    /// Whether `result` is `before` with nothing changed but the owners.
    pub fn is_harmless(before: &Object, result: &Object) -> bool {
        let content = |object: &Object| {
            (object.document(), object.metadata.owner_references.clone(), object.metadata.finalizers.clone())
        };
        content(before) == content(result)
    }
}

fn configuration(live: &Snapshot, routes: &[Route]) -> Value {
    let mut configuration = fields::extract(&json!(live.object), &fields::tree(routes));
    live.kind.respell_taken(&mut configuration["spec"]);
    // The uid keeps the apply from creating an object that has just been deleted.
    let metadata = &live.object.metadata;
    let identity = json!({
        "apiVersion": live.kind.names().api_version,
        "kind": live.kind.names().kind,
        "metadata": {"name": metadata.name, "uid": metadata.uid, "resourceVersion": metadata.resource_version},
    });
    json_patch::merge(&mut configuration, &identity);
    configuration
}

#[cfg(test)]
mod tests;
