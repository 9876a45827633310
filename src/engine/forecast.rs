//! Says what would be reverted if a write that is under review were stored. It changes nothing.

use jiff::Timestamp;

use super::context::Context;
use super::judge::judge;
use super::view::Arrival;
use super::{decide, probing};
use crate::drift::{Continuity, Field, Replica};
use crate::kinds::Key;
use crate::model::{Mode, Object, Path, PathMap, size};
use crate::revert::Initiative;
use crate::review::{Request, Review};

/// A write to an audited object that the server has yet to store.
pub enum Proposal {
    /// The object as it would be, or as it is if it would be deleted.
    Object { api_version: String, kind: String, object: Box<Object> },
    /// A write to the scale subresource, whose review has nothing else of the object.
    Scale { group: String, plural: String, namespace: String, name: String, replicas: u64 },
}

impl Proposal {
    /// `None` unless it is about an audited kind, in the version that is read.
    fn into_object(self, context: Context<'_>) -> Option<(Key, Object)> {
        let kinds = context.view.kinds();
        match self {
            Self::Object { api_version, kind, object } => {
                let kind = kinds.of(&api_version, &kind).filter(|kind| kind.names().api_version == api_version)?;
                Some((Key::new(kind, object.metadata.namespace.as_str(), &object.metadata.name), *object))
            }
            Self::Scale { group, plural, namespace, name, replicas } => {
                let kind = kinds.all().find(|kind| kind.group() == group && kind.names().plural == plural)?;
                let key = Key::new(kind, namespace.as_str(), &name);
                let mut object = context.objects.get(&key)?.versions.object(&key);
                object.spec.as_object_mut()?.insert("replicas".to_owned(), replicas.into());
                object.metadata.managed_fields.iter_mut().for_each(|entry| entry.give_up(&["f:spec"], "f:replicas"));
                Some((key, object))
            }
        }
    }
}

pub struct Forecast {
    pub key: Key,
    pub paths: Vec<Path>,
    pub wait: jiff::SignedDuration,
}

/// Anyone who reaches the webhook can ask this. So it answers only those who know the object's uid and version, and
/// only about fields that are in sync, whose intent is the live value that they know already.
pub fn forecast(context: Context<'_>, review: &Review, proposal: Proposal, now: Timestamp) -> Option<Forecast> {
    let (old_version, (key, mut object)) = (review.request.old_version()?, proposal.into_object(context)?);
    let known = context.objects.get(&key).filter(|state| state.is_present() && state.versions.is_judged())?;
    if context.view.mode(&key.namespace).0 != Mode::Revert
        || !context.view.config().reverts(key.kind)
        || known.versions.resource_version() != Some(old_version)
        || known.versions.object(&key).metadata.uid != review.uid
        || size::excess(&object).is_some()
        || probing::set_aside_until(context.view, &key, known, &object, Arrival::Watched, now).is_some()
    {
        return None;
    }
    let mut state = known.clone();
    state.expand_findings();
    let is_deleted = matches!(review.request, Request::Delete { .. });
    if is_deleted {
        state.versions.delete(&mut object);
    } else {
        state.versions.update(&mut object, Continuity::Consecutive);
    }
    state.versions.set_requester(Some(review.requester()), is_deleted);

    // A standby knows all that the leader does.
    let context = Context { replica: Replica::Leader, ..context };
    let judgement = judge(context, &key, &state, None, now).ok().filter(|it| it.mode == Mode::Revert)?;
    let decision = decide::decision(context, &judgement, Initiative::Automatic);
    let due = decision.due.filter(|_| decision.retry_hold.is_none())?;
    let differed = known.details().into_iter().flat_map(|details| details.drift.findings().chain(&details.ignored));
    let differed = PathMap::of(differed.map(|finding| &finding.path));
    let is_new = |field: &&Field| !differed.overlaps(&field.finding.path);
    let paths: Vec<_> = decision.fields.iter().filter(is_new).map(|field| field.finding.path.clone()).collect();
    let has_window = context.view.config().is_window_open(&key.namespace, due);
    (!paths.is_empty() && !has_window).then(|| Forecast { key, paths, wait: due.duration_since(now) })
}
