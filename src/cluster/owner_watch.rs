//! Follows the metadata of an owner kind with kube-runtime's watcher.
//!
//! The watcher reopens a silent watch without telling, so one that opens and never delivers goes unnoticed. That is
//! bearable here, because owners are read afresh before every revert.

use std::borrow::Cow;
use std::pin::pin;
use std::sync::Arc;

use futures::{Stream, StreamExt};
use kube::client::Body;
use kube::core::{ApiResource, DynamicResourceScope, ObjectMeta};
use kube::runtime::watcher::{self, Event, watcher};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until};

use super::api::{or_whole_objects, resource_version_of, within};
use super::backoff::{SHORTEST_SOUND_WATCH, WatchBackoff};
use super::collection::Discovered;
use super::discovery::discover;
use super::error::Error;
use super::subscription::{Subscription, WATCH_SPACING};
use crate::model::GroupKind;
use crate::watch::WatchEvent;

/// The watcher holds a page in memory whole, and metadata includes managedFields and the last applied manifest.
const PAGE_SIZE: u32 = 200;

/// Lists and watches `kind` for as long as anyone listens.
pub async fn follow(subscription: &Subscription, kind: &GroupKind) {
    let mut backoff = WatchBackoff::new();
    while let Err(error) = run_watcher(subscription, kind, &mut backoff).await {
        subscription.send_failure(&error).await;
        sleep(backoff.after(&error)).await;
    }
}

/// Runs one watcher until nobody listens, or until an error calls for discovery and a new list.
async fn run_watcher(subscription: &Subscription, kind: &GroupKind, backoff: &mut WatchBackoff) -> Result<(), Error> {
    if subscription.is_cancelled() {
        return Ok(());
    }
    let discovery = discover(&subscription.api, kind, &subscription.request.versions);
    let found = within(subscription.list_timeout(), discovery).await?;
    let opened = Arc::new(Notify::new());
    let mut events = pin!(start(subscription, &found, Arc::clone(&opened)));
    let (mut silence_limit, mut open_since) = (subscription.list_timeout(), None::<Instant>);
    let mut cut_short = 0;
    while !subscription.is_cancelled() {
        let event = tokio::select! {
            biased;
            () = opened.notified() => {
                if let Some(previous) = open_since {
                    backoff.watch_ended(previous.elapsed());
                    cut_short = if previous.elapsed() < SHORTEST_SOUND_WATCH { cut_short + 1 } else { 0 };
                    if cut_short > 1 {
                        return Err(Error::watches_end_at_once());
                    }
                    sleep_until(previous + WATCH_SPACING).await;
                }
                subscription.send(WatchEvent::Contact).await;
                open_since = Some(Instant::now());
                continue;
            }
            Some(event) = events.next() => event,
            () = sleep(silence_limit) => return Err(Error::silence(silence_limit)),
        };
        match event {
            Ok(Event::Init) => {
                silence_limit = subscription.list_timeout();
                subscription.send(WatchEvent::Listing).await;
            }
            Ok(Event::InitDone) => {
                silence_limit = subscription.stale_after;
                subscription.send(WatchEvent::Listed).await;
            }
            Ok(Event::InitApply(owner) | Event::Apply(owner)) => subscription.send(WatchEvent::Put(owner.json)).await,
            Ok(Event::Delete(owner)) => subscription.send(WatchEvent::Deleted(owner.json)).await,
            // The watcher recovers from a compacted history and from a broken connection, and both are routine.
            Err(watcher::Error::WatchError(status)) if status.code == 410 => {}
            Err(watcher::Error::WatchFailed(kube::Error::ReadEvents(_))) => {}
            Err(watcher::Error::WatchStartFailed(error)) => {
                if let Some(previous) = open_since {
                    backoff.watch_ended(previous.elapsed());
                }
                return Err(error.into());
            }
            Err(watcher::Error::WatchError(status)) => return Err((*status).into()),
            Err(watcher::Error::InitialListFailed(error) | watcher::Error::WatchFailed(error)) => {
                return Err(error.into());
            }
            Err(error @ watcher::Error::NoResourceVersion) => return Err(Error::transport(&error)),
        }
    }
    Ok(())
}

/// A watcher whose client notifies `opened` of each watch that the server accepts. The watcher itself yields no item
/// then, and for a kind in which nothing changes there is no other sign of life.
fn start(
    subscription: &Subscription,
    kind: &Discovered,
    opened: Arc<Notify>,
) -> impl Stream<Item = watcher::Result<Event<Owner>>> + use<> {
    let inner = subscription.api.client.clone();
    let service = tower::service_fn(move |request: http::Request<Body>| {
        let (inner, opened) = (inner.clone(), Arc::clone(&opened));
        async move {
            let is_watch = request.uri().query().is_some_and(|query| query.split('&').any(|pair| pair == "watch=true"));
            let response = inner.send(or_whole_objects(request)).await?;
            if is_watch && response.status().is_success() {
                opened.notify_one();
            }
            Ok::<_, kube::Error>(response)
        }
    });
    let client = kube::Client::new(service, subscription.api.default_namespace());
    let api = match kind.namespace(subscription.namespace()) {
        Some(namespace) => kube::Api::namespaced_with(client, namespace, &kind.resource),
        None => kube::Api::all_with(client, &kind.resource),
    };
    watcher(api, watcher::Config::default().page_size(PAGE_SIZE).timeout(subscription.watch_seconds()))
}

/// An object left as JSON, because with a typed one a single timestamp out of range would fail its whole page.
#[derive(Clone, Debug)]
struct Owner {
    json: Box<str>,
    /// Only the resourceVersion, which the watcher resumes from.
    metadata: ObjectMeta,
}

impl<'de> Deserialize<'de> for Owner {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json: Box<str> = Box::<RawValue>::deserialize(deserializer)?.into();
        let metadata = ObjectMeta { resource_version: resource_version_of(&json), ..ObjectMeta::default() };
        Ok(Self { json, metadata })
    }
}

impl kube::Resource for Owner {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.kind)
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.group)
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.version)
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        Cow::from(&resource.plural)
    }

    fn metadata_api() -> bool {
        true
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

#[cfg(test)]
mod tests;
