//! Random Services, and random edits of them.

use super::Generator;
use super::dice::{Dice, without_nulls};
use crate::support::{Namespace, Value, json, with};

pub const GENERATOR: Generator = Generator { manifest, edit, handle: Namespace::service, fields: &FIELDS };

const FIELDS: [&str; 20] = [
    "allocateLoadBalancerNodePorts",
    "clusterIP",
    "clusterIPs",
    "externalIPs",
    "externalName",
    "externalTrafficPolicy",
    "healthCheckNodePort",
    "internalTrafficPolicy",
    "ipFamilies",
    "ipFamilyPolicy",
    "loadBalancerClass",
    "loadBalancerIP",
    "loadBalancerSourceRanges",
    "ports",
    "publishNotReadyAddresses",
    "selector",
    "sessionAffinity",
    "sessionAffinityConfig",
    "trafficDistribution",
    "type",
];

fn manifest(dice: &mut Dice, name: &str) -> Value {
    let mut spec = spec(dice);
    pin_allocated(dice, &mut spec);
    without_nulls(json!({"apiVersion": "v1", "kind": "Service", "metadata": dice.metadata(name), "spec": spec}))
}

fn spec(dice: &mut Dice) -> Value {
    let kind = dice.pick(json!([null, "", "ClusterIP", "NodePort", "LoadBalancer", "LoadBalancer", "ExternalName"]));
    let common = json!({
        "type": kind,
        "selector": dice.pick(json!([null, {}, {"app": "web"}, {"app": "db"}, {"app": "web", "example.com/tier": ""}])),
        "ports": ports(dice),
        "externalIPs": dice.maybe(4, |dice| dice.several(json!(["192.0.2.1", "192.0.2.2", "2001:db8::1"]), 0..=3).into()),
        "publishNotReadyAddresses": dice.pick(json!([null, null, true, false])),
        "sessionAffinity": dice.pick(json!([null, null, "", "None", "ClientIP", "ClientIP"])),
        "sessionAffinityConfig": dice.pick(json!([null, null, {}, {"clientIP": {}}, {"clientIP": {"timeoutSeconds": 60}}])),
        "internalTrafficPolicy": dice.pick(json!([null, null, "Cluster", "Local"])),
        "trafficDistribution": dice.pick(json!([null, null, null, "PreferClose"])),
    });
    let by_type = match kind.as_str() {
        Some("ExternalName") => json!({
            "externalName": dice.pick(json!(["db.example.com", "cache.example.com."])),
            "ports": dice.maybe(2, ports),
        }),
        Some("NodePort") => with(families(dice), json!({"externalTrafficPolicy": traffic_policy(dice)})),
        Some("LoadBalancer") => with(families(dice), load_balancer(dice)),
        _ => with(families(dice), json!({"clusterIP": dice.pick(json!([null, null, "", "None", "None"]))})),
    };
    without_nulls(with(common, by_type))
}

fn traffic_policy(dice: &mut Dice) -> Value {
    dice.pick(json!([null, "Cluster", "Local", "Local"]))
}

fn load_balancer(dice: &mut Dice) -> Value {
    let ranges = json!(["192.0.2.0/24", "198.51.100.0/25", "203.0.113.0/24"]);
    json!({
        "externalTrafficPolicy": traffic_policy(dice),
        "allocateLoadBalancerNodePorts": dice.pick(json!([null, null, true, false])),
        "loadBalancerClass": dice.pick(json!([null, null, "example.com/edge", "example.com/core"])),
        "loadBalancerIP": dice.pick(json!([null, null, "", "192.0.2.10", "192.0.2.11"])),
        "loadBalancerSourceRanges": dice.maybe(2, |dice| dice.several(ranges, 0..=3).into()),
    })
}

fn families(dice: &mut Dice) -> Value {
    let policy = dice.pick(json!([null, null, null, "SingleStack", "PreferDualStack", "RequireDualStack"]));
    let most = if policy.as_str().is_some_and(|policy| policy.ends_with("DualStack")) { 2 } else { 1 };
    let families = dice.maybe(3, |dice| dice.several(json!(["IPv4", "IPv6"]), 0..=most).into());
    json!({"ipFamilyPolicy": policy, "ipFamilies": families})
}

fn ports(dice: &mut Dice) -> Value {
    let endpoints = json!([[80, null], [443, "TCP"], [53, "TCP"], [53, "UDP"], [9000, "SCTP"], [8080, ""]]);
    let endpoints = dice.several(endpoints, 1..=4);
    let mut names = dice.several(json!(["http", "dns", "dns-udp", "admin", "metrics"]), 5..=5);
    if endpoints.len() == 1 && dice.one_in(2) {
        names[0] = dice.pick(json!([null, ""]));
    }
    let port = |(endpoint, name): (&Value, Value)| {
        json!({
            "name": name,
            "port": endpoint[0],
            "protocol": endpoint[1],
            "targetPort": dice.pick(json!([null, 0, "", 8080, 9090, "web"])),
            "appProtocol": dice.pick(json!([null, null, "http", "kubernetes.io/h2c"])),
        })
    };
    without_nulls(endpoints.iter().zip(names).map(port).collect())
}

/// Declares some of the values that the server would otherwise allocate.
fn pin_allocated(dice: &mut Dice, spec: &mut Value) {
    let node_port = |dice: &mut Dice| dice.pin().map(|number| 20000 + number).into();
    if spec["type"] == "LoadBalancer" && spec["externalTrafficPolicy"] == "Local" {
        spec["healthCheckNodePort"] = dice.maybe(3, node_port);
    }
    if spec["type"] == "LoadBalancer" || spec["type"] == "NodePort" {
        for port in spec["ports"].as_array_mut().into_iter().flatten() {
            port["nodePort"] = if dice.one_in(8) { node_port(dice) } else { dice.pick(json!([null, null, 0])) };
        }
    }
    if spec["type"] != "ExternalName" && spec["clusterIP"].is_null() && dice.one_in(6) {
        let prefix = if spec["ipFamilies"][0] == "IPv6" { "fd00:10:96::" } else { "10.96.0." };
        if let Some(address) = dice.pin().map(|number| format!("{prefix}{number}")) {
            spec["clusterIPs"] = dice.pick(json!([null, [address]]));
            spec["clusterIP"] = address.into();
        }
    }
}

fn edit(dice: &mut Dice, live: &mut Value) {
    let other = spec(dice);
    match dice.number(1..=8) {
        1 | 2 => *live = other,
        3 => edit_a_port(dice, live, &other),
        4 => {
            live["type"] = other["type"].clone();
            live["externalName"] = other["externalName"].clone();
        }
        _ => {
            for field in dice.several(json!(FIELDS), 1..=3) {
                let field = field.as_str().expect("a name");
                live[field] = other[field].clone();
            }
        }
    }
}

fn edit_a_port(dice: &mut Dice, live: &mut Value, other: &Value) {
    let Some(ports) = live["ports"].as_array_mut() else { return };
    let index = dice.number(0..=ports.len() as u32 - 1) as usize;
    let other = &other["ports"][0];
    match dice
        .pick(json!(["add", "remove", "name", "port", "protocol", "targetPort", "appProtocol", "nodePort"]))
        .as_str()
    {
        Some("add") => ports.insert(index, other.clone()),
        Some("remove") => drop(ports.remove(index)),
        Some("nodePort") => ports[index]["nodePort"] = dice.number(50000..=60000).into(),
        Some(key) => ports[index][key] = other[key].clone(),
        None => unreachable!("every choice is a string"),
    }
}

/// Removes from a stored spec the addresses, families and node ports that the declared one leaves to the server.
pub fn drop_allocated(stored: &mut Value, declared: &Value) {
    let is_open = |value: &Value| value.is_null() || *value == 0 || *value == "";
    let spec = stored.as_object_mut().expect("a spec");
    // The second address of a dual-stack Service is never declared here, and the first is `clusterIP`.
    spec.remove("clusterIPs");
    if is_open(&declared["clusterIP"]) && spec.get("clusterIP").is_some_and(|address| address != "None") {
        spec.remove("clusterIP");
    }
    if declared["ipFamilies"][0].is_null() {
        spec.remove("ipFamilies");
    }
    if is_open(&declared["healthCheckNodePort"]) {
        spec.remove("healthCheckNodePort");
    }
    for port in spec.get_mut("ports").and_then(Value::as_array_mut).into_iter().flatten() {
        let mut declared_ports = declared["ports"].as_array().into_iter().flatten();
        let name = |port: &Value| port["name"].as_str().unwrap_or_default().to_owned();
        if declared_ports.find(|declared| name(declared) == name(port)).is_none_or(|found| is_open(&found["nodePort"]))
        {
            port.as_object_mut().expect("a port").remove("nodePort");
        }
    }
}
