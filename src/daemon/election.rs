//! Whether this process may write, kept current by a task that contends for the Lease.

use std::sync::Arc;

use tokio::sync::{Notify, mpsc, watch};
use tokio::time::Instant;

use super::Message;
use crate::cluster::Api;
use crate::cluster::lease::Candidate;
use crate::config;
use crate::engine::Input;
use crate::serve::Component;
use crate::webhook::Relay;

#[derive(Clone)]
enum Election {
    /// There is none, so this process always leads.
    Disabled,
    Running {
        /// Until when we lead, or `None` while a rival does.
        until: watch::Receiver<Option<Instant>>,
        resignation: Arc<Notify>,
    },
}

#[derive(Clone)]
pub struct Leadership {
    election: Election,
    pub identity: String,
}

impl Leadership {
    pub(super) fn start(
        api: &Api,
        settings: &config::Leader,
        relay: Option<&Relay>,
        messages: mpsc::Sender<Message>,
    ) -> Self {
        let identity = std::env::var("POD_NAME").unwrap_or_else(|_| {
            let host =
                std::env::var("HOSTNAME").or_else(|_| std::fs::read_to_string("/etc/hostname")).unwrap_or_default();
            format!("{}-{}", host.trim(), std::process::id())
        });
        if !settings.enabled {
            return Self { election: Election::Disabled, identity };
        }
        let (sender, until) = watch::channel(None);
        let resignation = Arc::new(Notify::new());
        let mut candidate = Candidate::new(api.clone(), settings, identity.clone());
        candidate.own_reviews_url = relay.map(Relay::own_url);
        tokio::spawn(contend(candidate, sender, Arc::clone(&resignation), relay.cloned(), messages));
        Self { election: Election::Running { until, resignation }, identity }
    }

    /// When leadership lapses unless the Lease is renewed. `None` if we do not hold the Lease.
    pub fn expiry(&self) -> Option<Instant> {
        let Election::Running { until, .. } = &self.election else { return None };
        (*until.borrow()).filter(|until| Instant::now() < *until)
    }

    /// Reads the clock, so that a leader that is cut off stops in time without hearing from anyone.
    pub fn is_held(&self) -> bool {
        matches!(self.election, Election::Disabled) || self.expiry().is_some()
    }

    /// Releases the Lease, and waits until that is done.
    pub async fn resign(self) {
        if let Election::Running { mut until, resignation } = self.election {
            resignation.notify_one();
            while until.changed().await.is_ok() {}
        }
    }
}

async fn contend(
    mut candidate: Candidate,
    until: watch::Sender<Option<Instant>>,
    resignation: Arc<Notify>,
    relay: Option<Relay>,
    messages: mpsc::Sender<Message>,
) {
    let mut was_leading = None;
    loop {
        let mut period = candidate.period();
        match candidate.contend().await {
            Ok(deadline) => _ = until.send_replace(deadline),
            Err(error) => {
                period = period.max(error.retry_after());
                _ = messages.send(Message::Failed(Component::Lease, error)).await;
            }
        }
        relay.iter().for_each(|relay| relay.set_leader(candidate.rivals_reviews_url.as_deref()));
        let is_leading = until.borrow().is_some_and(|until| Instant::now() < until);
        if was_leading.replace(is_leading) != Some(is_leading) {
            tracing::info!("{}", if is_leading { "leading" } else { "standing by" });
            _ = messages.send(Message::Input(Input::Leading(is_leading))).await;
        }
        if tokio::time::timeout(period, resignation.notified()).await.is_ok() {
            break;
        }
    }
    until.send_replace(None);
    if let Err(error) = candidate.release().await {
        tracing::warn!("the Lease could not be released, so a standby waits for it to expire: {error}");
    }
}
