//! Sends the engine's requests to the simulated server: the preconditions, the plan, and then the hand-back.

use serde::Deserialize;
use serde_json::Value;

use super::Simulation;
use crate::compare::Snapshot;
use crate::engine::tests::clients;
use crate::engine::tests::server::{Conflict, Resource, version_of};
use crate::fixtures::SERVICE;
use crate::intent::helm::Revision;
use crate::model::{MANAGER, Metadata, Object, OwnerVersion};
use crate::revert::{Outcome, Precondition, RevertRequest, Verb, handback};

/// A write that the engine has asked for.
pub struct Request(pub(super) RevertRequest);

impl Request {
    pub fn name(&self) -> &str {
        &self.0.key.name
    }

    /// Whether it restores anything, and does not only hand fields back.
    pub fn is_revert(&self) -> bool {
        self.0.plan.is_some()
    }
}

/// How a request ended, which the engine has yet to hear.
pub struct Response(pub(super) RevertRequest, pub(super) Outcome);

impl Response {
    pub fn unreachable(request: Request) -> Self {
        Self(request.0, Outcome::Unreachable("429".to_owned(), Default::default()))
    }

    /// The same request with its answer lost.
    pub fn lost(self) -> Self {
        Self(self.0, Outcome::Unanswered("silence".to_owned(), Default::default()))
    }

    pub fn superseded(request: Request) -> Self {
        Self(request.0, Outcome::Superseded("its owner"))
    }

    pub fn name(&self) -> &str {
        &self.0.key.name
    }

    pub fn has_reverted(&self) -> bool {
        self.0.plan.is_some() && matches!(self.1, Outcome::Written(..))
    }
}

fn decode<T: serde::de::DeserializeOwned>(value: &Value) -> T {
    serde_json::from_str(&value.to_string()).unwrap()
}

impl Simulation {
    /// Sends a request as the daemon's writer does. After a revert, the hand-back is sent only if `hands_back`.
    pub fn send(&mut self, Request(request): Request, hands_back: bool) -> Response {
        let outcome = match self.write(&request) {
            Ok(result) => {
                let mut version = version_of(&result);
                let patch = handback::patch(&Snapshot::new(SERVICE, decode(&result)), &request.previous_owners);
                if let Some(patch) = patch.filter(|_| hands_back || request.plan.is_none()) {
                    version = version_of(&self.server.patch(&request.key.name, MANAGER, &patch).unwrap());
                }
                Outcome::Written(Box::new(decode::<Object>(&result)), Some(version))
            }
            Err(Conflict) => Outcome::Superseded("the object"),
        };
        let response = Response(request, outcome);
        self.reverts += usize::from(response.has_reverted());
        response
    }

    fn write(&mut self, request: &RevertRequest) -> Result<Value, Conflict> {
        let name = &request.key.name;
        match &request.plan {
            _ if !self.is_leading => Err(Conflict),
            None => self.server.service(name).cloned().ok_or(Conflict),
            Some(_) if !request.preconditions.iter().all(|precondition| self.holds(precondition)) => Err(Conflict),
            Some(plan) if plan.verb == Verb::Create => self.server.create(name, MANAGER, &plan.body),
            Some(plan) => self.server.patch(name, MANAGER, &plan.body),
        }
    }

    fn holds(&self, precondition: &Precondition) -> bool {
        match precondition {
            Precondition::Related(reference, expected) => {
                let owner = self.server.get(Resource::Owners, &reference.name);
                owner.map(|owner| OwnerVersion::deserialize(&owner["metadata"]).unwrap()) == *expected
            }
            Precondition::Release(standing) => {
                let secrets = self.server.list(Resource::Secrets).map(|secret| decode::<Metadata>(&secret["metadata"]));
                let labels =
                    secrets.filter_map(|secret| Revision::label(&secret)).filter(|(id, ..)| *id == standing.id);
                let mut revisions: Vec<_> = labels.map(|(_, number, status)| (number, status)).collect();
                revisions.sort_unstable();
                revisions == standing.revisions
            }
            // The simulated server has no ConfigMaps.
            Precondition::NotListedAsPaused(..) => true,
            Precondition::Namespace(name, label, _) => {
                let namespace = self.server.get(Resource::Namespaces, name).unwrap();
                clients::mode_of(namespace) == label.as_deref() && !clients::is_paused(namespace, self.server.now())
            }
        }
    }
}
