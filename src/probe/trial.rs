//! One edit that stands: what has become of it, and the patch that takes it back.

use serde_json::{Value, json};

use super::{KEY, MANAGER, Plan, Subject};
use crate::compare::{self, Snapshot, Watched};
use crate::kinds::{Indexed, Kind};
use crate::managers::{Roles, has_written};
use crate::model::text::printable;
use crate::model::{Difference, ManagedFieldsEntry, Path};
use crate::revert::merge_patch;

pub struct Trial {
    pub original: Snapshot,
    pub path: Path,
    /// What the server makes of the edit, with the defaults that come along.
    pub changes: Vec<(Path, Option<Value>)>,
}

/// Who may write to the object during a probe.
pub struct Writers {
    pub authors: Vec<String>,
    pub roles: Roles,
    /// The field that an HPA sets.
    pub autoscaled: Option<Path>,
}

impl Writers {
    /// Controllers keep notes in annotations and add labels, and some copy the owner's annotation to its children.
    fn is_disturbance(&self, Difference { path, expected, .. }: &Difference) -> bool {
        let is_expected = path.leaf() == KEY || self.autoscaled.as_ref() == Some(path);
        !is_expected && (path.is_in_body() || (!path.is_annotation() && expected.is_some()))
    }
}

#[derive(Debug, PartialEq)]
pub enum Standing {
    Edited,
    Healed,
    /// Someone else has changed the object, as this sentence says.
    Disturbed(String),
}

impl Trial {
    /// `edited` is the server's answer to a dry run.
    pub fn new(original: Snapshot, path: Path, edited: &Snapshot) -> Self {
        let differences = compare::differences(original.kind, &original.normalized, &edited.normalized);
        Self { changes: differences.into_iter().map(|it| (it.path, it.actual)).collect(), original, path }
    }

    /// The object as it is stored, with `value` at `path`.
    pub fn edited_document(live: &Snapshot, path: &Path, value: Option<&Value>) -> Value {
        let mut document = live.object.document();
        live.kind.set(&mut document, path, value.cloned());
        document
    }

    /// The merge patch that turns exactly the version `live` into `document`.
    pub fn patch(live: &Snapshot, document: &Value) -> Value {
        let mut patch = merge_patch(&live.object.document(), document);
        patch["metadata"]["resourceVersion"] = json!(live.object.metadata.resource_version);
        patch
    }

    /// False if admission or a default takes the edit back at once.
    pub fn has_effect(&self) -> bool {
        self.changes.iter().any(|(path, _)| path.overlaps(&self.path))
    }

    fn touches(&self, path: &Path) -> bool {
        self.changes.iter().any(|(changed, _)| changed.overlaps(path))
    }

    fn differences(&self, live: &Snapshot) -> Vec<Difference> {
        compare::differences(live.kind, &self.original.normalized, &live.normalized)
    }

    /// A node port, for one, is another each time that it comes back.
    fn is_allocated(&self, live: &Snapshot, path: &Path) -> bool {
        live.is_allocated(path) || self.original.is_allocated(path)
    }

    /// Whether nobody has given the field a value of their own since the edit.
    fn is_as_edited(&self, live: &Snapshot, path: &Path) -> bool {
        let mut changes = self.changes.iter().filter(|(changed, _)| changed.overlaps(path));
        let has_value = changes.any(|(changed, value)| live.normalized.has(changed, value.as_ref()));
        has_value || live.owners(path).iter().any(|entry| entry.manager == MANAGER)
    }

    pub fn standing(&self, live: &Snapshot, writers: &Writers) -> Standing {
        let mut differences = self.differences(live);
        differences.retain(|it| !self.is_allocated(live, &it.path));
        let (own, others): (Vec<_>, Vec<_>) = differences.into_iter().partition(|it| self.touches(&it.path));
        let mut left = own.iter().filter(|it| it.path.overlaps(&self.path)).peekable();
        let is_healed = left.peek().is_none();
        let overwritten = left.find(|it| !self.is_as_edited(live, &it.path));
        // An operator may heal under another name than it creates with.
        let is_healer = |entry: &&ManagedFieldsEntry| {
            is_healed && writers.roles.is_program(entry) && live.owners(&self.path).iter().any(|it| it.is(entry))
        };
        let stranger = strangers(&self.original, live, writers).find(|entry| !is_healer(entry));
        match disturbance(live, stranger, overwritten.or(others.iter().find(|it| writers.is_disturbance(it)))) {
            Some(sentence) => Standing::Disturbed(sentence),
            None if is_healed => Standing::Healed,
            None => Standing::Edited,
        }
    }

    /// Says so if someone has changed the object between two edits.
    pub fn disturbance(earlier: &Snapshot, live: &Snapshot, writers: &Writers) -> Option<String> {
        let differences = compare::differences(live.kind, &earlier.normalized, &live.normalized);
        let changed = differences.iter().find(|it| writers.is_disturbance(it) && !live.is_allocated(&it.path));
        disturbance(live, strangers(earlier, live, writers).next(), changed)
    }

    /// The merge patch that takes back what is left of the edit, and leaves what others have written. `None` if nothing is.
    pub fn restoring_patch(&self, live: &Snapshot) -> Option<Value> {
        let (kind, differences) = (live.kind, self.differences(live));
        let is_overwritten = |it: &Difference| it.path.overlaps(&self.path) && !self.is_as_edited(live, &it.path);
        if differences.iter().any(|it| is_overwritten(it) && !self.is_allocated(live, &it.path)) {
            return self.without_added_item(live).map(|document| Self::patch(live, &document));
        }
        let has_lost_addresses = self.changes.iter().any(|(path, _)| self.touches_addresses(path));
        let is_ours = |Difference { path, .. }: &Difference| {
            (self.touches(path) && (self.is_as_edited(live, path) || self.is_allocated(live, path)))
                || (has_lost_addresses && self.is_allocated(live, path))
        };
        let (ours, theirs): (Vec<_>, Vec<_>) = differences.into_iter().partition(is_ours);
        let (stored, mut target) = (Indexed::new(kind, self.original.object.document()), live.object.document());
        kind.set_all(&mut target, ours.iter().map(|it| (&it.path, stored.at(&it.path).cloned())));
        kind.order_like(&mut target, &stored, ours.iter().map(|it| &it.path));
        // That also brings back the order of lists, and takes away a map that the edit had made room with.
        let member = self.path.prefix(1);
        if member.is_in_body() && !theirs.iter().any(|it| member.contains(&it.path)) {
            kind.set(&mut target, &member, stored.at(&member).cloned());
        }
        (target != live.object.document()).then(|| Self::patch(live, &target))
    }

    /// A list that is compared as a whole can have both the probe's item and someone else's change.
    fn without_added_item(&self, live: &Snapshot) -> Option<Value> {
        let items = |value: Option<&Value>| value.and_then(Value::as_array).cloned().unwrap_or_default();
        let count = |list: &[Value], item: &Value| list.iter().filter(|it| *it == item).count();
        let edited = items(self.changes.iter().find(|(path, _)| *path == self.path)?.1.as_ref());
        let (original, mut present) = (items(self.original.get(&self.path)), items(live.get(&self.path)));
        let is_added = |item: &Value| edited.len() > original.len() && count(&edited, item) > count(&original, item);
        let index =
            present.iter().rposition(|item| is_added(item) && count(&present, item) > count(&original, item))?;
        present.remove(index);
        Some(Self::edited_document(live, &self.path, Some(&present.into())))
    }

    /// Whether putting `live` back would only undo an edit that the probe makes.
    ///
    /// Whoever may write the object can forge both its mark and its record. That must not get a wider Role or a load
    /// balancer written with the credentials of the next run.
    pub fn is_genuine(&self, live: &Snapshot) -> bool {
        if self.restoring_patch(live).is_none() {
            return true;
        }
        let (original, kind) = (&self.original, live.kind);
        let plan = Plan::of(&Subject {
            live: original,
            watched: &Watched::default(),
            is_authors: &|_| true,
            owners_selector: &Value::Null,
            is_autoscaled: false,
        });
        let comes_along = |path: &Path| {
            let with_others = ["externalTrafficPolicy", "sessionAffinityConfig"].map(|name| Path::of(&["spec", name]));
            kind == Kind::Service && (self.is_allocated(live, path) || with_others.iter().any(|it| it.contains(path)))
        };
        let gives_live = |value: &Option<Value>| {
            let edited = kind.normalized(Self::edited_document(original, &self.path, value.as_ref()));
            let differences = compare::differences(kind, &edited, &live.normalized);
            differences.iter().all(|it| !self.touches(&it.path) || comes_along(&it.path))
        };
        plan.edits.iter().filter(|edit| edit.path == self.path).flat_map(|edit| &edit.values).any(gives_live)
    }

    /// Whether `path` is, or is a list item with, something that the server has allocated to a Service.
    fn touches_addresses(&self, path: &Path) -> bool {
        let original = &self.original;
        !original.kind.is_discovered() && original.leaves(path).iter().any(|leaf| original.is_allocated(leaf))
    }

    /// Whether the edit frees a node port, which another Service could then be given.
    pub fn frees_node_ports(&self) -> bool {
        self.changes.iter().any(|(path, value)| value.is_none() && self.touches_addresses(path))
    }

    /// Whether the server may have to allocate one for it.
    pub fn takes_node_ports(&self) -> bool {
        let is_new = |path: &Path| {
            matches!(path.leaf(), "nodePort" | "healthCheckNodePort") && self.original.get(path).is_none()
        };
        self.changes
            .iter()
            .any(|(path, value)| is_new(path) || value.as_ref().is_some_and(|it| !it["nodePort"].is_null()))
    }
}

/// Those who have written since `earlier`, other than the probe and the managers that are expected to write.
fn strangers<'a>(
    earlier: &'a Snapshot,
    live: &'a Snapshot,
    writers: &'a Writers,
) -> impl Iterator<Item = &'a ManagedFieldsEntry> {
    let keeps_status = |manager: &str| {
        live.object.metadata.managed_fields.iter().any(|it| it.manager == manager && it.subresource == "status")
    };
    live.object.writers().filter(move |entry| {
        let is_at_home = writers.authors.contains(&entry.manager)
            || (keeps_status(&entry.manager) && writers.roles.is_program(entry));
        entry.manager != MANAGER && !is_at_home && has_written(entry, earlier)
    })
}

fn disturbance(live: &Snapshot, stranger: Option<&ManagedFieldsEntry>, changed: Option<&Difference>) -> Option<String> {
    let writer = changed.and_then(|it| live.last_writer(&it.path)).filter(|it| it.manager != MANAGER).or(stranger);
    let what = changed.map(|it| it.path.to_string()).or(stranger.map(|_| "it".to_owned()))?;
    Some(format!("{} changed {what} meanwhile", writer.map_or("someone".into(), |it| printable(&it.manager))))
}
