//! Authors and editors that no list names, and deploys of values that were already there.

use super::helm::Release;
use super::observing::*;
use super::operators::namespace;
use crate::support::fixtures::selecting;
use crate::support::*;

fn cpu_target(percent: u32) -> Value {
    let target = json!({"type": "Utilization", "averageUtilization": percent});
    json!({"spec": {"metrics": [{"type": "Resource", "resource": {"name": "cpu", "target": target}}]}})
}

#[test]
fn a_hotfix_that_has_since_been_applied_is_not_reverted() {
    let ns = namespace("hotfix");
    let deployer = "kustomize-controller";
    let (web, api) = (ns.apply(deployer, &service("web")), ns.apply(deployer, &with(hpa("api"), cpu_target(50))));
    let filed = ns.apply(deployer, &service("filed"));
    let lagging = ns.write_manifests("filed.yaml", &[service("filed")]);
    let daemon = ns.daemon().manifests(&lagging).start();
    for (object, manifest, hotfix) in [
        (&web, service("web"), selecting("green")),
        (&api, hpa("api"), cpu_target(90)),
        (&filed, service("filed"), selecting("green")),
    ] {
        object.edit(hotfix.clone());
        daemon.wait_for_trail("detected", object.name());
        ns.apply(deployer, &with(manifest, hotfix));
    }
    ["web", "api"]
        .iter()
        .for_each(|name| assert_has(&daemon.wait_for_trail("resolved", name), json!({"resolution": "adopted"})));
    ns.set_mode("revert");
    daemon.wait_for_hold("filed", "deploy");

    web.edit(selecting("red"));
    wait_for_field(&web, "/spec/selector/app", "green");
    assert_eq!(filed.field("/spec/selector/app"), "green");
}

#[test]
fn a_hotfix_that_was_applied_with_no_daemon_running_is_not_reverted() {
    let ns = namespace("unseen-hotfix");
    let web = ns.apply("kustomize-controller", &service("web"));
    let lagging = ns.write_manifests("web.yaml", &[service("web")]);
    wait_for_the_next_second(&web);
    web.edit(selecting("green"));
    ns.apply("kustomize-controller", &with(service("web"), selecting("green")));
    ns.set_mode("revert");
    ns.daemon().manifests(&lagging).start().wait_for_hold("web", "deploy");
    assert_eq!(web.field("/spec/selector/app"), "green");
}

#[test]
fn whoever_created_an_object_deploys_it_and_an_edit_of_it_is_reverted() {
    let ns = namespace("creators");
    ns.set_mode("revert");
    let posted = ns.create("acme-deployer", &service("posted"));
    let applied = ns.apply("acme-applier", &service("applied"));
    let by_kubectl = ns.apply("kubectl", &service("by-kubectl"));
    let scaler = ns.create("acme-deployer", &hpa("api"));
    ns.create("kubectl-expose", &service("exposed"));
    assert_eq!(check(&ns).report["coverage"]["by_source"], json!({"baseline": 4}));

    let daemon = ns.daemon().start();
    posted.merge("acme-deployer", of_type("NodePort"));
    ns.apply("acme-applier", &with(service("applied"), of_type("NodePort")));
    ns.apply("kubectl", &with(service("by-kubectl"), of_type("NodePort")));
    [posted, applied, by_kubectl].iter().for_each(|it| assert_node_port_is_the_intent(&ns, &daemon, it));
    scaler.edit(max_replicas(50));
    wait_for_field(&scaler, "/spec/maxReplicas", 8);
}

#[test]
fn the_creators_update_stands_while_its_file_lags_and_another_programs_does_not() {
    let ns = namespace("lagging-file");
    ns.set_mode("revert");
    let web = ns.create("acme-deployer", &service("web"));
    let daemon = ns.daemon().manifests(&ns.write_manifests("web.yaml", &[service("web")])).start();
    web.merge("acme-deployer", of_type("NodePort"));
    daemon.wait_for_hold("web", "deploy");
    web.merge("script", json!({"spec": {"sessionAffinity": "ClientIP"}}));
    wait_for_field(&web, "/spec/sessionAffinity", "None");
    assert_eq!(web.field("/spec/type"), "NodePort");
}

#[test]
fn a_program_that_no_list_names_takes_an_object_over_from_helm_with_its_label() {
    let ns = namespace("unlisted-successor");
    ns.set_mode("revert");
    Release { ns: &ns, major: 3, name: "web" }.deploy("maxReplicas=0");
    let (web, daemon) = (ns.service("web"), ns.daemon().start());
    let label = json!({"metadata": {"labels": {"app.kubernetes.io/managed-by": "acme"}}});
    web.merge("acme-deployer", with(of_type("NodePort"), label));
    assert_node_port_is_the_intent(&ns, &daemon, &web);
}

#[test]
fn a_takeover_outlasts_an_edit_of_all_that_the_successor_wrote() {
    let ns = namespace("lasting-takeover");
    Release { ns: &ns, major: 3, name: "web" }.deploy("maxReplicas=0");
    let (web, mut daemon) = (ns.service("web"), ns.daemon().start());
    web.merge("HashiCorp", selecting("green"));
    // Within one second, the successor would count as later than Helm's upgrade below.
    wait_for_the_next_second(&web);
    web.edit(selecting("red"));
    assert_has(&daemon.wait_for_trail("detected", "web"), json!({"source": "baseline"}));
    wait_for_baseline(&ns, &daemon, "svc-web");
    ns.set_mode("revert");
    daemon.restart();
    wait_for_field(&web, "/spec/selector/app", "green");

    Release { ns: &ns, major: 3, name: "web" }.deploy("maxReplicas=0,port=81");
    eventually_eq("the source", json!("helm"), || check(&ns).objects["svc/web"]["source"].clone());
}

#[test]
fn an_applied_export_is_an_edit() {
    let ns = namespace("export");
    ns.set_mode("revert");
    ns.kubectl_apply(&service("plain")).succeeds();
    Release { ns: &ns, major: 3, name: "charted" }.deploy("maxReplicas=0");
    let daemon = ns.daemon().config("intent.helm = false").start();
    for name in ["plain", "charted"] {
        let export = ns.kubectl(&["get", "svc", name, "-o", "yaml"]).succeeds().stdout;
        ns.kubectl(&["apply", "-f", "-"]).stdin(export.replace("type: ClusterIP", "type: LoadBalancer")).succeeds();
        let expected = json!({"fields": "spec.type", "actor": "kubectl-client-side-apply"});
        assert_has(&daemon.wait_for_trail("reverted", name), expected);
        assert_eq!(ns.service(name).field("/spec/type"), "ClusterIP");
    }
    ns.kubectl_apply(&with(service("plain"), of_type("NodePort"))).succeeds();
    eventually_eq("the source", json!("annotation"), || check(&ns).objects["svc/plain"]["source"].clone());
    wait_until_in_sync(&ns, "svc/plain");
}
