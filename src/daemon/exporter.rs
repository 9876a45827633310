//! Copies the history to PostgreSQL, in a task of its own so that the database delays nothing.
//!
//! Whatever may have been missed is read from the cluster again, so nothing has to be held back for the database.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use tokio::sync::{Notify, mpsc, watch};
use tokio::time::Instant;

use super::Message;
use crate::cluster::Api;
use crate::cluster::backoff::{self, ExponentialBackoff};
use crate::cluster::history::{Item, Pages};
use crate::config::Config;
use crate::history::Stored;
use crate::model::duration;
use crate::postgres::Database;

const QUEUE: usize = 512;
/// Each round also applies the retention, and refills a database that was restored from a backup.
const CATCH_UP_EVERY: Duration = Duration::from_secs(3600);

pub struct Exporter {
    entries: mpsc::Sender<Stored>,
    catch_up: Arc<Notify>,
}

impl Exporter {
    /// `None` if no database is configured. It connects at the first [`catch_up`](Self::catch_up).
    pub(super) fn start(
        api: &Api,
        config: &Config,
        places: watch::Receiver<Vec<Option<String>>>,
        messages: mpsc::Sender<Message>,
    ) -> Option<Self> {
        let url_file = config.history.url_file()?.to_owned();
        if config.cluster.is_empty() {
            tracing::warn!("`cluster` is not set, so the database cannot tell this cluster's history from another's");
        }
        let ((entries, queue), catch_up) = (mpsc::channel(QUEUE), Arc::new(Notify::new()));
        let task = Task {
            api: api.clone(),
            cluster: config.cluster.clone(),
            places,
            retention: config.history.postgres_retention,
            catch_up: Arc::clone(&catch_up),
            unsent: Vec::new(),
            retry: None,
            url_file,
            queue,
        };
        tokio::spawn(task.run(messages));
        Some(Self { entries, catch_up })
    }

    pub fn send(&self, entry: Stored) {
        if self.entries.try_send(entry).is_err() {
            self.catch_up();
        }
    }

    pub fn catch_up(&self) {
        self.catch_up.notify_one();
    }
}

struct Task {
    api: Api,
    url_file: PathBuf,
    cluster: String,
    places: watch::Receiver<Vec<Option<String>>>,
    retention: Option<duration::Duration>,
    queue: mpsc::Receiver<Stored>,
    catch_up: Arc<Notify>,
    /// Kept through a failure, since the cluster may have refused them.
    unsent: Vec<Stored>,
    /// Set while the failures go on.
    retry: Option<ExponentialBackoff>,
}

impl Task {
    async fn run(mut self, messages: mpsc::Sender<Message>) {
        self.catch_up.notified().await;
        let mut logged = String::new();
        while let Err(reason) = self.export().await {
            let reason = format!("{reason:#}");
            if self.retry.is_none() || reason != logged {
                tracing::warn!("the history cannot be copied to PostgreSQL, and waits in the cluster: {reason}");
                logged = reason;
            }
            _ = messages.send(Message::DatabaseFailed).await;
            let wait = self.retry.get_or_insert_with(backoff::export).next().unwrap_or_default();
            tokio::time::sleep(wait).await;
        }
    }

    /// Ends only with a failure, or with the daemon.
    async fn export(&mut self) -> anyhow::Result<()> {
        let mut database = Database::connect(&self.url_file).await?;
        database.migrate().await?;
        loop {
            self.catch_up.notified().now_or_never();
            self.copy_all(&mut database).await?;
            if self.retry.take().is_some() {
                tracing::info!("the history is being copied to PostgreSQL again");
            }
            let next_round = Instant::now() + CATCH_UP_EVERY;
            loop {
                database.store(&self.unsent).await?;
                self.unsent.clear();
                tokio::select! {
                    biased;
                    count = self.queue.recv_many(&mut self.unsent, QUEUE) => if count == 0 { return Ok(()) },
                    () = self.catch_up.notified() => break,
                    () = tokio::time::sleep_until(next_round) => break,
                }
            }
        }
    }

    async fn copy_all(&self, database: &mut Database) -> anyhow::Result<()> {
        let oldest = self.retention.map(|retention| retention.before(self.api.now()));
        if let Some(oldest) = oldest {
            database.delete_before(&self.cluster, oldest).await?;
        }
        let places = self.places.borrow().clone();
        for place in places {
            let mut pages = Pages::new(&self.api, place.as_deref());
            loop {
                let items = match pages.next().await {
                    // Without the CRD or the right, entries come only through the queue.
                    Err(error) if error.is_not_found() || error.is_forbidden() => None,
                    other => other?,
                };
                let Some(items) = items else { break };
                let entries = items
                    .into_iter()
                    .filter_map(|item| if let Item::Entry(stored) = item { Some(*stored) } else { None });
                database.store(&Vec::from_iter(entries.filter(|stored| Some(stored.entry.time) >= oldest))).await?;
            }
        }
        Ok(())
    }
}
