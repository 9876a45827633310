//! What must not leak, and what a tenant must not gain.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::{ALL, deployment, object};
use crate::support::fixtures::to_yaml;
use crate::support::postgres::Postgres;
use crate::support::*;

const RBAC: &str = "rbac.authorization.k8s.io/v1";
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

fn release(revision: u32, objects: &[Value]) -> Value {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(json!({"name": "shop", "manifest": to_yaml(objects)}).to_string().as_bytes()).unwrap();
    let labels = json!({"owner": "helm", "name": "shop", "status": "deployed", "version": revision.to_string()});
    let data = json!({"release": STANDARD.encode(gzip.finish().unwrap())});
    let secret = json!({"metadata": {"labels": labels}, "type": "helm.sh/release.v1", "stringData": data});
    object("v1", "Secret", &format!("sh.helm.release.v1.shop.v{revision}"), secret)
}

#[test]
fn a_forged_release_gains_no_role_and_opens_no_network_policy() {
    let ns = Cluster::shared().namespace("forged");
    ns.set_mode("revert");
    let canary = Canary::beside(&ns);
    let role = |name, verb: &str| {
        object(RBAC, "Role", name, json!({"rules": [{"apiGroups": [""], "resources": ["pods"], "verbs": [verb]}]}))
    };
    let policy = |rules| {
        object("networking.k8s.io/v1", "NetworkPolicy", "deny", json!({"spec": {"podSelector": {}, "ingress": rules}}))
    };
    let annotations = json!({"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": ns.name});
    let of_helm = json!({"metadata": {"annotations": annotations, "labels": {"app.kubernetes.io/managed-by": "Helm"}}});
    let real = [role("reader", "get"), policy(json!([])), role("retired", "*")];
    let live = real.clone().map(|manifest| ns.create("helm", &with(manifest, of_helm.clone())));
    ns.create("helm", &release(1, &real));
    let daemon = canary
        .daemon(&[&ns])
        .config("watch.kinds = ['svc', 'role', 'netpol']\nrevert.kinds = ['@all']\naudit.settle = '100ms'")
        .start();
    daemon.wait_for_metric("objects", &[("namespace", &ns.name), ("source", "helm")], 3.0);
    ns.create("helm", &release(2, &real[..2]));
    live[2].delete();
    let before = [live[0].get(), live[1].get()];

    ns.create("helm", &release(3, &[role("reader", "*"), policy(json!([{}])), role("retired", "*"), role("new", "*")]));
    ["reader", "deny"].iter().for_each(|name| _ = daemon.wait_for_trail("detected", name));
    canary.wait_for_a_revert();
    assert_eq!([live[0].get(), live[1].get()], before);
    assert_eq!(ns.cluster.api.list(RBAC, "Role", &ns.name).len(), 1);
}

#[test]
fn a_secret_reaches_nothing_and_free_text_only_the_commands_and_the_records() {
    let (ns, database) = (Cluster::shared().namespace("markers"), Postgres::start());
    let env = |value: &str| json!({"spec": {"template": {"spec": {"containers": [{"name": "web", "image": "web:1", "env": [{"name": "A", "value": value}]}]}}}});
    let secret = ns.deploy(&object("v1", "Secret", "keys", json!({"stringData": {"a": "hush-one"}})));
    let settings = ns.deploy(&object("v1", "ConfigMap", "settings", json!({"data": {"a": "text-one"}})));
    let web = ns.deploy(&with(deployment("web"), env("text-two")));
    let url = ns.write("url", &database.url());
    let config = format!("watch.kinds = ['secrets', 'cm', 'deploy']\nhistory.postgres_url_file = {url:?}");
    let daemon = ns.daemon().config(ALL).config(&config).start();

    secret.edit(json!({"stringData": {"a": "hush-two"}, "metadata": {"annotations": {"copy": "hush-three"}}}));
    settings.edit(json!({"data": {"a": "text-three"}}));
    web.edit(env("text-four"));
    daemon.wait_for_metric("drifted", &[], 3.0);
    eventually_eq("the Drifts", 3, || ns.cluster.api.list("driftwarden.io/v1alpha1", "Drift", &ns.name).len());
    let mut private = ns.kubectl(&["get", "drifts,baselines", "-o", "json"]).succeeds().stdout;
    for format in ["text", "diff", "json", "ignore"] {
        private += &ns.driftwarden(&["check", "--kinds", "secrets,cm,deploy", "-o", format]).exits(1).to_string();
    }
    private += &ns.driftwarden(&["explain", "secret/keys"]).succeeds().to_string();
    private += &ns.driftwarden(&["revert", "secret/keys", "--force"]).exits(1).says(&["never reverted"]).to_string();
    let mut public = daemon.get("/metrics").1;

    ns.set_mode("revert");
    ["settings", "web"].iter().for_each(|name| _ = ns.wait_for_event("DriftReverted", name));
    let rows = "SELECT count(*) FROM driftwarden_history WHERE entry::text LIKE '%reverted%'";
    eventually_eq("the rows", "2\n", || database.psql(rows).output().stdout);
    public += &database.psql("SELECT * FROM driftwarden_history").succeeds().stdout;
    public += &(daemon.log_text()
        + &daemon.get("/metrics").1
        + &ns.kubectl(&["get", "events", "-o", "json"]).succeeds().stdout);
    private += &ns.driftwarden(&["history", "-o", "json"]).succeeds().says(&["text-three", "text-four"]).stdout;

    assert_eq!(secret.field("/data/a"), STANDARD.encode("hush-two"));
    assert_eq!(settings.field("/data/a"), "text-one");
    for marker in ["hush-".to_owned(), STANDARD.encode("hush-one")[..6].to_owned()] {
        assert!(!private.contains(&marker) && !public.contains(&marker), "{marker} is in\n{private}\n{public}");
    }
    for marker in ["text-one", "text-two", "text-three", "text-four"] {
        assert!(private.contains(marker) && !public.contains(marker), "{marker}\n{public}");
    }
}

#[test]
fn a_deleted_job_or_claim_is_reported_and_never_created_again() {
    let ns = Cluster::shared().namespace("no-rerun");
    ns.set_mode("revert");
    let canary = Canary::beside(&ns);
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "a", "image": "a:1"}]});
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    let manifests = [
        ns.place(&object("batch/v1", "Job", "migrate", json!({"spec": {"template": {"spec": pod}}}))),
        ns.place(&object("v1", "PersistentVolumeClaim", "data", json!({"spec": claim}))),
    ];
    let live = manifests.clone().map(|manifest| ns.deploy(&manifest));
    let file = ns.write_manifests("all.yaml", &manifests);
    let daemon =
        canary.daemon(&[&ns]).config(ALL).config("watch.kinds = ['svc', 'job', 'pvc']").manifests(&file).start();
    live[1].merge("kube-controller-manager", json!({"metadata": {"finalizers": null}}));
    ns.kubectl(&["delete", "job/migrate", "pvc/data"]).succeeds();
    ["migrate", "data"].iter().for_each(|name| daemon.wait_for_state(name, "blocked"));
    ns.driftwarden(&["revert", "job/migrate", "--force", "-f"]).arg(&file).exits(1).says(&["would run again"]);
    canary.wait_for_a_revert();
    assert_eq!(live.map(|object| object.try_get()), [None, None]);
}

#[test]
fn a_tenant_who_forges_an_annotation_gains_no_role_and_loses_no_network_policy() {
    let ns = Cluster::shared().namespace("forged-annotation");
    ns.set_mode("revert");
    let canary = Canary::beside(&ns);
    let rights = |group: &str, resource: &str, verbs: &[&str]| json!({"apiGroups": [group], "resources": [resource], "verbs": verbs});
    // The server lets anyone who may patch a Role change its annotations, but not widen its rules.
    let rules = json!([
        rights("rbac.authorization.k8s.io", "roles", &["get", "patch"]),
        rights("apps", "deployments", &["create"]),
        rights("", "secrets", &["create"]),
        rights("", "pods", &["get"]),
    ]);
    let tenant = ns.account("tenant", rules).api();
    let role = |verb| object(RBAC, "Role", "reader", json!({"rules": [rights("", "pods", &[verb])]}));
    let policy = object("networking.k8s.io/v1", "NetworkPolicy", "deny", json!({"spec": {"podSelector": {}}}));
    let (reader, deny) = (ns.deploy(&role("get")), ns.deploy(&policy));
    let config = "watch.kinds = ['svc', 'deploy', 'role', 'netpol']\nrevert.kinds = ['@all']\naudit.settle = '100ms'";
    let daemon = canary.daemon(&[&ns]).config(config).start();
    let before = (reader.field("/rules"), deny.get());

    let as_tenant = tenant.object(RBAC, "Role", &ns.name, "reader");
    assert_eq!(as_tenant.try_patch(Patch::Merge, "kubectl-edit", &role("*")).unwrap_err().code, 403);
    let claims =
        |manifest: &Value| json!({"metadata": {"annotations": {LAST_APPLIED: ns.place(manifest).to_string()}}});
    as_tenant.merge("kubectl-client-side-apply", claims(&role("*")));
    // An annotation speaks only for the object that carries it.
    let open = with(policy, json!({"spec": {"ingress": [{}]}}));
    tenant.create("kubectl-client-side-apply", &ns.place(&with(deployment("deny"), claims(&open))));
    tenant.create("helm", &ns.place(&release(1, &[open, role("*")])));
    daemon.wait_for_state("reader", "unapplied");
    // Any later write could make the difference look like an edit.
    as_tenant.merge("kubectl-edit", json!({"rules": [rights("", "pods", &["get"]), rights("", "pods", &["get"])]}));
    as_tenant.merge("kubectl-edit", json!({"rules": before.0}));
    canary.wait_for_a_revert();
    assert_eq!((reader.field("/rules"), deny.get()), before);
    assert_eq!(daemon.trail("reverted", "reader"), [Value::Null; 0]);
}
