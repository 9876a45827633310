//! Finds out from the watch whether a revert was stored although its answer never came.

use std::collections::BTreeMap;

use crate::kinds::Key;
use crate::model::Object;
use crate::revert::{Outcome, RevertRequest};

struct Sent {
    request: RevertRequest,
    is_in_flight: bool,
    /// It was sent once and got no answer. A retry is for the same version, so at most one of them is stored.
    is_unanswered: bool,
    /// The first version after the one that it was sent for.
    next_version: Option<Box<Object>>,
}

impl Sent {
    fn outcome(&mut self) -> Option<Outcome> {
        let stored = self.next_version.take().filter(|object| self.request.has_produced(object))?;
        let resource_version = stored.resource_version();
        Some(Outcome::Written(stored, resource_version))
    }
}

/// Holds each revert from when it is sent until its fate is known.
#[derive(Default)]
pub struct Unanswered(BTreeMap<Key, Box<Sent>>);

impl Unanswered {
    pub fn on_sent(&mut self, request: &RevertRequest) {
        if request.plan.is_some() {
            let is_unanswered = self.0.contains_key(&request.key);
            let sent = Sent { request: request.clone(), is_in_flight: true, is_unanswered, next_version: None };
            self.0.insert(request.key.clone(), Box::new(sent));
        }
    }

    /// Returns `outcome`, or what the watch has shown in its place.
    pub fn on_answer(&mut self, key: &Key, outcome: Outcome) -> Outcome {
        let Some(mut sent) = self.0.remove(key) else { return outcome };
        sent.is_unanswered |= matches!(outcome, Outcome::Unanswered(..));
        if !sent.is_unanswered || matches!(outcome, Outcome::Written(..)) {
            return outcome;
        }
        if sent.next_version.is_some() {
            return sent.outcome().unwrap_or(outcome);
        }
        sent.is_in_flight = false;
        self.0.insert(key.clone(), sent);
        outcome
    }

    /// Returns a revert that has been reported as unanswered, if `object` shows that it was stored.
    pub fn on_version(&mut self, key: &Key, object: &Object) -> Option<(RevertRequest, Outcome)> {
        let sent = self.0.get_mut(key).filter(|sent| sent.request.resource_version() != object.resource_version())?;
        sent.next_version.get_or_insert_with(|| Box::new(object.clone()));
        if sent.is_in_flight {
            return None;
        }
        let mut sent = self.0.remove(key)?;
        sent.outcome().map(|outcome| (sent.request, outcome))
    }

    pub fn forget(&mut self, key: &Key) {
        self.0.remove(key);
    }
}
