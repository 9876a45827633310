//! The probe's requests: its edits, its annotation on an owner, and putting both back.

mod owner;
mod undo;

use std::time::Duration;

use kube::core::Status;
use kube::core::params::{Patch, PatchParams};
use kube::core::response::reason;
use serde_json::Value;
use tokio::time::Instant;

pub use owner::Owner;
pub use undo::UndoRecord;

use super::api::Api;
use super::error::Error;
use super::{collection, writer};
use crate::compare::Snapshot;
use crate::kinds::Key;
use crate::model::{self, Object};
use crate::probe::{self, Trial};
use crate::revert::handback::{self, PreviousOwners};

/// How long putting back is tried, through conflicts and an outage.
const PERSISTENCE: Duration = Duration::from_secs(30);
const RETRY_DELAY: Duration = Duration::from_millis(200);

pub async fn read(api: &Api, key: &Key) -> Result<Option<Snapshot>, Error> {
    Ok(api.find(&collection::of(key), &key.name).await?.map(|object| Snapshot::new(key.kind, object)))
}

/// What the server would store.
pub async fn dry_run(api: &Api, key: &Key, patch: &Value) -> Result<Snapshot, Error> {
    let params = PatchParams { field_manager: Some(probe::MANAGER.to_owned()), ..PatchParams::default() }.dry_run();
    let object = api.call(collection::of(key).patch(&key.name, &params, &Patch::Merge(patch))?).await?;
    Ok(Snapshot::new(key.kind, object))
}

pub async fn edit(api: &Api, key: &Key, patch: &Value) -> Result<Snapshot, Error> {
    Ok(Snapshot::new(key.kind, api.patch(&collection::of(key), &key.name, probe::MANAGER, patch).await?))
}

/// Takes back what is left of the edit, and returns the object as it then is; `None` if it is gone.
pub async fn put_back(api: &Api, key: &Key, trial: &Trial) -> Result<Option<Snapshot>, Error> {
    match persistently(async || restore(api, key, trial, NodePorts::Original).await).await {
        Err(error) if error.is_allocation_failure() => {
            persistently(async || restore(api, key, trial, NodePorts::Any).await).await?;
            Err(invalid(&format!("another Service has taken its node port, so it is back with a new one ({error})")))
        }
        other => other,
    }
}

#[derive(Clone, Copy, PartialEq)]
enum NodePorts {
    Original,
    Any,
}

fn invalid(message: &str) -> Error {
    Status::failure(message, reason::INVALID).with_code(422).into()
}

async fn restore(api: &Api, key: &Key, trial: &Trial, node_ports: NodePorts) -> Result<Option<Snapshot>, Error> {
    let Some(mut live) = read(api, key).await? else { return Ok(None) };
    if live.object.metadata.uid != trial.original.object.metadata.uid {
        return Ok(Some(live));
    }
    if let Some(mut patch) = trial.restoring_patch(&live) {
        if node_ports == NodePorts::Any {
            let ports = patch.pointer_mut("/spec/ports").and_then(Value::as_array_mut).into_iter().flatten();
            ports.filter_map(Value::as_object_mut).for_each(|port| _ = port.remove("nodePort"));
        }
        live = edit(api, key, &patch).await?;
        if node_ports == NodePorts::Original && trial.restoring_patch(&live).is_some() {
            return Err(invalid(&format!("admission rewrites {} when it is put back", trial.path)));
        }
    }
    let patch = probe::restoring_owners(&trial.original.object, &live.object);
    let object: Object = api.patch(&collection::of(key), &key.name, model::MANAGER, &patch).await?;
    if !handback::is_owed(&object) || handback::is_owed(&trial.original.object) {
        return Ok(Some(Snapshot::new(key.kind, object)));
    }
    // The server gives some fields to whoever updates the object, as it does after a revert.
    let earlier = Some(trial.original.clone());
    let owners = PreviousOwners { earlier, intended: trial.original.normalized.value().clone(), ..Default::default() };
    writer::hand_back(api, key, &owners, object, &|| true).await?;
    read(api, key).await
}

async fn persistently<T>(attempt: impl AsyncFn() -> Result<T, Error>) -> Result<T, Error> {
    let deadline = Instant::now() + PERSISTENCE;
    // The server frees a node port just after it reports the change, so "taken" may not last.
    let may_pass = |error: &Error| error.is_conflict() || error.is_transient() || error.is_allocation_failure();
    loop {
        match attempt().await {
            Err(error) if may_pass(&error) && Instant::now() < deadline => tokio::time::sleep(RETRY_DELAY).await,
            other => return other,
        }
    }
}
