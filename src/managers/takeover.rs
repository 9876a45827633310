//! The one definition of "has another tool taken the object over?".
//!
//! Field managers decide that, never a label or an annotation, which anyone could add to hide drift.

use std::cmp::Ordering;

use jiff::Timestamp;
use serde::Serialize;

use super::authors::{Authors, Claim, creator, has_marked};
use super::names::NAMES;
use super::roles::{Roles, is_export_applied};
use crate::compare::Snapshot;
use crate::model::{LAST_APPLIED, MANAGER, ManagedFieldsEntry, Object, Source};

/// Why a last-applied annotation is not what the object's author declared. Each name is a field manager's.
#[derive(Debug, PartialEq)]
pub enum Superseded {
    RewrittenByHand(String),
    /// Someone applied the output of `kubectl get`, which is an edit.
    Exported(String),
    /// Someone applied over an object that a controller or a GitOps tool reconciles.
    NotByTheAuthor {
        writer: String,
        author: String,
    },
    TakenOver(Successor),
}

/// The write that took an object over. It is remembered, because its entry goes once edits have taken all its fields.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Successor {
    pub manager: String,
    pub time: Option<Timestamp>,
    /// The source that it ended.
    pub after: Source,
}

impl Successor {
    /// The one that the object shows, or else the `known` one unless the earlier tool's `latest` write came after it.
    fn of(
        after: Source,
        found: Option<&ManagedFieldsEntry>,
        known: Option<&Self>,
        latest: Option<&ManagedFieldsEntry>,
    ) -> Option<Self> {
        match found {
            Some(entry) => Some(Self { manager: entry.manager.clone(), time: entry.time, after }),
            None => known
                .filter(|known| known.after == after && known.time >= latest.and_then(|latest| latest.time))
                .cloned(),
        }
    }
}

impl Roles {
    /// The author that has taken an object over from Helm. `release_manager` wrote the release's latest revision,
    /// which is how a program built on Helm's library shows, whatever its name.
    pub fn helm_successor(
        &self,
        live: &Snapshot,
        release_manager: Option<&str>,
        known: Option<&Successor>,
    ) -> Option<Successor> {
        let is_helm = |entry: &ManagedFieldsEntry| {
            NAMES.helm.clients.matches(&entry.manager) || release_manager == Some(&entry.manager)
        };
        // Most objects end here, with their `managedFields` unparsed.
        if known.is_none() && live.object.writers().all(is_helm) {
            return None;
        }
        let latest = live.object.writers().filter(|entry| is_helm(entry)).max_by_key(|entry| entry.time);
        // A program that wrote the release's annotation is installing or restoring that release.
        let continues_release = |entry: &ManagedFieldsEntry| {
            !self.deploys(entry) && entry.owns(&["f:metadata", "f:annotations", "f:meta.helm.sh/release-name"])
        };
        // The release's holds go with it, so an author that has only added a label does not end it.
        let found = self.successors(live, latest).find(|entry| {
            !is_helm(entry) && !continues_release(entry) && (is_gitops(&entry.manager) || entry.owns_body())
        });
        Successor::of(Source::Helm, found, known, latest)
    }

    /// Why the last-applied annotation `key` cannot be believed, if it cannot.
    pub fn supersedes_annotation(&self, live: &Snapshot, key: &str, known: Option<&Successor>) -> Option<Superseded> {
        let object = &live.object;
        // Most objects end here, with their `managedFields` unparsed.
        let mut entries = object.writers();
        if known.is_none() && entries.next().is_none_or(|only| entries.next().is_none() && !self.is_edit(only, object))
        {
            return None;
        }
        let writer = object.metadata_owners("annotations", key).max_by_key(|entry| entry.time)?;
        if key == LAST_APPLIED && is_export_applied(writer, object) {
            return Some(Superseded::Exported(writer.manager.clone()));
        }
        if self.is_imperative(writer) && writer.manager != MANAGER {
            return Some(Superseded::RewrittenByHand(writer.manager.clone()));
        }
        let authors = Authors::of(live, self)?;
        let is_reconciled = authors.claim == Claim::Controller || authors.managers.iter().any(|name| is_gitops(name));
        if is_reconciled && !authors.contains(&writer.manager) {
            return Some(Superseded::NotByTheAuthor {
                writer: writer.manager.clone(),
                author: authors.managers[0].clone(),
            });
        }
        // A tool that has switched to server-side apply no longer keeps the annotation, so it succeeds itself.
        let is_another = |entry: &ManagedFieldsEntry| entry.manager != writer.manager || entry.is_apply();
        let found = self
            .successors(live, Some(writer))
            .find(|entry| is_another(entry) && (self.deploys(entry) || entry.owns_body()));
        Successor::of(Source::Annotation, found, known, Some(writer)).map(Superseded::TakenOver)
    }

    /// The authors that have written the object since the `latest` write of the tool that had it. kubectl is never
    /// one, because a person's apply says nothing of where the next deploy comes from.
    fn successors<'a>(
        &self,
        live: &'a Snapshot,
        latest: Option<&ManagedFieldsEntry>,
    ) -> impl Iterator<Item = &'a ManagedFieldsEntry> {
        live.object.writers().filter(move |entry| {
            let is_marked = || self.is_program(entry) && has_marked(entry, &live.object);
            let is_creator = || self.is_program(entry) && creator(live, self).is_some_and(|creator| creator.is(entry));
            match entry.time.cmp(&latest.and_then(|latest| latest.time)) {
                Ordering::Less => false,
                Ordering::Greater => self.deploys(entry) || is_marked() || is_creator(),
                // Times are whole seconds. The creator came first, and a GitOps tool is the likelier successor.
                Ordering::Equal if latest.is_some_and(|latest| is_gitops(&latest.manager)) => is_gitops(&entry.manager),
                Ordering::Equal => self.deploys(entry) || (is_marked() && !is_creator()),
            }
        })
    }

    fn deploys(&self, entry: &ManagedFieldsEntry) -> bool {
        self.is_deployer(&entry.manager) || is_gitops(&entry.manager)
    }
}

fn is_gitops(manager: &str) -> bool {
    NAMES.gitops.controllers.matches(manager)
}

/// Whether a GitOps tool could have pruned the object. Labels count here, since the answer can only stop a write.
pub fn is_gitops_tracked(object: &Object) -> bool {
    let is_marked = NAMES.gitops.tracking_annotations.iter().any(|key| object.annotation(key).is_some())
        || NAMES.gitops.tracking_labels.iter().any(|key| object.label(key).is_some());
    // Some operators copy their owner's labels and annotations onto its children.
    (is_marked && object.controller().is_none()) || object.writers().any(|entry| is_gitops(&entry.manager))
}
