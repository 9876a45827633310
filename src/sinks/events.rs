//! Turns journal entries into Kubernetes Events.

use k8s_openapi::api::core::v1::ObjectReference;
use kube::runtime::events::{Event, EventType};

use crate::cluster::events::Pending;
use crate::journal::{Entry, wording};

/// `None` for an entry that belongs only in the log, or whose Event the server would refuse.
pub fn event(entry: &Entry) -> Option<Pending> {
    let (subject, names) = (&entry.subject, wording::names(&entry.fact));
    let reason = names.reason?;
    if subject.is_namespace_terminating {
        return None;
    }
    let event = Event {
        type_: if names.is_warning { EventType::Warning } else { EventType::Normal },
        reason: reason.to_owned(),
        note: Some(wording::message(entry)),
        action: if reason.contains("Revert") { "Revert" } else { "Audit" }.to_owned(),
        secondary: None,
    };
    let (api_version, kind) =
        subject.kind.map_or(("v1", "Namespace"), |kind| (kind.names().api_version, kind.names().kind));
    let regarding = ObjectReference {
        api_version: Some(api_version.to_owned()),
        kind: Some(kind.to_owned()),
        // An Event about a namespace goes into it, where its tenants look and a Role is enough.
        namespace: Some(subject.namespace.to_string()).filter(|name| !name.is_empty()),
        name: Some(subject.name.to_string()),
        uid: subject.uid.clone(),
        ..ObjectReference::default()
    };
    Some(Pending::new(event, regarding))
}
