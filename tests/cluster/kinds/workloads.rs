//! What people and admission do to a Deployment.

use super::{IMAGE, deployment, object};
use crate::intent::operators;
use crate::support::*;

#[test]
fn it_is_reverted_only_once_revert_kinds_has_it_and_the_rollout_is_announced() {
    let ns = Cluster::shared().namespace("set-image");
    ns.set_mode("revert");
    let (canary, web) = (Canary::beside(&ns), ns.deploy(&deployment("web")));
    let mut daemon = canary.daemon(&[&ns]).config("watch.kinds = ['svc', '@workloads']").start();
    ns.kubectl(&["rollout", "restart", "deploy/web"]).succeeds();
    ns.kubectl(&["set", "image", "deploy/web", "web=web:hotfix"]).succeeds();
    ns.kubectl(&["scale", "deploy/web", "--replicas=0"]).succeeds();
    daemon.wait_for_metric("drifted", &[("kind", "Deployment")], 2.0);
    let fields = daemon.metrics().label_values("drifted", &[("kind", "Deployment")], "field");
    assert_eq!(fields, ["spec.replicas", "spec.template.spec.containers"]);
    canary.wait_for_a_revert();
    assert_eq!(web.field(IMAGE), "web:hotfix");
    let said = ["spec.template.spec.containers[web].image", "this starts a rollout"];
    ns.driftwarden(&["revert", "deploy/web", "--dry-run"]).succeeds().says(&said);

    daemon.reconfigure("revert.kinds = ['svc', 'Deployment']");
    eventually_eq("the revert", (json!("web:1"), json!(2)), || (web.field(IMAGE), web.field("/spec/replicas")));
    assert!(web.field("/spec/template/metadata/annotations")["kubectl.kubernetes.io/restartedAt"].is_string());
    eventually("the report", || {
        ns.driftwarden(&["report"]).succeeds().stdout.contains("spec.template.spec.containers")
    });
}

#[test]
fn what_admission_adds_or_rewrites_is_no_drift_and_an_edit_of_it_is() {
    const GROUP: &str = "admissionregistration.k8s.io/v1beta1";
    let flags = ["--feature-gates=MutatingAdmissionPolicy=true", &format!("--runtime-config={GROUP}=true")];
    let ns = Cluster::private(&flags).namespace("admission");
    let expression =
        "[JSONPatch{op: 'replace', path: '/spec/template/spec/containers/0/image', value: 'mirror.example/web:1'},
        JSONPatch{op: 'add', path: '/spec/template/spec/containers/-', value: {'name': 'proxy', 'image': 'proxy:1'}}]";
    let rule =
        json!({"apiGroups": ["apps"], "apiVersions": ["v1"], "resources": ["deployments"], "operations": ["CREATE"]});
    let mutation = json!({"patchType": "JSONPatch", "jsonPatch": {"expression": expression}});
    let policy =
        json!({"matchConstraints": {"resourceRules": [rule]}, "reinvocationPolicy": "Never", "mutations": [mutation]});
    ns.cluster.api.create("tests", &object(GROUP, "MutatingAdmissionPolicy", "mesh", json!({"spec": policy})));
    ns.cluster.api.create(
        "tests",
        &object(GROUP, "MutatingAdmissionPolicyBinding", "mesh", json!({"spec": {"policyName": "mesh"}})),
    );
    eventually("the policy to take effect", || {
        let trial =
            ns.kubectl(&["create", "--dry-run=server", "-o", "json", "-f", "-"]).stdin(deployment("web").to_string());
        trial.output().stdout.contains("proxy:1")
    });
    ns.set_mode("revert");
    let web = ns.deploy(&deployment("web"));
    let admitted = web.field("/spec");
    let daemon = ns.daemon().config("watch.kinds = ['deploy']\nrevert.kinds = ['deploy']").start();
    assert_eq!(daemon.metric("drifted", &[]), 0.0);
    ns.driftwarden(&["check", "deploy/web"]).succeeds();

    ns.kubectl(&["set", "image", "deploy/web", "web=web:hotfix", "proxy=proxy:hotfix"]).succeeds();
    eventually_eq("the revert", admitted, || web.field("/spec"));
}

#[test]
fn a_kustomization_that_sets_images_is_not_taken_as_written() {
    let ns = Cluster::shared().namespace("images");
    ns.deploy(&service("web"));
    ns.deploy(&with(deployment("web"), json!({"spec": {"replicas": 5}})));
    ns.write_manifests("all.yaml", &[service("web"), deployment("web")]);
    let check = || ns.driftwarden(&["check", "--kinds", "@all", "-f"]).arg(ns.folder());
    check().exits(1).says(&["spec.replicas"]);
    ns.write("kustomization.yaml", "resources: [all.yaml]\nreplicas: [{name: web, count: 5}]\n");
    check().succeeds().says(&["a kustomization may change Deployment"]);
}

#[test]
fn a_revert_never_goes_back_behind_a_deploy_made_while_other_drift_was_open() {
    assert_the_revert_keeps_to("web:2");
}

#[test]
fn a_revert_keeps_a_deploy_that_only_moved_the_image_to_another_repository() {
    assert_the_revert_keeps_to("legacy/web:1");
}

fn assert_the_revert_keeps_to(later_image: &str) {
    let ns = Cluster::shared().namespace("later-deploy");
    let web = ns.deploy(&deployment("web"));
    let daemon = ns.daemon().config("watch.kinds = ['deploy']\nrevert.kinds = ['deploy']").start();
    web.edit(json!({"spec": {"minReadySeconds": 5}}));
    daemon.wait_for_metric("drifted", &[], 1.0);
    let written = web.get()["metadata"]["creationTimestamp"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    eventually("a later second", || jiff::Timestamp::now().as_second() > written.as_second() + 1);
    let mut later = deployment("web");
    *later.pointer_mut(IMAGE).unwrap() = json!(later_image);
    ns.kubectl_apply(&later).succeeds();
    ns.kubectl(&["set", "image", "deploy/web", "web=web:hotfix"]).succeeds();
    daemon.wait_for_metric("drifted", &[], 2.0);
    ns.set_mode("revert");
    eventually_eq("the revert", later_image, || web.field(IMAGE));
}

const APPLIER: &str = "kubectl-client-side-apply";

#[test]
fn a_revert_never_restores_the_digest_that_admission_pinned_for_an_earlier_deploy() {
    assert_an_earlier_digest_stays_away(APPLIER);
}

#[test]
fn a_revert_never_restores_an_earlier_digest_when_the_later_deploy_has_another_field_manager() {
    assert_an_earlier_digest_stays_away("argocd-controller");
}

fn assert_an_earlier_digest_stays_away(later_deployer: &str) {
    let ns = Cluster::shared().namespace("later-digest");
    let admitted = |declared: &str, digit: &str| {
        let mut manifest = ns.place(&deployment("web"));
        *manifest.pointer_mut(IMAGE).unwrap() = json!(declared);
        let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": manifest.to_string()});
        *manifest.pointer_mut(IMAGE).unwrap() = json!(format!("web@sha256:{}", digit.repeat(64)));
        with(manifest, json!({"metadata": {"annotations": annotations}}))
    };
    let web = ns.create(APPLIER, &admitted("web:1", "1"));
    let daemon = ns.daemon().config("watch.kinds = ['deploy']\nrevert.kinds = ['deploy']").start();
    web.edit(json!({"spec": {"minReadySeconds": 5}}));
    daemon.wait_for_metric("drifted", &[], 1.0);
    let written = web.get()["metadata"]["creationTimestamp"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    eventually("a later second", || jiff::Timestamp::now().as_second() > written.as_second() + 1);
    web.merge(later_deployer, admitted("web:2", "2"));
    ns.kubectl(&["set", "image", "deploy/web", "web=debug:1"]).succeeds();
    daemon.wait_for_metric("drifted", &[], 2.0);
    ns.set_mode("revert");
    eventually("the revert of the other field", || web.field("/spec/minReadySeconds").is_null());
    assert_eq!(web.field(IMAGE), "debug:1");
}

#[test]
fn a_profile_speaks_for_an_operators_deployment_and_never_for_its_secret() {
    const PROFILE: &str = r#"
format: 1
name: widget
owner: {group: example.com, versions: [v1], kind: Widget}
managers: [widget-operator]
children:
  - kind: Deployment
    name: owner.metadata.name
    fields:
      spec.replicas: owner.spec.port / 40
      spec.template.spec.containers[web].image: "'web:1'"
  - kind: Secret
    name: owner.metadata.name
    fields:
      data: "{'port': string(owner.spec.port)}"
"#;
    let ns = operators::namespace("profiled");
    ns.set_mode("revert");
    let web = operators::widget_child(&ns, deployment("web"));
    let owner = ns.object("example.com/v1", "Widget", "web");
    ns.create(operators::WIDGETS, &operators::owned_by(&owner, object("v1", "Secret", "web", json!({}))));
    let config = format!("intent.profiles = [{:?}]", ns.write("widget.yaml", PROFILE));
    let daemon =
        ns.daemon().config(&config).config("watch.kinds = ['deploy', 'secrets']\nrevert.kinds = ['deploy']").start();
    daemon.wait_for_metric("objects", &[("kind", "Deployment"), ("source", "profile")], 1.0);
    daemon.wait_for_metric("objects_unknown", &[("kind", "Secret")], 1.0);
    daemon.wait_for_log("the reason", |line| line.to_string().contains("a profile cannot give a Secret's content"));

    ns.kubectl(&["set", "image", "deploy/web", "web=web:hotfix"]).succeeds();
    eventually_eq("the revert", "web:1", || web.field(IMAGE));
    // With a baseline alone this would only be reported, since it names no writer.
    ns.kubectl(&["scale", "deploy/web", "--replicas=0"]).succeeds();
    eventually_eq("the revert", 2, || web.field("/spec/replicas"));
    web.delete();
    eventually_eq("the Deployment's return", "web:1", || web.field(IMAGE));
}

#[test]
fn a_deployment_made_by_hand_logs_its_edits_and_not_its_controllers_bookkeeping() {
    let ns = Cluster::shared().namespace("by-hand");
    let daemon = ns.daemon().config("watch.kinds = ['deploy']").start();
    ns.kubectl(&["create", "deployment", "web", "--image=web:1"]).succeeds();
    let status = ns.object("apps/v1", "Deployment", "web").subresource("status");
    for revision in 1..=2 {
        let annotations = json!({"deployment.kubernetes.io/revision": revision.to_string()});
        status.merge(
            "kube-controller-manager",
            json!({"metadata": {"annotations": annotations}, "status": {"observedGeneration": revision}}),
        );
    }
    ns.kubectl(&["set", "image", "deploy/web", "web=web:2"]).succeeds();
    let first = daemon.wait_for_trail("changed", "web");
    assert_eq!(first["changes"][0]["path"], "spec.template.spec.containers[web].image", "{first}");
}
