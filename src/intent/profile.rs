//! Intent from profiles, which map an owner's custom resource onto its children. `docs/profiles.md` has the format.

mod expression;
mod format;
mod overlay;
mod patch;
mod status;

use serde_json::{Value, json};

pub use format::{Profile, built_in, parse};
pub use overlay::Rendered;
pub use status::readable_status;

use self::expression::{Failure, Scope};
use self::format::{Binding, Child};
use super::{Answer, Problem};
use crate::compare::Snapshot;
use crate::kinds::{Key, Kinds};
use crate::model::{Object, Reference, Source};

/// What is known of an object that is not audited itself.
pub enum Lookup {
    Found(Value),
    Absent,
    /// Its kind is not served, not permitted or not listed yet.
    Unreadable(String),
}

/// Where profiles read owners from. It answers from memory.
pub trait Catalog {
    fn lookup(&self, reference: &Reference) -> Lookup;
}

/// Why a profile says nothing about an owner.
enum Skip {
    /// A `require` is false.
    NotMine,
    Unreadable(String),
    Failed(Failure),
}

impl From<Failure> for Skip {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl Profile {
    /// The owner of `object` that this profile is about, and its uid if a reference names one.
    pub fn owner_of<'a>(&self, object: &'a Object) -> Option<(Reference, Option<&'a str>)> {
        let namespace = &object.metadata.namespace;
        let mut owners = object.owners().iter().map(|owner| (owner.target(namespace).0, Some(owner.uid.as_str())));
        let referenced = owners.find(|(reference, _)| self.owner.is(&reference.kind));
        if referenced.is_some() || object.controller().is_some() {
            return referenced;
        }
        let label = self.owner_label.as_ref()?;
        let name = object.label(label).or_else(|| object.annotation(label))?.to_owned();
        Some((Reference { kind: self.owner.kind(), namespace: namespace.clone(), name }, None))
    }

    /// The children that `owner` should have. An owner that the profile cannot read has none.
    pub fn children(&self, owner: &Value, catalog: &dyn Catalog, kinds: &Kinds) -> Vec<Key> {
        let namespace = owner["metadata"]["namespace"].as_str().unwrap_or_default();
        let mut keys = Vec::new();
        let Ok(scope) = self.scope(owner, catalog) else { return keys };
        let listed = self.visit(&scope, catalog, &mut |child, scope| {
            if let Some((name, kind)) = child.name.as_ref().zip(kinds.all().find(|kind| child.kind.includes(*kind))) {
                keys.push(Key::placed(kind, namespace, &scope.text(name)?));
            }
            Ok(false)
        });
        if listed.is_ok() && !namespace.is_empty() { keys } else { Vec::new() }
    }

    /// The variables that all children share.
    fn scope(&self, owner: &Value, catalog: &dyn Catalog) -> Result<Scope<'static>, Skip> {
        let mut scope = Scope::new();
        scope.bind("owner", owner)?;
        bind(&self.bindings, &mut scope, catalog)?;
        Ok(scope)
    }

    /// Calls `visitor` for each child that applies, until it returns true.
    fn visit(&self, scope: &Scope<'_>, catalog: &dyn Catalog, visitor: &mut Visitor<'_>) -> Result<(), Skip> {
        for child in &self.children {
            let items = match &child.each {
                Some(each) => scope.list(each)?,
                None => vec![Value::Null],
            };
            for item in items {
                let mut inner = scope.inner();
                inner.bind("item", &item)?;
                match bind(&child.bindings, &mut inner, catalog) {
                    Err(Skip::NotMine) => {}
                    Err(other) => return Err(other),
                    Ok(()) if visitor(child, &mut inner)? => return Ok(()),
                    Ok(()) => {}
                }
            }
        }
        Ok(())
    }

    fn render(&self, key: &Key, owner: &Value, catalog: &dyn Catalog) -> Result<Option<Rendered>, Skip> {
        let (shared, mut rendered) = (self.scope(owner, catalog)?, None);
        self.visit(&shared, catalog, &mut |child, scope| {
            if !child.kind.includes(key.kind) {
                return Ok(false);
            }
            // First, since it may read a `let` that is called `name`.
            let own_name = child.name.as_ref().map(|name| scope.text(name)).transpose()?;
            scope.bind("name", &json!(*key.name))?;
            let is_it = match (own_name, &child.matches) {
                (Some(name), _) => name == *key.name,
                (None, Some(matches)) => scope.flag(matches)?,
                (None, None) => false,
            };
            if is_it {
                rendered = Some(Rendered::new(key.kind, child, scope)?);
            }
            Ok(is_it)
        })?;
        if let (Some(rendered), Some(rejected)) = (&mut rendered, &self.rejected) {
            rendered.is_owner_rejected = shared.flag(rejected)?;
        }
        if let (Some(rendered), Some(variant)) = (&mut rendered, &self.variant) {
            // It only names a row of the report, so the intent does not depend on it.
            match shared.text(variant) {
                Ok(variant) => rendered.variant = Some(variant).filter(|variant| !variant.is_empty()),
                Err(Failure(why)) => rendered.notes.push(format!("the profile cannot tell the variant: {why}")),
            }
        }
        Ok(rendered)
    }
}

type Visitor<'a> = dyn FnMut(&Child, &mut Scope<'_>) -> Result<bool, Failure> + 'a;

fn bind(bindings: &[Binding], scope: &mut Scope<'_>, catalog: &dyn Catalog) -> Result<(), Skip> {
    for binding in bindings {
        match binding {
            Binding::Require(condition) if scope.flag(condition)? => {}
            Binding::Require(_) => return Err(Skip::NotMine),
            Binding::Value(name, expression) => scope.bind(name, &scope.value(expression)?)?,
            Binding::Get(name, get) => {
                let namespace = get.namespace.as_ref().map(|n| scope.text(n)).transpose()?.unwrap_or_default();
                let reference = Reference { kind: get.from.kind(), namespace, name: scope.text(&get.name)? };
                match (!reference.name.is_empty()).then(|| catalog.lookup(&reference)) {
                    Some(Lookup::Found(object)) => scope.bind(name, &object)?,
                    Some(Lookup::Absent) | None => scope.bind(name, &Value::Null)?,
                    Some(Lookup::Unreadable(why)) => {
                        return Err(Skip::Unreadable(format!("{reference} cannot be read: {why}")));
                    }
                }
            }
        }
    }
    Ok(())
}

/// What the first profile that knows this object says about it.
pub(super) fn render(profiles: &[Profile], key: &Key, version: &Snapshot, catalog: &dyn Catalog) -> Answer<Rendered> {
    let mut answer = Answer::default();
    answer.found = profiles.iter().find_map(|profile| {
        let (reference, uid) = profile.owner_of(&version.object)?;
        let outcome = match catalog.lookup(&reference) {
            Lookup::Found(owner) if uid.is_none_or(|uid| owner["metadata"]["uid"] == uid) => {
                let is_terminating = !owner["metadata"]["deletionTimestamp"].is_null();
                profile.render(key, &owner, catalog).map(|rendered| rendered.map(|rendered| (rendered, is_terminating)))
            }
            Lookup::Found(_) | Lookup::Absent => Err(Skip::Unreadable(format!("{reference} does not exist"))),
            Lookup::Unreadable(why) => Err(Skip::Unreadable(format!("{reference} cannot be read: {why}"))),
        };
        let name = &profile.name;
        match outcome {
            Ok(Some((mut rendered, is_terminating))) => {
                rendered.origin = format!("{reference}, through the profile {name}");
                rendered.must_exist &= !is_terminating;
                answer.notes.append(&mut rendered.notes);
                rendered.operators.clone_from(&profile.managers);
                return Some(rendered);
            }
            Ok(None) | Err(Skip::NotMine) => {}
            Err(Skip::Unreadable(why)) => answer.notes.push(format!("the profile {name} is skipped: {why}")),
            Err(Skip::Failed(failure)) => {
                let message = format!("the profile {name} fails on {reference}: {failure}");
                answer.problems.push(Problem { source: Source::Profile, message });
            }
        }
        None
    });
    answer
}

#[cfg(test)]
mod tests;
