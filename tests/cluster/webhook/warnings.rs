//! The warning in the editor's terminal.

use super::reviewing;
use crate::faults::release;
use crate::support::*;

fn patch(ns: &Namespace, name: &str, change: Value, more: &[&str]) -> String {
    ns.kubectl(&["patch", "hpa", name, "-p", &change.to_string()]).args(more).succeeds().stderr
}

#[test]
fn it_names_the_field_the_delay_and_a_command_that_keeps_the_change() {
    let ns = Cluster::shared().namespace("warned");
    ns.set_mode("revert");
    let web = ns.deploy(&service("web"));
    release::upgrade(&ns, &[service("charted")]).succeeds();
    let (daemon, _webhook) = reviewing(&ns, ns.daemon().config("revert.delay = '10m'"));

    let warning = ns.kubectl(&["patch", "svc", "web", "-p", &of_type("LoadBalancer").to_string()]).succeeds().stderr;
    let advice = format!("driftwarden pause svc/web -n {} --for 2h", ns.name);
    assert_eq!(warning, format!("Warning: driftwarden will revert spec.type in 10m. To keep it: {advice}\n"));
    ns.cluster.admin().driftwarden(&Vec::from_iter(advice.split(' ').skip(1))).succeeds();
    daemon.wait_for_hold(web.name(), "paused");
    ns.kubectl(&["delete", "svc", "charted", "--wait=false"])
        .succeeds()
        .says(&["Warning: driftwarden will recreate it in 10m"]);
}

#[test]
fn it_is_not_shown_to_a_deployer_or_where_no_revert_will_follow() {
    let ns = Cluster::shared().namespace("unwarned");
    let names = ["audited", "dry", "deployed", "applied", "ignored", "paused", "at-once", "labelled", "free", "warned"];
    let scalers = names.map(|name| ns.deploy(&hpa(name)));
    let (daemon, _webhook) = reviewing(&ns, ns.daemon().config("[[ignore]]\nname = 'ignored'"));
    let mut said = vec![patch(&ns, "audited", max_replicas(50), &[])];
    ns.set_mode("revert");
    ns.driftwarden(&["pause", "hpa/paused"]).succeeds();
    daemon.wait_for_trail("paused", "paused");
    daemon.wait_for_trail("reverted", "audited");

    let pause = json!({"metadata": {"annotations": {"driftwarden.io/pause-until": "2999-01-01T00:00:00Z"}}});
    said.extend([
        patch(&ns, "dry", max_replicas(50), &["--dry-run=server"]),
        patch(&ns, "deployed", max_replicas(50), &["--field-manager=argocd-controller"]),
        ns.kubectl_apply(&with(hpa("applied"), max_replicas(50))).succeeds().stderr,
        patch(&ns, "ignored", max_replicas(50), &[]),
        patch(&ns, "paused", max_replicas(50), &[]),
        patch(&ns, "at-once", with(pause, max_replicas(50)), &[]),
        patch(&ns, "labelled", json!({"metadata": {"labels": {"a": "b"}}}), &[]),
        ns.kubectl(&["delete", "hpa", "free", "--wait=false"]).succeeds().stderr,
    ]);
    assert_eq!(said, [""; 9]);
    assert!(patch(&ns, "warned", max_replicas(50), &[]).contains("will revert spec.maxReplicas at once"));
    daemon.wait_for_trail("reverted", "warned");
    assert_eq!(Vec::from_iter(scalers[2..7].iter().map(|it| it.field("/spec/maxReplicas"))), [50; 5]);
}

#[test]
fn it_is_not_shown_by_a_daemon_that_lacks_the_right_to_revert() {
    let ns = Cluster::shared().namespace("no-right");
    ns.set_mode("revert");
    ns.deploy(&hpa("web"));
    let account =
        ns.account("daemon", json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]));
    let (daemon, _webhook) = reviewing(&ns, ns.daemon().kubeconfig(&account));
    assert_eq!(patch(&ns, "web", max_replicas(50), &[]), "");
    assert_eq!(daemon.wait_for_trail("revert-failed", "web")["user"], "admin");
}

#[test]
fn it_covers_a_deployment_and_its_scale_and_announces_the_rollout() {
    let ns = Cluster::shared().namespace("warned-workload");
    ns.set_mode("revert");
    ["web", "api"].iter().for_each(|name| _ = ns.deploy(&crate::kinds::deployment(name)));
    let config = "watch.kinds = ['svc', 'deploy']\nrevert = {kinds = ['deploy'], delay = '10m'}";
    let (daemon, _webhook) = reviewing(&ns, ns.daemon().config(config));
    ns.kubectl(&["set", "image", "deploy/web", "web=web:hotfix"]).succeeds().says(&["in 10m, which starts a rollout"]);
    ns.kubectl(&["scale", "deploy/api", "--replicas=0"]).succeeds().says(&["will revert spec.replicas in 10m."]);
    assert_eq!(["web", "api"].map(|name| daemon.wait_for_trail("detected", name)["user"].clone()), ["admin"; 2]);
}
