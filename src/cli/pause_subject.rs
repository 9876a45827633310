//! What `pause` and `resume` act on.

use anyhow::{Result, bail};
use serde_json::json;

use super::daemons::{Daemons, Purpose, Settings};
use super::target::Target;
use super::{Global, output, pause_list};
use crate::cluster::{self, Api, collection};
use crate::config::Config;
use crate::kinds::Key;
use crate::model::{COMMAND_MANAGER, Object, PAUSE_REASON, PAUSE_UNTIL};
use crate::revert::PauseList;
use crate::watch::Topic;

/// The object or the namespace that is paused or resumed.
pub struct Subject {
    pub api: Api,
    pub daemons: Daemons,
    pub config: Config,
    pub namespace: String,
    /// `None` for the namespace itself.
    pub key: Option<Key>,
}

impl Subject {
    pub async fn of(global: &Global, target: &Target) -> Result<Self> {
        let (api, settings) = Settings::connect_leniently(global).await?;
        let (namespace, key) = target.locate(global, &api).await?;
        let namespace = key.as_ref().map_or(namespace, |key| key.namespace.to_string());
        let (config, _) = settings.of(&namespace, key.as_ref().map(|key| key.kind), Purpose::Read)?;
        Ok(Self { api, daemons: settings.daemons, config, namespace, key })
    }

    pub fn is_cluster_scoped(&self) -> bool {
        self.key.as_ref().is_some_and(Key::is_cluster_scoped)
    }

    fn place(&self) -> (kube::core::Request, &str) {
        match &self.key {
            Some(key) => (collection::of(key), &key.name),
            None => (collection::namespaces(), &self.namespace),
        }
    }

    pub async fn read(&self) -> Result<Object, cluster::Error> {
        let (collection, name) = self.place();
        self.api.get(&collection, name).await
    }

    pub async fn annotate(&self, until: Option<String>, reason: Option<&str>) -> Result<Object, cluster::Error> {
        let patch = json!({"metadata": {"annotations": {PAUSE_UNTIL: until, PAUSE_REASON: reason}}});
        let (collection, name) = self.place();
        self.api.patch(&collection, name, COMMAND_MANAGER, &patch).await
    }

    /// Sets or removes its entry in the namespace's list.
    pub async fn set_entry(&self, entry: Option<String>) -> Result<()> {
        let key = self.key.as_ref().map_or_else(|| PauseList::NAMESPACE.to_owned(), PauseList::key_of);
        pause_list::set(&self.api, &self.config, &self.namespace, &key, entry).await
    }

    /// Fails if a daemon that leads cannot see the list.
    pub fn require_readers(&self) -> Result<()> {
        let leading = self.daemons.leading(Some(&self.namespace), self.key.as_ref().map(|key| key.kind));
        if leading.is_empty() {
            output::warning(&format!(
                "the pause is in the ConfigMap {}, and no daemon that reads it is known to be running",
                PauseList::NAME
            ));
        }
        match leading.iter().find(|daemon| daemon.status.coverage.unseen.contains_key(&Topic::Pauses.to_string())) {
            Some(daemon) => bail!(
                "{self} is not paused yet: the daemon {} may not list and watch the ConfigMap {}, which holds the pause",
                daemon.name,
                PauseList::NAME
            ),
            None => Ok(()),
        }
    }
}

impl std::fmt::Display for Subject {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.key {
            Some(key) => key.fmt(f),
            None => write!(f, "Namespace {}", self.namespace),
        }
    }
}
