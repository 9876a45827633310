//! Finds the kinds that names and presets stand for in one cluster, and reads their schemas.

use std::collections::BTreeMap;
use std::time::Duration;

use http::header::ACCEPT;
use kube::core::params::ListParams;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::api::{Api, DEADLINE};
use super::collection;
use super::error::Error;
use crate::config::Watch;
use crate::kinds::{Kind, KindName, Kinds, OpenApi, Resource, Served};

/// Aggregated discovery has every group in one answer. Kubernetes before 1.30 serves it as a beta.
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";
/// The schema of a new CRD is published a moment after the kind itself.
const SCHEMA_WAITS: u32 = 6;
const SCHEMA_WAIT: Duration = Duration::from_millis(500);
const NO_SCHEMA: &str = "the server has not published its schema";

#[derive(Deserialize)]
struct SchemaIndex {
    paths: BTreeMap<String, SchemaLink>,
}

#[derive(Deserialize)]
struct SchemaLink {
    /// It ends with a hash of the document.
    #[serde(rename = "serverRelativeURL")]
    url: String,
}

/// Whether presets include cluster-scoped kinds. One that is named is always included.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Cluster,
    Namespaces,
}

impl Reach {
    pub fn of(namespaces: &[String]) -> Self {
        if namespaces.is_empty() { Self::Cluster } else { Self::Namespaces }
    }
}

pub struct Resolver {
    api: Api,
    names: Vec<KindName>,
    reach: Reach,
    /// Where a kind that discovery no longer has is looked for; `None` is the whole cluster.
    namespace: Option<String>,
    /// What was last found, each with the URL of its schema.
    known: BTreeMap<Kind, String>,
}

impl Resolver {
    pub fn new(api: &Api, names: &[KindName], reach: Reach) -> Self {
        let names = names.iter().filter(|name| name.needs_discovery()).cloned().collect();
        Self { api: api.clone(), names, reach, namespace: None, known: BTreeMap::new() }
    }

    pub fn for_daemon(api: &Api, watch: &Watch) -> Self {
        Self {
            namespace: watch.namespaces.first().cloned(),
            ..Self::new(api, &watch.kinds, Reach::of(&watch.namespaces))
        }
    }

    /// False for Services and HPAs alone, which cost no request.
    pub fn needs_discovery(&self) -> bool {
        !self.names.is_empty()
    }

    /// A kind keeps its earlier definition unless that has changed.
    pub async fn resolve(&mut self) -> Result<Kinds, Error> {
        let mut waits = 0;
        while self.needs_discovery() {
            let kinds = self.read().await?;
            if waits == SCHEMA_WAITS || !kinds.unresolved.values().any(|why| why == NO_SCHEMA) {
                return Ok(kinds);
            }
            waits += 1;
            tokio::time::sleep(SCHEMA_WAIT).await;
        }
        Ok(Kinds::default())
    }

    async fn read(&mut self) -> Result<Kinds, Error> {
        let (core, groups, index) = tokio::try_join!(
            self.get("/api", AGGREGATED),
            self.get("/apis", AGGREGATED),
            self.get::<SchemaIndex>("/openapi/v3", "application/json")
        )?;
        let served = Served::new([core, groups]);
        let mut unresolved = served.unresolved(&self.names);
        let (mut found, mut unread) = (BTreeMap::new(), BTreeMap::<&str, Vec<&Resource>>::new());
        for resource in served.selected(&self.names, self.reach == Reach::Cluster) {
            let root = if resource.group.is_empty() { "api" } else { "apis" };
            let Some(link) = index.paths.get(&format!("{root}/{}", resource.preferred_version())) else {
                unresolved.insert(resource.full_name(), NO_SCHEMA.to_owned());
                continue;
            };
            let is_same = |kind: &Kind| kind.discovered().is_some_and(|kind| kind.resource == *resource);
            match self.known.iter().find(|(kind, url)| is_same(kind) && **url == link.url) {
                Some((kind, url)) => _ = found.insert(*kind, url.clone()),
                None => unread.entry(&link.url).or_default().push(resource),
            }
        }
        for (url, resources) in unread {
            match self.read_schemas(url, &resources).await {
                Ok(kinds) => {
                    for (resource, kind) in resources.iter().zip(kinds) {
                        match kind {
                            Some(kind) => _ = found.insert(kind, url.to_owned()),
                            None => _ = unresolved.insert(resource.full_name(), NO_SCHEMA.to_owned()),
                        }
                    }
                }
                Err(error) => {
                    let why = format!("its schema cannot be read: {error}");
                    unresolved.extend(resources.iter().map(|resource| (resource.full_name(), why.clone())));
                }
            }
        }
        // A server that has just started lists its CRDs late, and their objects must not pass for deleted.
        for (kind, url) in &self.known {
            if !found.contains_key(kind) && (served.may_have(*kind) || !self.is_gone(*kind).await) {
                found.insert(*kind, url.clone());
            }
        }
        self.known = found;
        Ok(Kinds::new(self.known.keys().copied().collect(), unresolved))
    }

    async fn read_schemas(&self, url: &str, resources: &[&Resource]) -> Result<Vec<Option<Kind>>, Error> {
        let document = match self.api.fetch(request(url, "application/json")?, DEADLINE).await {
            // The document has changed since the index was read.
            Err(error) if error.code() == Some(301) => return Ok(vec![None; resources.len()]),
            other => other?,
        };
        let mut schemas = OpenApi::parse(&document)?;
        Ok(resources.iter().map(|resource| schemas.kind(resource)).collect::<Result<_, _>>()?)
    }

    /// Without the right to list it, the answer is the same whether or not it exists, so discovery's word has to do.
    async fn is_gone(&self, kind: Kind) -> bool {
        let (objects, params) = (collection::objects(kind, self.namespace.as_deref()), ListParams::default().limit(1));
        let list = self.api.list_metadata::<IgnoredAny>(&objects, &params).await;
        list.is_err_and(|error| error.is_not_found() || error.is_forbidden())
    }

    async fn get<T: DeserializeOwned>(&self, path: &str, accept: &str) -> Result<T, Error> {
        self.api.call(request(path, accept)?).await
    }
}

fn request(path: &str, accept: &str) -> Result<http::Request<Vec<u8>>, Error> {
    http::Request::get(path).header(ACCEPT, accept).body(Vec::new()).map_err(|error| Error::transport(&error))
}
