//! What no schema says of the built-in kinds: which fields a controller fills in, and what must not be written.

use serde_json::Value;

use super::Discovered;
use crate::model::{Object, Path};

const RBAC: &str = "rbac.authorization.k8s.io";
/// A line break in base64, which stands in where a CRD or a webhook has to have a bundle.
const BLANK_BUNDLE: &str = "Cg==";

impl Discovered {
    fn name(&self) -> (&str, &str) {
        (&self.resource.group, &self.resource.kind)
    }

    /// Whether a controller or a rollout may write anything at `path`, given what is declared there and in `document`.
    pub(super) fn is_left_to_controller(&self, path: &Path, declared: Option<&Value>, document: &Value) -> bool {
        if path.leaf() == "kubectl.kubernetes.io/restartedAt" && path.text(0) == "spec" {
            return true;
        }
        if self.name() == (RBAC, "ClusterRole") {
            return path.text(0) == "rules" && document.get("aggregationRule").is_some();
        }
        let is_filled_in = match (self.name(), path.spec_field()) {
            (("", "Namespace"), Some("finalizers"))
            | (("", "PersistentVolume"), Some("claimRef"))
            | (("", "PersistentVolumeClaim"), Some("volumeName" | "storageClassName"))
            | (("batch", "Job"), Some("selector")) => true,
            (("batch", "Job"), Some("template")) => {
                matches!(path.leaf().trim_start_matches("batch.kubernetes.io/"), "controller-uid" | "job-name")
            }
            (("", "Secret"), _) => path.text(0) == "data" && document["type"] == "kubernetes.io/service-account-token",
            (("", "ServiceAccount"), _) => path.text(0) == "secrets",
            _ => path.leaf() == "caBundle",
        };
        is_filled_in && declared.is_none_or(|value| value == BLANK_BUNDLE)
    }

    /// Why the server would refuse to restore `path`, or why doing so could destroy data or repeat work.
    pub(super) fn why_unchangeable(&self, path: &Path, live: &Value) -> Option<&'static str> {
        const FIXED: &str = "that field is fixed when the object is created";
        const OF_A_STATEFUL_SET: [&str; 4] = ["selector", "serviceName", "podManagementPolicy", "volumeClaimTemplates"];
        const OF_A_RUNNING_JOB: [&str; 4] =
            ["parallelism", "activeDeadlineSeconds", "ttlSecondsAfterFinished", "backoffLimit"];
        let field = path.spec_field().unwrap_or(path.text(0));
        match (self.name(), field) {
            (("", "ConfigMap" | "Secret"), _) if live["immutable"] == true => Some("the object is marked as immutable"),
            (("", "PersistentVolumeClaim"), "resources") => Some("a claim is never resized"),
            (("", "PersistentVolume"), _) => Some("a volume is never written, since that could cost its data"),
            (("batch", "Job"), "suspend") => Some("a Job is never started or stopped"),
            (("batch", "Job"), _) if !OF_A_RUNNING_JOB.contains(&field) => Some(FIXED),
            (("apps", "StatefulSet"), _) if OF_A_STATEFUL_SET.contains(&field) => Some(FIXED),
            (("", "PersistentVolumeClaim"), _) if field != "volumeAttributesClassName" => Some(FIXED),
            (("", "Pod"), _)
            | (("", "ResourceQuota"), "scopes")
            | (("apps", _), "selector")
            | (("apiextensions.k8s.io", _), "scope")
            | (("networking.k8s.io", "IngressClass"), "controller")
            | (("node.k8s.io", _), "handler")
            | ((RBAC, _), "roleRef")
            | (("scheduling.k8s.io", "PriorityClass"), "value" | "preemptionPolicy")
            | (("storage.k8s.io", _), "provisioner" | "parameters" | "reclaimPolicy" | "volumeBindingMode")
            | (("storage.k8s.io", _), "attachRequired" | "volumeLifecycleModes" | "driverName") => Some(FIXED),
            _ => None,
        }
    }

    /// Why a deleted object of this kind is never created again.
    pub fn why_not_recreated(&self) -> Option<&'static str> {
        match self.name() {
            ("", "PersistentVolume" | "PersistentVolumeClaim") => Some("a new claim or volume would not have the data"),
            ("", "Namespace") => Some("a new Namespace would not have what was in it"),
            ("apiextensions.k8s.io", "CustomResourceDefinition") => Some("a new CRD would not have its objects"),
            ("batch", "Job") | ("", "Pod") => Some("a new one would run again"),
            _ => None,
        }
    }

    /// Whether the cluster deletes an object with this document by itself.
    pub fn expires(&self, document: &Value) -> bool {
        self.name() == ("batch", "Job") && !document["spec"]["ttlSecondsAfterFinished"].is_null()
    }

    /// Whether the object only records a run or a release, and comes and goes by itself.
    pub fn is_bookkeeping(&self, object: &Object) -> bool {
        match self.name() {
            ("batch", "Job") => object.controller().is_some_and(|owner| owner.kind == "CronJob"),
            ("", "Secret") => object.rest.get("type").is_some_and(|it| it == "helm.sh/release.v1"),
            _ => false,
        }
    }

    /// Whether changing `path` replaces the object's pods.
    pub fn starts_rollout(&self, path: &Path) -> bool {
        matches!(self.name(), ("apps", "Deployment" | "StatefulSet" | "DaemonSet"))
            && path.spec_field() == Some("template")
    }

    /// Whether someone can do or reach more if the object exists. A ServiceAccount has the bindings that outlived it.
    pub fn grants_access(&self, object: &Object) -> bool {
        let has_rules = |name| object.spec[name].as_array().is_some_and(|rules| !rules.is_empty());
        match self.name() {
            (RBAC, _) | ("", "ServiceAccount") => true,
            ("networking.k8s.io", "NetworkPolicy") => has_rules("ingress") || has_rules("egress"),
            _ => false,
        }
    }

    /// Whether its objects say who may do or reach what.
    pub fn controls_access(&self) -> bool {
        self.resource.group == RBAC || self.name() == ("networking.k8s.io", "NetworkPolicy")
    }

    /// The field that the scale subresource writes, if there is one. Discovery does not tell where a custom resource
    /// has it, and nearly all follow the built-in kinds.
    pub fn replicas(&self) -> Option<Path> {
        self.resource.is_scalable.then(|| Path::of(&["spec", "replicas"]))
    }

    /// The older name of the field at `path`, from which the server would fill it in again.
    pub fn alias_of(&self, path: &Path) -> Option<Path> {
        let parent = path.prefix(path.steps().len().checked_sub(1)?);
        let alias = parent.child(crate::model::Step::Field("serviceAccount".to_owned()));
        (path.leaf() == "serviceAccountName" && !self.resource.group.contains('.')).then_some(alias)
    }
}
