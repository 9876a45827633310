//! Whether this process may write, kept current by a task that contends for the Lease.

use std::sync::Arc;

use tokio::sync::{Notify, mpsc, watch};
use tokio::time::Instant;

use super::Report;
use crate::cluster::Api;
use crate::cluster::lease::Lease;
use crate::config;
use crate::engine::Input;
use crate::serve::Component;

#[derive(Clone)]
pub struct Leadership {
    /// Until when we lead. Nothing if there is no election, so that we always do.
    until: Option<watch::Receiver<Option<Instant>>>,
    resignation: Arc<Notify>,
    pub identity: String,
}

impl Leadership {
    pub(super) fn start(api: &Api, settings: &config::Leader, reports: mpsc::Sender<Report>) -> Self {
        let identity = std::env::var("POD_NAME").unwrap_or_else(|_| {
            let host =
                std::env::var("HOSTNAME").or_else(|_| std::fs::read_to_string("/etc/hostname")).unwrap_or_default();
            format!("{}-{}", host.trim(), std::process::id())
        });
        let resignation = Arc::new(Notify::new());
        let until = settings.enabled.then(|| {
            let (sender, receiver) = watch::channel(None);
            let lease = Lease::new(api.clone(), settings, identity.clone());
            tokio::spawn(contend(lease, sender, Arc::clone(&resignation), reports));
            receiver
        });
        Self { until, resignation, identity }
    }

    /// When leadership lapses unless the Lease is renewed.
    pub fn expiry(&self) -> Option<Instant> {
        (*self.until.as_ref()?.borrow()).filter(|until| Instant::now() < *until)
    }

    /// Reads the clock, so that a leader that is cut off stops in time without hearing from anyone.
    pub fn is_held(&self) -> bool {
        self.until.is_none() || self.expiry().is_some()
    }

    pub async fn resign(self) {
        self.resignation.notify_one();
        if let Some(mut until) = self.until {
            while until.changed().await.is_ok() {}
        }
    }
}

async fn contend(
    mut lease: Lease,
    until: watch::Sender<Option<Instant>>,
    resignation: Arc<Notify>,
    reports: mpsc::Sender<Report>,
) {
    let mut was_leading = None;
    loop {
        match lease.contend().await {
            Ok(deadline) => _ = until.send_replace(deadline),
            Err(error) => _ = reports.send(Report::Failed(Component::Lease, error)).await,
        }
        let is_leading = until.borrow().is_some_and(|until| Instant::now() < until);
        if was_leading.replace(is_leading) != Some(is_leading) {
            tracing::info!("{}", if is_leading { "leading" } else { "standing by" });
            _ = reports.send(Report::Input(Input::Leading(is_leading))).await;
        }
        if tokio::time::timeout(lease.period(), resignation.notified()).await.is_ok() {
            break;
        }
    }
    until.send_replace(None);
    if let Err(error) = lease.release().await {
        tracing::warn!("the Lease could not be released, so a standby waits for it to expire: {error}");
    }
}
