//! Turns a declared document into what deploying it stores, where the text alone does not say.
//!
//! A null in a map is dropped by some clients and stored as `""` by others, a variable is filled in, and a field that
//! the server does not support is dropped. The object shows which happened, as long as nobody has changed it since.

use std::cell::LazyCell;

use serde_json::Value;

use super::Intent;
use super::variables::{Template, is_substitution_disabled};
use crate::compare::Snapshot;
use crate::kinds::{GatedField, Node};
use crate::managers::{Classifier, Roles};
use crate::model::{LAST_APPLIED, Path, Source, Step};

/// What shows how a document was stored.
pub struct Deployment<'a> {
    pub live: &'a Snapshot,
    /// Unpacks the last version that was in sync. Most documents never need it.
    pub last_good: &'a dyn Fn() -> Option<Snapshot>,
    pub roles: &'a Roles,
    /// The minor version of Kubernetes, if the server has told it.
    pub server_minor: Option<u32>,
}

impl Deployment<'_> {
    pub fn adjust(&self, intent: &mut Intent) {
        for document in [&mut intent.document].into_iter().chain(&mut intent.upcoming) {
            self.resolve_nulls(document);
            self.drop_unsupported(document);
        }
        // Every other source holds what was sent to the server.
        if intent.source == Source::Manifest && !is_substitution_disabled(&intent.document) {
            self.fill_in_variables(intent);
        }
    }

    /// Whether all who own the value at `path` wrote it after the deploy, and not as one.
    fn is_changed_since(&self, path: &Path) -> bool {
        let classifier = Classifier { roles: self.roles, authors: None, operators: &[], live: self.live };
        let owners = self.live.owners(path);
        !owners.is_empty() && owners.iter().all(|entry| classifier.is_later_change(entry))
    }

    pub(super) fn resolve_nulls(&self, document: &mut Value) {
        let kind = self.live.kind;
        let mut paths = Vec::new();
        if has_null_entry(kind.schema(), document) {
            find_null_entries(kind.schema(), document, &Path::default(), &mut paths);
        }
        let last_good = LazyCell::new(self.last_good);
        let stored = |path| (path, self.is_null_stored(path, || last_good.as_ref()).then(|| "".into()));
        kind.set_all(document, paths.iter().map(stored));
    }

    /// Whether the null at `path` became `""`, and was not dropped.
    fn is_null_stored<'g>(&self, path: &Path, last_good: impl Fn() -> Option<&'g Snapshot>) -> bool {
        let outcome = |version: &Snapshot| match version.get(path) {
            None => Some(false),
            Some(value) if value == "" => Some(true),
            Some(_) => None,
        };
        let now = outcome(self.live);
        let known = if now.is_none() || self.is_changed_since(path) { last_good().and_then(outcome) } else { now };
        // A client-side apply drops it.
        known.unwrap_or_else(|| self.live.object.annotation(LAST_APPLIED).is_none() && now != Some(false))
    }

    fn drop_unsupported(&self, document: &mut Value) {
        let kind = self.live.kind;
        for GatedField { fields, since_minor } in kind.gated_fields() {
            if fields.iter().try_fold(&*document, |value, field| value.get(field)).is_none() {
                continue;
            }
            let path = Path::of(fields);
            if self.live.get(&path).is_none() && self.was_dropped(&path, *since_minor) {
                kind.set(document, &path, None);
            }
        }
    }

    /// Whether the server dropped a field that the object lacks, or else somebody removed it.
    fn was_dropped(&self, path: &Path, since_minor: u32) -> bool {
        // Ownership is recorded before a feature gate drops the field, and a removal would have ended it.
        let is_gated_off = |version: &Snapshot| version.get(path).is_none() && !version.owners(path).is_empty();
        if is_gated_off(self.live) {
            return true;
        }
        let last_good = (self.last_good)();
        match self.server_minor {
            // A server that has never heard of the field leaves no trace of it.
            Some(minor) => minor < since_minor || last_good.as_ref().is_some_and(is_gated_off),
            None => last_good.is_none_or(|good| good.get(path).is_none()),
        }
    }

    fn fill_in_variables(&self, intent: &mut Intent) {
        let Some(Value::Object(annotations)) = intent.document.pointer_mut("/metadata/annotations") else { return };
        let applied = LazyCell::new(|| super::last_applied(self.live, self.roles));
        let last_good = LazyCell::new(self.last_good);
        // The value that was deployed for the template `declared`; `None` if nothing shows it.
        let filled_in = |path: &Path, declared: &Value, template: &Template<'_>| {
            let live = self.live.get(path).filter(|value| template.matches(value));
            if live == Some(declared) || (live.is_some() && !self.is_changed_since(path)) {
                return live.cloned();
            }
            let applied = applied.as_ref().and_then(|document| self.live.kind.get(document, path));
            if let Some(value) = applied.filter(|value| template.matches(value)) {
                return Some(value.clone());
            }
            // The variable may have changed since the last good version, so an earlier value of it is never put back.
            last_good.as_ref()?.get(path).filter(|value| *value == declared || Some(*value) == live).cloned()
        };
        for (key, declared) in annotations {
            let Some(template) = declared.as_str().and_then(Template::parse) else { continue };
            let path = Path::of(&["metadata", "annotations"]).child(Step::Key(key.clone()));
            match filled_in(&path, declared, &template) {
                Some(value) => *declared = value,
                None => intent.unknown.push(path),
            }
        }
    }
}

/// Allocates nothing, unlike [`find_null_entries`], since it runs for every judgement.
fn has_null_entry(node: &Node, value: &Value) -> bool {
    match (node, value) {
        (Node::Map(Node::Text), Value::Object(entries)) => entries.values().any(Value::is_null),
        (Node::Struct(_) | Node::Open([_, ..]) | Node::Map(_), Value::Object(fields)) => {
            fields.iter().any(|(name, value)| has_null_entry(node.member(name), value))
        }
        (Node::Keyed(item, _), Value::Array(items)) => items.iter().any(|value| has_null_entry(item, value)),
        _ => false,
    }
}

fn find_null_entries(node: &Node, value: &Value, at: &Path, found: &mut Vec<Path>) {
    for (step, part) in node.parts(value) {
        if matches!(node, Node::Map(Node::Text)) && part.is_null() {
            found.push(at.child(step));
        } else {
            find_null_entries(node.member(step.text()), part, &at.child(step.clone()), found);
        }
    }
}

#[cfg(test)]
mod tests;
