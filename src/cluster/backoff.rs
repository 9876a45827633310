//! How long to wait before a request is tried again. Every wait doubles up to a ceiling, on kube-runtime's back-off.

use std::time::Duration;

use backon::ExponentialBuilder;
pub use kube::runtime::utils::Backoff;
pub use kube::runtime::watcher::ExponentialBackoff;

use super::error::Error;

/// A watch is asked to last a second or more, so one that ends sooner than this has been cut off.
pub(super) const SHORTEST_SOUND_WATCH: Duration = Duration::from_millis(900);

fn doubling(first_millis: u64, longest_millis: u64) -> ExponentialBackoff {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(first_millis))
        .with_max_delay(Duration::from_millis(longest_millis))
        .without_max_times()
        .into()
}

/// For a command's list, which someone is waiting for.
pub(super) fn list() -> impl Iterator<Item = Duration> {
    doubling(250, 500).take(2)
}

/// For a node port or a cluster IP that the server is about to free.
pub(super) fn allocation() -> impl Iterator<Item = Duration> {
    doubling(50, 400).take(5)
}

/// For the records, Events or history of one namespace, while each write fails.
pub fn namespace() -> ExponentialBackoff {
    doubling(250, 10_000)
}

/// For copying the history to PostgreSQL, while each attempt fails.
pub fn export() -> ExponentialBackoff {
    doubling(500, 10_000)
}

/// For a list or a watch of the daemon, which never gives up.
pub(super) struct WatchBackoff(ExponentialBackoff);

impl WatchBackoff {
    pub fn new() -> Self {
        Self(doubling(250, 30_000))
    }

    /// An outage may end at any moment, whereas a missing right or API waits for a person.
    pub fn after(&mut self, error: &Error) -> Duration {
        let longest = Duration::from_secs(match error.code() {
            Some(403) => 30,
            Some(404) => 15,
            _ => 5,
        });
        self.0.next().map_or(longest, |delay| delay.min(longest)).max(error.retry_after())
    }

    /// Starts over after a watch that lasted. A list that works proves little if the watch after it fails at once.
    pub fn watch_ended(&mut self, lasted: Duration) {
        if lasted >= SHORTEST_SOUND_WATCH {
            self.0.reset();
        }
    }
}
