//! A blocking JSON client for the API server. Call it from ordinary threads, not from inside an async task.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use jiff::Timestamp;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::Value;
use tokio::runtime::Runtime;

use super::eventually;

const REQUEST_DEADLINE: Duration = Duration::from_secs(90);

/// The runtime behind every [`Api`], for tests that also need async code.
pub fn runtime() -> &'static Runtime {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().expect("start a runtime"));
    &RUNTIME
}

/// A request that failed. `code` is the HTTP status, or 0 when there was no answer.
#[derive(Debug)]
pub struct Refusal {
    pub code: u16,
    pub message: String,
}

#[derive(Clone, Copy, Debug)]
pub enum Patch {
    Merge,
    Json,
    /// Server-side apply, which fails on a conflict.
    Apply,
    /// Server-side apply that takes conflicting fields over.
    ForceApply,
}

#[derive(Clone)]
pub struct Api {
    client: kube::Client,
}

impl Api {
    pub fn connect(kubeconfig: &Path) -> Self {
        let file = Kubeconfig::read_from(kubeconfig).expect("read the kubeconfig");
        runtime().block_on(async {
            let mut config = kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default())
                .await
                .expect("load the kubeconfig");
            config.proxy_url = None;
            Self { client: config.try_into().expect("build a client") }
        })
    }

    /// The async client underneath, for use on [`runtime`].
    pub fn client(&self) -> kube::Client {
        self.client.clone()
    }

    /// Any request. `body` is the content type and the content.
    pub fn request(&self, method: &str, path: &str, body: Option<(&str, &Value)>) -> Result<Value, Refusal> {
        let request = http::Request::builder().method(method).uri(path);
        let request = match body {
            Some((content_type, body)) => request.header("content-type", content_type).body(body.to_string().into()),
            None => request.body(Vec::new()),
        };
        let request = request.expect("a well-formed request");
        match runtime().block_on(async { tokio::time::timeout(REQUEST_DEADLINE, self.client.request(request)).await }) {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(kube::Error::Api(status))) => Err(Refusal { code: status.code, message: status.message }),
            Ok(Err(error)) => Err(Refusal { code: 0, message: format!("{error:?}") }),
            Err(elapsed) => Err(Refusal { code: 0, message: elapsed.to_string() }),
        }
    }

    /// A handle on an object that need not exist. `namespace` is empty for a cluster-scoped kind.
    pub fn object(&self, api_version: &str, kind: &str, namespace: &str, name: &str) -> Object {
        Object { api: self.clone(), collection: collection(api_version, kind, namespace), name: name.to_owned() }
    }

    /// A handle on the object that a manifest names.
    pub fn object_of(&self, manifest: &Value) -> Object {
        let text = |pointer| manifest.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        self.object(text("/apiVersion"), text("/kind"), text("/metadata/namespace"), text("/metadata/name"))
    }

    /// `namespace` is empty for the whole cluster.
    #[track_caller]
    pub fn list(&self, api_version: &str, kind: &str, namespace: &str) -> Vec<Value> {
        let path = collection(api_version, kind, namespace);
        let mut list = granted(&path, self.request("GET", &path, None));
        serde_json::from_value(list["items"].take()).expect("a list has items")
    }

    pub fn try_create(&self, manager: &str, manifest: &Value) -> Result<Object, Refusal> {
        let object = self.object_of(manifest);
        self.request("POST", &written_by(&object.collection, manager), Some(("application/json", manifest)))?;
        Ok(object)
    }

    #[track_caller]
    pub fn create(&self, manager: &str, manifest: &Value) -> Object {
        granted(&manifest.to_string(), self.try_create(manager, manifest))
    }

    /// Server-side apply, forced as Argo CD and Flux do it.
    #[track_caller]
    pub fn apply(&self, manager: &str, manifest: &Value) -> Object {
        let object = self.object_of(manifest);
        object.patch(Patch::ForceApply, manager, manifest);
        object
    }
}

/// One object on the server. The methods that write return the object as it was stored.
#[derive(Clone)]
pub struct Object {
    api: Api,
    collection: String,
    name: String,
}

impl Object {
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn path(&self) -> String {
        format!("{}/{}", self.collection, self.name)
    }

    /// The same object through a subresource such as `status`.
    pub fn subresource(&self, subresource: &str) -> Self {
        Self { api: self.api.clone(), collection: self.path(), name: subresource.to_owned() }
    }

    /// `None` when it does not exist.
    #[track_caller]
    pub fn try_get(&self) -> Option<Value> {
        match self.api.request("GET", &self.path(), None) {
            Err(Refusal { code: 404, .. }) => None,
            answer => Some(granted(&self.path(), answer)),
        }
    }

    #[track_caller]
    pub fn get(&self) -> Value {
        granted(&self.path(), self.api.request("GET", &self.path(), None))
    }

    /// The live value at a JSON pointer such as `/spec/ports/0/port`; null when it or the object is absent.
    #[track_caller]
    pub fn field(&self, pointer: &str) -> Value {
        self.try_get().and_then(|mut object| object.pointer_mut(pointer).map(Value::take)).unwrap_or_default()
    }

    pub fn try_patch(&self, patch: Patch, manager: &str, body: &Value) -> Result<Value, Refusal> {
        let (content_type, query) = match patch {
            Patch::Merge => ("application/merge-patch+json", ""),
            Patch::Json => ("application/json-patch+json", ""),
            Patch::Apply => ("application/apply-patch+yaml", ""),
            Patch::ForceApply => ("application/apply-patch+yaml", "&force=true"),
        };
        self.api.request("PATCH", &(written_by(&self.path(), manager) + query), Some((content_type, body)))
    }

    #[track_caller]
    pub fn patch(&self, patch: Patch, manager: &str, body: &Value) -> Value {
        granted(&format!("{} with {body}", self.path()), self.try_patch(patch, manager, body))
    }

    #[track_caller]
    pub fn merge(&self, manager: &str, body: Value) -> Value {
        self.patch(Patch::Merge, manager, &body)
    }

    /// A person's change: a merge patch by `kubectl-edit`.
    #[track_caller]
    pub fn edit(&self, body: Value) -> Value {
        self.wait_out_the_second_of_an_apply();
        self.merge("kubectl-edit", body)
    }

    /// Within the second of a server-side apply, a removal looks exactly like that applier's next apply.
    #[track_caller]
    pub fn wait_out_the_second_of_an_apply(&self) {
        let entries = self.field("/metadata/managedFields");
        let applies = entries.as_array().into_iter().flatten().filter(|entry| entry["operation"] == "Apply");
        let seconds = applies.filter_map(|entry| Some(entry["time"].as_str()?.parse::<Timestamp>().ok()?.as_second()));
        let seconds: Vec<_> = seconds.collect();
        eventually("the next second", || !seconds.contains(&Timestamp::now().as_second()));
    }

    pub fn try_put(&self, manager: &str, object: &Value) -> Result<Value, Refusal> {
        self.api.request("PUT", &written_by(&self.path(), manager), Some(("application/json", object)))
    }

    /// Reads, changes and puts, as a controller does; again after a conflict.
    #[track_caller]
    pub fn update(&self, manager: &str, change: impl FnMut(&mut Value)) -> Value {
        self.wait_out_the_second_of_an_apply();
        self.update_at_once(manager, change)
    }

    #[track_caller]
    pub fn update_at_once(&self, manager: &str, mut change: impl FnMut(&mut Value)) -> Value {
        let mut attempts = 0;
        loop {
            let mut object = self.get();
            change(&mut object);
            match self.try_put(manager, &object) {
                Err(Refusal { code: 409, .. }) if attempts < 20 => attempts += 1,
                answer => return granted(&self.path(), answer),
            }
        }
    }

    #[track_caller]
    pub fn delete(&self) {
        granted(&self.path(), self.api.request("DELETE", &self.path(), None));
    }
}

#[track_caller]
fn granted<T>(what: &str, answer: Result<T, Refusal>) -> T {
    match answer {
        Ok(value) => value,
        Err(Refusal { code, message }) => panic!("request for {what} failed with status {code}: {message}"),
    }
}

fn written_by(path: &str, manager: &str) -> String {
    let escaped: String = manager.bytes().map(|byte| format!("%{byte:02X}")).collect();
    format!("{path}?fieldManager={escaped}")
}

/// The resource name that Kubernetes' own tools derive from a kind.
pub fn plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o']) => format!("{stem}ies"),
        _ if kind.ends_with('s') => format!("{kind}es"),
        _ => format!("{kind}s"),
    }
}

fn collection(api_version: &str, kind: &str, namespace: &str) -> String {
    let root = if api_version.contains('/') { "apis" } else { "api" };
    match namespace {
        "" => format!("/{root}/{api_version}/{}", plural(kind)),
        _ => format!("/{root}/{api_version}/namespaces/{namespace}/{}", plural(kind)),
    }
}
