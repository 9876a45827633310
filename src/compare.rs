//! Intent and a live object in, differences out. No I/O.

mod snapshot;
mod watched;

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

pub use snapshot::Snapshot;
pub use watched::{DEFAULT_ANNOTATION_PREFIXES, DEFAULT_LABEL_PREFIXES, Watched};

use crate::kinds::{Indexed, Kind, Node};
use crate::model::{Difference, Path, Step};

/// Every place where two normalized documents disagree, whether or not that is drift.
pub fn differences(kind: Kind, expected: &Value, actual: &Value) -> Vec<Difference> {
    let mut found = Vec::new();
    for mut path in members(&[expected, actual]) {
        let name = path.text(0);
        walk(kind.schema().member(name), expected.get(name), actual.get(name), &mut path, &mut found);
    }
    found
}

/// The paths of the top-level members that any of the documents has.
pub fn members(documents: &[&Value]) -> BTreeSet<Path> {
    documents.iter().filter_map(|document| document.as_object()).flatten().map(|(name, _)| Path::member(name)).collect()
}

fn walk(node: &Node, expected: Option<&Value>, actual: Option<&Value>, at: &mut Path, found: &mut Vec<Difference>) {
    if expected == actual {
        return;
    }
    let has_parts = match node {
        Node::Map(_) => true,
        Node::Keyed(..) => {
            !expected.into_iter().chain(actual).any(|list| node.has_duplicate_keys(list))
                && !expected.zip(actual).is_some_and(|(a, b)| node.is_reordered(a, b))
        }
        Node::Struct(_) => expected.is_some() && actual.is_some(),
        Node::Open(_) => expected.is_some_and(Value::is_object) && actual.is_some_and(Value::is_object),
        _ => false,
    };
    if !has_parts {
        if !expected.zip(actual).is_some_and(|(a, b)| node.same(a, b)) {
            found.push(Difference { path: at.clone(), expected: expected.cloned(), actual: actual.cloned() });
        }
        return;
    }
    let mut parts: BTreeMap<Step, [Option<&Value>; 2]> = BTreeMap::new();
    for (side, value) in [expected, actual].into_iter().enumerate() {
        for (step, part) in value.map(|value| node.parts(value)).unwrap_or_default() {
            parts.entry(step).or_default()[side] = Some(part);
        }
    }
    for (step, [expected, actual]) in parts {
        let member = node.member(step.text());
        at.push(step);
        walk(member, expected, actual, at, found);
        at.pop();
    }
}

/// The paths of the values in a normalized document that are compared as a whole.
pub fn leaves(kind: Kind, normalized: &Value) -> Vec<Path> {
    leaves_under(kind, &Indexed::new(kind, normalized), Vec::from_iter(members(&[normalized])))
}

fn leaves_under(kind: Kind, normalized: &Indexed<impl Borrow<Value>>, mut pending: Vec<Path>) -> Vec<Path> {
    let mut leaves = Vec::new();
    while let Some(path) = pending.pop() {
        match (kind.node(&path), normalized.at(&path)) {
            // An empty struct is a value, as in `emptyDir: {}`.
            (Node::Struct(_) | Node::Open(_), Some(value)) if value.as_object().is_none_or(|it| it.is_empty()) => {
                leaves.push(path)
            }
            (node @ (Node::Struct(_) | Node::Open(_) | Node::Map(_) | Node::Keyed(..)), Some(value))
                if !node.has_duplicate_keys(value) =>
            {
                pending.extend(node.parts(value).into_iter().map(|(step, _)| path.child(step)));
            }
            (_, value) => leaves.extend(value.map(|_| path)),
        }
    }
    leaves
}

/// What a source declared for an object.
pub struct Declared<'a> {
    /// As written, which tells a declared value from a default.
    pub document: &'a Value,
    pub normalized: &'a Value,
}

/// The differences that count as drift. An added label or annotation counts only if it is `watched`.
pub fn drift(declared: &Declared<'_>, live: &Snapshot, watched: &Watched) -> Vec<Difference> {
    let kind = live.kind;
    let mut found = differences(kind, declared.normalized, &live.normalized);
    let (as_written, normalized) = (Indexed::new(kind, declared.document), Indexed::new(kind, declared.normalized));
    found.retain(|difference| {
        let Difference { path, expected, actual } = difference;
        // The server chooses such a value once, so one that somebody asked for is not explained by another field.
        let is_asked_for = || as_written.at(path).is_some() || !live.owners(path).is_empty();
        let counts = if path.is_in_body() {
            (kind.is_kept_when_omitted(path) && expected.is_some() && actual.is_some() && is_asked_for())
                || !kind.is_side_effect(difference, declared.normalized, &live.normalized)
        } else {
            expected.is_some() || watched.contains(path)
        };
        if !counts {
            return false;
        }
        // The intent of a discovered kind has taken in what the server put into its body.
        if actual.is_none() || (kind.is_discovered() && path.is_in_body()) {
            return true;
        }
        // Where a name has gone to another item, the default under it is that item's. Nor did admission add an item
        // that is a declared one under a new name, or a value that came along with it.
        let is_item = matches!(path.steps().last(), Some(Step::Item(_)));
        let came_along = || {
            let items = kind.get(declared.normalized, &path.head()).and_then(Value::as_array);
            items.into_iter().flatten().any(|item| item.get(path.leaf()) == actual.as_ref())
        };
        let is_another_items =
            || live.normalized.has_renamed(path, &normalized) && (expected.is_some() || is_item || came_along());
        as_written.at(path).is_some() || !live.came_from_the_server(path) || is_another_items()
    });
    found
}

/// The difference that an edit of `path` to `edited` still makes, where the server keeps a value that an update omits.
/// Such an update leaves the value with no owner, so [`drift`] takes it for admission's.
pub fn kept_edit(intended: &Indexed, live: &Snapshot, path: &Path, edited: Option<&Value>) -> Option<Difference> {
    let (kind, expected, actual) = (live.kind, intended.at(path), live.get(path));
    let is_kept = kind.is_kept_when_omitted(path) && live.owners(path).is_empty() && kind.same(path, actual, edited);
    let still_differs = is_kept && !kind.same(path, expected, actual);
    still_differs.then(|| Difference { path: path.clone(), expected: expected.cloned(), actual: actual.cloned() })
}

#[cfg(test)]
mod tests;
