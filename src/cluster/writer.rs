//! Sends the reverts of audited objects, and never deletes one.

use kube::core::Status;
use kube::core::params::PatchParams;
use kube::core::response::reason;

use super::api::Api;
use super::error::Error;
use super::{backoff, collection, preconditions};
use crate::compare::Snapshot;
use crate::kinds::Key;
use crate::model::{MANAGER, Object};
use crate::revert::handback::{self, PreviousOwners, Transfer};
use crate::revert::{Outcome, Plan, RevertRequest, Verb};

/// How often a hand-back is sent while other writes keep coming first.
const HAND_BACK_ATTEMPTS: u32 = 3;

/// Says whether this process may still write. It is asked right before each write.
pub type MayWrite<'a> = &'a (dyn Fn() -> bool + Sync);

/// Checks the preconditions, sends the revert, and hands its fields back to their previous managers.
pub async fn carry_out(api: &Api, request: &RevertRequest, may_write: MayWrite<'_>) -> Outcome {
    let mut outcome = restore(api, request, may_write).await;
    finish(api, request, &mut outcome, may_write).await;
    outcome
}

/// The part of [`carry_out`] that decides its outcome.
pub async fn restore(api: &Api, request: &RevertRequest, may_write: MayWrite<'_>) -> Outcome {
    let told = |error: Error| if request.hides_free_text { error.without_quotations() } else { error };
    let Some(plan) = &request.plan else {
        return only_hand_back(api, request, may_write).await.map_err(told).unwrap_or_else(failed);
    };
    let checks =
        request.preconditions.iter().map(|precondition| preconditions::is_met(api, precondition, request.issued));
    match futures::future::try_join_all(checks).await.map(|results| results.iter().position(|is_met| !is_met)) {
        Ok(None) => {}
        Ok(Some(index)) => return Outcome::Superseded(request.preconditions[index].subject()),
        Err(error) => return failed(error),
    }
    match send(api, &request.key, plan, may_write).await.map_err(told) {
        Ok(Some(object)) => {
            let resource_version = object.resource_version();
            Outcome::Written(Box::new(object), resource_version)
        }
        Ok(None) => Outcome::Superseded("the leader"),
        Err(error) if error.is_inconclusive() => Outcome::Unanswered(error.to_string(), error.retry_after()),
        Err(error) => failed(error),
    }
}

/// Hands back the fields of a revert that was written.
pub async fn finish(api: &Api, request: &RevertRequest, outcome: &mut Outcome, may_write: MayWrite<'_>) {
    // The revert stands even if this fails. The engine then sees our managedFields entry and asks again.
    if let (Some(_), Outcome::Written(object, resource_version)) = (&request.plan, outcome)
        && let Ok(later) =
            hand_back(api, &request.key, &request.previous_owners, Object::clone(object), may_write).await
    {
        *resource_version = later;
    }
}

async fn only_hand_back(api: &Api, request: &RevertRequest, may_write: MayWrite<'_>) -> Result<Outcome, Error> {
    let object: Object = api.get(&collection::of(&request.key), &request.key.name).await?;
    let resource_version = hand_back(api, &request.key, &request.previous_owners, object.clone(), may_write).await?;
    Ok(Outcome::Written(Box::new(object), resource_version))
}

fn failed(error: Error) -> Outcome {
    if error.is_not_found() || error.is_conflict() {
        return Outcome::Superseded("the object");
    }
    if error.is_transient() {
        return Outcome::Unreachable(error.to_string(), error.retry_after());
    }
    Outcome::Refused(match error.missing_right() {
        Some(right) => format!("{error}. Grant {right} there, or leave revert mode"),
        None => error.to_string(),
    })
}

/// Returns the object as written, or `None` if this process may no longer write.
async fn send(api: &Api, key: &Key, plan: &Plan, may_write: MayWrite<'_>) -> Result<Option<Object>, Error> {
    let collection = collection::of(key);
    let mut delays = backoff::allocation();
    let mut plan = plan.clone();
    while may_write() {
        let written = match plan.verb {
            Verb::Patch => api.patch(&collection, &key.name, MANAGER, &plan.body).await,
            Verb::Create => api.create(&collection, &plan.body).await,
        };
        match written {
            // The server frees an address or a port just after it reports the change, so "taken" may not last.
            Err(error) if error.is_allocation_failure() => match delays.next() {
                Some(delay) => tokio::time::sleep(delay).await,
                None => plan = plan.without_allocation(error.invalid_field()).ok_or(error)?,
            },
            Err(error) if error.forbids_blocking_owner() => plan = plan.without_blocking_owners().ok_or(error)?,
            other => return other.map(Some),
        }
    }
    Ok(None)
}

/// Returns the object's resourceVersion afterwards.
pub(super) async fn hand_back(
    api: &Api,
    key: &Key,
    previous_owners: &PreviousOwners,
    mut object: Object,
    may_write: MayWrite<'_>,
) -> Result<Option<u64>, Error> {
    let mut attempts = 0;
    loop {
        attempts += 1;
        object = match try_hand_back(api, key, previous_owners, Snapshot::new(key.kind, object), may_write).await {
            Err(error) if error.is_conflict() && attempts < HAND_BACK_ATTEMPTS => {
                api.get(&collection::of(key), &key.name).await?
            }
            other => return other.map(|object| object.resource_version()),
        };
    }
}

async fn try_hand_back(
    api: &Api,
    key: &Key,
    previous_owners: &PreviousOwners,
    live: Snapshot,
    may_write: MayWrite<'_>,
) -> Result<Object, Error> {
    let collection = collection::of(key);
    let patch_as = async |manager: &str, live: Snapshot| match handback::patch(&live, previous_owners) {
        Some(patch) if may_write() => api.patch::<Object>(&collection, &key.name, manager, &patch).await,
        _ => Ok(live.object),
    };
    let live = Snapshot::new(key.kind, patch_as(MANAGER, live).await?);
    let result = match Transfer::of(&live, previous_owners) {
        Some(transfer) => match apply_as(api, key, &transfer, &live.object, may_write).await? {
            Some(result) => result,
            None => patch_as(&transfer.manager, live).await?,
        },
        None => live.object,
    };
    if handback::is_owed(&result) && may_write() {
        let refusal = Status::failure("the server kept our entry in managedFields", reason::INVALID);
        return Err(refusal.with_code(422).into());
    }
    Ok(result)
}

/// Makes a transfer by server-side apply. `None` if it has none, or if a dry run shows that it would change a value.
async fn apply_as(
    api: &Api,
    key: &Key,
    Transfer { manager, configuration }: &Transfer,
    live: &Object,
    may_write: MayWrite<'_>,
) -> Result<Option<Object>, Error> {
    let Some(configuration) = configuration else { return Ok(None) };
    let (collection, params) = (collection::of(key), PatchParams::apply(manager).force());
    let trial: Object = api.apply(&collection, &key.name, &params.clone().dry_run(), configuration).await?;
    if !Transfer::is_harmless(live, &trial) || !may_write() {
        return Ok(None);
    }
    api.apply(&collection, &key.name, &params, configuration).await.map(Some)
}
