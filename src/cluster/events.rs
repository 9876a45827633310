//! Publishes Kubernetes Events through kube-runtime's `Recorder`, which folds a repeat into the first Event's series.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::api::events::v1::Event as EventObject;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::core::ObjectMeta;
use kube::core::params::PostParams;
use kube::runtime::events::{Event, Recorder, Reporter};

use super::api::{Api, within};
use super::error::Error;
use crate::model::text::shorten;
use crate::model::{digest, is_subdomain, name_part, sha256};

/// The server refuses a longer note.
const MAX_NOTE_BYTES: usize = 1024;
const MAX_INSTANCE_BYTES: usize = 128;
/// A `Recorder` names an Event after its object and adds 17 characters, and a name can have 253.
const MAX_RECORDED_NAME_BYTES: usize = 236;
/// A `Recorder` keeps every Event for six minutes and has no limit of its own, so it is replaced at this many.
const MAX_SERIES: usize = 128;
const PUBLISH_DEADLINE: Duration = Duration::from_secs(10);

/// An Event waiting to be published.
pub struct Pending {
    event: Event,
    regarding: ObjectReference,
}

impl Pending {
    pub fn new(mut event: Event, regarding: ObjectReference) -> Self {
        event.note = event.note.map(|note| shorten(&note, MAX_NOTE_BYTES).into_owned());
        Self { event, regarding }
    }

    /// The server takes an Event about a cluster-scoped object in `default`.
    pub fn namespace(&self) -> &str {
        self.regarding.namespace.as_deref().unwrap_or("default")
    }

    pub fn object_name(&self) -> &str {
        self.regarding.name.as_deref().unwrap_or_default()
    }

    /// The Event with a hash of its note in `related`.
    ///
    /// A `Recorder` tells series apart by their references and not by their notes, so it would show a new drift under
    /// an earlier one's text. `regarding` is left as it is, because kubectl prints that reference's `fieldPath`.
    fn keyed_by_note(&self) -> Event {
        let Event { type_, reason, note, action, secondary } = &self.event;
        let mut related = secondary.as_ref().unwrap_or(&self.regarding).clone();
        related.field_path = Some(format!("note-{:.16}", sha256(note.as_deref().unwrap_or_default())));
        Event {
            type_: *type_,
            reason: reason.clone(),
            note: note.clone(),
            action: action.clone(),
            secondary: Some(related),
        }
    }

    /// Equal for two Events that a `Recorder` puts into one series.
    fn series(&self) -> u64 {
        let Event { type_, reason, note, action, secondary } = &self.event;
        digest(&(type_, reason, note, action, serde_json::to_string(&(&self.regarding, secondary)).ok()))
    }
}

#[derive(Clone)]
pub struct Publisher {
    client: kube::Client,
    reporter: Reporter,
    /// The recorder, and the series that it may have cached, since its own cache is private.
    recorder: Arc<Mutex<(Recorder, HashSet<u64>)>>,
}

impl Publisher {
    pub fn new(api: &Api, instance: &str) -> Self {
        let instance = Some(shorten(instance, MAX_INSTANCE_BYTES).into_owned());
        let reporter = Reporter { controller: "driftwarden".to_owned(), instance };
        let recorder = Recorder::new(api.client.clone(), reporter.clone());
        Self { client: api.client.clone(), reporter, recorder: Arc::new(Mutex::new((recorder, HashSet::new()))) }
    }

    pub async fn publish(&self, pending: &Pending) -> Result<(), Error> {
        if pending.object_name().len() > MAX_RECORDED_NAME_BYTES || !is_subdomain(pending.object_name()) {
            return within(PUBLISH_DEADLINE, self.create(pending)).await;
        }
        match self.record(pending).await {
            // A repeat is a patch. Without the right to patch, or if the Event was deleted, it becomes a new Event.
            Err(error) if (error.is_forbidden() || error.is_not_found()) && self.is_repeat(pending) => {
                self.forget_series();
                self.record(pending).await
            }
            other => other,
        }
    }

    async fn record(&self, pending: &Pending) -> Result<(), Error> {
        if self.state().1.len() >= MAX_SERIES && !self.is_repeat(pending) {
            self.forget_series();
        }
        let (recorder, event) = (self.state().0.clone(), pending.keyed_by_note());
        within(PUBLISH_DEADLINE, async { Ok(recorder.publish(&event, &pending.regarding).await?) }).await?;
        self.state().1.insert(pending.series());
        Ok(())
    }

    /// Publishes an Event that belongs to no series, under a name that the server chooses.
    async fn create(&self, pending @ Pending { event, regarding }: &Pending) -> Result<(), Error> {
        let prefix = name_part(pending.object_name(), 50);
        let object = EventObject {
            metadata: ObjectMeta { generate_name: Some(format!("{prefix}-")), ..ObjectMeta::default() },
            event_time: Some(MicroTime(Timestamp::now())),
            type_: Some(format!("{:?}", event.type_)),
            reason: Some(event.reason.clone()),
            action: Some(event.action.clone()),
            note: event.note.clone(),
            regarding: Some(regarding.clone()),
            reporting_controller: Some(self.reporter.controller.clone()),
            reporting_instance: self.reporter.instance.clone(),
            ..EventObject::default()
        };
        kube::Api::namespaced(self.client.clone(), pending.namespace()).create(&PostParams::default(), &object).await?;
        Ok(())
    }

    fn is_repeat(&self, pending: &Pending) -> bool {
        self.state().1.contains(&pending.series())
    }

    fn forget_series(&self) {
        *self.state() = (Recorder::new(self.client.clone(), self.reporter.clone()), HashSet::new());
    }

    fn state(&self) -> MutexGuard<'_, (Recorder, HashSet<u64>)> {
        self.recorder.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use kube::runtime::events::EventType;
    use serde_json::{Value, json};

    use super::*;
    use crate::cluster::fake::Server;

    const CREATE: &str = "POST /apis/events.k8s.io/v1/namespaces/shop/events?";
    const PATCH: &str = "PATCH /apis/events.k8s.io/v1/namespaces/shop/events/web.";

    fn start() -> (Publisher, Server) {
        let (api, server) = Server::start();
        (Publisher::new(&api, "pod"), server)
    }

    fn drift(note: &str) -> Pending {
        let (reason, action) = ("DriftDetected".to_owned(), "Audit".to_owned());
        let event = Event { type_: EventType::Warning, reason, note: Some(note.to_owned()), action, secondary: None };
        Pending::new(event, serde_json::from_value(json!({"namespace": "shop", "name": "web"})).unwrap())
    }

    /// Returns the body of the one request, which must be `expected`.
    async fn publish(publisher: &Publisher, server: &mut Server, note: &str, expected: &str) -> Value {
        let pending = drift(note);
        let (result, sent) =
            tokio::join!(publisher.publish(&pending), async { server.expect(expected).await.accept() });
        result.unwrap();
        sent
    }

    #[tokio::test(start_paused = true)]
    async fn a_new_note_starts_an_event_and_a_repeat_joins_its_series() {
        let (publisher, mut server) = start();
        let first = publish(&publisher, &mut server, "a", CREATE).await;
        assert_eq!(first["regarding"], json!({"namespace": "shop", "name": "web"}));
        assert_eq!(publish(&publisher, &mut server, "b", CREATE).await["note"], "b");
        let repeat = publish(&publisher, &mut server, "a", PATCH).await;
        assert_eq!((&repeat["metadata"], &repeat["series"]["count"]), (&first["metadata"], &json!(2)));
    }

    #[tokio::test(start_paused = true)]
    async fn a_repeat_that_cannot_be_patched_in_becomes_a_new_event() {
        for code in [403, 404] {
            let ((publisher, mut server), repeat) = (start(), drift("a"));
            publish(&publisher, &mut server, "a", CREATE).await;
            let (result, sent) = tokio::join!(publisher.publish(&repeat), async {
                server.expect(PATCH).await.refuse(code);
                server.expect(CREATE).await.accept()
            });
            result.unwrap();
            assert_eq!((&sent["note"], &sent["series"]), (&json!("a"), &Value::Null));
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_refused_event_is_sent_once() {
        let ((publisher, mut server), pending) = (start(), drift("a"));
        let (result, ()) = tokio::join!(publisher.publish(&pending), async { server.expect(CREATE).await.refuse(403) });
        assert!(result.unwrap_err().is_forbidden());
        server.assert_no_request().await;
    }

    #[tokio::test(start_paused = true)]
    async fn a_flood_makes_the_recorder_forget_earlier_events() {
        let (publisher, mut server) = start();
        for index in 0..MAX_SERIES {
            publish(&publisher, &mut server, &index.to_string(), CREATE).await;
        }
        publish(&publisher, &mut server, "0", PATCH).await;
        publish(&publisher, &mut server, "one more", CREATE).await;
        publish(&publisher, &mut server, "0", CREATE).await;
    }
}
