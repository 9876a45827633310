//! Changes one entry of a namespace's list of pauses, and finds out whether a deleted object may have one.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::daemons::Daemons;
use super::selection::{self, Selection};
use super::survey::Survey;
use crate::cluster::{Api, pauses};
use crate::config::Config;
use crate::kinds::Key;
use crate::revert::PauseList;

/// How often the list is read and written while other writes keep coming first.
const ATTEMPTS: u32 = 5;
/// A daemon records a deletion only after it has waited two seconds for an explanation.
const WAITS_FOR_A_RECORD: u32 = 5;

/// Sets or removes an entry, and removes those that no longer have an effect.
pub async fn set(api: &Api, config: &Config, namespace: &str, key: &str, entry: Option<String>) -> Result<()> {
    let title = || format!("cannot write the ConfigMap {namespace}/{}", PauseList::NAME);
    let limit = config.revert.max_pause;
    let mut attempts = 1;
    loop {
        let current = pauses::read(api, namespace).await.with_context(title)?;
        let list = current.clone().unwrap_or_default();
        if entry.is_none() && !list.data.contains_key(key) {
            return Ok(());
        }
        let mut changes: BTreeMap<_, _> = list.spent(limit, api.now()).map(|spent| (spent.clone(), None)).collect();
        changes.insert(key.to_owned(), entry.clone());
        if entry.is_some()
            && list.data.keys().filter(|key| !changes.contains_key(*key)).count() >= PauseList::MAX_ENTRIES
        {
            bail!("{}: it has the limit of {} entries; pause the namespace instead", title(), PauseList::MAX_ENTRIES);
        }
        match pauses::write(api, namespace, current.as_ref(), &changes).await {
            Err(error) if error.is_conflict() && attempts < ATTEMPTS => attempts += 1,
            other => return other.with_context(title),
        }
    }
}

/// Fails for a name that nothing knows, which is more likely a typo than a deleted object.
pub async fn survey_deleted(api: &Api, daemons: &Daemons, config: &Config, key: &Key) -> Result<Survey> {
    let selection = Selection::of_object(api.clone(), config.clone(), key);
    // Only the daemon's record tells of an object that its manifests declare.
    let may_be_recorded = daemons.leading(Some(&key.namespace), Some(key.kind)).iter().any(|it| it.reads_manifests());
    let mut waits = if may_be_recorded { WAITS_FOR_A_RECORD } else { 0 };
    loop {
        let survey = selection.survey_namespace().await?;
        let is_listed = survey.query().gauges(api.now()).object_pauses.contains_key(key);
        if is_listed || survey.query().knows(key) || !survey.stored(key).is_empty() {
            return Ok(survey);
        }
        if waits == 0 {
            return Err(selection::not_found(&survey, key));
        }
        waits -= 1;
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}
