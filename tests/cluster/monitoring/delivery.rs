//! From an edit to a delivered alert, through a Prometheus that scrapes and an Alertmanager.

use super::stack::Stack;
use crate::deploy::chart::{Release, text};
use crate::support::{Cluster, Object, eventually, json, service};

pub fn start_stack() -> Stack {
    let release = Release::new().example("kube-prometheus-stack").set("monitoring.cluster=prod");
    Stack::start(&release.set("monitoring.alerts.grafanaUrl=https://grafana.example.com").render())
}

fn expose(object: &Object) {
    object.edit(json!({"spec": {"type": "NodePort"}}));
}

#[test]
fn the_first_revert_is_delivered_by_name_also_when_the_leader_dies_unscraped() {
    let ns = Cluster::shared().namespace("paged");
    ns.set_mode("revert");
    let stack = start_stack();
    let replica = |name: &str| {
        let leader = format!("leader = {{enabled = true, namespace = '{}', lease_duration = '4s'}}", ns.name);
        ns.daemon().config(&leader).env("POD_NAME", name).start()
    };
    let first = replica("first");
    first.wait_for_metric("leader", &[], 1.0);
    let second = replica("second");

    // Nothing scrapes the first replica, so only what it stored can tell of this revert.
    expose(&ns.deploy(&service("unseen")));
    first.wait_for_trail("reverted", "unseen");
    eventually("the revert to be stored", || !ns.baseline("svc-unseen").field("/spec/reverts").is_null());
    first.kill();
    stack.scrape(&second.address(), "second");
    stack.wait_for_delivery("DriftwardenChangeReverted", "unseen");

    // The counter does not exist yet, so its first sample is 1.
    assert!(second.metrics().series("reverts_total", &[]).is_empty());
    expose(&ns.deploy(&service("web")));
    let (receiver, alert) = stack.wait_for_delivery("DriftwardenChangeReverted", "web");
    assert_eq!(receiver, "/driftwarden-chat");
    let name = &ns.name;
    let labels = json!({
        "alertname": "DriftwardenChangeReverted", "severity": "warning", "cluster": "prod",
        "kind": "Service", "namespace": name, "name": "web", "field": "spec.type", "actor": "kubectl-edit",
        "expected": "ClusterIP", "actual": "NodePort",
    });
    assert_eq!(alert["labels"], labels);
    let command = format!("driftwarden explain service/web -n {name}");
    let change = "spec.type was changed from ClusterIP to NodePort by kubectl-edit, and driftwarden reverted that";
    assert_eq!(
        alert["annotations"]["description"],
        format!("Service {name}/web in cluster prod: {change}. Run: {command}")
    );
    let link =
        format!("/d/driftwarden-object?var-namespace={name}&var-kind=Service&var-name=web&var-cluster=prod&from=1");
    assert!(
        text(&alert["annotations"]["dashboard_url"]).starts_with(&format!("https://grafana.example.com{link}")),
        "{alert}"
    );
    let words: Vec<_> = text(&alert["annotations"]["command"]).split(' ').collect();
    ns.cluster.admin().driftwarden(&words[1..]).succeeds().says(&["in-sync"]);
}

#[test]
fn kubectl_expose_pages_and_the_command_in_the_page_closes_it() {
    let ns = Cluster::shared().namespace("paged");
    ns.deploy(&service("redis"));
    let (stack, daemon) = (start_stack(), ns.daemon().start());
    stack.scrape(&daemon.address(), "only");
    ns.kubectl(&["expose", "svc", "redis", "--name=open", "--type=LoadBalancer"]).succeeds();
    let (receiver, alert) = stack.wait_for_delivery("DriftwardenServiceExposed", "open");
    assert_eq!((receiver.as_str(), &alert["labels"]["cause"]), ("/driftwarden-pager", &json!("undeclared")));
    let words: Vec<_> = text(&alert["annotations"]["command"]).split(' ').map(|word| word.trim_matches('\'')).collect();
    assert_eq!(words[0], "kubectl");
    ns.cluster.admin().kubectl(&words[1..]).succeeds();
    daemon.wait_for_metric("undeclared", &[("exposed", "false")], 1.0);
}
