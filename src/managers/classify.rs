//! The one definition of "is this write a deploy?".

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

use super::authors::{Authors, Claim};
use super::change::Change;
use super::names::NAMES;
use super::roles::{Roles, is_apply, is_export_applied};
use crate::compare::Snapshot;
use crate::kinds::{Incidental, Indexed};
use crate::model::{MANAGER, ManagedFieldsEntry, Path};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operation {
    /// A server-side apply, or `kubectl apply`.
    Apply,
    Update,
}

/// The facts about who made a write. Its [`WriteKind`] is not among them, because a reloaded setting can change that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Writer {
    /// The field manager, which the client names and nobody authenticates.
    pub manager: String,
    pub operation: Operation,
    /// The manager was one of the object's authors, its operator or a deployer at the time.
    pub is_author: bool,
}

impl Writer {
    /// The writer of a change that only the object's Helm release shows.
    pub fn helm() -> Self {
        Self { manager: NAMES.helm.cli.clone(), operation: Operation::Update, is_author: true }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum WriteKind {
    /// One of our own reverts.
    Ours,
    /// It says what the object should be, so no revert undoes it unasked.
    Deploy,
    /// One of `editors` made it.
    HandEdit,
    /// Some other program made it.
    Other,
}

/// Classifies the writes to one object.
#[derive(Clone, Copy)]
pub struct Classifier<'a> {
    pub roles: &'a Roles,
    pub authors: Option<&'a Authors>,
    /// The patterns that the object's profile gives for its operator's field manager.
    pub operators: &'a [String],
    /// The object as it is, or as it last was.
    pub live: &'a Snapshot,
}

impl<'a> Classifier<'a> {
    pub fn writer(&self, entry: &ManagedFieldsEntry) -> Writer {
        let is_declaration = is_apply(entry) && !is_export_applied(entry, &self.live.object);
        let operation = if is_declaration { Operation::Apply } else { Operation::Update };
        Writer { manager: entry.manager.clone(), operation, is_author: self.is_author(entry) }
    }

    pub fn is_author(&self, entry: &ManagedFieldsEntry) -> bool {
        let manager = &entry.manager;
        self.authors.is_some_and(|authors| authors.is_authors_entry(entry, &self.live.object))
            || self.roles.is_deployer(manager)
            || self.operators.iter().any(|pattern| WildMatch::new(pattern).matches(manager))
    }

    pub fn classify(&self, writer: &Writer) -> WriteKind {
        let is_editor = self.roles.is_editor(&writer.manager);
        // Whoever runs `kubectl apply` is an author only by that apply, so `applies` covers them too.
        let is_plain_apply = writer.operation == Operation::Apply && (is_editor || !writer.is_author);
        let is_overruled = is_plain_apply && self.roles.reverts_applies;
        if writer.manager == MANAGER {
            WriteKind::Ours
        } else if self.roles.is_deployer(&writer.manager) || (self.declares(writer) && !is_overruled) {
            WriteKind::Deploy
        } else if is_editor {
            WriteKind::HandEdit
        } else {
            WriteKind::Other
        }
    }

    /// Whether the entry shows an edit, but is one that the author's deploys use too.
    pub fn may_cover_a_deploy(&self, entry: &ManagedFieldsEntry) -> bool {
        self.authors.is_some_and(|authors| authors.contains(&entry.manager)) && !self.is_author(entry)
    }

    pub fn kind_of(&self, entry: &ManagedFieldsEntry) -> WriteKind {
        self.classify(&self.writer(entry))
    }

    /// The deploy whose server-side apply has the live value at `path`. This needs no history, so it holds whatever
    /// was seen or missed. `intended` is the normalized intent.
    pub fn declarer(&self, path: &Path, intended: &Indexed) -> Option<&'a ManagedFieldsEntry> {
        let is_deploy = |entry: &&ManagedFieldsEntry| entry.is_apply() && self.kind_of(entry) == WriteKind::Deploy;
        self.live.object.writers().filter(is_deploy).find(|entry| owns_live_value(entry, self.live, path, intended))
    }

    /// Whether the writer speaks for the object. On a controller's child, an apply by anyone else does not.
    fn declares(&self, writer: &Writer) -> bool {
        let knows_controller = self.live.object.controller().is_some()
            || self.authors.is_some_and(|authors| authors.claim == Claim::Controller)
            || !self.operators.is_empty();
        writer.is_author || (writer.operation == Operation::Apply && !knows_controller)
    }

    /// Whether `entry` shows that its values replaced others, and were not there since the object was deployed.
    pub fn is_later_change(&self, entry: &ManagedFieldsEntry) -> bool {
        self.roles.is_edit(entry, &self.live.object)
            || !(self.declares(&self.writer(entry)) || self.live.is_creator(entry))
    }

    /// Who may have made a removal that names nobody: an apply and an author both drop what they no longer declare.
    pub fn likely_remover<'c>(&self, change: &Change<'c>) -> Option<&'c ManagedFieldsEntry> {
        change.writers.iter().copied().find(|entry| is_apply(entry) || self.is_author(entry))
    }
}

/// Whether the entry owns all of the live value at `path`, alone or with others.
pub fn owns_live_value(entry: &ManagedFieldsEntry, live: &Snapshot, path: &Path, intended: &Indexed) -> bool {
    if live.kind.split_route(path, &entry.api_version).is_some_and(|route| !entry.owns(&route)) {
        return false;
    }
    // Taking an item's name away leaves it with its owner alone, under a path that the owner never declared.
    let has_lost_its_name = path.steps().len() == 3
        && live.kind.naming_field(path).is_some_and(|name| live.get(&name).is_none())
        && live.normalized.has_renamed(path, intended);
    // A default that the server chooses after it has recorded the owners may sit under an old claim.
    let is_late_default = live.kind.is_kept_when_omitted(path) && live.incidental(path) == Some(Incidental::Implied);
    if (has_lost_its_name || is_late_default) && live.owners(path).len() == 1 {
        return false;
    }
    // What an atomic field lacks is part of its value.
    if let Some(field) = live.atomic_field(path) {
        return live.get(&field).is_some() && live.owners(&field).iter().any(|owner| owner.is(entry));
    }
    if live.kind.node(path).is_ordered() {
        return false;
    }
    let mut leaves = live.leaves(path);
    // An entry keeps an allocated value that the server has since dropped and allocated anew.
    leaves.retain(|leaf| !live.is_allocated(leaf));
    // An apply of a port that an editor added first leaves the port's defaults with the editor.
    let is_anothers = |leaf: &Path| {
        let owners = live.owners(leaf);
        !owners.is_empty() && !owners.iter().any(|owner| owner.is(entry))
    };
    if !has_lost_its_name {
        leaves.retain(|leaf| !(is_anothers(leaf) && live.is_default(leaf)));
    }
    if leaves.is_empty() {
        return false;
    }
    // A value under an item that someone else has renamed is not where its owner put it.
    leaves.extend(live.kind.naming_field(path));
    let owners: Vec<_> = leaves.iter().map(|leaf| live.owners(leaf)).filter(|owners| !owners.is_empty()).collect();
    !owners.is_empty() && owners.iter().all(|owners| owners.iter().any(|owner| owner.is(entry)))
}
