//! Intent from releases that the real Helm 3 and 4 have written.

use super::observing::*;
use super::operators::namespace;
use crate::support::*;

const PASSWORD: &str = "not-for-any-log";

/// A release of `tests/charts/shop`.
pub struct Release<'a> {
    pub ns: &'a Namespace,
    pub major: u8,
    pub name: &'a str,
}

impl Release<'_> {
    /// Installs or upgrades. `values` is as for `--set`.
    pub fn deploy(&self, values: &str) {
        let values = format!("password={PASSWORD},{values}");
        let upgrade = ["upgrade", "--install", "--disable-openapi-validation", "--set", &values, self.name];
        self.ns.helm(self.major, &upgrade).arg(repository("tests/charts/shop")).succeeds();
    }

    pub fn run(&self, command: &str) {
        self.ns.helm(self.major, &[command, self.name]).succeeds();
    }
}

fn life_of_a_release(major: u8) {
    let ns = namespace("helm");
    ns.set_mode("revert");
    let release = Release { ns: &ns, major, name: "shop" };
    let (web, scaler) = (ns.service("shop"), ns.hpa("shop"));
    release.deploy("maxReplicas=6");
    scaler.edit(max_replicas(50));
    let verdicts = check(&ns);
    assert_has(&verdicts.objects["svc/shop"], json!({"source": "helm", "status": "in-sync"}));
    assert_has(finding(&verdicts, "hpa/shop", "spec.maxReplicas"), json!({"source": "helm", "expected": 6}));

    let daemon = ns.daemon().env("RUST_LOG", "trace").start();
    daemon.wait_for_trail("reverted", "shop");
    assert_eq!(scaler.field("/spec/maxReplicas"), 6);
    release.deploy("type=NodePort,metrics=true,maxReplicas=7");
    release.deploy("port=81,maxReplicas=0");
    release.run("rollback");
    web.edit(of_type("LoadBalancer"));
    wait_for_field(&web, "/spec/type", "NodePort");
    scaler.delete();
    wait_for_field(&scaler, "/spec/maxReplicas", 7);
    assert_eq!(trail_of(&daemon, "detected", "shop", "fields"), ["spec.maxReplicas", "spec.type", "missing"]);

    wait_for_baseline(&ns, &daemon, "svc-shop");
    let stored = ns.kubectl(&["get", "baselines,drifts,events", "-o", "json"]).succeeds().stdout;
    let explained = ns.driftwarden(&["explain", "svc/shop"]).succeeds().says(&["revision 4"]).to_string();
    for text in [daemon.log_text(), daemon.metrics().text, stored, explained] {
        assert!(text.contains("shop") && !text.contains(PASSWORD), "{text}");
    }

    release.run("uninstall");
    daemon.wait_for_metric("objects", &[], 0.0);
    eventually("the Baseline to go", || ns.baseline("svc-shop").try_get().is_none());
    assert_eq!((web.try_get(), scaler.try_get()), (None, None));
    assert_eq!(daemon.trail("detected", "shop").len(), 3);
}

#[test]
fn helm_3_deploys_are_followed_and_edits_reverted() {
    life_of_a_release(3);
}

#[test]
fn helm_4_deploys_are_followed_and_edits_reverted() {
    life_of_a_release(4);
}

#[test]
fn an_object_that_moved_to_argo_cd_or_flux_leaves_its_release_behind() {
    let ns = namespace("helm-takeover");
    ns.set_mode("revert");
    let daemon = ns.daemon().start();
    for (major, deployer) in [(3, "argocd-controller"), (4, "kustomize-controller")] {
        Release { ns: &ns, major, name: deployer }.deploy("maxReplicas=0");
        let web = ns.apply(deployer, &with(service(deployer), of_type("NodePort")));
        assert_node_port_is_the_intent(&ns, &daemon, &web);
    }
    assert_eq!(check(&ns).report["coverage"]["by_source"], json!({"baseline": 2}));
}

#[test]
fn without_the_right_to_read_secrets_it_says_so_once_and_learns_a_baseline() {
    let ns = namespace("no-secrets");
    Release { ns: &ns, major: 3, name: "shop" }.deploy("maxReplicas=0");
    let rules =
        json!([{"apiGroups": [""], "resources": ["services", "namespaces"], "verbs": ["get", "list", "watch"]}]);
    let daemon = ns.daemon().kubeconfig(&ns.account("auditor", rules)).start();
    ns.service("shop").edit(of_type("NodePort"));
    assert_has(&daemon.wait_for_trail("detected", "shop"), json!({"source": "baseline", "fields": "spec.type"}));
    assert_eq!(daemon.log_text().matches("cannot watch secrets").count(), 1);
}
