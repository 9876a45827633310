//! A daemon's webhook, registered for one namespace by its loopback URL.

use std::path::PathBuf;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::api::Object;
use super::daemon::Daemon;
use super::fixtures::service;
use super::namespace::Namespace;
use super::tls;
use super::wait::eventually;

pub struct Webhook<'a> {
    ns: &'a Namespace,
    pub certificate: PathBuf,
    /// What makes a daemon serve it.
    pub config: String,
}

/// `127.0.0.1:PORT`
pub fn address_of(daemon: &Daemon) -> String {
    daemon.wait_for_log("the webhook's address", |line| line["webhook"].is_string())["webhook"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// Returns once the server calls the webhook of this name for the namespace.
pub fn wait_until_called(ns: &Namespace, name: &str, mut write: impl FnMut()) {
    eventually("the server to call the webhook", || {
        write();
        let metrics = ns.kubectl(&["get", "--raw", "/metrics"]).succeeds().stdout;
        metrics.lines().any(|line| {
            line.starts_with("apiserver_admission_webhook_request_total") && line.contains(&format!("name=\"{name}\""))
        })
    });
}

impl<'a> Webhook<'a> {
    pub fn new(ns: &'a Namespace) -> Self {
        let [certificate, key] = tls::certificate(ns.folder());
        let config = format!("webhook = {{listen = '127.0.0.1:0', cert_file = {certificate:?}, key_file = {key:?}}}");
        Self { ns, certificate, config }
    }

    fn configuration(&self) -> Object {
        self.ns.cluster.api.object(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            "",
            &self.ns.name,
        )
    }

    /// Replaces an earlier registration.
    pub fn register(&self, address: &str) {
        let ns = self.ns;
        let name = format!("{}.{}.example.com", address.rsplit(':').next().unwrap(), ns.name);
        let rule = |group: &str, version: &str, resources: &[&str]| json!({"apiGroups": [group], "apiVersions": [version], "resources": resources, "operations": ["CREATE", "UPDATE", "DELETE"]});
        let webhook = json!({
            "name": name, "admissionReviewVersions": ["v1"], "sideEffects": "None", "failurePolicy": "Ignore", "timeoutSeconds": 3,
            "clientConfig": {"url": format!("https://{address}/review"), "caBundle": STANDARD.encode(std::fs::read(&self.certificate).unwrap())},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": ns.name}},
            "rules": [
                rule("", "v1", &["services", "configmaps", "namespaces"]),
                rule("autoscaling", "v2", &["horizontalpodautoscalers"]),
                rule("apps", "v1", &["deployments", "deployments/scale"]),
                rule("driftwarden.io", "v1alpha1", &["baselines"]),
            ],
        });
        let head = json!({"name": ns.name});
        let configuration = json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "metadata": head, "webhooks": [webhook]});
        ns.cluster.api.apply("tests", &configuration);
        let (path, probe) = (format!("/api/v1/namespaces/{}/services?dryRun=All", ns.name), service("probe"));
        wait_until_called(ns, &name, || {
            _ = ns.cluster.api.request("POST", &path, Some(("application/json", &probe))).unwrap()
        });
    }
}

impl Drop for Webhook<'_> {
    /// Its port may go to another test's server.
    fn drop(&mut self) {
        _ = self.ns.cluster.api.request("DELETE", &self.configuration().path(), None);
    }
}
