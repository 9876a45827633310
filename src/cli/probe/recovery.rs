//! Puts back what a run that was killed has left behind.

use std::time::Duration;

use anyhow::{Context, Result};

use crate::cli::{kinds, output};
use crate::cluster::Api;
use crate::cluster::probe::{self as requests, Owner, UndoRecord};
use crate::kinds::{Key, KindName};
use crate::probe::{Mark, Undo};

pub const RENEW_PERIOD: Duration = Duration::from_secs(1);
/// A record that has not been renewed for this long is abandoned.
const SILENCE: Duration = Duration::from_secs(5);

/// Returns whether all went well. A failure is printed, and the other records are still tried.
pub async fn put_back_abandoned(api: &Api, namespace: &str) -> Result<bool> {
    let list = async || UndoRecord::list(api, namespace).await.context("cannot list the ConfigMaps of earlier runs");
    let earlier = list().await?;
    if earlier.is_empty() {
        return Ok(true);
    }
    output::progress("another run has not finished; waiting to see whether it is still alive");
    tokio::time::sleep(SILENCE).await;
    let is_silent = |record: &&UndoRecord| {
        earlier.iter().any(|it| it.metadata.resource_version == record.metadata.resource_version)
    };
    let mut is_whole = true;
    for record in list().await?.iter().filter(is_silent) {
        match put_back(api, record).await {
            Ok(key) => output::progress(&format!("put back {key}, which an earlier run had left")),
            Err(error) => {
                let name = &record.metadata.name;
                output::error(&format!(
                    "cannot put back what the ConfigMap {name} tells of: {error:#}. Delete it to give up"
                ));
                is_whole = false;
            }
        }
    }
    Ok(is_whole)
}

async fn put_back(api: &Api, record: &UndoRecord) -> Result<Key> {
    let undo: Undo = serde_json::from_str(record.text())?;
    let kind = kinds::one(api, &undo.kind.parse::<KindName>().map_err(anyhow::Error::msg)?).await?;
    let (key, owner) = (Key::new(kind, record.metadata.namespace.as_str(), &undo.name), undo.owner.clone());
    // Whoever may write ConfigMaps can write such a record, and must not get our credentials to write the object.
    if let Some(live) = requests::read(api, &key).await?
        && let Some((mark, _)) = Mark::read(&live.object)
    {
        let trial =
            undo.into_trial(kind).filter(|_| mark.digest == Undo::digest(record.text()) && kind.is_namespaced());
        let trial = trial
            .filter(|trial| trial.is_genuine(&live))
            .with_context(|| format!("{key} has been edited by a probe, and this is not the record of its edit"))?;
        requests::put_back(api, &key, &trial).await?;
    }
    if let Some(name) = owner
        && let Some(owner) = Owner::locate(api, &key.namespace, name).await?
    {
        owner.untouch(api, &key).await?;
    }
    record.delete(api).await?;
    Ok(key)
}
