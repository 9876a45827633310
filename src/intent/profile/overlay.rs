//! What a profile says of one child, and how that is laid over the next source.

use serde_json::{Value, json};

use super::expression::{Failure, Scope};
use super::format::Child;
use super::patch;
use crate::compare::Snapshot;
use crate::intent::Intent;
use crate::kinds::{Identity, Kind, Node};
use crate::model::{Path, PathMap, Source, Step};

pub struct Rendered {
    pub(super) origin: String,
    pub(super) must_exist: bool,
    pub(in crate::intent) is_owner_rejected: bool,
    pub(in crate::intent) variant: Option<String>,
    pub(super) notes: Vec<String>,
    /// The profile's `managers`.
    pub(in crate::intent) operators: Vec<String>,
    document: Value,
    listed: Vec<Path>,
    /// Left to the next source.
    unknown: Vec<Path>,
    /// Left to the next source where that knows them.
    prefer_observed: Vec<Path>,
}

impl Rendered {
    pub(super) fn new(kind: Kind, child: &Child, scope: &Scope<'_>) -> Result<Self, Failure> {
        let mut expressions = child.fields.values().chain(&child.patches);
        if kind.is_secret()
            && let Some(expression) = expressions.next()
        {
            return Err(expression.failure("a profile cannot give a Secret's content"));
        }
        let mut document = json!({"metadata": {"labels": {}, "annotations": {}}, "spec": {}});
        let mut listed = Vec::new();
        for (path, expression) in &child.fields {
            let value = scope.value(expression)?;
            let mut known = value.clone();
            if matches!(kind.node(path), Node::Opaque) {
                return Err(expression.failure(format!("a {kind} has no field {path}")));
            }
            kind.node(path).drop_unknown(&mut known);
            kind.validate(path, &known).map_err(|violation| expression.failure(violation))?;
            add_items_around(kind, &mut document, path);
            kind.set(&mut document, path, Some(known).filter(|value| !value.is_null()));
            listed.extend(top_level(kind, path));
        }
        let patches = child.patches.as_ref().map(|patches| scope.typed(patches)).transpose()?.unwrap_or_default();
        let touched = patch::apply(kind, &mut document, patches);
        listed.extend(touched.known.into_iter().filter(|path| !matches!(kind.node(path), Node::Opaque)));

        let mut unknown = scope.paths(child.unknown.as_ref())?;
        unknown.extend(touched.unknown);
        // A patch can leave a value that the server would refuse.
        let is_invalid =
            |path: &&Path| kind.get(&document, path).is_some_and(|value| kind.validate(path, value).is_err());
        unknown.extend(listed.iter().filter(is_invalid).cloned());
        let notes = unknown.iter().map(|path| format!("the profile cannot tell {path}")).collect();
        let prefer_observed = scope.paths(child.prefer_observed.as_ref())?;
        let must_exist = child.name.is_some();
        Ok(Self {
            origin: String::new(),
            must_exist,
            is_owner_rejected: false,
            variant: None,
            notes,
            operators: Vec::new(),
            document,
            listed,
            unknown,
            prefer_observed,
        })
    }

    /// The profile's fields over `rest`. With no other source, the fields it does not list are taken as they are.
    pub(in crate::intent) fn over(self, rest: Option<Intent>, live: &Snapshot) -> Intent {
        let kind = live.kind;
        let Self { origin, must_exist, document: own, listed, mut unknown, prefer_observed, .. } = self;
        let rest = rest.unwrap_or_else(|| Intent::new(Source::Baseline, String::new(), live.object.document()));
        if !prefer_observed.is_empty() {
            let (observed, ours) = (kind.normalize(rest.document.clone()), kind.normalize(own.clone()));
            unknown.extend(prefer_observed.into_iter().filter(|path| {
                let is_known = !rest.unknown.iter().any(|foreign| foreign.overlaps(path));
                let seen = kind.get(&observed, path);
                is_known && seen.is_some() && !kind.same(path, seen, kind.get(&ours, path))
            }));
        }

        let mut covered = Vec::new();
        for path in listed.into_iter().filter(|path| !unknown.iter().any(|unknown| unknown.contains(path))) {
            if path.is_in_body() || path.steps().len() > 2 {
                covered.push(path);
                continue;
            }
            // Labels and annotations add to those of the next source, and settle its doubts about foreign ones.
            let keys = kind.get(&own, &path).map(|map| Node::STRINGS.parts(map)).unwrap_or_default();
            covered.extend(keys.into_iter().map(|(key, _)| path.child(key)));
            covered.extend(rest.unknown.iter().filter(|foreign| path.contains(foreign)).cloned());
        }
        covered.retain(|path| !unknown.iter().any(|unknown| unknown.contains(path)));

        let mut document = rest.document.clone();
        for path in &covered {
            kind.set(&mut document, path, kind.get(&own, path).cloned());
        }
        for part in unknown.iter().filter(|part| covered.iter().any(|path| path.contains(part))) {
            kind.set(&mut document, part, kind.get(&rest.document, part).cloned());
        }
        let mut still_unknown = rest.unknown;
        let covered = PathMap::of(&covered);
        still_unknown.retain(|foreign| !covered.covers(foreign));
        let layers = Some((covered, rest.source));
        Intent { must_exist, unknown: still_unknown, layers, ..Intent::new(Source::Profile, origin, document) }
    }
}

/// `spec` stands for each of its fields.
fn top_level(kind: Kind, path: &Path) -> Vec<Path> {
    match kind.node(path) {
        Node::Struct(fields) if path.steps().len() == 1 => {
            fields.iter().map(|(name, _)| path.child(Step::Field((*name).to_owned()))).collect()
        }
        _ => vec![path.clone()],
    }
}

/// Makes room for a path such as `containers[web].image`.
fn add_items_around(kind: Kind, document: &mut Value, path: &Path) {
    for depth in 1..path.steps().len().saturating_sub(1) {
        let item = path.prefix(depth + 1);
        if let Node::Keyed(_, Identity::Keys { names: [key], .. }) = kind.node(&path.prefix(depth))
            && kind.get(document, &item).is_none()
        {
            kind.set(document, &item, Some(json!({*key: item.leaf()})));
        }
    }
}
