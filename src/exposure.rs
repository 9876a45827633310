//! Whether one version of a Service can be reached from further away than another. No I/O.

mod rules;

use std::collections::HashSet;

use ipnet::{IpNet, Ipv4Net};
use serde_json::Value;

pub use rules::Rule;

use self::rules::{Effect, with_effect};
use crate::kinds::Kind;
use crate::model::{Path, Step};

/// Cloud controllers read this where the spec has no source ranges.
const RANGES_ANNOTATION: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum TypeReach {
    Cluster,
    Nodes,
    LoadBalancer,
}

/// The fields through which `to` is reached from further away than `from`. Both are normalized documents.
pub fn opened(kind: Kind, from: &Value, to: &Value, extra: &[Rule]) -> Vec<Path> {
    if kind != Kind::Service {
        return Vec::new();
    }
    let (earlier, later) = (type_reach(from), type_reach(to));
    let mut paths = gained(from, to, extra, Effect::Publishes);
    if later > earlier {
        paths.push(spec("type"));
    }
    let known: HashSet<_> = external_ips(from).iter().collect();
    if external_ips(to).iter().any(|address| !known.contains(address)) {
        paths.push(spec("externalIPs"));
    }
    if later > TypeReach::Cluster || !external_ips(to).is_empty() {
        paths.extend(new_ports(kind, from, to));
    }
    if (earlier, later) == (TypeReach::LoadBalancer, TypeReach::LoadBalancer) {
        paths.extend(opened_on_load_balancer(from, to, extra));
    }
    paths.sort();
    paths.dedup();
    paths
}

/// The fields through which a Service is reached from outside the cluster at all.
pub fn ways_in(kind: Kind, document: &Value, extra: &[Rule]) -> Vec<Path> {
    let mut paths = opened(kind, &Value::Null, document, extra);
    paths.retain(|path| path.spec_field() != Some("ports"));
    paths
}

/// Where `document` now has the port that was at `path`, if that has another name.
pub fn renamed_port(kind: Kind, document: &Value, path: &Path, port: &Value) -> Option<Path> {
    if path.spec_field() != Some("ports") || kind.get(document, path).is_some() {
        return None;
    }
    let ports = kind.node(&path.head()).parts(&document["spec"]["ports"]);
    let (name, _) =
        ports.into_iter().find(|(_, it)| (&it["port"], &it["protocol"]) == (&port["port"], &port["protocol"]))?;
    Some(path.head().child(name))
}

fn opened_on_load_balancer(from: &Value, to: &Value, extra: &[Rule]) -> Vec<Path> {
    let mut paths = gained(from, to, extra, Effect::Widens);
    if with_effect(to, extra, Effect::Internal).is_empty() {
        paths.extend(with_effect(from, extra, Effect::Internal).into_iter().map(|(key, _)| annotation(key)));
    }
    let allocation = "allocateLoadBalancerNodePorts";
    if from["spec"][allocation] == false && to["spec"][allocation] == true {
        paths.push(spec(allocation));
    }
    if admits_more(source_ranges(from), source_ranges(to)) {
        let field = "loadBalancerSourceRanges";
        paths.push(if items(from, field) == items(to, field) { annotation(RANGES_ANNOTATION) } else { spec(field) });
    }
    paths
}

fn spec(field: &str) -> Path {
    Path::of(&["spec", field])
}

fn annotation(key: &str) -> Path {
    Path::of(&["metadata", "annotations"]).child(Step::Key(key.to_owned()))
}

fn items<'a>(document: &'a Value, field: &str) -> &'a [Value] {
    document["spec"][field].as_array().map_or(&[], Vec::as_slice)
}

fn type_reach(document: &Value) -> TypeReach {
    match document["spec"]["type"].as_str() {
        Some("LoadBalancer") => TypeReach::LoadBalancer,
        Some("NodePort") => TypeReach::Nodes,
        _ => TypeReach::Cluster,
    }
}

/// kube-proxy does nothing for an ExternalName, whatever else its spec has.
fn external_ips(document: &Value) -> &[Value] {
    if document["spec"]["type"] == "ExternalName" { &[] } else { items(document, "externalIPs") }
}

fn gained(from: &Value, to: &Value, extra: &[Rule], effect: Effect) -> Vec<Path> {
    let earlier = with_effect(from, extra, effect);
    with_effect(to, extra, effect)
        .into_iter()
        .filter(|it| !earlier.contains(it))
        .map(|(key, _)| annotation(key))
        .collect()
}

/// A port that has only a new name or only a new number is still the port that it was.
fn new_ports(kind: Kind, from: &Value, to: &Value) -> Vec<Path> {
    let ports = spec("ports");
    let [earlier, later] = [from, to].map(|document| kind.node(&ports).parts(&document["spec"]["ports"]));
    let names: HashSet<_> = earlier.iter().map(|(name, _)| name).collect();
    let numbers: HashSet<_> = earlier.iter().map(|(_, port)| (&port["port"], &port["protocol"])).collect();
    let is_new =
        |(name, port): &(Step, &Value)| !names.contains(name) && !numbers.contains(&(&port["port"], &port["protocol"]));
    later.into_iter().filter(is_new).map(|(name, _)| ports.child(name)).collect()
}

/// The ranges that a load balancer admits; none if it admits everyone.
fn source_ranges(document: &Value) -> Vec<IpNet> {
    let mut texts: Vec<_> = items(document, "loadBalancerSourceRanges").iter().filter_map(Value::as_str).collect();
    if texts.is_empty() {
        texts.extend(document["metadata"]["annotations"][RANGES_ANNOTATION].as_str().unwrap_or_default().split(','));
    }
    texts.into_iter().filter_map(|text| text.trim().parse().ok()).collect()
}

fn admits_more(from: Vec<IpNet>, mut to: Vec<IpNet>) -> bool {
    if from.is_empty() {
        return false;
    }
    if to.is_empty() {
        to.push(Ipv4Net::default().into());
    }
    to.extend(&from);
    IpNet::aggregate(&to) != IpNet::aggregate(&from)
}

#[cfg(test)]
mod tests;
