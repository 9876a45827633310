//! Publishes notices as Kubernetes Events.

use std::time::Duration;

use k8s_openapi::api::core::v1::ObjectReference;
use kube::runtime::events::{Event, EventType, Recorder, Reporter};

use super::api::within;
use super::{Api, Error};
use crate::engine::Notice;
use crate::model::text::shorten;

/// The server refuses a longer note.
const MAX_NOTE_BYTES: usize = 1024;

/// An Event waiting to be sent, without the findings that its notice carried.
pub struct Pending {
    event: Event,
    regarding: ObjectReference,
}

impl Pending {
    /// Nothing for a notice that only belongs in the log.
    pub fn of(notice: &Notice) -> Option<Self> {
        let reason = notice.what.names().1.filter(|_| !notice.is_homeless)?;
        let event = Event {
            type_: if notice.what.is_warning() { EventType::Warning } else { EventType::Normal },
            reason: reason.to_owned(),
            note: Some(shorten(&notice.message, MAX_NOTE_BYTES).into_owned()),
            action: if reason.contains("Revert") { "Revert" } else { "Audit" }.to_owned(),
            secondary: None,
        };
        let (api_version, kind) = notice.kind.map_or(("v1", "Namespace"), |k| (k.names().api_version, k.names().kind));
        let regarding = ObjectReference {
            api_version: Some(api_version.to_owned()),
            kind: Some(kind.to_owned()),
            // An Event about a namespace goes into it, where its tenants look and a Role is enough.
            namespace: Some(notice.namespace.to_string()),
            name: Some(notice.name.to_string()),
            uid: Some(notice.uid.clone()).filter(|uid| !uid.is_empty()),
            ..ObjectReference::default()
        };
        Some(Self { event, regarding })
    }

    pub async fn publish(&self, api: &Api, instance: &str) -> Result<(), Error> {
        // A recorder folds an Event into an earlier one with the same reason and keeps the old note, which would
        // show the wrong drift. A new recorder has nothing to fold into.
        let reporter = Reporter { controller: "driftwarden".to_owned(), instance: Some(instance.to_owned()) };
        let recorder = Recorder::new(api.client.clone(), reporter);
        within(Duration::from_secs(10), async {
            recorder.publish(&self.event, &self.regarding).await.map_err(|error| match error {
                kube::Error::Api(status) => {
                    Error::status(status.code, &serde_json::to_vec(&status).unwrap_or_default())
                }
                other => Error::transport(&other),
            })
        })
        .await
    }
}
