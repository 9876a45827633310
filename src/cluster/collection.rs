//! Where each kind lives in the API, as kube's request builders. A namespace of `None` is the whole cluster.

use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Secret};
use kube::Resource;
use kube::core::discovery::Scope;
use kube::core::{ApiResource, DynamicObject, GroupVersionKind, Request};

use crate::kinds::{Key, Kind};
use crate::records::{self, RecordKind};

pub fn objects(kind: Kind, namespace: Option<&str>) -> Request {
    let names = kind.names();
    named(names.api_version, names.plural, namespace.filter(|_| kind.is_namespaced()))
}

pub fn of(key: &Key) -> Request {
    objects(key.kind, Some(&key.namespace))
}

pub fn namespaces() -> Request {
    Request::new(Namespace::url_path(&(), None))
}

pub fn records(kind: RecordKind, namespace: Option<&str>) -> Request {
    named(records::API_VERSION, kind.plural(), namespace)
}

pub(super) fn secrets(namespace: Option<&str>) -> Request {
    Request::new(Secret::url_path(&(), namespace))
}

pub(super) fn config_maps(namespace: Option<&str>) -> Request {
    Request::new(ConfigMap::url_path(&(), namespace))
}

pub(super) fn daemons() -> Request {
    named(records::API_VERSION, "daemons", None)
}

pub(super) fn history(namespace: Option<&str>) -> Request {
    named(records::API_VERSION, "historyentries", namespace)
}

pub(super) fn leases(namespace: &str) -> Request {
    Request::new(Lease::url_path(&(), Some(namespace)))
}

fn named(api_version: &str, plural: &str, namespace: Option<&str>) -> Request {
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    // The kind's name is no part of a URL.
    let resource = ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, ""), plural);
    Request::new(DynamicObject::url_path(&resource, namespace))
}

/// A kind that discovery has found.
#[derive(Clone, Debug)]
pub(super) struct Discovered {
    pub resource: ApiResource,
    pub scope: Scope,
}

impl Discovered {
    /// The namespace to put in a URL: `None` for a cluster-scoped kind, whatever was asked for.
    pub fn namespace<'a>(&self, wanted: Option<&'a str>) -> Option<&'a str> {
        match self.scope {
            Scope::Namespaced => wanted,
            Scope::Cluster => None,
        }
    }

    pub fn collection(&self, namespace: Option<&str>) -> Request {
        Request::new(DynamicObject::url_path(&self.resource, self.namespace(namespace)))
    }
}
