//! Walks the `fieldsV1` tree of a `managedFields` entry.
//!
//! A *route* is the keys down to one owned member: `f:name` for a field, `k:{...}` or `v:...` for a list item, and `.`
//! for a map or an item itself, apart from what is in it.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use crate::model::Path;

pub type Route = Vec<String>;

/// The route of each member that `fields` owns.
pub fn routes(fields: &Value) -> Vec<Route> {
    let mut found = Vec::new();
    for (step, child) in fields.as_object().into_iter().flatten() {
        let below = if is_leaf(child) { vec![Route::new()] } else { routes(child) };
        found.extend(below.into_iter().map(|rest| [vec![step.clone()], rest].concat()));
    }
    found
}

fn is_leaf(node: &Value) -> bool {
    node.as_object().is_none_or(Map::is_empty)
}

pub fn tree<'a>(routes: impl IntoIterator<Item = &'a Route>) -> Value {
    let mut tree = json!({});
    for route in routes {
        let mut node = &mut tree;
        for step in route {
            node = &mut node[step];
            if node.is_null() {
                *node = json!({});
            }
        }
    }
    tree
}

/// Whether `fields` owns the member at `route` itself, and not only something inside it.
pub fn has(fields: &Value, route: &[String]) -> bool {
    let node = route.iter().filter(|step| *step != ".").try_fold(fields, |node, step| node.get(step));
    node.is_some_and(|node| is_leaf(node) || node.get(".").is_some())
}

/// The path of a route that names only fields.
pub fn path(route: &[String]) -> Option<Path> {
    let names: Option<Vec<_>> = route.iter().map(|step| step.strip_prefix("f:")).collect();
    Some(Path::of(&names?))
}

/// A list's items, by the values of the fields that a step names.
type Items<'a> = HashMap<Vec<Option<&'a Value>>, &'a Value>;

/// Finds the values at many routes in one whole object, and searches each list once.
pub struct Values<'a> {
    object: &'a Value,
    /// By the route of the list and the names of those fields. There are none for a list of scalars.
    lists: RefCell<HashMap<(Route, Vec<String>), Items<'a>>>,
}

impl<'a> Values<'a> {
    pub fn of(object: &'a Value) -> Self {
        Self { object, lists: RefCell::default() }
    }

    pub fn get(&self, route: &[String]) -> Option<&'a Value> {
        route.iter().enumerate().try_fold(self.object, |value, (depth, step)| match step.strip_prefix("f:") {
            Some(name) => value.get(name),
            None if step == "." => Some(value),
            None => self.item(&route[..depth], value, step),
        })
    }

    fn item(&self, route: &[String], list: &'a Value, step: &str) -> Option<&'a Value> {
        let (prefix, identity) = step.split_once(':')?;
        let identity: Value = serde_json::from_str(identity).ok()?;
        let names = identity.as_object().filter(|_| prefix == "k").into_iter().flat_map(Map::keys);
        let names: Vec<_> = names.cloned().collect();
        let mut lists = self.lists.borrow_mut();
        let items = lists.entry((route.to_vec(), names.clone())).or_insert_with(|| {
            list.as_array().into_iter().flatten().rev().map(|item| (key(item, &names), item)).collect()
        });
        let items: &HashMap<Vec<Option<&Value>>, &'a Value> = items;
        items.get(&key(&identity, &names)).copied()
    }
}

fn key<'a>(item: &'a Value, names: &[String]) -> Vec<Option<&'a Value>> {
    if names.is_empty() { vec![Some(item)] } else { names.iter().map(|name| item.get(name)).collect() }
}

/// The part of `value` that, when applied, gives its manager exactly `fields`. List items are taken whole.
pub fn extract(value: &Value, fields: &Value) -> Value {
    let steps = fields.as_object().into_iter().flatten();
    match value {
        Value::Object(_) => {
            // A null keeps the claim on a field that the server has dropped.
            let member = |name| value.get(name).unwrap_or(&Value::Null);
            let owned = steps.filter_map(|(step, below)| Some((step.strip_prefix("f:")?, below)));
            owned.map(|(name, below)| (name, extract(member(name), below))).collect()
        }
        Value::Array(items) if !is_leaf(fields) => {
            let values = Values::of(value);
            let owned: HashSet<_> = steps.filter_map(|(step, _)| values.item(&[], value, step)).collect();
            items.iter().filter(|item| owned.contains(item)).cloned().collect()
        }
        whole => whole.clone(),
    }
}
