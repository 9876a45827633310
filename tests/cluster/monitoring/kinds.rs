//! The alerts and the dashboards for further kinds, one of them cluster-scoped.

use super::delivery::start_stack;
use super::recording::Recording;
use super::replay;
use crate::deploy::chart::text;
use crate::kinds::deployment;
use crate::support::{Cluster, json};

const PANELS: &str = r#"
- minute: 2.17
  # What a table's link sets for an object with no namespace.
  variables: [namespace=-, kind=ClusterRole, name=reader]
  shows:
    driftwarden-object:
      Reverted: ["1"]
- minute: 2.17
  variables: [kind=Deployment, name=web]
  shows:
    driftwarden-overview:
      What is drifted now:
        - For | Cluster | Namespace | Kind | Name | Field | Changed by | Owner | State | Pre-install
        - "* | prod | shop | Deployment | web | spec.template.spec.containers[web].image | kubectl-set | none | open | false"
      Reverts:
        - When | Cluster | Kind | Name | Field | Changed by
        - "* | prod | ClusterRole | reader | rules | kubectl-edit"
    driftwarden-object:
      Drifted fields: ["1"]
"#;

#[test]
fn a_deployment_and_a_cluster_role_reach_the_alerts_and_the_dashboards() {
    let ns = Cluster::private(&[]).namespace_named("shop");
    let rules = |verb: &str| json!([{"apiGroups": [""], "resources": ["pods"], "verbs": [verb]}]);
    let manifest = json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "reader"}, "rules": rules("get")});
    ns.kubectl_apply(&manifest).succeeds();
    ns.deploy(&deployment("web"));
    let config = "cluster_mode = 'revert'\nwatch.kinds = ['deploy', 'clusterrole']\nrevert.kinds = ['clusterrole']";
    let (stack, daemon) = (start_stack(), ns.cluster.daemon().config(config).start());
    let (targets, mut recording) = ([("prod", "a", &daemon)], Recording::default());
    stack.scrape(&daemon.address(), "only");
    recording.scrape(0.0, &targets);

    ns.kubectl(&["set", "image", "deploy/web", "web=web:hotfix"]).succeeds();
    ns.cluster.api.object_of(&manifest).edit(json!({"rules": rules("*")}));
    let (_, alert) = stack.wait_for_delivery("DriftwardenChangeReverted", "reader");
    assert_eq!((&alert["labels"]["kind"], alert["labels"].get("namespace")), (&json!("ClusterRole"), None));
    assert!(
        text(&alert["annotations"]["description"]).starts_with("ClusterRole reader in cluster prod: rules"),
        "{alert}"
    );
    let words: Vec<_> = text(&alert["annotations"]["command"]).split(' ').collect();
    ns.cluster.admin().driftwarden(&words[1..]).succeeds().says(&["in-sync"]);

    recording.scrape(2.0, &targets);
    replay::assert_panels(&recording, &[], PANELS);
}
