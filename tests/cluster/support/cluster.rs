//! A control plane for tests, and the identities that reach it.

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};

use super::api::Api;
use super::command::{Run, repository, tool};
use super::control_plane::ControlPlane;
use super::daemon::DaemonBuilder;
use super::fixtures::parse_yaml;
use super::namespace::Namespace;
use super::wait::eventually;

/// Dereferences to its [`ControlPlane`]. A private one stops when its last clone or [`Namespace`] is dropped.
#[derive(Clone)]
pub struct Cluster {
    /// The administrator's client.
    pub api: Api,
    plane: Arc<ControlPlane>,
}

impl Deref for Cluster {
    type Target = ControlPlane;

    fn deref(&self) -> &ControlPlane {
        &self.plane
    }
}

impl Cluster {
    /// The one that tests share, with driftwarden's CRDs. Stay inside your own namespaces, and leave the server up.
    pub fn shared() -> Self {
        // Mutating policies change nothing until a test binds one to its namespace. The tolerance is off, as it is by
        // default in 1.34, so that a test can see the server drop a field.
        const FLAGS: [&str; 2] = [
            "--feature-gates=MutatingAdmissionPolicy=true,HPAConfigurableTolerance=false",
            "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
        ];
        static SHARED: LazyLock<Cluster> = LazyLock::new(|| Cluster::private(&FLAGS));
        SHARED.clone()
    }

    /// One for this test alone, with driftwarden's CRDs. `flags` go to kube-apiserver.
    pub fn private(flags: &[&str]) -> Self {
        let cluster = Self::without_crds(flags);
        for file in std::fs::read_dir(repository("deploy/helm/driftwarden/crds")).expect("list the CRDs") {
            let text = std::fs::read_to_string(file.expect("list the CRDs").path()).expect("read a CRD");
            parse_yaml(&text).iter().for_each(|crd| cluster.install_crd(crd));
        }
        cluster
    }

    pub fn without_crds(flags: &[&str]) -> Self {
        let plane = ControlPlane::start(flags);
        Self { api: Api::connect(&plane.kubeconfig()), plane: Arc::new(plane) }
    }

    /// Returns once discovery lists the kind. Installing the same CRD again is harmless.
    pub fn install_crd(&self, crd: &Value) {
        self.api.apply("tests", crd);
        let text = |pointer| crd.pointer(pointer).and_then(Value::as_str).expect("a complete CRD");
        let discovery = format!("/apis/{}/{}", text("/spec/group"), text("/spec/versions/0/name"));
        let plural = text("/spec/names/plural");
        eventually(&format!("{plural} in {discovery}"), || {
            let listed = self.api.request("GET", &discovery, None).unwrap_or_default();
            listed["resources"].as_array().is_some_and(|all| all.iter().any(|resource| resource["name"] == plural))
        });
    }

    /// A new namespace, named `PREFIX-N`.
    pub fn namespace(&self, prefix: &str) -> Namespace {
        self.namespace_named(&unique(prefix))
    }

    /// The namespace of exactly this name, created if need be.
    pub fn namespace_named(&self, name: &str) -> Namespace {
        self.api.apply("tests", &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
        Namespace::new(self.clone(), name)
    }

    pub fn admin(&self) -> Kubeconfig {
        Kubeconfig { path: self.kubeconfig() }
    }

    /// A daemon that watches the whole cluster. On the shared one use [`Namespace::daemon`].
    pub fn daemon(&self) -> DaemonBuilder {
        DaemonBuilder::new(self.clone())
    }

    /// A bearer token of a ServiceAccount that exists.
    pub fn token_of(&self, namespace: &str, account: &str) -> String {
        let path = self.api.object("v1", "ServiceAccount", namespace, account).subresource("token").path();
        let request = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {}});
        let answer = self.api.request("POST", &path, Some(("application/json", &request))).expect("request a token");
        answer["status"]["token"].as_str().expect("a token").to_owned()
    }

    /// Acts as a ServiceAccount that exists, with its namespace as the default, as in a pod.
    pub fn service_account(&self, namespace: &str, account: &str) -> Kubeconfig {
        self.kubeconfig_for(&self.server(), &self.token_of(namespace, account), namespace)
    }

    /// A kubeconfig with any token and default namespace. `server` may be a proxy's loopback URL.
    pub fn kubeconfig_for(&self, server: &str, token: &str, namespace: &str) -> Kubeconfig {
        let path = self.folder().join(unique("kubeconfig"));
        let authority = self.certificate_authority();
        let content = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": server, "certificate-authority": authority}}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": namespace}}],
        });
        std::fs::write(&path, content.to_string()).expect("write the kubeconfig");
        Kubeconfig { path }
    }
}

/// One identity on one cluster, and the programs run as it.
#[derive(Clone)]
pub struct Kubeconfig {
    path: PathBuf,
}

impl Kubeconfig {
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn api(&self) -> Api {
        Api::connect(&self.path)
    }

    pub fn driftwarden(&self, args: &[&str]) -> Run {
        Run::driftwarden(args).env("KUBECONFIG", &self.path)
    }

    pub fn kubectl(&self, args: &[&str]) -> Run {
        self.client("kubectl").args(args)
    }

    /// `major` is 3 or 4.
    pub fn helm(&self, major: u8, args: &[&str]) -> Run {
        self.client(&format!("helm{major}")).args(args)
    }

    /// These tools keep caches and read preferences under the home folder, so they get the control plane's.
    fn client(&self, name: &str) -> Run {
        let home = self.path.with_file_name("home");
        let run = Run::new(tool(name)).env("KUBECONFIG", &self.path);
        ["HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"].iter().fold(run, |run, key| run.env(key, &home))
    }
}

fn unique(prefix: &str) -> String {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    format!("{prefix}-{}", NEXT.fetch_add(1, Ordering::Relaxed))
}
