//! Sends requests to the API server. Each has a deadline, and only its caller retries one that has failed.
//!
//! kube builds the requests, but `kube::Api` does not send them: it reads each response whole, and drops the fields
//! that its types do not know.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http::HeaderValue;
use http::header::ACCEPT;
use jiff::{SignedDuration, Timestamp};
use kube::client::Body;
use kube::core::Request;
use kube::core::params::{DeleteParams, GetParams, ListParams, Patch, PatchParams, PostParams};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::collection::Discovered;
use super::error::Error;
use super::headers::{self, LatestServerTime, ServerTime};
use crate::model::{GroupKind, MANAGER};

/// Longer than an admission webhook's default timeout, so that we hear the server's reason.
pub(super) const DEADLINE: Duration = Duration::from_secs(15);

/// How long a command waits in all for one request that the server keeps asking it to repeat later.
const PATIENCE: Duration = Duration::from_secs(30);

pub(super) type HttpRequest = http::Request<Vec<u8>>;

/// An object or a list, of which only the metadata is read.
#[derive(Deserialize)]
pub(super) struct WithMetadata<T> {
    pub metadata: T,
}

#[derive(Deserialize)]
pub(super) struct List<T> {
    pub items: Option<Vec<T>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Versioned {
    resource_version: String,
}

pub(super) fn resource_version_of(object: &str) -> Option<String> {
    serde_json::from_str::<WithMetadata<Versioned>>(object).ok().map(|object| object.metadata.resource_version)
}

/// Fails if `work` takes longer than `limit`.
pub(super) async fn within<T>(limit: Duration, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    tokio::time::timeout(limit, work).await.map_err(|_| Error::silence(limit))?
}

/// Lets a request for metadata be answered with whole objects, since an aggregated API may serve no other form.
pub(super) fn or_whole_objects<B>(mut request: http::Request<B>) -> http::Request<B> {
    if let Some(accept) = request.headers_mut().get_mut(ACCEPT)
        && let Ok(either) = HeaderValue::from_bytes(&[accept.as_bytes(), b",application/json"].concat())
    {
        *accept = either;
    }
    request
}

#[derive(Clone)]
pub struct Api {
    pub(super) client: kube::Client,
    pub(super) discovered: Arc<Mutex<BTreeMap<GroupKind, Discovered>>>,
    /// The kubeconfig's context; `None` in a pod.
    pub context: Option<String>,
    /// The minor version of Kubernetes, if the server told it when we connected.
    pub server_minor: Option<u32>,
    /// What this machine's clock lacked of the server's when we connected.
    pub clock_offset: SignedDuration,
    server_time: LatestServerTime,
    patience: Duration,
}

impl Api {
    pub(super) fn new(client: kube::Client) -> Self {
        let server_time = LatestServerTime::default();
        Self {
            client: headers::reading(client, server_time.clone()),
            discovered: Arc::default(),
            context: None,
            server_minor: None,
            clock_offset: SignedDuration::ZERO,
            patience: PATIENCE,
            server_time,
        }
    }

    /// For the daemon, which has to report a refusal, and to judge afresh before it repeats a write.
    pub fn without_waiting(self) -> Self {
        Self { patience: Duration::ZERO, ..self }
    }

    /// The time by the server's clock, which also dates every write and which all replicas and commands share.
    pub fn now(&self) -> Timestamp {
        Timestamp::now().checked_add(self.clock_offset).unwrap_or(Timestamp::MAX)
    }

    pub fn server_time(&self) -> Option<ServerTime> {
        self.server_time.get()
    }

    /// Repeats `request` after each `Retry-After`, for as long as that is bearable.
    pub(super) async fn patiently<T, F>(&self, request: impl Fn() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>>,
    {
        let mut left = self.patience;
        loop {
            let result = request().await;
            let wait = result.as_ref().err().map(Error::retry_after).unwrap_or_default();
            if wait.is_zero() || wait > left {
                return result;
            }
            left -= wait;
            tokio::time::sleep(wait).await;
        }
    }

    /// The namespace of the kubeconfig's context, or the pod's own.
    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// Sends a request and returns the unread body of a successful response, which has to begin within `limit`.
    pub(super) async fn open(&self, request: HttpRequest, limit: Duration) -> Result<Body, Error> {
        self.patiently(|| within(limit, self.send(request.clone()))).await
    }

    async fn send(&self, request: HttpRequest) -> Result<Body, Error> {
        let (head, body) = self.client.send(request.map(Body::from)).await?.into_parts();
        if head.status.is_success() {
            return Ok(body);
        }
        Err(Error::from_response(head.status.as_u16(), &body.collect_bytes().await.unwrap_or_default()))
    }

    /// The whole body of a successful response.
    pub(super) async fn fetch(&self, request: HttpRequest, limit: Duration) -> Result<Bytes, Error> {
        self.patiently(|| within(limit, async { Ok(self.send(request.clone()).await?.collect_bytes().await?) })).await
    }

    pub(super) async fn call<T: DeserializeOwned>(&self, request: HttpRequest) -> Result<T, Error> {
        Ok(serde_json::from_slice(&self.fetch(request, DEADLINE).await?)?)
    }

    pub async fn get<T: DeserializeOwned>(&self, collection: &Request, name: &str) -> Result<T, Error> {
        self.call(collection.get(name, &GetParams::default())?).await
    }

    /// `None` if there is no such object.
    pub async fn find<T: DeserializeOwned>(&self, collection: &Request, name: &str) -> Result<Option<T>, Error> {
        match self.get(collection, name).await {
            Err(error) if error.is_not_found() => Ok(None),
            other => other.map(Some),
        }
    }

    /// The metadata of each object that `params` selects.
    pub(super) async fn list_metadata<T: DeserializeOwned>(
        &self,
        collection: &Request,
        params: &ListParams,
    ) -> Result<Vec<T>, Error> {
        let list: List<WithMetadata<T>> = self.call(or_whole_objects(collection.list_metadata(params)?)).await?;
        Ok(list.items.into_iter().flatten().map(|item| item.metadata).collect())
    }

    /// Sends a JSON merge patch as the field manager `manager`.
    pub async fn patch<T: DeserializeOwned>(
        &self,
        collection: &Request,
        name: &str,
        manager: &str,
        patch: &Value,
    ) -> Result<T, Error> {
        let params = PatchParams { field_manager: Some(manager.to_owned()), ..PatchParams::default() };
        self.call(collection.patch(name, &params, &Patch::Merge(patch))?).await
    }

    /// Sends a server-side apply.
    pub(super) async fn apply<T: DeserializeOwned>(
        &self,
        collection: &Request,
        name: &str,
        params: &PatchParams,
        configuration: &Value,
    ) -> Result<T, Error> {
        self.call(collection.patch(name, params, &Patch::Apply(configuration))?).await
    }

    pub(super) async fn create<T: DeserializeOwned>(
        &self,
        collection: &Request,
        object: &impl Serialize,
    ) -> Result<T, Error> {
        self.call(collection.create(&post_params(), serde_json::to_vec(object)?)?).await
    }

    pub(super) async fn replace<T: DeserializeOwned>(
        &self,
        collection: &Request,
        name: &str,
        object: &impl Serialize,
    ) -> Result<T, Error> {
        self.call(collection.replace(name, &post_params(), serde_json::to_vec(object)?)?).await
    }

    pub(super) async fn delete(&self, collection: &Request, name: &str) -> Result<(), Error> {
        self.call::<IgnoredAny>(collection.delete(name, &DeleteParams::default())?).await.map(drop)
    }
}

fn post_params() -> PostParams {
    PostParams { field_manager: Some(MANAGER.to_owned()), ..PostParams::default() }
}
