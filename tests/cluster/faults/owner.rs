//! Owners, and the Services that their operators would make.

use super::scene::node_port;
use crate::support::fixtures::schemaless_crd;
use crate::support::{Cluster, Namespace, Object, Value, json, with};

pub const OPERATOR: &str = "shop-operator";
const API_VERSION: &str = "faults.example.com/v1";

/// What a `Shop` declares: a NodePort Service of its own name.
const PROFILE: &str = r#"
format: 1
name: shop
owner: {group: faults.example.com, versions: [v1], kind: Shop}
managers: [shop-operator]
children:
  - kind: Service
    name: owner.metadata.name
    fields:
      spec.type: "'NodePort'"
      spec.publishNotReadyAddresses: owner.spec.?publish.orValue(false)
"#;

pub fn install_crd(cluster: &Cluster) {
    cluster.install_crd(&schemaless_crd(API_VERSION, "Shop", "Namespaced"));
}

/// The config that loads the profile. Without it, a child has only its baseline.
pub fn profile_config(ns: &Namespace) -> String {
    format!("intent.profiles = [{:?}]", ns.write("shop-profile.yaml", PROFILE))
}

/// Creates a `Shop` and its Service, and returns them in that order.
pub fn shop(ns: &Namespace, name: &str) -> (Object, Object) {
    install_crd(&ns.cluster);
    let manifest = json!({"apiVersion": API_VERSION, "kind": "Shop", "metadata": {"name": name}, "spec": {}});
    let owner = ns.create("tests", &manifest);
    let child = ns.create(OPERATOR, &child_of(&owner));
    (owner, child)
}

fn child_of(owner: &Object) -> Value {
    let (name, uid) = (owner.name(), owner.field("/metadata/uid"));
    let reference = json!({
        "apiVersion": API_VERSION, "kind": "Shop", "name": name, "uid": uid,
        "controller": true, "blockOwnerDeletion": true,
    });
    with(node_port(name), json!({"metadata": {"ownerReferences": [reference]}}))
}
