//! The daemon's requests, as the API server's own audit log has them.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use jiff::Timestamp;
use serde::Deserialize;
use tempfile::TempDir;

use crate::support::{Cluster, Kubeconfig, eventually, json};

/// Only this namespace's ServiceAccounts are logged, so the log costs other clients nothing.
const NAMESPACE: &str = "driftwarden";

pub struct AuditLog {
    file: PathBuf,
    /// Apart from the control plane's folder, since the server needs its policy before that exists.
    _folder: TempDir,
}

impl AuditLog {
    /// A control plane that keeps such a log.
    pub fn with_cluster() -> (Self, Cluster) {
        let (folder, group) = (TempDir::new().expect("a folder"), format!("system:serviceaccounts:{NAMESPACE}"));
        let policy = json!({
            "apiVersion": "audit.k8s.io/v1",
            "kind": "Policy",
            "omitStages": ["ResponseStarted", "ResponseComplete"],
            "rules": [{"level": "Metadata", "userGroups": [group]}],
        });
        std::fs::write(folder.path().join("policy.json"), policy.to_string()).expect("write the audit policy");
        let flag = |name: &str, file: &str| format!("--audit-{name}={}", folder.path().join(file).display());
        let cluster = Cluster::private(&[&flag("policy-file", "policy.json"), &flag("log-path", "audit.log")]);
        cluster.namespace_named(NAMESPACE);
        let binding = json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": NAMESPACE},
            "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "Group", "name": group}],
        });
        cluster.api.create("bench", &binding);
        (Self { file: folder.path().join("audit.log"), _folder: folder }, cluster)
    }

    /// A new identity, whose requests can be told from all others.
    pub fn account(&self, cluster: &Cluster) -> Account {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        let name = format!("daemon-{}", NEXT.fetch_add(1, Ordering::Relaxed));
        let metadata = json!({"name": name, "namespace": NAMESPACE});
        cluster.api.create("bench", &json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata}));
        let kubeconfig = cluster.service_account(NAMESPACE, &name);
        let api = kubeconfig.api();
        eventually("the account's rights", || api.request("GET", "/api/v1/namespaces/default", None).is_ok());
        Account { user: format!("\"system:serviceaccount:{NAMESPACE}:{name}\""), kubeconfig, log: self.file.clone() }
    }
}

pub struct Account {
    /// As a JSON string.
    user: String,
    kubeconfig: Kubeconfig,
    log: PathBuf,
}

#[derive(Deserialize)]
pub struct Request {
    pub verb: String,
    #[serde(rename = "requestReceivedTimestamp")]
    pub received: Timestamp,
    #[serde(rename = "objectRef", default)]
    pub target: Target,
}

#[derive(Default, Deserialize)]
pub struct Target {
    #[serde(default)]
    pub resource: String,
}

impl Request {
    pub fn is_write(&self) -> bool {
        !matches!(self.verb.as_str(), "get" | "list" | "watch")
    }

    /// A leader renews its `Daemon` object on a timer, whatever else happens.
    pub fn is_for_status(&self) -> bool {
        self.target.resource == "daemons"
    }
}

impl Account {
    pub fn kubeconfig(&self) -> &Path {
        self.kubeconfig.path()
    }

    pub fn requests_since(&self, since: Timestamp) -> Vec<Request> {
        let log = std::fs::read_to_string(&self.log).expect("read the audit log");
        // The last line may be half written.
        let lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n') && line.contains(&self.user));
        let requests = lines.map(|line| serde_json::from_str::<Request>(line).expect("an audit event"));
        requests.filter(|request| request.received >= since).collect()
    }
}
