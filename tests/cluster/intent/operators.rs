//! Clusters with operators' CRDs, the examples under `tests/operators`, and a made-up operator that has no profile.

use std::sync::LazyLock;

use crate::support::fixtures::{parse_yaml, schemaless_crd};
use crate::support::*;

/// The field manager of the made-up operator.
pub const WIDGETS: &str = "widget-operator";
pub const STACKABLE: &str = "listeners.stackable.tech/listeners.stackable.tech_listener";
/// Holds NGINX Gateway Fabric's class-level settings, for every test.
const GATEWAY_HOME: &str = "nginx-gateway";
const KUBEBLOCKS_KINDS: [&str; 4] = ["Cluster", "Component", "ComponentDefinition", "ClusterDefinition"];
const CLUSTER_SCOPED: [&str; 4] = ["ComponentDefinition", "ClusterDefinition", "GatewayClass", "ListenerClass"];

pub fn install(cluster: &Cluster, api_version: &str, kinds: &[&str]) {
    for kind in kinds {
        let scope = if CLUSTER_SCOPED.contains(kind) { "Cluster" } else { "Namespaced" };
        let mut crd = schemaless_crd(api_version, kind, scope);
        // KubeBlocks 1.x still serves the version that 0.9 wrote.
        if api_version == "apps.kubeblocks.io/v1" {
            let older = with(crd["spec"]["versions"][0].clone(), json!({"name": "v1alpha1", "storage": false}));
            crd["spec"]["versions"].as_array_mut().unwrap().push(older);
        }
        cluster.install_crd(&crd);
    }
}

/// A namespace on a cluster with the current CRDs of every operator. They stay off the shared cluster, where they
/// would change what other tests' daemons watch.
pub fn namespace(prefix: &str) -> Namespace {
    static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
        let cluster = Cluster::private(&[]);
        install(&cluster, "apps.kubeblocks.io/v1", &KUBEBLOCKS_KINDS);
        install(&cluster, "workloads.kubeblocks.io/v1", &["InstanceSet"]);
        install(&cluster, "nifi.konpyutaika.com/v1", &["NifiCluster"]);
        install(&cluster, "installation.mattermost.com/v1beta1", &["Mattermost"]);
        install(&cluster, "listeners.stackable.tech/v1alpha1", &["Listener", "ListenerClass"]);
        install(&cluster, "gateway.networking.k8s.io/v1", &["Gateway", "GatewayClass"]);
        install(&cluster, "gateway.nginx.org/v1alpha2", &["NginxProxy"]);
        install(&cluster, "example.com/v1", &["Widget"]);
        cluster.namespace_named(GATEWAY_HOME);
        cluster
    });
    CLUSTER.namespace(prefix)
}

/// A namespace on a cluster with KubeBlocks 0.9 and no other operator.
pub fn legacy_namespace(prefix: &str) -> Namespace {
    static CLUSTER: LazyLock<Cluster> = LazyLock::new(|| {
        let cluster = Cluster::private(&[]);
        install(&cluster, "apps.kubeblocks.io/v1alpha1", &KUBEBLOCKS_KINDS);
        cluster
    });
    CLUSTER.namespace(prefix)
}

/// One file of `tests/operators`, created in a namespace.
pub struct Example {
    /// The Services and HPAs, as the operator submitted them.
    pub children: Vec<Value>,
}

impl Example {
    pub fn create(ns: &Namespace, file: &str) -> Self {
        Self::create_with(ns, file, |_| {})
    }

    /// `adjust` sees each document before it is sent.
    pub fn create_with(ns: &Namespace, file: &str, adjust: impl Fn(&mut Value)) -> Self {
        let documents =
            parse_yaml(&std::fs::read_to_string(repository(&format!("tests/operators/{file}.yaml"))).unwrap());
        let home = &documents.last().unwrap()["metadata"]["namespace"];
        let mut renames = vec![(format!(r#""namespace":{home}"#), format!(r#""namespace":"{}""#, ns.name))];
        let mut children = Vec::new();
        for document in &documents {
            let text = renames.iter().fold(document.to_string(), |text, (old, new)| text.replace(old, new));
            let mut document: Value = serde_json::from_str(&text).unwrap();
            adjust(&mut document);
            if matches!(document["kind"].as_str(), Some("Service" | "HorizontalPodAutoscaler")) {
                match manager_of(file) {
                    STACKABLE => ns.apply(STACKABLE, &document),
                    manager => ns.create(manager, &document),
                };
                children.push(document);
                continue;
            }
            // The server chooses uids, and Stackable also writes them without dashes.
            let placeholder = document["metadata"].as_object_mut().unwrap().remove("uid");
            let uid = ns.cluster.api.apply("tests", &document).field("/metadata/uid");
            if let (Some(Value::String(old)), Value::String(new)) = (placeholder, uid) {
                renames.extend([(old.replace('-', ""), new.replace('-', "")), (old, new)]);
            }
        }
        Self { children }
    }

    /// The first child of this name.
    pub fn child(&self, name: &str) -> &Value {
        self.children.iter().find(|child| child["metadata"]["name"] == name).expect("the example has that child")
    }
}

fn manager_of(file: &str) -> &'static str {
    match file.split('-').next() {
        Some("kubeblocks") => "kubeblocks",
        Some("mattermost") => "mattermost-operator",
        Some("nginx") => "gateway",
        Some("nifikop") => "manager",
        Some("stackable") => STACKABLE,
        _ => panic!("{file} names no operator"),
    }
}

/// `child` with `owner` as its controller.
pub fn owned_by(owner: &Object, child: Value) -> Value {
    let owner = owner.get();
    let reference = json!({
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "uid": owner["metadata"]["uid"],
        "controller": true,
    });
    with(child, json!({"metadata": {"ownerReferences": [reference]}}))
}

pub fn widget(ns: &Namespace, name: &str) -> Object {
    let manifest = json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": name}});
    ns.create("tests", &with(manifest, json!({"spec": {"port": 80}})))
}

/// A new Widget and its child, both named as `child` is. Returns the child.
pub fn widget_child(ns: &Namespace, child: Value) -> Object {
    let owner = widget(ns, child["metadata"]["name"].as_str().unwrap());
    ns.create(WIDGETS, &owned_by(&owner, child))
}
