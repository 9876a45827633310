//! Requests to the API server, each with a deadline and none retried behind the caller's back.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http::header::{ACCEPT, CONTENT_TYPE};
use http::{Method, Request};
use kube::client::Body;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Resource;
use crate::model::GroupKind;
use crate::model::text::{printable, shorten};

/// Longer than an admission webhook's default timeout, so that we hear the server's reason.
const DEADLINE: Duration = Duration::from_secs(15);
pub const JSON: &str = "application/json";

/// Which cluster to talk to, as kubectl's flags say it.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Connection {
    /// The kubeconfig file [default: $KUBECONFIG, ~/.kube/config, then the pod's service account]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The kubeconfig context
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{message}")]
    Status { code: u16, message: String },
    #[error("{0}")]
    Transport(String),
    #[error("{0}")]
    Setup(String),
}

impl Error {
    pub fn code(&self) -> Option<u16> {
        if let Self::Status { code, .. } = self { Some(*code) } else { None }
    }

    /// Whether the same request could succeed in a moment.
    pub fn is_transient(&self) -> bool {
        self.code().is_none_or(|code| code == 429 || code >= 500)
    }

    pub(super) fn transport(error: &dyn std::error::Error) -> Self {
        Self::Transport(root_cause(error))
    }

    /// The error in a `Status` object, or in whatever a proxy sent in its place.
    pub(super) fn status(code: u16, body: &[u8]) -> Self {
        let status = serde_json::from_slice::<Value>(body).unwrap_or_default();
        let message = status["message"].as_str().map(|message| shorten(&printable(message), 500).into_owned());
        let code = status["code"].as_u64().and_then(|code| code.try_into().ok()).unwrap_or(code);
        Self::Status { code, message: message.unwrap_or_else(|| format!("the server answered with status {code}")) }
    }
}

/// The last error of a chain, and only its first line: a parser may go on to quote a file full of credentials.
fn root_cause(error: &dyn std::error::Error) -> String {
    let root = std::iter::successors(Some(error), |error| error.source()).last().map(ToString::to_string);
    printable(root.unwrap_or_default().lines().next().unwrap_or_default()).into_owned()
}

/// Waits for `work`, but not for ever.
pub(super) async fn within<T>(limit: Duration, work: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    let late = |_| Error::Transport(format!("the server has been silent for {} s", limit.as_secs()));
    tokio::time::timeout(limit, work).await.map_err(late)?
}

#[derive(Clone)]
pub struct Api {
    pub(super) client: kube::Client,
    /// The related kinds that have been discovered.
    pub(super) resources: Arc<Mutex<BTreeMap<GroupKind, Resource>>>,
}

impl Connection {
    /// A named kubeconfig that is broken is an error, never a reason to try the next way of connecting.
    async fn configuration(&self) -> Result<kube::Config, Error> {
        let from_environment = std::env::var_os("KUBECONFIG").filter(|value| !value.is_empty()).map(PathBuf::from);
        let in_home = std::env::home_dir().map(|home| home.join(".kube/config")).filter(|path| path.exists());
        let Some(path) = self.kubeconfig.clone().or(from_environment).or(in_home) else {
            let advice = "no kubeconfig was found and this is not a pod; pass --kubeconfig or set KUBECONFIG";
            return kube::Config::incluster().map_err(|_| Error::Setup(advice.to_owned()));
        };
        let unusable = |error: &dyn std::error::Error| {
            Error::Setup(format!("the kubeconfig {} cannot be used: {}", path.display(), root_cause(error)))
        };
        let file = self.kubeconfig.as_ref().map_or_else(Kubeconfig::read, Kubeconfig::read_from);
        let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
        kube::Config::from_custom_kubeconfig(file.map_err(|e| unusable(&e))?, &options).await.map_err(|e| unusable(&e))
    }

    /// Connects, and makes sure that the server answers and accepts our credentials.
    pub async fn open(&self) -> Result<Api, Error> {
        let config = self.configuration().await?;
        let server = config.cluster_url.to_string();
        let unusable = |why: String| Error::Setup(format!("cannot connect to the cluster at {server}: {why}"));
        let client = super::client::build(config).map_err(|error| unusable(root_cause(&error)))?;
        let api = Api { client, resources: Arc::default() };
        match api.get::<Value>("/version").await {
            Err(Error::Status { code: 401, .. }) => {
                Err(unusable("it rejects the credentials; log in again".to_owned()))
            }
            Ok(_) | Err(Error::Status { .. }) => Ok(api),
            Err(error) => Err(unusable(format!("{error}; check --kubeconfig and --context"))),
        }
    }
}

impl Api {
    /// The namespace of the kubeconfig's context, or the pod's own.
    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// Sends a request and returns the body of a successful answer, unread.
    pub(super) async fn open(
        &self,
        method: Method,
        url: &str,
        accept: &str,
        body: Option<&Value>,
    ) -> Result<Body, Error> {
        let content_type = if method == Method::PATCH { "application/merge-patch+json" } else { JSON };
        let request =
            Request::builder().method(method).uri(url).header(ACCEPT, accept).header(CONTENT_TYPE, content_type);
        let body = body.map_or_else(Body::empty, |body| body.to_string().into_bytes().into());
        let request = request.body(body).map_err(|error| Error::transport(&error))?;
        let response = self.client.send(request).await.map_err(|error| Error::transport(&error))?;
        let status = response.status();
        if status.is_success() {
            return Ok(response.into_body());
        }
        Err(Error::status(status.as_u16(), &response.into_body().collect_bytes().await.unwrap_or_default()))
    }

    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        method: Method,
        url: &str,
        accept: &str,
        body: Option<&Value>,
    ) -> Result<T, Error> {
        within(DEADLINE, async {
            let bytes = self.open(method, url, accept, body).await?.collect_bytes().await;
            serde_json::from_slice(&bytes.map_err(|error| Error::transport(&error))?)
                .map_err(|error| Error::transport(&error))
        })
        .await
    }

    pub async fn get<T: DeserializeOwned>(&self, url: &str) -> Result<T, Error> {
        self.call(Method::GET, url, JSON, None).await
    }

    /// Creates, replaces, merge-patches or deletes, as the field manager `manager`.
    pub async fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        url: &str,
        manager: &str,
        body: &Value,
    ) -> Result<T, Error> {
        self.call(method, &format!("{url}?fieldManager={manager}"), JSON, Some(body)).await
    }
}
