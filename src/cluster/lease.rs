//! Leader election on a Lease.
//!
//! It is our own because kube has none, and kube-lease-manager goes on leading while its requests fail. Every update
//! is conditional on the resourceVersion, and every expiry is timed on this process's monotonic clock, so the clocks
//! of two hosts are never compared.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::{Lease, LeaseSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::core::{ObjectMeta, Request};
use tokio::time::Instant;

use super::api::{Api, within};
use super::collection;
use super::error::Error;
use crate::config;

/// Where the holder takes the reviews that a standby has received.
const REVIEWS_URL: &str = "driftwarden.io/reviews-url";

/// One process's part in the election.
pub struct Candidate {
    api: Api,
    leases: Request,
    name: String,
    identity: String,
    duration: Duration,
    /// The Lease as we last wrote it, while we hold it.
    held: Option<Lease>,
    /// A rival's latest renewal, and when we first saw it.
    observed: Option<(LeaseSpec, Instant)>,
    pub own_reviews_url: Option<String>,
    /// That of the rival who holds the Lease.
    pub rivals_reviews_url: Option<String>,
}

impl Candidate {
    pub fn new(api: Api, settings: &config::Leader, identity: String) -> Self {
        let leases = collection::leases(settings.namespace_or(api.default_namespace()));
        let (name, duration) = (settings.name.clone(), settings.lease_duration.to_std());
        Self {
            api,
            leases,
            name,
            identity,
            duration,
            held: None,
            observed: None,
            own_reviews_url: None,
            rivals_reviews_url: None,
        }
    }

    /// How often to call [`contend`](Self::contend).
    pub fn period(&self) -> Duration {
        self.duration / 5
    }

    /// Renews or acquires the Lease, and returns until when we may write, which is well before a rival may.
    /// `None` means that a rival holds it.
    pub async fn contend(&mut self) -> Result<Option<Instant>, Error> {
        let started = Instant::now();
        let is_ours = within(self.duration / 3, self.acquire_or_renew()).await?;
        Ok(is_ours.then(|| started + self.duration * 2 / 3))
    }

    async fn acquire_or_renew(&mut self) -> Result<bool, Error> {
        let current = match self.held.take() {
            Some(lease) => Ok(lease),
            None => self.api.get::<Lease>(&self.leases, &self.name).await,
        };
        let written = match current {
            Ok(lease) if self.observe_rival(&lease) => return Ok(false),
            Ok(lease) => self.api.replace(&self.leases, &self.name, &self.claimed(lease)).await,
            Err(error) if error.is_not_found() => {
                let metadata = ObjectMeta { name: Some(self.name.clone()), ..ObjectMeta::default() };
                self.api.create(&self.leases, &self.claimed(Lease { metadata, spec: None })).await
            }
            Err(error) => return Err(error),
        };
        match written {
            Ok(lease) => {
                (self.held, self.rivals_reviews_url) = (Some(lease), None);
                Ok(true)
            }
            Err(error) if error.is_conflict() => Ok(false),
            Err(error) => Err(error),
        }
    }

    /// `lease`, renewed just now in our name.
    fn claimed(&self, mut lease: Lease) -> Lease {
        let now = MicroTime(Timestamp::now());
        match &self.own_reviews_url {
            Some(url) => lease.metadata.annotations.get_or_insert_default().insert(REVIEWS_URL.to_owned(), url.clone()),
            None => lease.metadata.annotations.as_mut().and_then(|annotations| annotations.remove(REVIEWS_URL)),
        };
        let spec = lease.spec.get_or_insert_default();
        if spec.holder_identity.as_ref() != Some(&self.identity) {
            spec.holder_identity = Some(self.identity.clone());
            spec.acquire_time = Some(now.clone());
            spec.lease_transitions = Some(spec.lease_transitions.map_or(0, |count| count.saturating_add(1)));
        }
        spec.renew_time = Some(now);
        spec.lease_duration_seconds = Some(self.duration.as_millis().div_ceil(1000).try_into().unwrap_or(i32::MAX));
        lease
    }

    /// Notes a rival's renewal, and returns whether a rival holds the Lease and has renewed it within its duration.
    fn observe_rival(&mut self, lease: &Lease) -> bool {
        let Some(spec) = &lease.spec else { return false };
        if spec.holder_identity.as_ref().is_none_or(|holder| holder.is_empty() || *holder == self.identity) {
            return false;
        }
        self.rivals_reviews_url = lease.metadata.annotations.as_ref().and_then(|all| all.get(REVIEWS_URL).cloned());
        self.observed.take_if(|(seen, _)| seen != spec);
        let (_, since) = self.observed.get_or_insert_with(|| (spec.clone(), Instant::now()));
        let seconds = spec.lease_duration_seconds.and_then(|seconds| u64::try_from(seconds).ok());
        since.elapsed() < seconds.map_or(self.duration, Duration::from_secs)
    }

    /// Lets a standby take over at once.
    pub async fn release(self) -> Result<(), Error> {
        let Some(mut lease) = self.held else { return Ok(()) };
        lease.spec.get_or_insert_default().holder_identity = None;
        self.api.replace::<Lease>(&self.leases, &self.name, &lease).await.map(drop)
    }
}

#[cfg(test)]
mod tests;
