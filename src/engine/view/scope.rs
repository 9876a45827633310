//! What an engine reads and judges.

use std::sync::Arc;

use crate::config::Config;
use crate::intent::profile::Profile;
use crate::kinds::{Kind, Kinds};
use crate::model::Mode;
use crate::records::RecordKind;
use crate::watch::{Topic, WatchId};

#[derive(Clone)]
pub struct Scope {
    /// Those of them that `watch.kinds` names are audited.
    pub kinds: Kinds,
    /// The daemon's namespace, which holds the records of cluster-scoped objects.
    pub own_namespace: Arc<str>,
    /// Intent is also read from the cluster, as are namespaces and records. Otherwise only objects are listed.
    pub reads_cluster_intent: bool,
    /// Releases are also read outside `watch.namespaces`, where an object says that its own is stored. A daemon must
    /// not, or a tenant's label would start a watch of Secrets.
    pub follows_releases: bool,
    /// No large annotation is replaced by its digest, since a command shows them and soon ends.
    pub keeps_every_value: bool,
    /// A namespace in a lower mode is judged as if it were in this one.
    pub least_mode: Mode,
    /// The minor version of Kubernetes, which decides the fields that an object can have.
    pub server_minor: Option<u32>,
}

/// Reads everything, and leaves alone a namespace that is `off`.
impl Default for Scope {
    fn default() -> Self {
        Self {
            kinds: Kinds::default(),
            own_namespace: "default".into(),
            reads_cluster_intent: true,
            follows_releases: false,
            keeps_every_value: false,
            least_mode: Mode::Off,
            server_minor: None,
        }
    }
}

impl Scope {
    /// The watches that are needed whatever the objects turn out to be.
    pub(super) fn watches(&self, config: &Config, profiles: &[Profile]) -> Vec<WatchId> {
        let audited = self.kinds.named(&config.watch.kinds);
        let mut topics: Vec<_> = audited.iter().copied().map(Topic::Objects).collect();
        let is_scalable = |kind: &Kind| kind.discovered().is_some_and(|kind| kind.resource.is_scalable);
        topics.extend(audited.iter().any(is_scalable).then_some(Topic::Autoscalers));
        if self.reads_cluster_intent {
            topics.splice(..0, RecordKind::ALL.map(Topic::Records));
            topics.extend([Topic::Namespaces, Topic::Pauses]);
            topics.extend(config.intent.helm.then_some(Topic::Releases));
            topics.extend(profiles.iter().map(|profile| Topic::Related(Arc::new(profile.owner.kind()))));
        }
        let mut ids = WatchId::each(&topics, &config.watch.namespaces);
        let has_cluster_scoped = audited.iter().any(|kind| !kind.is_namespaced());
        if self.reads_cluster_intent && has_cluster_scoped && !config.watch.namespaces.is_empty() {
            ids.extend(WatchId::each(&RecordKind::ALL.map(Topic::Records), &[self.own_namespace.to_string()]));
        }
        ids
    }
}
