//! The Helm 4 release `shop`, made from plain manifests.

use crate::support::fixtures::to_yaml;
use crate::support::{Kubeconfig, Namespace, Run, Value};

pub const NAME: &str = "shop";

/// Installs or upgrades the release, so that it holds these objects.
pub fn upgrade(ns: &Namespace, manifests: &[Value]) -> Run {
    upgrade_as(&ns.cluster.admin(), ns, manifests)
}

pub fn upgrade_as(identity: &Kubeconfig, ns: &Namespace, manifests: &[Value]) -> Run {
    ns.write("chart/Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}");
    ns.write("chart/templates/objects.yaml", &to_yaml(manifests));
    // Fetching and parsing the server's schema would be most of Helm's time.
    let args = ["upgrade", "--install", "--disable-openapi-validation", "-n", &ns.name, NAME];
    identity.helm(4, &args).arg(ns.folder().join("chart"))
}
