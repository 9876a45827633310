//! The `Baseline` and `Drift` objects that hold our state in the cluster. No I/O.

mod baseline;
mod drift;
mod exposure;
mod tally;
mod v1;

use std::error::Error;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub use baseline::{Acceptance, Activity, BaselineRecord, LastGood};
pub use drift::DriftRecord;

use crate::drift::Drift;
use crate::kinds::{Key, Kind, Kinds};
use crate::model::text::{printable, shorten};
use crate::model::{Metadata, name_part, sha256};

pub const API_VERSION: &str = "driftwarden.io/v1alpha1";

/// The two CRDs, as one YAML stream.
pub const DEFINITIONS: &str = concat!(
    include_str!("../deploy/helm/driftwarden/crds/baselines.yaml"),
    "---\n",
    include_str!("../deploy/helm/driftwarden/crds/drifts.yaml"),
);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RecordKind {
    Drift,
    Baseline,
}

impl RecordKind {
    pub const ALL: [Self; 2] = [Self::Drift, Self::Baseline];

    pub const fn plural(self) -> &'static str {
        match self {
            Self::Drift => "drifts",
            Self::Baseline => "baselines",
        }
    }
}

/// The content of a record that is to be written.
pub enum Record {
    Drift(Box<DriftRecord>),
    Baseline(Box<BaselineRecord>),
}

impl Record {
    /// Tells contents apart inside one process.
    pub fn digest(&self) -> u64 {
        match self {
            Self::Drift(record) => record.digest(),
            Self::Baseline(record) => record.digest(),
        }
    }

    /// The whole API object, which replaces the one at `resource_version` or is new.
    pub fn encode(&self, key: &Key, namespace: &str, resource_version: Option<u64>) -> Value {
        let mut object = match self {
            Self::Drift(record) => json!({"kind": "Drift", "spec": record.0}),
            Self::Baseline(record) => json!({"kind": "Baseline", "spec": record.to_v1()}),
        };
        object["apiVersion"] = API_VERSION.into();
        object["metadata"] = json!({"name": name(key), "namespace": namespace});
        if let Some(version) = resource_version {
            object["metadata"]["resourceVersion"] = version.to_string().into();
        }
        object["spec"]["format"] = v1::FORMAT.into();
        object["spec"]["target"] =
            json!(v1::Target { kind: key.kind.names().kind.to_owned(), name: key.name.to_string() });
        if key.kind.is_discovered() {
            object["spec"]["targetApiVersion"] = key.kind.names().api_version.into();
        }
        object
    }
}

/// A record to create, replace or delete.
#[derive(Debug)]
pub struct RecordWrite {
    pub kind: RecordKind,
    pub key: Key,
    /// The object's, or the daemon's for a cluster-scoped one.
    pub namespace: String,
    pub exists: bool,
    /// `None` deletes the record.
    pub object: Option<Value>,
}

/// How a write of a record ended.
#[derive(Clone, Copy, Debug)]
pub enum WriteResult {
    /// The record has this resource version now.
    Written(u64),
    Deleted,
    Failed,
}

/// The name of both of an object's records: `svc-web`, `deployment.web-f3c1a09e5b`.
pub fn name(key: &Key) -> String {
    if key.kind.is_discovered() {
        let kind = key.kind.names().kind;
        let hash = sha256(&format!("{}/{kind}/{}", key.kind.group(), key.name));
        return format!("{}.{}-{hash:.10}", name_part(kind, 63), name_part(&key.name, 150));
    }
    let name = format!("{}-{}", key.kind.names().short, key.name);
    match name.get(..236) {
        Some(head) if name.len() > 253 => format!("{}-{}", head.trim_end_matches(['.', '-']), &sha256(&name)[..16]),
        _ => name,
    }
}

/// A record as the server has it, its content not yet read.
#[derive(Deserialize)]
pub struct Stored<'a> {
    pub metadata: Metadata,
    #[serde(borrow)]
    spec: &'a RawValue,
}

/// The content of a record that has been read.
pub enum Content {
    Drift(Drift),
    Baseline(Box<BaselineRecord>),
}

impl Stored<'_> {
    fn header(&self) -> v1::Header {
        serde_json::from_str(self.spec.get()).unwrap_or_default()
    }

    /// The object that the record is about. For a Service or an HPA its name says so, unless that had to be shortened.
    ///
    /// Only a record in the daemon's `own_namespace` can be about a cluster-scoped object.
    pub fn key(&self, kinds: &Kinds, own_namespace: &str) -> Option<Key> {
        let (namespace, own_name) = (self.metadata.namespace.as_str(), &self.metadata.name);
        if own_name.contains('.')
            && let v1::Header { target: Some(target), target_api_version: Some(api_version), .. } = self.header()
        {
            let key = Key::placed(kinds.of(&api_version, &target.kind)?, namespace, &target.name);
            let is_in_place = name(&key) == *own_name && (!key.is_cluster_scoped() || namespace == own_namespace);
            return is_in_place.then_some(key);
        }
        if own_name.len() > 200
            && let Some(target) = self.header().target
            && let Ok(kind) = target.kind.parse()
            && name(&Key::new(kind, namespace, &target.name)) == *own_name
        {
            return Some(Key::new(kind, namespace, &target.name));
        }
        let (short, name) = own_name.split_once('-')?;
        Kind::DEFAULT.into_iter().find(|kind| kind.names().short == short).map(|kind| Key::new(kind, namespace, name))
    }

    /// The kind and the name that it gives for its object. Unlike [`key`](Self::key), it needs no discovery.
    pub fn target(&self) -> Option<(String, String)> {
        let v1::Header { target, target_api_version, .. } = self.header();
        let group = target_api_version.as_deref().and_then(|version| version.split_once('/')).map(|(group, _)| group);
        target
            .map(|target| (group.map_or(target.kind.clone(), |group| format!("{}.{group}", target.kind)), target.name))
    }

    /// Whether it holds the object in an API version that the kind is no longer read through.
    pub fn is_of_another_version(&self, kind: Kind) -> bool {
        kind.is_discovered() && self.header().target_api_version.as_deref() != Some(kind.names().api_version)
    }

    /// The record's content and its [`Record::digest`], or why it cannot be used.
    pub fn read(&self, kind: RecordKind) -> Result<(Content, u64), String> {
        self.decode(kind).map_err(|error| {
            let Metadata { namespace, name, .. } = &self.metadata;
            let why = printable(&shorten(&error.to_string(), 200)).into_owned();
            format!("the {kind:?} {namespace}/{name} is corrupt or too new ({why}); delete it to start afresh")
        })
    }

    fn decode(&self, kind: RecordKind) -> Result<(Content, u64), Box<dyn Error>> {
        match (self.header().format, kind) {
            (v1::FORMAT, RecordKind::Drift) => {
                let record = DriftRecord(serde_json::from_str(self.spec.get())?);
                let digest = record.digest();
                Ok((Content::Drift(record.into_drift()?), digest))
            }
            (v1::FORMAT, RecordKind::Baseline) => {
                let record = BaselineRecord::from_v1(serde_json::from_str(self.spec.get())?)?;
                let digest = record.digest();
                Ok((Content::Baseline(Box::new(record)), digest))
            }
            (other, _) => Err(format!("it has format {other}, and this release reads {}", v1::FORMAT).into()),
        }
    }
}

#[cfg(test)]
mod tests;
