//! A cluster to install into, with a stand-in for the kubelet and the server's own record of refused requests.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tempfile::TempDir;

use super::chart::{Release, items, text};
use super::loan::Loan;
use crate::support::command::{Process, isolated, tool};
use crate::support::fixtures::schemaless_crd;
use crate::support::namespace::replace_file;
use crate::support::{Cluster, Daemon, Namespace, Value, eventually, json};

pub struct Installation {
    pub cluster: Cluster,
    /// The namespace that the examples audit.
    pub shop: Namespace,
    /// Where a replica serves the webhook.
    pub webhook_address: String,
    folder: TempDir,
    loan: Loan,
}

impl Installation {
    /// A cluster for this test alone, with nothing of driftwarden's, not even the CRDs.
    pub fn new() -> Self {
        let loan = Loan::take();
        let cluster = loan.cluster();
        let webhook_address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        Self { webhook_address, shop: cluster.namespace_named("shop"), cluster, folder: TempDir::new().unwrap(), loan }
    }

    /// Installs or upgrades.
    #[track_caller]
    pub fn helm(&self, major: u8, release: &Release) {
        release.complete(self.cluster.admin().helm(major, &["upgrade", "--install", "--create-namespace"])).succeeds();
    }

    /// The root that pods see their volumes under.
    pub fn root(&self) -> PathBuf {
        self.folder.path().join("root")
    }

    /// The pod of the installed Deployment, with its ConfigMaps laid out under [`Self::root`] as a kubelet does it.
    pub fn mount(&self, namespace: &str) -> Value {
        let pod =
            self.cluster.api.object("apps/v1", "Deployment", namespace, "driftwarden").field("/spec/template/spec");
        for mount in items(&pod["containers"][0]["volumeMounts"]) {
            let volume = items(&pod["volumes"]).iter().find(|volume| volume["name"] == mount["name"]).unwrap();
            if let Some(name) = volume["configMap"]["name"].as_str() {
                let data = self.cluster.api.object("v1", "ConfigMap", namespace, name).field("/data");
                project(&self.root().join(&text(&mount["mountPath"])[1..]), &data);
            }
            if let Some(name) = volume["secret"]["secretName"].as_str() {
                let data = self.cluster.api.object("v1", "Secret", namespace, name).field("/data");
                let decoded = |(key, value): (&String, &Value)| {
                    (key.clone(), String::from_utf8(STANDARD.decode(text(value)).unwrap()).unwrap())
                };
                project(
                    &self.root().join(&text(&mount["mountPath"])[1..]),
                    &data.as_object().into_iter().flatten().map(decoded).collect(),
                );
            }
        }
        let account = format!("system:serviceaccount:{namespace}:{}", text(&pod["serviceAccountName"]));
        // The authorizer learns of bindings through a watch of its own.
        eventually("the roles to take effect", || {
            allowed(&self.cluster, &account, "list", "services", "shop")
                && allowed(&self.cluster, &account, "create", "leases.coordination.k8s.io", namespace)
        });
        pod
    }

    /// Runs the installed Deployment's command on its ConfigMaps, under its ServiceAccount's token.
    #[track_caller]
    pub fn start_replica(&self, namespace: &str, name: &str) -> Daemon {
        let pod = self.mount(namespace);
        let root = self.root().display().to_string();
        let account = self.cluster.service_account(namespace, text(&pod["serviceAccountName"]));
        let mut daemon = self.cluster.daemon().without_config().kubeconfig(&account).env("POD_NAME", name);
        for arg in items(&pod["containers"][0]["args"]).iter().map(text) {
            if let Some(path) = arg.strip_prefix("--config=") {
                let config = std::fs::read_to_string(format!("{root}{path}")).unwrap();
                let moved = self.folder.path().join(format!("{name}.toml"));
                let config = config.replace("0.0.0.0:9443", &self.webhook_address);
                std::fs::write(&moved, config.replace("\"/", &format!("\"{root}/"))).unwrap();
                daemon = daemon.arg("--config").arg(moved);
            } else if !["run", "--log-format=json"].contains(&arg) {
                daemon = daemon.arg(arg);
            }
        }
        daemon.start()
    }

    /// `view`, `edit` and `admin` are empty until this controller fills them. It stops when dropped.
    pub fn fill_built_in_roles(&self) -> Process {
        let mut manager = isolated(tool("kube-controller-manager"));
        manager.args(["--controllers=clusterrole-aggregation", "--secure-port=0", "--leader-elect=false"]);
        Process(manager.arg("--kubeconfig").arg(self.cluster.kubeconfig()).stderr(Stdio::null()).spawn().unwrap())
    }

    /// Each request of a ServiceAccount that the server answered with 403.
    pub fn forbidden(&self) -> Vec<String> {
        let requests = self.loan.requests();
        assert!(!requests.is_empty(), "the audit log records the ServiceAccount");
        let refused = requests.iter().filter(|request| request["responseStatus"]["code"] == 403);
        refused.map(|request| format!("{} {}", text(&request["verb"]), text(&request["requestURI"]))).collect()
    }
}

/// Writes each key behind the `..data` link, as in a mounted ConfigMap.
fn project(mount: &Path, data: &Value) {
    std::fs::create_dir_all(mount.join("..version")).unwrap();
    let link = |target: &str, name: &str| {
        if !mount.join(name).is_symlink() {
            std::os::unix::fs::symlink(target, mount.join(name)).unwrap();
        }
    };
    link("..version", "..data");
    for (key, content) in data.as_object().expect("the ConfigMap exists") {
        replace_file(&mount.join("..version").join(key), text(content));
        link(&format!("..data/{key}"), key);
    }
}

/// `resource` is `PLURAL.GROUP`; `namespace` is empty for all of them.
pub fn allowed(cluster: &Cluster, user: &str, verb: &str, resource: &str, namespace: &str) -> bool {
    let (resource, group) = resource.split_once('.').unwrap_or((resource, ""));
    let asked = json!({"namespace": namespace, "verb": verb, "group": group, "resource": resource});
    let review = json!({"spec": {"user": user, "resourceAttributes": asked}});
    let path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
    cluster.api.request("POST", path, Some(("application/json", &review))).unwrap()["status"]["allowed"] == true
}

/// Stand-ins for the Prometheus operator's CRDs. They accept any content.
pub fn install_operator_crds(cluster: &Cluster) {
    for kind in ["ServiceMonitor", "PrometheusRule"] {
        cluster.install_crd(&schemaless_crd("monitoring.coreos.com/v1", kind, "Namespaced"));
    }
}
