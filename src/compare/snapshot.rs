//! Reads `managedFields` in terms of our paths.

use serde_json::Value;

use crate::kinds::{Incidental, Indexed, Kind, Node};
use crate::model::{ManagedFieldsEntry, Object, Path};

/// One version of a live object, with its normalized document.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub kind: Kind,
    pub object: Object,
    pub normalized: Indexed,
}

impl Snapshot {
    pub fn new(kind: Kind, object: Object) -> Self {
        Self { kind, normalized: kind.normalized(object.document()), object }
    }

    pub fn get(&self, path: &Path) -> Option<&Value> {
        self.normalized.at(path)
    }

    /// The entries that own `path` or a part of it. An entry can outlive its field.
    pub fn owners(&self, path: &Path) -> Vec<&ManagedFieldsEntry> {
        if !path.is_in_body() {
            return self.object.metadata_owners(path.text(1), path.text(2)).collect();
        }
        let owns = |entry: &&ManagedFieldsEntry| {
            self.normalized.routes(path, &entry.api_version).iter().any(|route| entry.owns(route))
        };
        self.object.metadata.managed_fields.iter().filter(owns).collect()
    }

    /// Who last wrote `path`. A removal shows only inside an atomic field, all of which goes to its last writer.
    pub fn last_writer(&self, path: &Path) -> Option<&ManagedFieldsEntry> {
        let is_there = self.get(path).or_else(|| self.get(&self.atomic_field(path)?)).is_some();
        if !is_there || self.kind.node(path).is_ordered() {
            return None;
        }
        let owners = self.owners(path);
        // Renaming an item puts all of its values under another path, although they keep their owner.
        let mut renamers = self.kind.naming_field(path).map(|name| self.owners(&name)).unwrap_or_default();
        renamers.retain(|renamer| !owners.is_empty() && !self.is_creator(renamer) && !renamer.is_apply());
        owners.into_iter().chain(renamers).max_by_key(|entry| entry.time)
    }

    /// The field around `path` that is owned as a whole, if there is one.
    pub fn atomic_field(&self, path: &Path) -> Option<Path> {
        let depth = path.is_in_body().then(|| self.normalized.route(path).len())?;
        (1..path.steps().len()).contains(&depth).then(|| path.prefix(depth))
    }

    pub fn is_atomic(&self, path: &Path) -> bool {
        self.atomic_field(path).is_some()
    }

    /// How the value at `path` can come about without anyone asking for it. No label or annotation can.
    pub fn incidental(&self, path: &Path) -> Option<Incidental> {
        if path.is_in_body() { self.kind.incidental(path, &self.normalized) } else { None }
    }

    /// Whether the server chooses the value at `path` unless someone asks for one, as it does a node port.
    pub fn is_allocated(&self, path: &Path) -> bool {
        self.incidental(path) == Some(Incidental::Allocated)
    }

    /// Whether leaving `path` out would give it the value that it has.
    pub fn is_default(&self, path: &Path) -> bool {
        let mut document = self.normalized.excerpt(path);
        self.kind.set(&mut document, path, None);
        self.kind.same(path, self.kind.get(&self.kind.normalize(document), path), self.get(path))
    }

    /// Whether the entry looks like that of the client that created the object with a plain POST.
    pub fn is_creator(&self, entry: &ManagedFieldsEntry) -> bool {
        self.kind.is_creator(entry, &self.object)
    }

    /// The paths of the values at and under `path` that are compared as a whole.
    pub fn leaves(&self, path: &Path) -> Vec<Path> {
        super::leaves_under(self.kind, &self.normalized, vec![path.clone()])
    }

    /// Whether the entry owns more than one label, annotation or top-level field that somebody must have asked for.
    pub fn owns_several(&self, entry: &ManagedFieldsEntry) -> bool {
        let names =
            |at| entry.fields().pointer(at).and_then(Value::as_object).into_iter().flat_map(|members| members.keys());
        let is_chosen =
            |name: &&str| self.object.spec.get(name).is_some() && self.incidental(&Path::of(&["spec", name])).is_none();
        let metadata =
            names("/f:metadata/f:labels").chain(names("/f:metadata/f:annotations")).filter(|name| *name != ".");
        metadata.take(2).count() + names("/f:spec").filter_map(|name| name.strip_prefix("f:")).filter(is_chosen).count()
            > 1
    }

    /// Whether admission, or a default newer than this release, put the value at `path` there.
    pub fn came_from_the_server(&self, path: &Path) -> bool {
        // Once `managedFields` have been cleared, no write is recorded and having no owner means nothing.
        if !self.object.has_writers() {
            return false;
        }
        match self.owners(path).as_slice() {
            [] => true,
            [owner] => matches!(self.kind.node(path), Node::Opaque) && self.is_creator(owner),
            _ => false,
        }
    }
}
