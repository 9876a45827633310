use serde_json::json;

use super::*;
use crate::compare::DEFAULT_ANNOTATION_PREFIXES;
use crate::fixtures::{SERVICE, yaml};

const BALANCER: &str = "type: LoadBalancer";

fn service(spec: &str, annotations: Value) -> Value {
    SERVICE.normalize(json!({"metadata": {"annotations": annotations}, "spec": yaml(&format!("{{{spec}}}"))}))
}

/// The last step of each path.
fn leaves(paths: Vec<Path>) -> String {
    paths.iter().map(Path::leaf).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_spec_exposes_only_where_it_lets_someone_new_in() {
    let ranges = |list: &str| format!("{BALANCER}, loadBalancerSourceRanges: [{list}]");
    let ports = |kind: &str, list: &str| format!("type: {kind}, ports: [{list}]");
    let http = "{name: http, port: 80}";
    let pairs = [
        ("", "type: NodePort", "type"),
        ("type: NodePort", BALANCER, "type"),
        ("type: ExternalName", BALANCER, "type"),
        (BALANCER, "type: NodePort", ""),
        ("", "type: ExternalName", ""),
        ("", "externalIPs: [192.0.2.1]", "externalIPs"),
        ("externalIPs: [192.0.2.1]", "externalIPs: [192.0.2.2]", "externalIPs"),
        ("externalIPs: [192.0.2.1, 192.0.2.2]", "externalIPs: [192.0.2.2]", ""),
        ("type: ExternalName", "type: ExternalName, externalIPs: [192.0.2.1]", ""),
        (&ranges("10.0.0.0/8"), BALANCER, "loadBalancerSourceRanges"),
        (&ranges("10.0.0.0/16"), &ranges("10.0.0.0/8"), "loadBalancerSourceRanges"),
        (&ranges("10.0.0.0/8"), &ranges("10.0.0.0/8, '2001:db8::/32'"), "loadBalancerSourceRanges"),
        (&ranges("10.0.0.0/8"), &ranges("10.1.0.0/16, ' 10.2.3.4/32'"), ""),
        (&ranges("10.0.0.0/9, 10.128.0.0/9"), &ranges("10.0.0.0/8"), ""),
        (&ranges("0.0.0.0/0"), BALANCER, ""),
        (BALANCER, &ranges("0.0.0.0/0"), ""),
        ("type: LoadBalancer, allocateLoadBalancerNodePorts: false", BALANCER, "allocateLoadBalancerNodePorts"),
        (&ports("NodePort", http), &ports("NodePort", &format!("{http}, {{name: db, port: 5432}}")), "db"),
        (&ports("NodePort", http), &ports("NodePort", &format!("{http}, {{name: u, port: 80, protocol: UDP}}")), "u"),
        (&ports("ClusterIP", http), &ports("ClusterIP", &format!("{http}, {{name: db, port: 5432}}")), ""),
        (&ports("NodePort", http), &ports("NodePort", "{name: web, port: 80}"), ""),
        (&ports("NodePort", http), &ports("NodePort", "{name: http, port: 81}"), ""),
    ];
    for (from, to, expected) in pairs {
        let [earlier, later] = [from, to].map(|spec| service(spec, json!({})));
        assert_eq!(leaves(opened(SERVICE, &earlier, &later, &[])), expected, "from {from} to {to}");
    }
}

#[test]
fn an_annotation_exposes_by_its_effect() {
    let [aws, scheme, azure, ranges] = [
        "aws-load-balancer-internal",
        "aws-load-balancer-scheme",
        "azure-load-balancer-internal",
        "load-balancer-source-ranges",
    ]
    .map(|name| format!("service.beta.kubernetes.io/{name}"));
    let (gke, old_gke) = ("networking.gke.io/load-balancer-type", "cloud.google.com/load-balancer-type");
    let (tailscale, own) = ("tailscale.com/expose", "lb.example.com/zone");
    let extra: Rule =
        toml::from_str(&format!("annotation = '{own}'\nvalues = ['private']\neffect = 'internal'")).unwrap();
    for (spec, from, to, expected) in [
        (BALANCER, json!({&aws: "true"}), json!({}), &*aws),
        (BALANCER, json!({&aws: "0.0.0.0/0"}), json!({&aws: "false"}), &aws),
        (BALANCER, json!({&aws: "true"}), json!({&scheme: "internal"}), ""),
        (BALANCER, json!({&scheme: "internal"}), json!({&scheme: "internet-facing"}), &scheme),
        (BALANCER, json!({}), json!({&scheme: "internet-facing"}), &scheme),
        (BALANCER, json!({&scheme: "internet-facing"}), json!({&scheme: "internal"}), ""),
        (BALANCER, json!({gke: "Internal"}), json!({gke: "External"}), gke),
        (BALANCER, json!({old_gke: "Internal"}), json!({}), old_gke),
        (BALANCER, json!({old_gke: "Internal"}), json!({gke: "Internal"}), ""),
        (BALANCER, json!({&azure: "true"}), json!({&azure: "True"}), &azure),
        (BALANCER, json!({}), json!({&azure: "true"}), ""),
        (BALANCER, json!({&ranges: "10.0.0.0/8"}), json!({&ranges: "10.0.0.0/8, 192.0.2.0/24"}), &ranges),
        (BALANCER, json!({&ranges: "10.0.0.0/8"}), json!({}), &ranges),
        ("type: LoadBalancer, loadBalancerSourceRanges: [10.0.0.0/8]", json!({&ranges: "10.0.0.0/8"}), json!({}), ""),
        (BALANCER, json!({own: "private"}), json!({own: "edge"}), own),
        ("", json!({&azure: "true"}), json!({&scheme: "internet-facing"}), ""),
        ("", json!({}), json!({tailscale: "true"}), tailscale),
        ("", json!({}), json!({tailscale: "false"}), ""),
        ("", json!({tailscale: "true"}), json!({}), ""),
    ] {
        let [earlier, later] = [&from, &to].map(|annotations| service(spec, annotations.clone()));
        let found = opened(SERVICE, &earlier, &later, std::slice::from_ref(&extra));
        assert_eq!(leaves(found), expected, "from {from} to {to}");
    }
}

#[test]
fn the_ways_in_are_the_type_the_addresses_and_what_publishes() {
    let spec = "type: NodePort, externalIPs: [192.0.2.1], ports: [{port: 80}]";
    let open = service(spec, json!({"tailscale.com/expose": "true"}));
    assert_eq!(leaves(ways_in(SERVICE, &open, &[])), "tailscale.com/expose externalIPs type");
    assert_eq!(ways_in(SERVICE, &service("ports: [{port: 80}]", json!({})), &[]), []);
}

#[test]
fn every_annotation_in_the_table_is_watched_by_default() {
    for key in rules::BUILT_IN.iter().map(|rule| rule.annotation.as_str()).chain([RANGES_ANNOTATION]) {
        assert!(DEFAULT_ANNOTATION_PREFIXES.iter().any(|prefix| key.starts_with(prefix)), "{key}");
    }
}
