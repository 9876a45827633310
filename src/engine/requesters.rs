//! What a confirmed review adds to a judgement. It can show a write to be a deploy, and so hold a revert, but no more.

use super::compare::Comparison;
use super::context::{Case, Context};
use super::objects::{Deployer, ObjectState};
use crate::compare::Snapshot;
use crate::intent::Baseline;
use crate::managers::{Classifier, WriteKind, Writer};
use crate::model::ManagedFieldsEntry;
use crate::review::Verb;

/// Kubernetes' own users, ServiceAccounts among them, start with `system:`. So does the administrator of k3s and OpenShift.
pub fn is_person(user: &str) -> bool {
    !user.starts_with("system:") || user == "system:admin"
}

/// The entry of the deployer whose request this was, although `managedFields` may show no trace of it.
pub fn deployers_entry<'a>(
    Context { view, .. }: Context<'_>,
    state: &ObjectState,
    live: &'a Snapshot,
) -> Option<&'a ManagedFieldsEntry> {
    let requester = state.versions.requester().filter(|requester| requester.verb != Verb::Create)?;
    let (known, roles) = (state.conclusion(), view.roles());
    let baseline = known.baseline.as_deref().cloned().or_else(|| Baseline::at_first_sight(live, roles, view.watched()));
    let classifier = Classifier { roles, authors: baseline.as_ref().map(Baseline::authors), operators: &[], live };
    let deploys = live.object.writers().filter(|entry| classifier.kind_of(entry) == WriteKind::Deploy);
    let learned = known.deployer.as_ref().filter(|it| requester.users.contains(&it.user));
    let is_listed = requester.users.iter().any(|user| view.config().webhook.is_deployer(user));
    let is_theirs = |entry: &&ManagedFieldsEntry| {
        requester.managers.iter().any(|manager| match manager {
            Some(manager) => *manager == entry.manager,
            None => is_listed || learned.is_some_and(|it| it.manager == entry.manager),
        })
    };
    deploys.filter(is_theirs).max_by_key(|entry| entry.time)
}

/// The deployer who has deleted the object.
pub fn deleter(Case { context, state, live, .. }: Case<'_>, comparison: &Comparison) -> Option<Writer> {
    state.versions.requester().filter(|requester| requester.verb == Verb::Delete)?;
    let writer = comparison.classifier(context.view, live).writer(deployers_entry(context, state, live)?);
    Some(Writer { is_author: true, ..writer })
}

/// Who has made the change being judged, if that was a deploy.
pub fn deployer(case @ Case { context, live, change, .. }: Case<'_>, comparison: &Comparison) -> Option<Deployer> {
    let [user] = <[String; 1]>::try_from(Vec::from_iter(case.provenance().users)).ok()?;
    let writers = change.map_or_else(|| live.object.writers().collect(), |(change, _)| change.writers.clone());
    let entry = writers
        .into_iter()
        .find(|entry| comparison.classifier(context.view, live).kind_of(entry) == WriteKind::Deploy)?;
    // A person who deploys with kubectl or Helm also deletes by hand.
    let is_persons_tool = !context.view.roles().is_program(entry) || entry.manager == Writer::helm().manager;
    (!(is_person(&user) && is_persons_tool)).then(|| Deployer { user, manager: entry.manager.clone() })
}
