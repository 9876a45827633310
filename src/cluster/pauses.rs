//! Reads and writes a namespace's list of pauses.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde_json::json;

use super::api::Api;
use super::collection;
use super::error::Error;
use crate::model::COMMAND_MANAGER;
use crate::revert::PauseList;

pub async fn read(api: &Api, namespace: &str) -> Result<Option<PauseList>, Error> {
    api.find(&collection::config_maps(Some(namespace)), PauseList::NAME).await
}

/// Sets the entries that have a value and removes the others, unless the list is no longer `current`.
pub async fn write(
    api: &Api,
    namespace: &str,
    current: Option<&PauseList>,
    entries: &BTreeMap<String, Option<String>>,
) -> Result<(), Error> {
    let config_maps = collection::config_maps(Some(namespace));
    let written: Result<IgnoredAny, _> = if let Some(list) = current {
        let patch = json!({"metadata": {"resourceVersion": list.metadata.resource_version}, "data": entries});
        api.patch(&config_maps, PauseList::NAME, COMMAND_MANAGER, &patch).await
    } else {
        api.create(&config_maps, &json!({"metadata": {"name": PauseList::NAME}, "data": entries})).await
    };
    written.map(drop)
}
