//! Gives each field the owners that it had before an edit, so that the next server-side apply meets no conflict.

use serde_json::{Value, json};

use super::MANAGER;
use crate::model::{ManagedFieldsEntry, Object};
use crate::revert::handback::fields::{self, Route, Values};
use crate::revert::handback::patch_of_entries;

fn claims<'a>(object: &'a Object, without: &'a str) -> impl Iterator<Item = (&'a ManagedFieldsEntry, Vec<Route>)> {
    let entries = object.metadata.managed_fields.iter().filter(move |entry| entry.manager != without);
    entries.map(|entry| (entry, fields::routes(entry.fields())))
}

/// The merge patch that takes the probe out of `managedFields`. What is as it was goes to those who had it, and what
/// others have changed stays with them.
pub fn restoring_owners(original: &Object, live: &Object) -> Value {
    let stored = [json!(original), json!(live)];
    let [then, now] = stored.each_ref().map(Values::of);
    let is_as_it_was = |route: &Route| match (then.get(route), now.get(route)) {
        // An object is read without its status, so nothing is known of that.
        _ if route.first().is_some_and(|step| step == "f:status") => false,
        (Some(_), Some(_)) if route.last().is_some_and(|step| step == ".") => true,
        (then, now) => then == now,
    };
    let mut entries = Vec::from_iter(claims(original, MANAGER).filter(|(entry, _)| entry.subresource != "status"));
    entries.iter_mut().for_each(|(_, routes)| routes.retain(is_as_it_was));
    for (entry, mut routes) in claims(live, MANAGER) {
        let earlier = entries.iter_mut().find(|(earlier, _)| earlier.is(entry));
        // An apply that shares a value changes nothing, and is still meant.
        if entry.subresource != "status" && !(entry.is_apply() && earlier.is_none()) {
            routes.retain(|route| !is_as_it_was(route));
        }
        match earlier {
            Some(_) if routes.is_empty() => {}
            Some(earlier) => *earlier = (entry, [&earlier.1[..], &routes].concat()),
            None => entries.push((entry, routes)),
        }
    }
    patch_of_entries(live, &entries)
}

/// The merge patch that drops one manager's entry; `None` if it has none.
pub fn without_manager(live: &Object, manager: &str) -> Option<Value> {
    let others = Vec::from_iter(claims(live, manager));
    (others.len() < live.metadata.managed_fields.len()).then(|| patch_of_entries(live, &others))
}
