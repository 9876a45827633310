//! Lists a collection page by page, and delivers each item as it arrives.

use bytes::Bytes;
use http_body_util::BodyExt;
use kube::client::Body;
use kube::core::Request;
use kube::core::params::{GetParams, ListParams};
use serde::Deserialize;

use super::api::{HttpRequest, WithMetadata, or_whole_objects, within};
use super::error::Error;
use super::page::Page;
use super::subscription::Subscription;
use super::{backoff, collection, discovery};
use crate::kinds::Kind;
use crate::watch::{Topic, WatchEvent};

/// Where a watch starts or resumes.
#[derive(Clone)]
pub(super) struct Cursor {
    pub collection: Request,
    pub resource_version: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ListMeta {
    resource_version: String,
    /// Empty on the last page.
    #[serde(rename = "continue")]
    continue_token: String,
}

impl ListMeta {
    fn of(list: &[u8]) -> Result<Self, Error> {
        Ok(serde_json::from_slice::<WithMetadata<Self>>(list)?.metadata)
    }

    fn next_page(&self) -> Option<&str> {
        if self.continue_token.is_empty() { None } else { Some(&self.continue_token) }
    }
}

/// Lists once, for a command. The last event is `Listed` or `Failed`.
pub async fn list_once(subscription: Subscription) {
    let mut delays = backoff::list();
    while let Err(error) = list(&subscription).await {
        match delays.next() {
            // A request that was to be repeated later has been waited for already.
            Some(delay) if error.is_transient() && error.retry_after().is_zero() => tokio::time::sleep(delay).await,
            _ => return subscription.send_failure(&error).await,
        }
    }
    subscription.send(WatchEvent::Listed).await;
}

/// Delivers `Listing` and every item, and fails if any is missing.
pub(super) async fn list(subscription: &Subscription) -> Result<Cursor, Error> {
    let collection = locate(subscription).await?;
    subscription.send(WatchEvent::Listing).await;
    match (&subscription.request.id.topic, subscription.namespace()) {
        (Topic::Namespaces, Some(name)) => get_namespace(subscription, name).await,
        _ => Ok(Cursor { resource_version: list_pages(subscription, &collection).await?, collection }),
    }
}

async fn locate(subscription: &Subscription) -> Result<Request, Error> {
    let Subscription { api, request, .. } = subscription;
    let namespace = subscription.namespace();
    Ok(match &request.id.topic {
        Topic::Objects(kind) => collection::objects(*kind, namespace),
        Topic::Autoscalers => collection::objects(Kind::Hpa, namespace),
        Topic::Namespaces => collection::namespaces(),
        Topic::Pauses => collection::config_maps(namespace),
        Topic::Releases => collection::secrets(namespace),
        Topic::Records(kind) => collection::records(*kind, namespace),
        Topic::Related(kind) => discovery::discover(api, kind, &request.versions).await?.collection(namespace),
    })
}

/// Returns the list's resourceVersion.
async fn list_pages(subscription: &Subscription, collection: &Request) -> Result<String, Error> {
    let mut body = open_page(subscription, collection, None).await?;
    loop {
        let mut page = Page::default();
        while page.head().is_none() && read_chunk(subscription, &mut body, &mut page).await? {}
        // Built-in kinds name the next page ahead of their items, so the server can prepare it while we read.
        let head = page.head().and_then(|head| ListMeta::of(&head).ok()).unwrap_or_default();
        let prefetch = async {
            match head.next_page() {
                Some(token) => open_page(subscription, collection, Some(token)).await.map(Some),
                None => Ok(None),
            }
        };
        let read_rest = async {
            while read_chunk(subscription, &mut body, &mut page).await? {}
            Ok(())
        };
        let (prefetched, ()) = tokio::try_join!(prefetch, read_rest)?;

        // The envelope of a page that was cut off does not parse, so such a list never counts as complete.
        let metadata = ListMeta::of(&page.envelope)?;
        body = match (prefetched, metadata.next_page()) {
            (Some(next), _) => next,
            (None, Some(token)) => open_page(subscription, collection, Some(token)).await?,
            (None, None) => return Ok(metadata.resource_version),
        };
    }
}

async fn open_page(subscription: &Subscription, collection: &Request, token: Option<&str>) -> Result<Body, Error> {
    let params = ListParams {
        // The size of a page bounds the server's memory, not ours, and one release or ConfigMap can take a megabyte.
        limit: Some(match subscription.request.id.topic {
            Topic::Releases | Topic::Objects(Kind::Discovered(_)) => 200,
            _ => 2000,
        }),
        continue_token: token.map(str::to_owned),
        ..subscription.list_params()
    };
    let request = if subscription.request.is_metadata_only {
        or_whole_objects(collection.list_metadata(&params)?)
    } else {
        collection.list(&params)?
    };
    subscription.api.open(request, subscription.list_timeout()).await
}

/// Delivers the items that end in the next chunk of a page. Returns `false` at the page's end.
async fn read_chunk(subscription: &Subscription, body: &mut Body, page: &mut Page) -> Result<bool, Error> {
    let frame = within(subscription.list_timeout(), async { Ok(body.frame().await.transpose()?) }).await?;
    let Some(frame) = frame else { return Ok(false) };
    for item in page.read(&frame.into_data().unwrap_or_default()) {
        subscription.send(WatchEvent::Put(item)).await;
    }
    Ok(true)
}

/// The resourceVersion that a list would have now, if that is a number. It asks for one item's metadata.
pub(super) async fn latest_resource_version(
    subscription: &Subscription,
    cursor: &Cursor,
) -> Result<Option<u64>, Error> {
    if let (Topic::Namespaces, Some(name)) = (&subscription.request.id.topic, subscription.namespace()) {
        return Ok(current_resource_version(subscription, name).await?.parse().ok());
    }
    let params = subscription.list_params().limit(1);
    let list = fetch(subscription, or_whole_objects(cursor.collection.list_metadata(&params)?)).await?;
    Ok(ListMeta::of(&list)?.resource_version.parse().ok())
}

/// Reads one namespace by name, because a Role can grant its own namespace but not the collection.
async fn get_namespace(subscription: &Subscription, name: &str) -> Result<Cursor, Error> {
    let resource_version = current_resource_version(subscription, name).await?;
    match fetch(subscription, collection::namespaces().get(name, &GetParams::default())?).await {
        Ok(body) => subscription.send(WatchEvent::Put(String::from_utf8_lossy(&body).into())).await,
        Err(error) if error.is_not_found() => {}
        Err(error) => return Err(error),
    }
    // Only this older form of a watch has the namespace in its path, which is where the authorizer looks for it.
    let watch = Request::new("/api/v1/watch/namespaces").get(name, &GetParams::default())?;
    Ok(Cursor { collection: Request::new(watch.uri().path()), resource_version })
}

/// A resourceVersion to watch one namespace from, borrowed from a list that we may make.
///
/// The namespace's own may be long compacted, and servers on etcd 3.4 refuse a watch without one.
async fn current_resource_version(subscription: &Subscription, namespace: &str) -> Result<String, Error> {
    let mut list = Ok(Bytes::new());
    for kind in Kind::DEFAULT {
        let request = collection::objects(kind, Some(namespace)).list(&ListParams::default().limit(1))?;
        list = fetch(subscription, request).await;
        if !list.as_ref().is_err_and(Error::is_forbidden) {
            break;
        }
    }
    Ok(ListMeta::of(&list?)?.resource_version)
}

async fn fetch(subscription: &Subscription, request: HttpRequest) -> Result<Bytes, Error> {
    subscription.api.fetch(request, subscription.list_timeout()).await
}

#[cfg(test)]
mod tests;
