//! Reads the daemon's Events about deleted objects.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Event;
use kube::Resource;
use kube::core::params::ListParams;
use kube::core::{ObjectList, Request};

use super::api::Api;
use super::error::Error;
use crate::kinds::{Key, Kinds};
use crate::model::MANAGER;

/// The object and the time of each of our Events with this reason. A namespace of `None` is the whole cluster.
pub async fn list(
    api: &Api,
    namespace: Option<&str>,
    reason: &str,
    kinds: &Kinds,
) -> Result<Vec<(Key, Timestamp)>, Error> {
    let params = ListParams::default().fields(&format!("reason={reason},reportingComponent={MANAGER}"));
    let events: ObjectList<Event> = api.call(Request::new(Event::url_path(&(), namespace)).list(&params)?).await?;
    Ok(events.into_iter().filter_map(|event| object_and_time(event, kinds)).collect())
}

fn object_and_time(event: Event, kinds: &Kinds) -> Option<(Key, Timestamp)> {
    let object = event.involved_object;
    let kind = kinds.of(object.api_version.as_deref()?, object.kind.as_deref()?)?;
    let time = event.series.and_then(|series| series.last_observed_time).or(event.event_time)?;
    // The Event's own namespace, so that no tenant's Event speaks for another's object.
    Some((Key::placed(kind, event.metadata.namespace?.as_str(), object.name.as_deref()?), time.0))
}
