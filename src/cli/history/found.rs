//! Reads the entries that `history` shows. Its JSON keys are a promise to scripts: add to them, never rename one.

use std::path::Path;

use anyhow::{Result, anyhow, bail};
use jiff::Timestamp;
use serde::Serialize;

use crate::cli::output::count;
use crate::cluster::Api;
use crate::cluster::history::{Item, Pages};
use crate::history::{Evicted, Filter, HistoryEntry};
use crate::postgres::Database;

#[derive(Default, Serialize)]
pub struct Found {
    /// The oldest first.
    pub entries: Vec<HistoryEntry>,
    /// The time of the oldest entry that was looked at, whether or not it matches.
    pub start: Option<Timestamp>,
    pub evicted: Vec<Evicted>,
    /// Earlier entries match too, and are past `--limit`.
    pub truncated: bool,
    pub unreadable: Vec<String>,
}

impl Found {
    pub async fn in_cluster(api: &Api, filter: &Filter, limit: usize) -> Result<Self> {
        let mut pages = match (&filter.object, filter.namespace.as_deref()) {
            (Some((kind, name)), None) => Pages::everywhere(api, kind, name),
            // One namespace is one page, and all of it tells where its history starts.
            (_, namespace) => Pages::new(api, namespace),
        };
        let explain = |error: crate::cluster::Error| match error.is_not_found() {
            true => anyhow!("no history is kept without its CRD: run `driftwarden crds | kubectl apply -f -`"),
            false => anyhow!("cannot list the history: {error}"),
        };
        let mut found = Self::default();
        while let Some(items) = pages.next().await.map_err(explain)? {
            for item in items {
                match item {
                    Item::Entry(stored) => {
                        found.start = found.start.into_iter().chain([stored.entry.since]).min();
                        found.entries.extend(Some(stored.entry).filter(|entry| filter.matches(entry)));
                    }
                    Item::Evicted(evicted) => found.evicted.push(evicted),
                    Item::Unreadable(message) => found.unreadable.push(message),
                }
            }
        }
        Ok(found.latest(limit))
    }

    pub async fn in_database(url_file: &Path, filter: &Filter, limit: usize) -> Result<Self> {
        let mut database = Database::connect(url_file).await?;
        if database.version().await? == 0 {
            bail!("no daemon has written to this database yet");
        }
        let mut found = Self { start: database.start(filter).await?, ..Self::default() };
        for row in database.read(filter, limit.saturating_add(1)).await? {
            match row {
                Ok(stored) => found.entries.push(stored.entry),
                Err(why) => found.unreadable.push(format!("a row of driftwarden_history cannot be read: {why}")),
            }
        }
        Ok(found.latest(limit))
    }

    fn latest(mut self, limit: usize) -> Self {
        self.entries.sort_by(|a, b| (a.time, &a.id).cmp(&(b.time, &b.id)));
        self.truncated = self.entries.drain(..self.entries.len().saturating_sub(limit)).count() > 0;
        self
    }

    /// Where the history starts, and what it lacks.
    pub fn extent(&self) -> Vec<String> {
        let mut lines = vec![match self.start {
            Some(start) => format!("The history starts at {start:.0}, with its oldest entry."),
            None => {
                "The history has no entry here. -A looks in every namespace; `driftwarden run` records it.".to_owned()
            }
        }];
        lines.extend(self.evictions());
        if self.truncated {
            lines.push(format!("These are the latest {}; raise --limit for earlier ones.", self.entries.len()));
        }
        lines
    }

    pub fn evictions(&self) -> Vec<String> {
        const NAMED: usize = 10;
        let mut lines = Vec::new();
        for Evicted { namespace, count, time } in self.evicted.iter().take(NAMED) {
            let entries = if *count == 1 { "entry" } else { "entries" };
            lines.push(format!("Evicted from {namespace}: {count} {entries}, up to {time:.0}."));
        }
        if self.evicted.len() > NAMED {
            lines.push(format!(
                "Entries were also evicted from {}, which -o json names.",
                count(self.evicted.len() - NAMED, "more namespace")
            ));
        }
        lines
    }
}
