//! Keeps the daemon's `Daemon` object current while this process leads.
//!
//! The daemon's own loop starts each renewal, so one that hangs does not look alive.

use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::mpsc;
use tokio::time::Instant;

use super::Message;
use crate::cluster::{self, Api, Error};
use crate::config::Config;
use crate::engine::Query;
use crate::model::duration;
use crate::status::{self, Coverage, DaemonStatus, User};
use crate::watch::{Health, Topic};

/// The daemon's clock and a command's may each be two seconds off the server's.
const CLOCK_TOLERANCE: duration::Duration = duration::Duration::seconds(4);
/// How long until the next attempt while the CRD or the right is missing.
const WHILE_REFUSED: Duration = Duration::from_secs(30);
/// A server before Kubernetes 1.28 cannot say who we are, and is not asked for ever.
const MAX_QUESTIONS: u32 = 10;

enum Progress {
    Due(Instant),
    /// `is_outdated` says that something has changed since the request was made.
    Sending {
        is_outdated: bool,
    },
}

pub struct StatusPublisher {
    api: Api,
    name: String,
    /// What was last sent, or what is known before that.
    status: DaemonStatus,
    progress: Progress,
    period: Duration,
    /// The status code of the failure that goes on, which has been logged.
    failure: Option<Option<u16>>,
    /// How often the server has been asked who we are.
    questions: u32,
}

impl StatusPublisher {
    pub fn new(api: &Api, identity: &str, config: &Config) -> Self {
        let status = DaemonStatus {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            leader: identity.to_owned(),
            namespace: config.leader.namespace_or(api.default_namespace()).to_owned(),
            namespaces: config.watch.namespaces.clone(),
            ..DaemonStatus::default()
        };
        let (name, period) = (status::name(config, api.default_namespace()), config.leader.lease_duration.to_std() / 3);
        let mut publisher = Self {
            api: api.clone(),
            name,
            status,
            progress: Progress::Due(Instant::now()),
            period,
            failure: None,
            questions: 0,
        };
        publisher.on_config(config);
        publisher
    }

    pub fn on_config(&mut self, config: &Config) {
        self.status.settings = status::pack(config);
        if self.status.settings.is_none() {
            tracing::warn!("the settings are too large to be published, so the commands need --config");
        }
        self.on_change();
    }

    /// Brings the next renewal forward.
    pub fn on_change(&mut self) {
        self.progress = match self.progress {
            Progress::Due(_) => Progress::Due(Instant::now()),
            Progress::Sending { .. } => Progress::Sending { is_outdated: true },
        };
    }

    pub fn is_publishing(&self) -> bool {
        matches!(self.progress, Progress::Sending { .. })
    }

    /// Starts a renewal if one is due, and otherwise says when that will be.
    pub fn publish(&mut self, query: Query<'_>, messages: &mpsc::Sender<Message>, now: Timestamp) -> Option<Instant> {
        match self.progress {
            _ if !query.config().publish_status => return None,
            Progress::Sending { .. } => return None,
            Progress::Due(at) if Instant::now() < at => return Some(at),
            Progress::Due(_) => self.progress = Progress::Sending { is_outdated: false },
        }
        self.status.kinds = query.audited_kinds().iter().map(ToString::to_string).collect();
        self.status.renew_time = now;
        self.status.expire_time = CLOCK_TOLERANCE.after(query.config().leader.lease_duration.after(now));
        (self.status.unready, self.status.coverage) = (query.unreadiness(), coverage(query, now));
        let (api, name, mut status, messages) =
            (self.api.clone(), self.name.clone(), self.status.clone(), messages.clone());
        let asks_for_user = status.user.is_none() && self.questions < MAX_QUESTIONS;
        self.questions += u32::from(asks_for_user && self.failure.is_none());
        tokio::spawn(async move {
            if asks_for_user {
                status.user = cluster::status::own_user(&api).await.ok();
            }
            let result = cluster::status::publish(&api, &name, &status).await;
            _ = messages.send(Message::StatusPublished(status.user, result)).await;
        });
        None
    }

    pub fn finish(&mut self, user: Option<User>, result: Result<(), Error>) {
        self.status.user = user;
        let wait = match &result {
            Err(error) if error.is_transient() => self.period.max(error.retry_after()),
            Err(_) => WHILE_REFUSED,
            Ok(()) if matches!(self.progress, Progress::Sending { is_outdated: true }) => Duration::ZERO,
            Ok(()) => self.period,
        };
        self.progress = Progress::Due(Instant::now() + wait);
        let earlier = std::mem::replace(&mut self.failure, result.as_ref().err().map(Error::code));
        if let Err(error) = result
            && earlier != self.failure
        {
            let advice = if error.is_not_found() { "; run `driftwarden crds | kubectl apply -f -`" } else { "" };
            tracing::warn!(
                "cannot publish the Daemon {}, so `driftwarden status` and the other commands do not know of it: {error}{advice}",
                self.name
            );
        }
    }

    /// Says that this process no longer leads.
    pub async fn withdraw(mut self, now: Timestamp) {
        if self.failure.is_none() && self.status.is_leading(now) {
            (self.status.renew_time, self.status.expire_time) = (now, Timestamp::UNIX_EPOCH);
            // If this fails, the object expires by itself.
            _ = cluster::status::publish(&self.api, &self.name, &self.status).await;
        }
    }
}

fn coverage(query: Query<'_>, now: Timestamp) -> Coverage {
    let gauges = query.gauges(now);
    let mut coverage =
        Coverage { drifted: gauges.drifts.len(), unknown: gauges.unknown.values().sum(), ..Coverage::default() };
    for ((_, _, source), count) in gauges.objects {
        match source {
            Some(source) => *coverage.sources.entry(source.to_string()).or_default() += count,
            None => coverage.unmanaged += count,
        }
    }
    for (id, health) in query.unseen() {
        // The operator of a built-in profile need not be installed.
        if !matches!((&id.topic, health), (Topic::Related(_), Health::NotServed) | (_, Health::Starting)) {
            // By its resource, a ConfigMap would pass for the list of pauses.
            let what = match id.topic {
                Topic::Objects(kind) if kind.is_discovered() => kind.to_string(),
                _ => id.topic.to_string(),
            };
            coverage.unseen.insert(what, health.to_string());
        }
    }
    coverage.unseen.extend(query.kinds().unresolved.clone());
    coverage
}
