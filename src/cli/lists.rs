//! Lists several collections side by side, once each.

use std::time::Duration;

use anyhow::{Result, bail};
use indicatif::{ProgressBar, ProgressStyle};
use tokio::sync::mpsc;

use super::output::spinner;
use crate::cluster::{self, Api, Subscription};
use crate::watch::{Health, Topic, WatchEvent, WatchId, WatchRequest};

pub struct Lists {
    api: Api,
    sender: mpsc::Sender<(WatchId, WatchEvent)>,
    events: mpsc::Receiver<(WatchId, WatchEvent)>,
    unfinished: usize,
    progress: ProgressBar,
}

impl Lists {
    pub fn new(api: &Api) -> Self {
        let progress = spinner("listing");
        progress.set_style(
            ProgressStyle::with_template("{spinner} {msg}: {human_pos} objects").unwrap_or(progress.style()),
        );
        let (sender, events) = mpsc::channel(64);
        Self { api: api.clone(), sender, events, unfinished: 0, progress }
    }

    pub fn start(&mut self, requests: impl IntoIterator<Item = WatchRequest>) {
        for request in requests {
            self.unfinished += 1;
            let subscription =
                Subscription::new(self.api.clone(), request, Duration::from_secs(30), self.sender.clone());
            tokio::spawn(cluster::list_once(subscription));
        }
    }

    /// The next event of any list; `None` once all have ended.
    pub async fn next(&mut self) -> Option<(WatchId, WatchEvent)> {
        if self.unfinished == 0 {
            self.progress.finish_and_clear();
            return None;
        }
        let (id, event) = self.events.recv().await?;
        match event {
            WatchEvent::Listed | WatchEvent::Failed(_) => self.unfinished -= 1,
            _ => self.progress.inc(1),
        }
        Some((id, event))
    }
}

/// Fails if the server did not answer for one of the `failed` lists, other than one that may fail alone.
pub fn require_answers<'a>(failed: impl IntoIterator<Item = (&'a WatchId, &'a Health)>) -> Result<()> {
    for (id, health) in failed {
        if matches!(health, Health::Stale(_)) && !id.topic.may_fail_alone() {
            bail!("cannot list {id}: {health}");
        }
    }
    Ok(())
}

/// Fails if Baseline or Drift objects, which `purpose` needs, are among the `failed` lists.
pub fn require_records<'a>(failed: impl IntoIterator<Item = (&'a WatchId, &'a Health)>, purpose: &str) -> Result<()> {
    match failed.into_iter().find(|(id, _)| matches!(id.topic, Topic::Records(_))) {
        Some((_, Health::NotServed)) => bail!("{purpose} needs the CRDs: run `driftwarden crds | kubectl apply -f -`"),
        Some((id, health)) => bail!("{purpose} needs to list {id}: {health}"),
        None => Ok(()),
    }
}
