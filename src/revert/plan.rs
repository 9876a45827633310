//! The request that restores drifted fields and touches nothing else.

use serde_json::{Map, Value, json};

use crate::compare::Snapshot;
use crate::drift::Finding;
use crate::kinds::{Indexed, Node, Restoration};
use crate::model::large_values::is_digest;
use crate::model::{Metadata, Path};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    /// A JSON merge patch. It replaces lists whole, so a TCP and UDP pair on one port number survives it.
    Patch,
    Create,
}

#[derive(Clone, Debug)]
pub struct Plan {
    pub verb: Verb,
    pub body: Value,
    /// The same without remembered allocations, for when another object has taken one of them.
    pub fallback: Option<Value>,
}

/// The normalized specs that give back what the server has cleared. Either may be null.
#[derive(Clone, Copy, Default)]
pub struct Remembered<'a> {
    /// The last one that was in sync.
    pub good: &'a Value,
    /// The one before the edit that cleared them, which has the latest allocated values.
    pub before_wipe: &'a Value,
}

impl Plan {
    /// Restores `findings` on exactly the version `live`. `intent` is normalized.
    pub fn patch(live: &Snapshot, intent: &Value, remembered: Remembered<'_>, findings: &[&Finding]) -> Self {
        let body = |remembered| patch_of(live, &live.normalized, &restored(live, intent, remembered, findings));
        let mut good = remembered.good.clone();
        live.kind.drop_allocations(&mut good, &intent["spec"]);
        Self::new(Verb::Patch, body(remembered), body(Remembered { good: &good, before_wipe: &Value::Null }))
    }

    /// Creates the object as `last` was, without the drift that it had then.
    pub fn recreate(last: &Snapshot, intent: &Value, remembered: Remembered<'_>, findings: &[&Finding]) -> Self {
        let object = whole_object(last, restored(last, intent, remembered, findings));
        let mut released = object.clone();
        last.kind.drop_allocations(&mut released["spec"], &intent["spec"]);
        Self::new(Verb::Create, object, released)
    }

    /// Restores `findings` on an object of a discovered kind, or creates it again without them if it `is_missing`.
    ///
    /// It works on the objects as the server stores them, so that it sends no default of our own.
    pub fn as_seen(
        live: &Snapshot,
        is_missing: bool,
        good: Option<&Snapshot>,
        intent: &Indexed,
        findings: &[&Finding],
    ) -> Self {
        let (kind, stored) = (live.kind, live.object.document());
        let stored_good = good.map(|good| Indexed::new(kind, good.object.document()));
        let mut values = Vec::new();
        for Finding { path, expected, .. } in findings {
            let was_good = good.is_some_and(|good| good.normalized.has(path, expected.value()));
            let value = stored_good.as_ref().filter(|_| was_good).map_or(expected.value(), |good| good.at(path));
            let alias = kind.discovered().and_then(|kind| kind.alias_of(path));
            values.extend(alias.into_iter().chain([path.clone()]).map(|path| (path, value.cloned())));
        }
        let mut target = stored.clone();
        kind.set_all(&mut target, values.iter().map(|(path, value)| (path, value.clone())));
        let model = stored_good.as_ref().unwrap_or(intent);
        kind.order_like(&mut target, model, values.iter().map(|(path, _)| path));
        // A custom resource would keep a list or a map that the revert has emptied.
        let parents =
            values.iter().map(|(path, _)| path.prefix(path.steps().len() - 1)).filter(|it| model.at(it).is_none());
        let is_emptied = |path: &Path| match (kind.node(path), kind.get(&target, path)) {
            (Node::Keyed(..), Some(Value::Array(items))) => items.is_empty(),
            (Node::Map(_), Some(Value::Object(entries))) => entries.is_empty(),
            _ => false,
        };
        let emptied = Vec::from_iter(std::collections::BTreeSet::from_iter(parents).into_iter().filter(is_emptied));
        kind.set_all(&mut target, emptied.iter().map(|path| (path, None)));
        match is_missing {
            true => Self { verb: Verb::Create, body: whole_object(live, target), fallback: None },
            false => Self { verb: Verb::Patch, body: patch_of(live, &stored, &target), fallback: None },
        }
    }

    /// The plan that leaves the taken `field` for the server to allocate, or else every remembered allocation.
    /// `None` if there is nothing left to give up.
    pub fn without_allocation(&self, field: Option<&str>) -> Option<Self> {
        let fallback = self.fallback.clone()?;
        let pointer = format!("/{}", field.unwrap_or_default().replace(['.', '['], "/").replace(']', ""));
        let (parent, name) = pointer.rsplit_once('/')?;
        let mut body = self.body.clone();
        // What the fallback has too is declared, and is not ours to give up.
        let is_remembered = fallback.pointer(&pointer) != body.pointer(&pointer);
        let members = body.pointer_mut(parent).and_then(Value::as_object_mut);
        if !is_remembered || members.and_then(|members| members.remove(name)).is_none() {
            body = fallback.clone();
        }
        Some(Self::new(self.verb, body, fallback))
    }

    /// The same with no owner reference that blocks its owner's deletion; `None` if it has none.
    /// The garbage collector still deletes the object with its owner, but a foreground deletion does not wait for it.
    pub fn without_blocking_owners(&self) -> Option<Self> {
        let mut plan = self.clone();
        for body in [&mut plan.body].into_iter().chain(&mut plan.fallback) {
            let references = body.pointer_mut("/metadata/ownerReferences").and_then(Value::as_array_mut);
            for reference in references.into_iter().flatten().filter_map(Value::as_object_mut) {
                reference.remove("blockOwnerDeletion");
            }
        }
        (plan.body != self.body).then_some(plan)
    }

    fn new(verb: Verb, body: Value, fallback: Value) -> Self {
        Self { verb, fallback: (fallback != body).then_some(fallback), body }
    }
}

/// The patch from one document to another, for exactly the version `live`.
fn patch_of(live: &Snapshot, from: &Value, to: &Value) -> Value {
    let mut patch = merge_patch(from, to);
    drop_digests(&mut patch);
    patch["metadata"]["resourceVersion"] = live.object.metadata.resource_version.as_str().into();
    patch
}

/// A document as an object that takes the place of `last`.
fn whole_object(last: &Snapshot, mut object: Value) -> Value {
    drop_digests(&mut object);
    // Finalizers stay out: the controller that removes one adds it again, if it is still there.
    let Metadata { name, namespace, owner_references, .. } = &last.object.metadata;
    let identity = json!({
        "apiVersion": last.kind.names().api_version,
        "kind": last.kind.names().kind,
        "metadata": {"name": name, "namespace": namespace, "ownerReferences": owner_references},
    });
    json_patch::merge(&mut object, &identity);
    object
}

fn restored(live: &Snapshot, intent: &Value, remembered: Remembered<'_>, findings: &[&Finding]) -> Value {
    let Remembered { good, before_wipe } = remembered;
    let mut target = live.normalized.value().clone();
    live.kind.set_all(&mut target, findings.iter().map(|finding| (&finding.path, finding.expected.value().cloned())));
    let from = Restoration { live: &live.normalized["spec"], intent: &intent["spec"], good, before_wipe };
    live.kind.repair(&mut target["spec"], &from);
    target
}

/// A digest stands for a value that was not kept, and must never be written in its place.
fn drop_digests(body: &mut Value) {
    if let Some(Value::Object(annotations)) = body.pointer_mut("/metadata/annotations") {
        annotations.retain(|_, value| !value.as_str().is_some_and(is_digest));
    }
}

/// The RFC 7386 patch that turns the object `from` into the object `to`.
pub fn merge_patch(from: &Value, to: &Value) -> Value {
    let (Value::Object(from), Value::Object(to)) = (from, to) else { return to.clone() };
    let removed = from.keys().filter(|name| !to.contains_key(*name)).map(|name| (name.clone(), Value::Null));
    let changed = to.iter().filter(|(name, value)| from.get(*name) != Some(value));
    let changed =
        changed.map(|(name, value)| (name.clone(), merge_patch(from.get(name).unwrap_or(&Value::Null), value)));
    removed.chain(changed).collect::<Map<_, _>>().into()
}
