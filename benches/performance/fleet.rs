//! A control plane loaded with the benchmark's objects, all under one source of intent.

pub mod chart;
mod helm;
pub mod objects;
mod operators;

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use bytes::Bytes;

use crate::report::progress;
use crate::requests::{Account, AuditLog};
use crate::settings::Settings;
use crate::source::{BASELINES, Source};
use crate::support::api::runtime;
use crate::support::{Cluster, Object, Patch, Value, json};

const WRITERS: usize = 16;

#[derive(Clone, Copy)]
pub enum Kind {
    Service,
    Hpa,
}

impl Kind {
    pub fn path(self) -> &'static str {
        match self {
            Self::Service => "/api/v1/services",
            Self::Hpa => "/apis/autoscaling/v2/horizontalpodautoscalers",
        }
    }
}

/// Calls `work` with each number below `count`, from enough threads to keep the server busy.
pub fn concurrently(count: usize, work: impl Fn(usize) + Sync) {
    let next = AtomicUsize::new(0);
    let numbers = || std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed)).take_while(|n| *n < count);
    std::thread::scope(|scope| {
        for _ in 0..WRITERS {
            scope.spawn(|| numbers().for_each(&work));
        }
    });
}

/// The fleets that sections share, each loaded at its first use.
pub struct Fleets<'a> {
    pub settings: &'a Settings,
    loaded: [OnceLock<Fleet<'a>>; Source::ALL.len()],
    /// The one of many kinds.
    pub mixed: OnceLock<Fleet<'a>>,
}

impl<'a> Fleets<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self { settings, loaded: Default::default(), mixed: OnceLock::new() }
    }

    pub fn of(&self, source: Source) -> &Fleet<'a> {
        // What `kubectl apply` leaves is the same whether or not the daemon is given the files.
        let source = if source == Source::Annotation { Source::Manifest } else { source };
        self.loaded[source as usize].get_or_init(|| Fleet::load(self.settings, source))
    }
}

/// What a fleet consists of.
#[derive(Clone, Copy)]
pub struct Shape {
    pub apps: usize,
    /// The objects of the app with this number.
    pub app: fn(usize) -> Vec<Value>,
}

impl Shape {
    pub fn objects(self) -> usize {
        self.apps * (self.app)(0).len()
    }
}

pub struct Fleet<'a> {
    pub settings: &'a Settings,
    pub cluster: Cluster,
    pub shape: Shape,
    source: Source,
    audit: AuditLog,
}

impl<'a> Fleet<'a> {
    /// Of Services and HPAs.
    pub fn load(settings: &'a Settings, source: Source) -> Self {
        Self::load_shape(settings, source, Shape { apps: settings.hpas(), app: objects::app })
    }

    pub fn load_shape(settings: &'a Settings, source: Source, shape: Shape) -> Self {
        progress(format!("loading {} objects for the source {source}", shape.objects()));
        let (started, (audit, cluster)) = (Instant::now(), AuditLog::with_cluster());
        for namespace in objects::namespaces(shape.apps) {
            cluster
                .api
                .create("bench", &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}));
        }
        if source == Source::Profile {
            operators::install(&cluster);
        }
        concurrently(shape.apps, |app| match source {
            Source::Manifest | Source::Annotation => objects::kubectl_apply(&cluster.api, (shape.app)(app)),
            Source::Baseline => (shape.app)(app).iter().for_each(|object| _ = cluster.api.apply(objects::FLUX, object)),
            Source::Helm => helm::install(&cluster.api, app, (shape.app)(app)),
            Source::Profile => operators::reconcile(&cluster.api, app),
        });
        progress(format!("loaded the source {source} in {} s", started.elapsed().as_secs()));
        Self { settings, cluster, shape, source, audit }
    }

    pub fn account(&self) -> Account {
        self.audit.account(&self.cluster)
    }

    /// A folder for each copy of the fleet, with a file for each object. Copy 0 is the one on the server.
    pub fn manifests(&self, copies: usize) -> Vec<PathBuf> {
        let write = |copy| {
            let folder = self.cluster.folder().join(format!("manifests-{copy}"));
            if !folder.exists() {
                for object in (0..self.shape.apps).flat_map(self.shape.app) {
                    let file = folder.join(objects::file(&object));
                    std::fs::create_dir_all(file.parent().expect("a folder")).expect("create the folder");
                    std::fs::write(file, objects::copied(&objects::yaml(&object), copy)).expect("write a manifest");
                }
            }
            folder
        };
        (0..copies).map(write).collect()
    }

    /// The body of a GET, unparsed.
    pub async fn download(&self, path: &str) -> Bytes {
        let request = http::Request::get(path).body(kube::client::Body::empty()).expect("a well-formed request");
        let response = self.cluster.api.client().send(request).await.expect("the server answers");
        assert!(response.status().is_success(), "{path}: {}", response.status());
        response.into_body().collect_bytes().await.expect("read the body")
    }

    /// How long the Services, the HPAs and `more` lists take to arrive, side by side and each in one request.
    pub fn time_download(&self, more: &[&str]) -> Duration {
        let paths = [Kind::Service.path(), Kind::Hpa.path()].into_iter().chain(more.iter().copied());
        let started = Instant::now();
        runtime().block_on(futures::future::join_all(paths.map(|path| self.download(path))));
        started.elapsed()
    }

    /// The URL of a watch that starts now.
    pub fn watch_path(&self, kind: Kind) -> String {
        let list = self.cluster.api.request("GET", &format!("{}?limit=1", kind.path()), None).expect("list");
        let version = list["metadata"]["resourceVersion"].as_str().expect("a list has a version");
        format!("{}?watch=true&resourceVersion={version}", kind.path())
    }

    /// One of the objects of a kind; `index` wraps around.
    pub fn subject(&self, kind: Kind, index: usize) -> Subject {
        let (manifest, pointer, edited) = match kind {
            Kind::Service => (objects::service(index % self.settings.services), "/spec/ports/0/targetPort", 9999),
            Kind::Hpa => (objects::hpa(index % self.settings.hpas()), "/spec/maxReplicas", 99),
        };
        Subject {
            object: self.cluster.api.object_of(&manifest),
            declared: manifest.pointer(pointer).expect("the field is declared").clone(),
            edited: edited.into(),
            author: match self.source {
                Source::Baseline => objects::FLUX,
                Source::Helm => objects::HELM,
                _ => objects::KUBECTL,
            },
            pointer,
        }
    }

    pub fn has_records(&self) -> bool {
        let list = self.cluster.api.request("GET", &format!("{BASELINES}?limit=1"), None);
        list.expect("list the baselines")["items"][0].is_object()
    }

    /// Leaves the next section nothing that this one's daemon stored.
    pub fn delete_records(&self) {
        for namespace in objects::namespaces(self.shape.apps) {
            for plural in ["baselines", "drifts"] {
                let path = format!("/apis/driftwarden.io/v1alpha1/namespaces/{namespace}/{plural}");
                self.cluster.api.request("DELETE", &path, None).expect("delete the records");
            }
        }
    }
}

/// An object, and the one field of it that gets edited.
pub struct Subject {
    pub object: Object,
    pub pointer: &'static str,
    pub declared: Value,
    pub edited: Value,
    author: &'static str,
}

impl Subject {
    pub fn edit(&self) {
        self.set("kubectl-edit", &self.edited);
    }

    /// As the author, so that the editor is left owning nothing.
    pub fn undo(&self) {
        self.set(self.author, &self.declared);
    }

    fn set(&self, manager: &str, value: &Value) {
        self.object.patch(Patch::Json, manager, &json!([{"op": "replace", "path": self.pointer, "value": value}]));
    }
}
