//! Owners and children for two built-in profiles. Every Service has an owner of its own, which is the costly case.

use super::objects;
use crate::support::fixtures::schemaless_crd;
use crate::support::{Api, Cluster, Patch, Value, hpa, json, with};

const MATTERMOST: &str = "installation.mattermost.com/v1beta1";
const GATEWAY: &str = "gateway.networking.k8s.io/v1";
const NGINX: &str = "gateway.nginx.org/v1alpha2";

/// The CRDs, and a GatewayClass whose Gateways each get an HPA.
pub fn install(cluster: &Cluster) {
    for (api_version, kind) in [(MATTERMOST, "Mattermost"), (GATEWAY, "Gateway"), (NGINX, "NginxProxy")] {
        cluster.install_crd(&schemaless_crd(api_version, kind, "Namespaced"));
    }
    cluster.install_crd(&schemaless_crd(GATEWAY, "GatewayClass", "Cluster"));
    let autoscaling = json!({"enable": true, "minReplicas": 2, "maxReplicas": 8, "targetCPUUtilizationPercentage": 65});
    let proxy = json!({"kubernetes": {"service": {"type": "ClusterIP"}, "deployment": {"autoscaling": autoscaling}}});
    let place = json!({"name": "nginx", "namespace": "default"});
    let class = json!({"controllerName": "gateway.nginx.org/nginx-gateway-controller", "parametersRef": place});
    create_owner(&cluster.api, NGINX, "NginxProxy", place, proxy);
    create_owner(&cluster.api, GATEWAY, "GatewayClass", json!({"name": "nginx"}), class);
}

/// An app's worth of objects: a Gateway with its Service and HPA, and a Mattermost for each further Service.
pub fn reconcile(api: &Api, app: usize) {
    let namespace = objects::namespace(app);
    gateway(api, &namespace, &objects::app_name(app));
    objects::services_of(app).skip(1).for_each(|index| mattermost(api, &namespace, &format!("chat-{index:05}")));
}

/// Returns the `ownerReferences` of its children.
fn create_owner(api: &Api, api_version: &str, kind: &str, metadata: Value, spec: Value) -> Value {
    let owner = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec});
    let uid = &api.object_of(&owner).patch(Patch::Apply, objects::FLUX, &owner)["metadata"]["uid"];
    json!([{"apiVersion": api_version, "kind": kind, "name": metadata["name"], "uid": uid, "controller": true}])
}

fn create_service(api: &Api, manager: &str, metadata: &Value, spec: Value) {
    let spec = with(spec, json!({"selector": metadata["labels"]}));
    api.create(manager, &json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec}));
}

fn mattermost(api: &Api, namespace: &str, name: &str) {
    let place = json!({"name": name, "namespace": namespace});
    let spec = json!({"version": "10.5.0", "replicas": 2, "ingress": {"host": format!("{name}.example.com")}});
    let owners = create_owner(api, MATTERMOST, "Mattermost", place.clone(), spec);
    let labels = json!({
        "app": "mattermost",
        "installation.mattermost.com/installation": name,
        "installation.mattermost.com/resource": name,
    });
    let port = |name, number| json!({"name": name, "port": number, "targetPort": name, "appProtocol": "http"});
    let ports = [port("app", 8065), port("metrics", 8067)];
    let spec = json!({"clusterIP": "None", "publishNotReadyAddresses": true, "ports": ports});
    create_service(
        api,
        "mattermost-operator",
        &with(place, json!({"labels": labels, "ownerReferences": owners})),
        spec,
    );
}

fn gateway(api: &Api, namespace: &str, name: &str) {
    let spec = json!({"gatewayClassName": "nginx", "listeners": [{"name": "http", "port": 80, "protocol": "HTTP"}]});
    let owners = create_owner(api, GATEWAY, "Gateway", json!({"name": name, "namespace": namespace}), spec);
    let child = format!("{name}-nginx");
    let labels = json!({"app.kubernetes.io/name": child, "gateway.networking.k8s.io/gateway-name": name});
    let metadata = json!({"name": child, "namespace": namespace, "labels": labels, "ownerReferences": owners});
    let spec = json!({"ipFamilyPolicy": "PreferDualStack", "ports": [{"name": "port-80", "port": 80}]});
    create_service(api, "gateway", &metadata, spec);
    api.create("gateway", &with(hpa(&child), json!({"metadata": metadata})));
}
