//! The ConfigMap that holds an [`Undo`]. A running probe keeps renewing it, which tells it from one that was killed.

use std::collections::BTreeMap;

use kube::core::params::ListParams;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::persistently;
use crate::cluster::api::{Api, List};
use crate::cluster::collection::config_maps;
use crate::cluster::error::Error;
use crate::kinds::Key;
use crate::model::Metadata;
use crate::probe::{self, Undo};

const LABEL_VALUE: &str = "undo";
const DATA_KEY: &str = "undo";

#[derive(Deserialize)]
pub struct UndoRecord {
    pub metadata: Metadata,
    #[serde(default)]
    data: BTreeMap<String, String>,
}

impl UndoRecord {
    pub async fn list(api: &Api, namespace: &str) -> Result<Vec<Self>, Error> {
        let params = ListParams::default().labels(&format!("{}={LABEL_VALUE}", probe::KEY));
        let list: List<Self> = api.call(config_maps(Some(namespace)).list(&params)?).await?;
        Ok(list.items.into_iter().flatten().filter(|it| probe::is_undo_name(&it.metadata.name)).collect())
    }

    /// Fails with a conflict if the object has one already.
    pub async fn create(api: &Api, key: &Key, undo: &Undo) -> Result<Self, Error> {
        let metadata = json!({"name": probe::undo_name(key), "labels": {probe::KEY: LABEL_VALUE}});
        api.create(&config_maps(Some(&key.namespace)), &json!({"metadata": metadata, "data": {DATA_KEY: undo.text()}}))
            .await
    }

    pub fn text(&self) -> &str {
        self.data.get(DATA_KEY).map_or("", String::as_str)
    }

    pub async fn store(&self, api: &Api, text: &str) -> Result<(), Error> {
        self.write(api, json!({DATA_KEY: text})).await
    }

    /// Fails once another run has taken the object over.
    pub async fn renew(&self, api: &Api) -> Result<(), Error> {
        self.write(api, json!({"renewed": api.now()})).await
    }

    async fn write(&self, api: &Api, data: Value) -> Result<(), Error> {
        let Metadata { name, namespace, uid, .. } = &self.metadata;
        let patch = json!({"metadata": {"uid": uid}, "data": data});
        api.patch::<IgnoredAny>(&config_maps(Some(namespace)), name, probe::MANAGER, &patch).await.map(drop)
    }

    /// Leaves another run's record of the same name.
    pub async fn delete(&self, api: &Api) -> Result<(), Error> {
        let (records, name) = (config_maps(Some(&self.metadata.namespace)), &self.metadata.name);
        persistently(async || match api.find::<Self>(&records, name).await? {
            Some(found) if found.metadata.uid == self.metadata.uid => api.delete(&records, name).await,
            _ => Ok(()),
        })
        .await
    }
}
