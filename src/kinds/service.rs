//! Services: what the API server defaults, allocates, drops and refuses.

mod restore;

use serde_json::{Map, Value, json};

use super::Node::{self, Choice, Flag, Integer, Keyed, Port, PortNumber, Sequence, Set, Struct, Text};
use super::rules::{default_to, plain_route};
use super::{GatedField, Identity, Incidental, KindRules, Names, Restoration};
use crate::model::{Difference, ManagedFieldsEntry, Object, Path, Step};

pub struct Service;

const POLICY: Node = Choice(&["Cluster", "Local"]);

static PORT: Node = Struct(&[
    ("appProtocol", Text),
    ("name", Text),
    ("nodePort", PortNumber),
    ("port", Integer),
    ("protocol", Choice(&["TCP", "UDP", "SCTP"])),
    ("targetPort", Port),
]);

const SPEC: Node = Struct(&[
    ("allocateLoadBalancerNodePorts", Flag),
    ("clusterIP", Text),
    ("clusterIPs", Sequence(&Text)),
    ("externalIPs", Set(&Text)),
    ("externalName", Text),
    ("externalTrafficPolicy", POLICY),
    ("healthCheckNodePort", PortNumber),
    ("internalTrafficPolicy", POLICY),
    ("ipFamilies", Sequence(&Text)),
    ("ipFamilyPolicy", Choice(&["SingleStack", "PreferDualStack", "RequireDualStack"])),
    ("loadBalancerClass", Text),
    ("loadBalancerIP", Text),
    ("loadBalancerSourceRanges", Set(&Text)),
    ("ports", Keyed(&PORT, Identity::By(identify))),
    ("publishNotReadyAddresses", Flag),
    ("selector", Node::STRINGS),
    ("sessionAffinity", Choice(&["None", "ClientIP"])),
    ("sessionAffinityConfig", Struct(&[("clientIP", Struct(&[("timeoutSeconds", Integer)]))])),
    ("trafficDistribution", Text),
    ("type", Choice(&["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"])),
]);

/// Only a Service's sole port may be unnamed.
fn identify(port: &Value) -> String {
    port["name"].as_str().map_or_else(|| port["port"].to_string(), str::to_owned)
}

/// A field that exists only while other fields have certain values. The server drops it when they change.
struct Dependent {
    field: &'static str,
    applies: fn(&Value) -> bool,
    default: fn(&Value) -> Option<Value>,
}

/// Ordered so that each depends only on those before it.
static DEPENDENTS: [Dependent; 10] = [
    Dependent { field: "clusterIP", applies: uses_cluster_ip, default: |_| None },
    Dependent { field: "clusterIPs", applies: uses_cluster_ip, default: |_| None },
    Dependent { field: "ipFamilies", applies: uses_cluster_ip, default: |_| None },
    Dependent { field: "ipFamilyPolicy", applies: uses_cluster_ip, default: |spec| Some(family_policy(spec).into()) },
    Dependent { field: "internalTrafficPolicy", applies: uses_cluster_ip, default: |_| Some("Cluster".into()) },
    Dependent { field: "externalTrafficPolicy", applies: is_external, default: |_| Some("Cluster".into()) },
    Dependent { field: "allocateLoadBalancerNodePorts", applies: is_load_balancer, default: |_| Some(true.into()) },
    Dependent { field: "loadBalancerClass", applies: is_load_balancer, default: |_| None },
    Dependent {
        field: "healthCheckNodePort",
        applies: |spec| is_load_balancer(spec) && spec["externalTrafficPolicy"] == "Local",
        default: |_| None,
    },
    Dependent {
        field: "sessionAffinityConfig",
        applies: |spec| spec["sessionAffinity"] == "ClientIP",
        default: |_| Some(json!({"clientIP": {"timeoutSeconds": 10800}})),
    },
];

fn dependent(field: &str) -> Option<&'static Dependent> {
    DEPENDENTS.iter().find(|dependent| dependent.field == field)
}

fn uses_cluster_ip(spec: &Value) -> bool {
    spec["type"] != "ExternalName"
}

fn is_headless(spec: &Value) -> bool {
    spec["clusterIP"] == "None"
}

fn is_load_balancer(spec: &Value) -> bool {
    spec["type"] == "LoadBalancer"
}

fn has_node_ports(spec: &Value) -> bool {
    is_load_balancer(spec) || spec["type"] == "NodePort"
}

fn is_external(spec: &Value) -> bool {
    has_node_ports(spec) || (uses_cluster_ip(spec) && !spec["externalIPs"].is_null())
}

fn family_policy(spec: &Value) -> &'static str {
    if is_headless(spec) && spec["selector"].is_null() { "RequireDualStack" } else { "SingleStack" }
}

fn items<'a>(spec: &'a Value, field: &str) -> &'a [Value] {
    spec[field].as_array().map_or(&[], Vec::as_slice)
}

fn ports_mut(spec: &mut Value) -> impl Iterator<Item = &mut Map<String, Value>> {
    spec.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten().filter_map(Value::as_object_mut)
}

fn assign(spec: &mut Value, field: &str, value: Option<Value>) {
    if let Some(members) = spec.as_object_mut() {
        match value {
            Some(value) => members.insert(field.to_owned(), value),
            None => members.remove(field),
        };
    }
}

fn drop_node_ports(spec: &mut Value) {
    for port in ports_mut(spec) {
        port.remove("nodePort");
    }
}

fn is_allocated(path: &Path, spec: &Value) -> bool {
    match path.text(1) {
        "clusterIP" => !is_headless(spec),
        "clusterIPs" | "ipFamilies" | "healthCheckNodePort" => true,
        field => field == "ports" && path.text(3) == "nodePort",
    }
}

impl KindRules for Service {
    fn names(&self) -> &Names {
        &Names {
            kind: "Service",
            title: "Service",
            short: "svc",
            plural: "services",
            api_version: "v1",
            other_versions: &[],
        }
    }

    fn schema(&self) -> &Node {
        &Struct(&[("metadata", Node::METADATA), ("spec", SPEC)])
    }

    fn missing_required_field(&self, document: &Value) -> Option<String> {
        let spec = &document["spec"];
        let ports = items(spec, "ports");
        let field = if !uses_cluster_ip(spec) {
            spec["externalName"].is_null().then_some("spec.externalName")
        } else if ports.is_empty() {
            (!is_headless(spec) && spec["clusterIPs"][0] != "None").then_some("spec.ports")
        } else {
            ports.iter().any(|port| port["port"].is_null()).then_some("spec.ports[].port")
        };
        field.map(str::to_owned)
    }

    fn fill_defaults(&self, members: &mut Map<String, Value>) {
        default_to(members, "type", "ClusterIP");
        default_to(members, "sessionAffinity", "None");
        default_to(members, "publishNotReadyAddresses", false);
        if let Some(first) = members.get("clusterIPs").and_then(|addresses| addresses.get(0)).cloned() {
            default_to(members, "clusterIP", first);
        }
        members.retain(|_, value| value.as_object().is_none_or(|inner| !inner.is_empty()));

        let mut spec = Value::Object(std::mem::take(members));
        for Dependent { field, applies, default } in &DEPENDENTS {
            if !applies(&spec) {
                assign(&mut spec, field, None);
            } else if spec[field].is_null() {
                let value = default(&spec);
                assign(&mut spec, field, value);
            }
        }
        if !has_node_ports(&spec) {
            drop_node_ports(&mut spec);
        }
        for port in ports_mut(&mut spec) {
            default_to(port, "protocol", "TCP");
            if let Some(number) = port.get("port").cloned() {
                default_to(port, "targetPort", number);
            }
        }
        if let Value::Object(completed) = spec {
            *members = completed;
        }
    }

    fn is_side_effect(&self, Difference { path, expected, actual }: &Difference, intent: &Value, live: &Value) -> bool {
        let (field, intent, live) = (path.text(1), &intent["spec"], &live["spec"]);
        if expected.is_none() && is_allocated(path, live) {
            return true;
        }
        if let Some(Dependent { applies, default, .. }) = dependent(field)
            && (!applies(live) || (!applies(intent) && *actual == default(live)))
        {
            return true;
        }
        let (declared, stored) = (items(intent, field), items(live, field));
        match field {
            // The server adds the second family, or takes it away, as the policy says.
            "ipFamilies" => {
                stored.starts_with(declared)
                    || (live["ipFamilyPolicy"] == "SingleStack" && declared.starts_with(stored))
            }
            // A change of the first address is already reported as `clusterIP`.
            "clusterIPs" => declared.get(1).zip(stored.get(1)).is_none_or(|(a, b)| a == b),
            // This default is chosen once, from headlessness and the selector at that time.
            "ipFamilyPolicy" => {
                family_policy(intent) != family_policy(live)
                    && intent[field] == family_policy(intent)
                    && live[field] == family_policy(live)
            }
            "ports" => path.text(3) == "nodePort" && !has_node_ports(live),
            _ => false,
        }
    }

    fn incidental(&self, path: &Path, document: &Value) -> Option<Incidental> {
        let spec = &document["spec"];
        if is_allocated(path, spec) {
            return Some(Incidental::Allocated);
        }
        let Dependent { field, default, .. } = dependent(path.text(1))?;
        (default(spec).as_ref() == spec.get(field)).then_some(Incidental::Implied)
    }

    fn brings_defaults(&self, path: &Path) -> bool {
        matches!(path.spec_field(), Some("type" | "externalIPs" | "sessionAffinity"))
    }

    fn gated_fields(&self) -> &'static [GatedField] {
        &[GatedField { fields: &["spec", "trafficDistribution"], since_minor: 30 }]
    }

    fn immutable(&self, path: &Path, intent: &Value, live: &Value) -> Option<&'static str> {
        let (field, intent, live) = (path.text(1), &intent["spec"], &live["spec"]);
        // Passing through another type would free some of these, but cuts traffic on the way.
        let applies_to_both = dependent(field).is_some_and(|d| (d.applies)(intent) && (d.applies)(live));
        match field {
            "clusterIP" | "clusterIPs" if applies_to_both => Some("a cluster IP, or its absence, is fixed at creation"),
            "ipFamilies" if applies_to_both && !is_headless(live) && intent[field][0] != live[field][0] => {
                Some("the first IP family cannot change")
            }
            "loadBalancerClass" if applies_to_both => Some("a load balancer's class cannot change"),
            "healthCheckNodePort" if applies_to_both => {
                Some("a health check node port cannot change while it is in use")
            }
            "type" if is_headless(live) && has_node_ports(intent) => Some("a headless Service cannot get node ports"),
            "loadBalancerSourceRanges" if is_headless(live) && is_load_balancer(intent) => {
                Some("a headless Service cannot become a load balancer, and only one of those has source ranges")
            }
            "ports"
                if uses_cluster_ip(live) && is_headless(intent) && !is_headless(live) && intent[field].is_null() =>
            {
                Some("a Service with a cluster IP needs a port")
            }
            _ => None,
        }
    }

    fn unclearable_fields(&self, spec: &Value) -> Vec<Path> {
        if spec.get("loadBalancerClass").is_some() {
            vec![Path::of(&["spec", "loadBalancerClass"])]
        } else {
            Vec::new()
        }
    }

    fn is_kept_when_omitted(&self, path: &Path) -> bool {
        path.spec_field() == Some("ipFamilyPolicy")
    }

    fn managed_field_routes(&self, path: &Path, along: &[&Value], _api_version: &str) -> Vec<Vec<String>> {
        match (path.text(1), path.steps().get(2)) {
            ("selector", _) => vec![plain_route(path, 2)],
            ("ports", Some(_)) => {
                let Some(port) = along.get(2) else { return Vec::new() };
                let mut route = plain_route(path, usize::MAX);
                let protocol = port["protocol"].as_str().unwrap_or("TCP");
                route[2] = format!(r#"k:{{"port":{},"protocol":"{protocol}"}}"#, port["port"]);
                vec![route]
            }
            _ => vec![plain_route(path, usize::MAX)],
        }
    }

    fn naming_field(&self, path: &Path) -> Option<Path> {
        if path.spec_field() != Some("ports") {
            return None;
        }
        let port = path.steps().get(2)?;
        Some(path.head().child(port.clone()).child(Step::Field("name".to_owned())))
    }

    fn is_creator(&self, entry: &ManagedFieldsEntry, Object { spec, .. }: &Object) -> bool {
        let owns_default = entry.owns(&["f:spec", "f:sessionAffinity"]);
        if spec.get("ports").is_none() {
            return owns_default;
        }
        // The list itself stays with whoever first wrote it, whatever becomes of its items.
        entry.owns(&["f:spec", "f:ports", "."]) && (owns_default || spec["sessionAffinity"] != "None")
    }

    fn declares_whole_object(&self, entry: &ManagedFieldsEntry) -> bool {
        entry.owns(&["f:spec", "f:ports"])
    }

    fn safeguards(&self, path: &Path, expected: Option<&Value>) -> Vec<Path> {
        // Without its source ranges or its "internal" annotation, a load balancer is open to everyone.
        if path.spec_field() == Some("type") && expected.is_some_and(|value| value == "LoadBalancer") {
            vec![Path::of(&["spec", "loadBalancerSourceRanges"]), Path::of(&["metadata", "annotations"])]
        } else {
            Vec::new()
        }
    }

    fn repair(&self, target: &mut Value, from: &Restoration<'_>) {
        restore::repair(target, from);
    }

    fn drop_allocations(&self, spec: &mut Value, intent: &Value) {
        restore::drop_allocations(spec, intent);
    }

    fn has_allocations_to_remember(&self, spec: &Value) -> bool {
        has_node_ports(spec)
    }
}
