//! Lists a collection of whole objects and then watches it, for as long as anyone listens.
//!
//! This loop is our own because kube-runtime's watcher hides bookmarks and reconnects, so that a silent watch looks
//! healthy, and holds each page of a list in memory whole.

use std::time::Duration;

use http::HeaderValue;
use http::header::ACCEPT_ENCODING;
use http_body_util::BodyExt;
use kube::client::Body;
use kube::core::params::{ListParams, WatchParams};
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, sleep_until, timeout};

use super::api::resource_version_of;
use super::backoff::{SHORTEST_SOUND_WATCH, WatchBackoff};
use super::error::Error;
use super::list::{Cursor, latest_resource_version, list};
use super::subscription::{Subscription, WATCH_SPACING};
use crate::watch::WatchEvent;

/// What is kept of the line buffer after a large object.
const BUFFER_BYTES: usize = 64 << 10;

/// A watch from a resourceVersion that the server has not reached opens, stays silent and ends like a healthy one. So
/// the server is asked for its own once the cursor has stood still for this long.
const QUIET_LIMIT: Duration = Duration::from_secs(300);

enum State {
    /// What has changed is unknown, and only a list can tell.
    Listing,
    /// The cursor is good unless the server's resourceVersion has gone back, as after a restore of etcd.
    Checking(Cursor),
    /// Everything up to the cursor has been delivered.
    Connecting(Cursor),
    Watching(Stream),
    /// A request has failed. The state in the box follows the delay.
    BackingOff(Duration, Box<State>),
    /// The server lacks the kind, and the request says to end then.
    Ended,
}

/// How far the events that were delivered can be trusted to be all.
#[derive(Clone, Copy, PartialEq)]
enum Progress {
    CaughtUp,
    /// The server has turned us away, and its present resourceVersion has yet to be read.
    Interrupted,
    /// Events up to this resourceVersion may be missing.
    Behind(u64),
}

/// An open watch.
struct Stream {
    cursor: Cursor,
    body: Body,
    opened: Instant,
    /// When the server was asked to end it.
    due: Instant,
    has_delivered: bool,
    /// The start of a line that a later chunk ends.
    partial: Vec<u8>,
}

enum Chunk {
    Delivered,
    /// The server has ended the watch, or the connection has broken.
    End,
}

#[derive(Deserialize)]
struct Line<'a> {
    #[serde(rename = "type")]
    event_type: &'a str,
    /// Left unparsed, so that an object that the engine cannot decode fails alone.
    #[serde(borrow)]
    object: &'a RawValue,
}

struct Watch {
    subscription: Subscription,
    backoff: WatchBackoff,
    /// Whether a 404 ends the watch. It no longer does once the kind has been listed.
    ends_if_not_served: bool,
    progress: Progress,
    /// The highest resourceVersion of any list or event.
    highest: Option<u64>,
    /// When the server last showed that it has reached the cursor.
    confirmed: Instant,
    /// The last watch ended at once.
    was_cut_short: bool,
}

pub async fn follow(subscription: Subscription) {
    let mut watch = Watch {
        ends_if_not_served: subscription.request.ends_if_not_served,
        backoff: WatchBackoff::new(),
        progress: Progress::CaughtUp,
        highest: None,
        confirmed: Instant::now(),
        was_cut_short: false,
        subscription,
    };
    let mut state = State::Listing;
    while !matches!(state, State::Ended) && !watch.subscription.is_cancelled() {
        state = watch.step(state).await;
    }
}

impl Watch {
    async fn step(&mut self, state: State) -> State {
        match state {
            State::Listing => self.list().await,
            State::Checking(cursor) => self.check(cursor).await,
            State::Connecting(cursor) => self.connect(cursor).await,
            State::Watching(mut stream) => match self.read_chunk(&mut stream).await {
                Ok(Chunk::Delivered) => State::Watching(stream),
                Ok(Chunk::End) => self.on_end(stream).await,
                // The server compacts its history as a matter of course, so this is no failure.
                Err(error) if error.is_expired() => self.follow_with(stream, State::Listing).await,
                Err(error) => self.fail(&error, State::Listing).await,
            },
            State::BackingOff(delay, next) => {
                sleep(delay).await;
                *next
            }
            State::Ended => State::Ended,
        }
    }

    async fn list(&mut self) -> State {
        match list(&self.subscription).await {
            Ok(cursor) => {
                let latest = cursor.resource_version.parse().ok();
                self.note_rewind(latest).await;
                self.subscription.send(WatchEvent::Listed).await;
                (self.ends_if_not_served, self.progress) = (false, Progress::CaughtUp);
                (self.highest, self.confirmed) = (latest, Instant::now());
                State::Connecting(cursor)
            }
            Err(error) if self.ends_if_not_served && error.is_not_found() => {
                self.subscription.send_failure(&error).await;
                State::Ended
            }
            Err(error) => self.fail(&error, State::Listing).await,
        }
    }

    async fn check(&mut self, cursor: Cursor) -> State {
        let latest = match latest_resource_version(&self.subscription, &cursor).await {
            Ok(latest) => latest,
            Err(error) => return self.interrupt(&error, cursor).await,
        };
        if self.note_rewind(latest).await {
            return State::Listing;
        }
        self.confirmed = Instant::now();
        if self.progress != Progress::CaughtUp {
            self.progress = Progress::Behind(latest.unwrap_or(u64::MAX));
        }
        State::Connecting(cursor)
    }

    /// Tells the engine, and returns true, if the server's `latest` resourceVersion is lower than an earlier one.
    async fn note_rewind(&mut self, latest: Option<u64>) -> bool {
        let Some((from, to)) = self.highest.zip(latest).filter(|(from, to)| to < from) else { return false };
        self.highest = None;
        self.subscription.send(WatchEvent::Rewound { from, to }).await;
        true
    }

    async fn connect(&mut self, cursor: Cursor) -> State {
        // The end of a watch that has delivered nothing proves that nothing is missing, so that end should come soon.
        let seconds = if self.progress == Progress::CaughtUp { self.subscription.watch_seconds() } else { 1 };
        let due = Instant::now() + Duration::from_secs(seconds.into());
        match self.open(&cursor, seconds).await {
            Ok(body) => {
                self.report_contact().await;
                let (opened, partial) = (Instant::now(), Vec::new());
                State::Watching(Stream { cursor, body, opened, due, has_delivered: false, partial })
            }
            Err(error) => self.interrupt(&error, cursor).await,
        }
    }

    async fn open(&self, Cursor { collection, resource_version }: &Cursor, seconds: u32) -> Result<Body, Error> {
        let subscription = &self.subscription;
        let ListParams { label_selector, field_selector, .. } = subscription.list_params();
        let params = WatchParams { label_selector, field_selector, timeout: Some(seconds), ..WatchParams::default() };
        let mut request = collection.watch(&params, resource_version)?;
        // From 1.37 the server compresses each event as a gzip member of its own, and tower-http reads only the first.
        request.headers_mut().insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
        subscription.api.open(request, subscription.stale_after).await
    }

    async fn report_contact(&self) {
        if self.progress == Progress::CaughtUp {
            self.subscription.send(WatchEvent::Contact).await;
        }
    }

    async fn on_end(&mut self, stream: Stream) -> State {
        let is_on_time = Instant::now() >= stream.due;
        if is_on_time && !stream.has_delivered {
            self.progress = Progress::CaughtUp;
        }
        let cursor = stream.cursor.clone();
        let is_routine = is_on_time && self.confirmed.elapsed() < QUIET_LIMIT;
        self.follow_with(stream, if is_routine { State::Connecting(cursor) } else { State::Checking(cursor) }).await
    }

    /// Goes on to `next` after a watch has ended, unless watches keep ending at once.
    async fn follow_with(&mut self, Stream { opened, has_delivered, .. }: Stream, next: State) -> State {
        let lasted = opened.elapsed();
        self.backoff.watch_ended(lasted);
        let is_cut_short = lasted < SHORTEST_SOUND_WATCH && !has_delivered;
        if std::mem::replace(&mut self.was_cut_short, is_cut_short) && is_cut_short {
            return self.fail(&Error::watches_end_at_once(), State::Listing).await;
        }
        sleep_until(opened + WATCH_SPACING).await;
        next
    }

    /// A server that was down may have been restored and have passed the cursor again, which only a list would show.
    /// One that is too busy has not, and a list would add to its load.
    async fn interrupt(&mut self, error: &Error, cursor: Cursor) -> State {
        self.progress = Progress::Interrupted;
        self.fail(error, if error.is_throttling() { State::Checking(cursor) } else { State::Listing }).await
    }

    async fn fail(&mut self, error: &Error, next: State) -> State {
        self.subscription.send_failure(error).await;
        State::BackingOff(self.backoff.after(error), Box::new(next))
    }

    /// Delivers the events that end in the next chunk.
    async fn read_chunk(&mut self, stream: &mut Stream) -> Result<Chunk, Error> {
        let Stream { cursor, body, partial, has_delivered, .. } = stream;
        let stale_after = self.subscription.stale_after;
        let frame = timeout(stale_after, body.frame()).await.map_err(|_| Error::silence(stale_after))?;
        let Some(Ok(frame)) = frame else { return Ok(Chunk::End) };
        let chunk = frame.into_data().unwrap_or_default();
        let earlier = partial.len();
        partial.extend_from_slice(&chunk);
        if let Some(last_newline) = chunk.iter().rposition(|byte| *byte == b'\n') {
            let end = earlier + last_newline + 1;
            for line in partial[..end].split(|byte| *byte == b'\n').filter(|line| !line.is_empty()) {
                let line: Line<'_> = serde_json::from_slice(line)?;
                self.deliver(&line, cursor).await?;
                *has_delivered |= line.event_type != "BOOKMARK";
            }
            partial.drain(..end);
            partial.shrink_to(BUFFER_BYTES);
        }
        Ok(Chunk::Delivered)
    }

    async fn deliver(&mut self, Line { event_type, object }: &Line<'_>, cursor: &mut Cursor) -> Result<(), Error> {
        match *event_type {
            "ERROR" => return Err(Error::from_response(500, object.get().as_bytes())),
            "BOOKMARK" => self.report_contact().await,
            "DELETED" => self.subscription.send(WatchEvent::Deleted(object.get().into())).await,
            _ => self.subscription.send(WatchEvent::Put(object.get().into())).await,
        }
        let Some(resource_version) = resource_version_of(object.get()) else { return Ok(()) };
        let number = resource_version.parse().ok();
        cursor.resource_version = resource_version;
        if number > self.highest {
            (self.highest, self.confirmed) = (number, Instant::now());
        }
        if matches!(self.progress, Progress::Behind(latest) if number >= Some(latest)) {
            self.progress = Progress::CaughtUp;
            self.report_contact().await;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
