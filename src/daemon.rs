//! The daemon: one task owns the engine, and everything else reaches it through bounded channels.

mod clock;
mod config_file;
mod discovery;
mod election;
mod event_publisher;
mod evictor;
mod exporter;
mod failures;
mod history_writer;
mod intake;
mod pacer;
mod record_writer;
mod reload;
mod reverter;
mod status_publisher;

use std::borrow::Cow;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{mpsc, watch};
use tokio::time::Instant;

pub use clock::Clock;
pub use intake::Intake;
pub use reload::PolledFiles;

use self::election::Leadership;
use self::event_publisher::{EventPublisher, Queued};
use self::failures::Failures;
use self::history_writer::HistoryWriter;
use self::record_writer::{Finished, RecordWriter};
use self::reverter::Reverter;
use self::status_publisher::StatusPublisher;
use crate::cluster::kinds::Resolver;
use crate::cluster::{self, Api};
use crate::engine::{Engine, Input};
use crate::kinds::{Key, Kinds};
use crate::model::Source;
use crate::records::{RecordKind, WriteResult};
use crate::revert::{Outcome, RevertRequest};
use crate::serve::{self, Component, Metrics, RelayedReviews, Route, StateRequest};
use crate::sinks::{self, log::Log};
use crate::status::User;
use crate::watch::{WatchEvent, WatchId};
use crate::webhook::{self, Relay, Reviewed};

const MESSAGE_QUEUE: usize = 64;
/// How long the engine works on its backlog at a time, and how long waiting inputs then get.
const SLICE: Duration = Duration::from_millis(2);
/// How many objects it judges between looks at the clock.
const STEP: usize = 8;
/// How long a stop waits for reverts, records and Events, and then for each of the status, the Lease and the log.
/// The sum is below the ten seconds that Docker allows.
const DRAIN_DEADLINE: Duration = Duration::from_secs(7);
const LAST_STEP_DEADLINE: Duration = Duration::from_secs(1);

/// What tasks other than the watches tell the daemon.
enum Message {
    Input(Input),
    Reloaded(reload::Update),
    Discovered(Kinds),
    Reverted(Box<RevertRequest>, Outcome),
    Stored(RecordKind, Key, Result<WriteResult, cluster::Error>),
    Published(Box<Queued>, Result<(), cluster::Error>),
    StatusPublished(Option<User>, Result<(), cluster::Error>),
    HistoryStored(Box<history_writer::Batch>),
    Evicted(Result<evictor::Counts, cluster::Error>),
    DatabaseFailed,
    Failed(Component, cluster::Error),
}

/// What `driftwarden run` has set up.
pub struct Setup {
    pub api: Api,
    pub clock: Clock,
    pub engine: Engine,
    pub intake: Intake,
    pub metrics: Metrics,
    pub log: Log,
    pub listener: TcpListener,
    pub files: PolledFiles,
    pub resolver: Resolver,
}

struct Daemon {
    api: Api,
    clock: Clock,
    engine: Engine,
    metrics: Metrics,
    log: Log,
    leadership: Leadership,
    reverter: Reverter,
    record_writer: RecordWriter,
    events: EventPublisher,
    status: StatusPublisher,
    history: HistoryWriter,
    intake: Intake,
    reviews: mpsc::Receiver<Reviewed>,
    messages: mpsc::Sender<Message>,
    failures: Failures,
    /// Whether a revert to a manifest may follow. News of a drift sets it, and the next scan of the manifests corrects it.
    may_revert: watch::Sender<bool>,
    /// Set while the engine has work left, to the time until which inputs go first.
    backlog: Option<Instant>,
    was_ready: bool,
    /// Set by the first signal. Later ones neither shorten nor prolong the stop.
    stop_by: Option<Instant>,
}

/// Runs until SIGTERM or SIGINT.
pub async fn run(setup: Setup) -> anyhow::Result<()> {
    let Setup { api, clock, engine, intake, metrics, log, listener, files, resolver } = setup;
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (messages, mut message_queue) = mpsc::channel(MESSAGE_QUEUE);
    let (requests, mut request_queue) = mpsc::channel(serve::MAX_CONNECTIONS);
    tracing::info!(address = %listener.local_addr()?, version = env!("CARGO_PKG_VERSION"), "listening");
    let (reviewed, reviews) = mpsc::channel(webhook::QUEUE);
    let relay = engine.config().webhook.address().and(listener.local_addr().ok()).map(Relay::new);
    if let Some(relay) = &relay {
        webhook::start(&engine.config().webhook, &api, relay.clone(), reviewed.clone())?;
    }
    let take = Arc::new(move |review| _ = reviewed.try_send(Reviewed { review, question: None }));
    tokio::spawn(serve::serve(
        listener,
        requests,
        relay.as_ref().map(|it| RelayedReviews { path: it.own_path(), take }),
    ));
    let kinds = discovery::follow(resolver, engine.query().kinds().clone(), messages.clone());
    let may_revert = watch::Sender::new(false);
    let at_start = files.poll(kinds, may_revert.subscribe(), messages.clone())?;

    let leadership = Leadership::start(&api, &engine.config().leader, relay.as_ref(), messages.clone());
    let mut daemon = Daemon {
        reverter: Reverter::new(api.clone(), leadership.clone()),
        record_writer: RecordWriter::new(),
        events: EventPublisher::new(&api, &leadership.identity),
        status: StatusPublisher::new(&api, &leadership.identity, engine.config()),
        history: HistoryWriter::new(&api, engine.query(), &messages),
        failures: Failures::new(),
        backlog: None,
        was_ready: false,
        stop_by: None,
        api,
        clock,
        engine,
        metrics,
        log,
        leadership,
        intake,
        reviews,
        messages,
        may_revert,
    };
    daemon.log_doubts();
    at_start.into_iter().for_each(|update| daemon.on_message(Message::Reloaded(update)));

    let mut yielded = Instant::now();
    loop {
        let timer = daemon.act();
        if daemon.stop_by.is_some_and(|by| by <= Instant::now() || !daemon.is_writing()) {
            break;
        }
        // A full queue of Helm releases takes many slices to read.
        let has_used_its_slice = !daemon.intake.queue.is_empty() && yielded.elapsed() >= SLICE;
        if daemon.backlog.is_some() || has_used_its_slice {
            // The Lease, the probes and the watches are tasks on this thread, and run only when this one yields.
            tokio::task::yield_now().await;
            yielded = Instant::now();
        }
        // At a stop, the watch still tells what has become of a revert that gets no answer.
        let reads_watches = daemon.stop_by.is_none() || daemon.reverter.is_reverting();
        tokio::select! {
            biased;
            _ = terminate.recv() => daemon.begin_stop(),
            _ = interrupt.recv() => daemon.begin_stop(),
            Some(message) = message_queue.recv() => daemon.on_message(message),
            Some(first) = request_queue.recv() => {
                daemon.answer([first].into_iter().chain(std::iter::from_fn(|| request_queue.try_recv().ok())));
            }
            Some((id, event)) = daemon.intake.queue.recv(), if reads_watches => daemon.on_watch_event(id, event),
            Some(reviewed) = daemon.reviews.recv() => daemon.on_review(reviewed),
            () = std::future::ready(()), if daemon.backlog.is_some() => {}
            () = tokio::time::sleep_until(timer) => {}
        }
    }
    daemon.stop(message_queue).await;
    Ok(())
}

impl Daemon {
    fn begin_stop(&mut self) {
        if self.stop_by.is_none() {
            tracing::info!("stopping once the writes that are under way have ended");
            self.stop_by = Some(Instant::now() + DRAIN_DEADLINE);
        }
    }

    /// Writes that wait for a back-off do not count, since they would most likely fail again.
    fn is_writing(&self) -> bool {
        self.reverter.is_reverting()
            || self.events.is_publishing()
            || self.status.is_publishing()
            || self.history.is_writing()
            || self.record_writer.is_writing(&self.engine)
    }

    async fn stop(mut self, mut message_queue: mpsc::Receiver<Message>) {
        self.reverter.abandon();
        while self.reverter.is_reverting()
            && let Some(message) = message_queue.recv().await
        {
            self.on_message(message);
        }
        self.publish_journal();
        drop(message_queue);
        // In this order, or the withdrawal could replace what the next leader has published.
        if self.leadership.is_held() {
            _ = tokio::time::timeout(LAST_STEP_DEADLINE / 2, self.status.withdraw(self.clock.now())).await;
        }
        _ = tokio::time::timeout(LAST_STEP_DEADLINE, self.leadership.resign()).await;
        // Nobody scrapes the counters again, so this line has them.
        tracing::info!(
            events_dropped = self.events.dropped() + self.events.pending() as u64,
            records_dropped = self.engine.query().gauges(self.clock.now()).unsaved_records,
            log_lines_dropped = self.log.dropped(),
            "stopped"
        );
        self.log.drain(LAST_STEP_DEADLINE);
    }

    /// Starts whatever the engine wants done, and says when to ask again.
    fn act(&mut self) -> Instant {
        if let Some(step) = self.clock.correct(Timestamp::now, self.api.server_time()) {
            tracing::warn!("this machine's clock and the API server's have both moved by {step:#.0}; following them");
            self.engine.apply(Input::ClockStep(step), self.clock.now());
        }
        let (now, is_leading) = (self.clock.now(), self.leadership.is_held());
        self.engine.apply(Input::Leading(is_leading), now);
        self.work_off_backlog(now);
        self.publish_journal();
        while self.reverter.has_room() && self.stop_by.is_none() {
            let Some(request) = self.engine.next_revert(now) else { break };
            self.reverter.send(request, self.messages.clone());
        }
        self.publish_journal();
        self.intake.start_requested(&self.api, &mut self.engine);
        if !self.was_ready && self.engine.query().unreadiness().is_none() {
            self.was_ready = true;
            tracing::info!("ready: everything is listed and judged");
            self.status.on_change();
        }

        if !is_leading {
            self.events.drop_queued();
        }
        let event = self.events.publish(&self.messages);
        let may_publish = is_leading && self.stop_by.is_none();
        let status = if may_publish { self.status.publish(self.engine.query(), &self.messages, now) } else { None };
        self.history.set_leading(is_leading);
        let history = self.history.write(&self.api, &self.messages);
        let may_evict = may_publish && self.was_ready && self.engine.config().history.enabled;
        let eviction = if may_evict { self.history.evictor.evict(&self.api, &self.messages) } else { None };
        let record = self.record_writer.write(&mut self.engine, &self.api, &self.messages, now);
        let timer = self.engine.next_timer(now).map(|at| at.duration_since(now).try_into().unwrap_or_default());
        let timer = Instant::now() + timer.unwrap_or(Duration::MAX).min(Duration::from_secs(30));
        [event, status, history, eviction, record, self.leadership.expiry(), self.stop_by]
            .into_iter()
            .flatten()
            .fold(timer, Instant::min)
    }

    /// Gives the engine one slice of time, unless it has just had one and inputs are waiting.
    fn work_off_backlog(&mut self, now: Timestamp) {
        let started = Instant::now();
        if self.backlog.is_some_and(|until| started < until) && !self.intake.queue.is_empty() {
            return;
        }
        self.backlog = None;
        while self.engine.step(STEP, now) {
            if started.elapsed() >= SLICE {
                self.backlog = Some(Instant::now() + SLICE);
                return;
            }
        }
    }

    fn log_doubts(&self) {
        for doubt in self.engine.config().doubts(&self.engine.query().audited_kinds()) {
            tracing::warn!("{doubt}");
        }
    }

    fn publish_journal(&mut self) {
        for entry in self.engine.take_journal() {
            let config = self.engine.config();
            if entry.findings.iter().any(|finding| finding.source == Source::Manifest) {
                self.may_revert.send_replace(true);
            }
            let public = if config.audit.show_free_text { Cow::Borrowed(&entry) } else { entry.without_free_text() };
            sinks::log::write(&public, &config.cluster);
            self.metrics.count(&public);
            self.history.push(&entry, &public, &mut self.engine);
            if let Some(event) = sinks::events::event(&public) {
                self.events.push(event);
            }
        }
    }

    fn on_review(&mut self, Reviewed { review, question }: Reviewed) {
        let now = self.clock.now();
        if let Some((proposal, answer)) = question.filter(|(_, answer)| !answer.is_closed()) {
            _ = answer.send(self.engine.query().forecast(&review, proposal, now));
        }
        self.engine.apply(Input::Review(review), now);
    }

    fn on_watch_event(&mut self, id: WatchId, event: WatchEvent) {
        // This event's review may be waiting. Events go first, so only one review's question is answered for each.
        for position in 0..self.reviews.len() {
            let Ok(Reviewed { review, question }) = self.reviews.try_recv() else { break };
            self.on_review(Reviewed { review, question: question.filter(|_| position == 0) });
        }
        self.failures.on_watch_event(&id, &event, &self.metrics);
        self.engine.apply(Input::Watch(id, event), self.clock.now());
        if let Some(rewind) = self.engine.rewind() {
            self.failures.on_rewind(rewind, &self.metrics);
            self.engine.restart(self.clock.now());
            self.intake = Intake::open(&self.api, &mut self.engine);
            self.was_ready = false;
        }
    }

    fn on_message(&mut self, message: Message) {
        let now = self.clock.now();
        match message {
            Message::Input(input) => self.engine.apply(input, now),
            Message::Reloaded(update) => {
                let is_config = matches!(update, reload::Update::Config(_));
                update.into_inputs(&mut self.metrics, now).into_iter().for_each(|input| self.engine.apply(input, now));
                if is_config {
                    self.status.on_config(self.engine.config());
                    self.log_doubts();
                } else {
                    self.may_revert.send_replace(self.engine.query().may_revert_to_a_manifest());
                }
            }
            Message::Discovered(kinds) => {
                self.engine.apply(Input::Kinds(kinds), now);
                self.intake.stop_ended(&self.engine);
                self.history.on_kinds(self.engine.query());
                self.status.on_change();
            }
            Message::Reverted(request, outcome) => {
                self.reverter.finish();
                self.engine.apply(Input::Reverted(request, outcome), now);
            }
            Message::Stored(kind, key, result) => match self.record_writer.finish(kind, key, result, &self.messages) {
                Finished::Stored(input) => self.engine.apply(input, now),
                Finished::Failed(error) => self.failures.on_error(Component::Record, &error, &self.metrics),
                Finished::LostRace => {}
            },
            Message::Published(queued, result) => {
                if let Some(error) = self.events.finish(*queued, result) {
                    self.failures.on_error(Component::Event, &error, &self.metrics);
                }
            }
            Message::StatusPublished(user, result) => self.status.finish(user, result),
            Message::HistoryStored(batch) => {
                if let Some(error) = self.history.finish(*batch, &mut self.engine) {
                    self.failures.on_history_error(&error, &self.metrics);
                }
            }
            Message::Evicted(result) => {
                if let Some(error) = self.history.evictor.finish(result) {
                    self.failures.on_history_error(&error, &self.metrics);
                }
            }
            Message::DatabaseFailed => self.metrics.count_error(Component::Database),
            Message::Failed(component, error) => self.failures.on_error(component, &error, &self.metrics),
        }
    }

    /// Scrapes that have waited together share one text, so a probe never waits for more than one to be made.
    fn answer(&self, requests: impl Iterator<Item = StateRequest>) {
        let mut scrape = None;
        for StateRequest { route, answer } in requests {
            let ok = Ok(Bytes::from("ok\n"));
            _ = answer.send(match route {
                Route::Health => ok,
                Route::Readiness => self.engine.query().unreadiness().map_or(ok, |why| Err(format!("{why}\n"))),
                Route::Metrics => scrape.get_or_insert_with(|| self.scrape()).clone(),
            });
        }
    }

    fn scrape(&self) -> Result<Bytes, String> {
        self.metrics.set_dropped(self.events.dropped(), self.history.dropped(), self.log.dropped());
        self.metrics.render(&self.engine.query().gauges(self.clock.now())).map(Bytes::from)
    }
}
