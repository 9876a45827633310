//! What the probe does not do.

use super::{BRIEF, allow, lab, probe, results};
use crate::intent::operators::{self, widget_child};
use crate::support::*;

#[test]
fn nothing_is_written_without_the_label_or_without_a_yes() {
    let ns = operators::namespace("unasked");
    let web = widget_child(&ns, service("web"));
    let before = web.get();
    probe(&ns, "svc/web", BRIEF)
        .exits(2)
        .says(&[&format!("kubectl label namespace {} driftwarden.io/probe=allowed", ns.name)]);
    allow(&ns);
    let asking = || ns.driftwarden(&["probe", "svc/web", "--field", "spec.type", "--timeout", BRIEF]);
    for answer in ["", "n\n"] {
        asking().stdin(answer).exits(2).says(&[
            "from ClusterIP to NodePort",
            "Make these edits?",
            "nothing was probed",
        ]);
    }
    assert!(asking().arg("--dry-run").succeeds().stdout.contains("from ClusterIP to NodePort"));
    probe(&ns, "svc/web", BRIEF).args(&["--field", "spec.typo"]).exits(2).says(&["no edit to make"]);
    asking().args(&["--field", "spec.externalIP", "--dry-run"]).exits(2).says(&["of --field spec.externalIP,"]);
    probe(&ns, "svc/web", "6m").exits(2).says(&["at most 5m"]);
    probe(&ns, "svc/absent", BRIEF).exits(2).says(&["there is no Service"]);
    probe(&ns, "clusterrole/view", BRIEF).exits(2).says(&["lies in no namespace"]);
    assert_eq!(web.get(), before);
    asking().stdin("y\n").exits(1);
}

#[test]
fn a_secret_is_never_probed() {
    let ns = lab("secret");
    widget_child(
        &ns,
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "keys"}, "stringData": {"a": "b"}}),
    );
    probe(&ns, "secret/keys", BRIEF).exits(2).says(&["is not probed"]);
}

#[test]
fn an_edit_that_admission_denies_is_refused_and_a_missing_right_is_an_error() {
    const GROUP: &str = "admissionregistration.k8s.io/v1";
    let ns = lab("denied");
    let web = widget_child(&ns, service("web"));
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["services"], "operations": ["UPDATE"]});
    let constraints = json!({"resourceRules": [rule], "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ns.name}}});
    let validation = json!({"expression": "object.spec.type == 'ClusterIP'", "message": "only ClusterIP here"});
    for (kind, spec) in [
        ("ValidatingAdmissionPolicy", json!({"matchConstraints": constraints, "validations": [validation]})),
        ("ValidatingAdmissionPolicyBinding", json!({"policyName": ns.name, "validationActions": ["Deny"]})),
    ] {
        ns.cluster
            .api
            .create("tests", &json!({"apiVersion": GROUP, "kind": kind, "metadata": {"name": ns.name}, "spec": spec}));
    }
    let trial = ["patch", "svc/web", "--dry-run=server", "-p", &of_type("NodePort").to_string()];
    eventually("the policy to take effect", || ns.kubectl(&trial).output().code != Some(0));
    let before = web.get();
    let output = probe(&ns, "svc/web", BRIEF).args(&["--field", "spec.type", "-o", "json"]).exits(2);
    assert_eq!(results(output.says(&["only ClusterIP here"])), [["spec.type", "refused"]]);

    let reads = json!({"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]});
    let writes = json!({"apiGroups": ["", "example.com"], "resources": ["configmaps", "widgets"], "verbs": ["*"]});
    let reader = ns.account("reader", json!([reads, writes]));
    let output = reader.driftwarden(&["probe", "svc/web", "--yes", "-o", "json"]).exits(2);
    assert_eq!(results(output.says(&["cannot patch resource"])), [[""; 2]; 0]);
    assert_eq!(web.get(), before);
}
