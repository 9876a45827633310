//! Makes the spec of a reverted Service valid, and gives back the values that the server cleared because of the drift.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::{DEPENDENTS, Dependent, assign, drop_node_ports, has_node_ports, is_load_balancer, items, ports_mut};
use crate::kinds::Restoration;

pub fn repair(target: &mut Value, from: &Restoration<'_>) {
    let Restoration { live, intent, good, before_wipe } = from;
    for Dependent { field, applies, default } in &DEPENDENTS {
        if !applies(target) {
            assign(target, field, None);
        } else if !applies(live) {
            let allocated = before_wipe.get(field).filter(|_| *field == "healthCheckNodePort");
            let wiped = intent.get(field).or(allocated).or_else(|| good.get(field));
            assign(target, field, wiped.cloned().or_else(|| default(target)));
        }
    }
    let ranges = "loadBalancerSourceRanges";
    if !is_load_balancer(target) {
        assign(target, ranges, None);
    } else if !is_load_balancer(live) {
        assign(target, ranges, intent.get(ranges).or_else(|| good.get(ranges)).cloned());
    }
    for field in ["clusterIPs", "ipFamilies"] {
        let mut list = items(target, field).to_vec();
        if target["ipFamilyPolicy"] == "SingleStack" {
            list.truncate(1);
        } else if live["ipFamilyPolicy"] == "SingleStack" && items(good, field).starts_with(&list) {
            list = items(good, field).to_vec();
        } else if field == "ipFamilies" && list.len() == 1 && live[field][1].is_string() {
            // Declaring one family only says which comes first; giving up the other takes SingleStack.
            list.extend(items(live, field).iter().find(|family| **family != list[0]).cloned());
        }
        assign(target, field, (!list.is_empty()).then(|| list.into()));
    }
    if has_node_ports(target) {
        restore_node_ports(target, from);
    } else {
        drop_node_ports(target);
    }
    // Order is not drift, but some load balancers use the first port, so a rewritten list gets its old order.
    let order = items(if good.is_null() { intent } else { good }, "ports").iter().enumerate();
    let order: HashMap<_, _> = order.rev().map(|(index, port)| (&port["name"], index)).collect();
    if let Some(Value::Array(ports)) = target.get_mut("ports")
        && live["ports"].as_array() != Some(ports)
    {
        ports.sort_by_key(|port| order.get(&port["name"]).copied().unwrap_or(usize::MAX));
    }
}

pub fn drop_allocations(spec: &mut Value, intent: &Value) {
    for field in ["clusterIP", "clusterIPs", "healthCheckNodePort"] {
        assign(spec, field, intent.get(field).cloned());
    }
    let declared = node_ports(intent, name);
    for port in ports_mut(spec) {
        if !declared.contains_key(port.get("name").unwrap_or(&Value::Null)) {
            port.remove("nodePort");
        }
    }
}

fn name(port: &Value) -> &Value {
    &port["name"]
}

fn merge_key(port: &Value) -> (&Value, &Value) {
    (&port["port"], &port["protocol"])
}

/// The node ports in a spec, by something that identifies their ports.
fn node_ports<'a, K: Eq + std::hash::Hash>(spec: &'a Value, key: fn(&'a Value) -> K) -> HashMap<K, &'a Value> {
    items(spec, "ports").iter().rev().filter_map(|port| Some((key(port), port.get("nodePort")?))).collect()
}

/// Gives each port the node port that it had. The server would keep one only under an unchanged port name.
fn restore_node_ports(target: &mut Value, Restoration { live, intent, good, before_wipe }: &Restoration<'_>) {
    let allocation = "allocateLoadBalancerNodePorts";
    // Node ports that exist only because the drift turned allocation on are released.
    let stops_allocating = target[allocation] == false && live[allocation] != false && !good.is_null();
    if stops_allocating {
        drop_node_ports(target);
    }
    let ports = items(target, "ports").to_vec();
    let mut taken: HashSet<_> =
        ports.iter().filter_map(|port| Some((port.get("nodePort")?, &port["protocol"]))).collect();
    let mut used: HashSet<_> = taken.iter().map(|(number, _)| *number).collect();
    let live_by_number = node_ports(live, merge_key);
    let [live, intent, good, before_wipe] = [live, intent, good, before_wipe].map(|spec| node_ports(spec, name));
    for (port, slot) in ports.iter().zip(ports_mut(target)).filter(|(port, _)| port["nodePort"].is_null()) {
        // A TCP and a UDP port may have shared a node port, but an edit may also have moved it to another port.
        let is_free = |number: &&&Value| !taken.contains(&(**number, &port["protocol"]));
        let is_unused = |number: &&&Value| !stops_allocating && !used.contains(**number);
        let wiped = || before_wipe.get(name(port)).filter(|number| !stops_allocating && is_free(number));
        let current = || live.get(name(port)).or_else(|| live_by_number.get(&merge_key(port))).filter(is_unused);
        let last_good = || good.get(name(port)).filter(is_free);
        if let Some(&number) = intent.get(name(port)).or_else(wiped).or_else(last_good).or_else(current) {
            taken.insert((number, &port["protocol"]));
            used.insert(number);
            slot.insert("nodePort".to_owned(), number.clone());
        }
    }
}
