//! Polls the configuration file and the manifests, on a thread of its own.
//!
//! It polls because file notifications miss the symlink swap that updates a mounted ConfigMap.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rustix::time::{ClockId, clock_gettime};
use tokio::sync::{mpsc, watch};

use super::Message;
use super::config_file::{ConfigFile, ConfigUpdate};
use crate::engine::Input;
use crate::kinds::Kinds;
use crate::manifests::{Library, Scan};
use crate::serve::Metrics;
use crate::settings;

/// The files that the daemon polls, as they were when it started.
pub struct PolledFiles {
    /// The path, and the text that is in force.
    pub config: Option<(PathBuf, String)>,
    pub manifests: Option<(Library, Scan)>,
}

pub(super) enum Update {
    Config(ConfigUpdate),
    Manifests(Scan),
}

impl Update {
    pub(super) fn into_inputs(self, metrics: &mut Metrics, now: Timestamp) -> Vec<Input> {
        let files = &mut metrics.files;
        match self {
            Self::Config(ConfigUpdate { config, is_settling }) => {
                files.config_is_broken = config.is_none();
                [Input::ConfigSettling(is_settling)].into_iter().chain(config.map(Input::Config)).collect()
            }
            Self::Manifests(scan) => {
                files.manifest_errors = scan.errors.len();
                if scan.errors.is_empty() {
                    files.manifests_loaded = Some(now);
                }
                vec![Input::Manifests(scan.changes), Input::ManifestsUnread(scan.has_unread_files)]
            }
        }
    }
}

impl PolledFiles {
    /// Starts polling, and returns what the engine has to know before it judges anything.
    ///
    /// While `may_revert` is set, the manifests are scanned at the faster pace, so that no old one is restored.
    pub(super) fn poll(
        self,
        kinds: watch::Receiver<Kinds>,
        may_revert: watch::Receiver<bool>,
        messages: mpsc::Sender<Message>,
    ) -> std::io::Result<Vec<Update>> {
        let (mut config, held) = self.config.map(|(file, text)| ConfigFile::new(file, text, Instant::now())).unzip();
        let (mut library, scan) = self.manifests.unzip();
        let mut errors = scan.as_ref().map(|scan| scan.errors.clone()).unwrap_or_default();
        for error in &errors {
            tracing::error!("{error}; until it can be read, only what the other manifests declare is reverted");
        }
        let poll = move || {
            let (mut last_scan, mut cost, mut has_changed) = (Instant::now(), Duration::ZERO, false);
            while !messages.is_closed() {
                std::thread::sleep(Duration::from_secs(1));
                if let Some(update) = config.as_mut().and_then(reread) {
                    _ = messages.blocking_send(Message::Reloaded(Update::Config(update)));
                }
                let Some(library) = &mut library else { continue };
                library.set_kinds(&kinds.borrow());
                let is_urgent = *may_revert.borrow() || has_changed || library.expects_changes();
                if last_scan.elapsed() >= pause_between_scans(cost, is_urgent) {
                    let before = thread_time();
                    let scan = rescan(library, &mut errors);
                    (cost, last_scan) = (thread_time().saturating_sub(before), Instant::now());
                    has_changed = !scan.changes.is_empty();
                    _ = messages.blocking_send(Message::Reloaded(Update::Manifests(scan)));
                }
            }
        };
        std::thread::Builder::new().name("files".to_owned()).spawn(poll)?;
        Ok(held.flatten().map(Update::Config).into_iter().chain(scan.map(Update::Manifests)).collect())
    }
}

/// A very large tree takes half a percent of a core at rest, and at most a tenth of one otherwise.
fn pause_between_scans(cost: Duration, is_urgent: bool) -> Duration {
    if is_urgent { (cost * 10).min(Duration::from_secs(5)) } else { (cost * 200).min(Duration::from_secs(10)) }
}

/// Unlike the time on the clock, it does not grow on a busy machine.
fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

fn reread(file: &mut ConfigFile) -> Option<ConfigUpdate> {
    let read = || settings::read(file.path()).map_err(|error| error.to_string());
    let reading = read();
    if file.is_new(&reading) {
        // Most writes finish within this time, so they are not read half done and hold no revert.
        std::thread::sleep(Duration::from_millis(100));
        if read() != reading {
            return None;
        }
    }
    file.take(reading, Instant::now())
}

fn rescan(library: &mut Library, known_errors: &mut Vec<Arc<str>>) -> Scan {
    let scan = library.scan_at(Instant::now());
    for error in scan.errors.iter().filter(|error| !known_errors.contains(error)) {
        tracing::error!("{error}; its last good intent stays, and its objects are not reverted");
    }
    known_errors.clone_from(&scan.errors);
    for skipped in &scan.skipped {
        tracing::warn!("{skipped}");
    }
    for doubt in &scan.doubts {
        tracing::info!("{doubt}");
    }
    if !scan.changes.is_empty() {
        tracing::info!(objects = scan.changes.len(), "reloaded manifests");
    }
    scan
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_tree_at_rest_is_scanned_seldom() {
        let pauses = |cost| [true, false].map(|urgent| pause_between_scans(Duration::from_millis(cost), urgent));
        assert_eq!(pauses(1), [10, 200].map(Duration::from_millis));
        assert_eq!(pauses(50), [500, 10_000].map(Duration::from_millis));
        assert_eq!(pauses(2000), [5, 10].map(Duration::from_secs));
    }
}
