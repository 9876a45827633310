//! What a `managedFields` entry is by its name, its operation and the one version of the object that has it.

use serde_json::Value;

use super::names::{NAMES, Patterns};
use crate::model::{LAST_APPLIED, MANAGER, ManagedFieldsEntry, Object, OwnerReference, Path};

/// The settings under `[revert]` that say who deploys and who edits.
#[derive(Clone, Debug)]
pub struct Roles {
    deployers: Patterns,
    editors: Patterns,
    /// An apply by someone who is neither a deployer nor the controller is drift like any other write.
    pub(super) reverts_applies: bool,
}

impl Roles {
    pub fn new(deployers: Vec<String>, editors: Vec<String>, reverts_applies: bool) -> Self {
        Self { deployers: deployers.into(), editors: editors.into(), reverts_applies }
    }

    pub fn is_deployer(&self, manager: &str) -> bool {
        self.deployers.matches(manager)
    }

    pub fn is_editor(&self, manager: &str) -> bool {
        self.editors.matches(manager)
    }

    /// Whether the entry comes from changing a live object, as `kubectl edit` and our own reverts do.
    pub(super) fn is_imperative(&self, entry: &ManagedFieldsEntry) -> bool {
        let is_persons_tool = NAMES.kubectl.commands.matches(&entry.manager) || self.is_editor(&entry.manager);
        entry.manager == MANAGER || (is_persons_tool && !is_kubectl_declaring(entry))
    }

    /// Whether the entry comes from changing the live `object`, by a command or by applying an export of it.
    pub(super) fn is_edit(&self, entry: &ManagedFieldsEntry, object: &Object) -> bool {
        self.is_imperative(entry) || is_export_applied(entry, object)
    }

    /// Whether the entry is a program's, and neither a person's nor ours nor made up by the server.
    pub fn is_program(&self, entry: &ManagedFieldsEntry) -> bool {
        !self.is_imperative(entry)
            && !self.is_editor(&entry.manager)
            && !is_kubectl_declaring(entry)
            && !NAMES.synthetic.matches(&entry.manager)
    }

    /// The owners whose change may change the object. A plain reference that was added by hand is none, or anyone
    /// could pass a removal off as an operator's.
    pub fn acting_owners<'a>(&self, object: &'a Object) -> impl Iterator<Item = &'a OwnerReference> {
        let is_by_hand = |owner| {
            object
                .writers()
                .any(|entry| entry.manager != MANAGER && self.is_edit(entry, object) && entry.owns_reference_to(owner))
        };
        object.owners().iter().filter(move |owner| owner.controller == Some(true) || !is_by_hand(owner))
    }

    /// Whether `manager` is a delegate for `path` because it keeps the object's status, as a cloud controller does.
    pub fn is_status_delegate(&self, manager: &str, path: &Path, object: &Object) -> bool {
        let keeps_status = |entry: &ManagedFieldsEntry| entry.manager == manager && entry.subresource == "status";
        is_controllers_note(path)
            && object.metadata.managed_fields.iter().any(|entry| keeps_status(entry) && self.is_program(entry))
    }
}

/// Whether `path` is a place where controllers record what they have assigned.
pub fn is_controllers_note(path: &Path) -> bool {
    path.is_annotation() || path.spec_field() == Some("loadBalancerIP")
}

/// Whether the entry is that of `kubectl apply`, and what it last applied came from `kubectl get` of this very object.
pub(super) fn is_export_applied(entry: &ManagedFieldsEntry, object: &Object) -> bool {
    let uid = object.metadata.uid.as_str();
    let is_export =
        |applied: Value| applied["metadata"]["uid"] == uid && applied["metadata"]["resourceVersion"].is_string();
    // The search spares nearly every object the parsing.
    NAMES.kubectl.client_side_apply.matches(&entry.manager)
        && *object.is_applied_export.get_or_init(|| {
            object.annotation(LAST_APPLIED).is_some_and(|text| text.contains(uid) && text.parse().is_ok_and(is_export))
        })
}

/// Whether the entry comes from an apply, on the server's side or on kubectl's.
pub fn is_apply(entry: &ManagedFieldsEntry) -> bool {
    entry.is_apply() || NAMES.kubectl.client_side_apply.matches(&entry.manager)
}

/// Whether kubectl made the entry by applying or creating an object.
pub(super) fn is_kubectl_declaring(entry: &ManagedFieldsEntry) -> bool {
    NAMES.kubectl.declaring.matches(&entry.manager) && !is_kubectl_scale(entry)
}

/// `kubectl scale` has the same manager as `kubectl apply --server-side`, and is an edit.
pub(super) fn is_kubectl_scale(entry: &ManagedFieldsEntry) -> bool {
    entry.subresource == "scale" && NAMES.kubectl.declaring.matches(&entry.manager)
}
