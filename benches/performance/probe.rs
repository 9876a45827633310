//! Times an edit's way to the daemon's log, and to a client that only watches.

use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use futures::{AsyncBufReadExt, StreamExt};
use tokio::task::JoinHandle;

use crate::daemon::Daemon;
use crate::fleet::{Fleet, Kind, Subject};
use crate::report::{Table, Target, percentile};
use crate::support::Value;
use crate::support::api::runtime;

const DEADLINE: Duration = Duration::from_secs(180);
/// Lets the writes that one sample causes end before the next begins.
pub const BETWEEN_SAMPLES: Duration = Duration::from_millis(10);

/// JSON lines, each stamped on arrival and parsed only later.
pub struct Lines(Receiver<(Instant, String)>);

impl Lines {
    pub fn new(receiver: Receiver<(Instant, String)>) -> Self {
        Self(receiver)
    }

    /// Discards lines up to the first that matches.
    pub fn wait(&self, what: &str, matches: impl Fn(&Value) -> bool) -> (Instant, Value) {
        let (deadline, mut last) = (Instant::now() + DEADLINE, String::new());
        loop {
            let next = self.0.recv_timeout(deadline.saturating_duration_since(Instant::now()));
            let (arrived, text) = next.unwrap_or_else(|error| panic!("waiting for {what}: {error}; last line: {last}"));
            if let Some(line) = serde_json::from_str(&text).ok().filter(&matches) {
                return (arrived, line);
            }
            last = text;
        }
    }
}

/// The floor: a watch that does nothing with what it reads.
pub struct BareWatch {
    events: Lines,
    task: JoinHandle<()>,
}

impl BareWatch {
    pub fn open(fleet: &Fleet<'_>, kind: Kind) -> Self {
        let request = http::Request::get(fleet.watch_path(kind)).body(Vec::new()).expect("a well-formed request");
        let client = fleet.cluster.api.client();
        let (sender, receiver) = mpsc::channel();
        let task = runtime().spawn(async move {
            let mut lines = Box::pin(client.request_stream(request).await.expect("open the watch").lines());
            while let Some(Ok(line)) = lines.next().await {
                _ = sender.send((Instant::now(), line));
            }
        });
        Self { events: Lines(receiver), task }
    }

    /// When the subject next arrived with this value in its edited field.
    pub fn saw(&self, subject: &Subject, value: &Value) -> Instant {
        let matches = |event: &Value| {
            let object = &event["object"];
            object["metadata"]["name"] == subject.object.name() && object.pointer(subject.pointer) == Some(value)
        };
        self.events.wait("a watch event", matches).0
    }
}

impl Drop for BareWatch {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// Times from the sending of an edit.
#[derive(Default)]
pub struct Detections {
    logged: Vec<Duration>,
    watched: Vec<Duration>,
}

impl Detections {
    /// Makes one drift, and undoes it.
    pub fn sample(&mut self, daemon: &Daemon, watch: &BareWatch, subject: &Subject) {
        let logged =
            |event| daemon.log.wait(event, |line| line["event"] == event && line["name"] == subject.object.name()).0;
        let sent = Instant::now();
        subject.edit();
        self.logged.push(logged("detected") - sent);
        self.watched.push(watch.saw(subject, &subject.edited) - sent);
        subject.undo();
        logged("resolved");
        std::thread::sleep(BETWEEN_SAMPLES);
    }

    pub fn report(&self, table: &mut Table, circumstance: &str) {
        for (percent, lag) in [(50, 1), (99, 5)] {
            let measure = format!("Edit to drift logged{circumstance}, p{percent} of {}", self.logged.len());
            table
                .row(measure, percentile(&self.logged, percent))
                .beside("a bare watch", percentile(&self.watched, percent))
                .target(Target::Later(Duration::from_millis(lag)));
        }
    }
}
