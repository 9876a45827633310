//! Read-only access to the engine's state, which is all that a judgement or a query gets.

use jiff::Timestamp;

use super::objects::{ObjectState, ObjectTable};
use super::record_sync::RecordSync;
use super::revert_queue::RevertQueue;
use super::versions::Excess;
use super::view::ClusterView;
use crate::compare::Snapshot;
use crate::drift::{Clock, Continuity, Replica};
use crate::journal::wording;
use crate::kinds::Key;
use crate::managers::Change;
use crate::model::{Mode, Provenance, Source};
use crate::review::{Requester, Verb};
use crate::watch::Topic;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub view: &'a ClusterView,
    pub objects: &'a ObjectTable,
    pub records: &'a RecordSync,
    pub reverts: &'a RevertQueue,
    pub replica: Replica,
}

/// The object that is being judged.
#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub context: Context<'a>,
    pub key: &'a Key,
    pub state: &'a ObjectState,
    /// The object as it is, or as it last was.
    pub live: &'a Snapshot,
    /// The change since the last judgement, if there is one.
    pub change: Option<(&'a Change<'a>, Continuity)>,
    pub now: Timestamp,
}

impl Case<'_> {
    /// Which request made the change being judged.
    pub fn provenance(self) -> Provenance {
        let is_single_write = matches!(self.change, Some((_, Continuity::Consecutive)));
        let version = self.live.object.resource_version().filter(|_| is_single_write);
        let is_theirs = |requester: &&Requester| match requester.verb {
            Verb::Create => is_single_write || self.change.is_none(),
            Verb::Update => is_single_write,
            Verb::Delete => true,
        };
        let users = self.state.versions.requester().filter(is_theirs).map(|requester| requester.users.clone());
        Provenance { version, users: users.unwrap_or_default() }
    }

    /// Whether the object was created while this process watched, and is judged for the first time.
    pub fn is_new_object(self) -> bool {
        let (view, metadata) = (self.context.view, &self.live.object.metadata);
        let is_replaced = self.change.is_some_and(|(change, _)| change.is_replacement);
        let has_appeared = self.state.is_present() && (is_replaced || !self.state.conclusion().was_present);
        // An old object appears too, when a right to list it is granted late.
        let is_young = metadata.creation_timestamp.is_some_and(|at| at.as_second() >= view.installed_at().as_second());
        view.has_started() && has_appeared && is_young
    }

    /// The server's times have whole seconds, so within the second of the install only the order of events tells.
    pub fn is_since_install(self, at: Timestamp) -> bool {
        at > self.context.view.installed_at() || self.is_new_object()
    }
}

impl Context<'_> {
    pub fn clock(self, now: Timestamp) -> Clock {
        Clock { now, heal_deadline: self.view.config().audit.heal_deadline, replica: self.replica }
    }

    /// Why not everything is listed, fresh and judged.
    pub fn unreadiness(self) -> Option<String> {
        let is_judging = || (!self.view.has_started()).then(|| "the objects are still being judged".to_owned());
        self.view.watches().unreadiness().or_else(is_judging)
    }

    /// The limit that the object is past, unless it would not be audited anyway.
    pub fn audited_excess<'s>(self, key: &Key, state: &'s ObjectState) -> Option<&'s Excess> {
        state
            .versions
            .excess()
            .filter(|excess| excess.is_selected && self.view.judging_mode(&key.namespace) != Mode::Off)
    }

    /// Why we cannot see what the object is now.
    pub fn unknown_reason(self, key: &Key, state: &ObjectState) -> Option<String> {
        if let Some(excess) = self.audited_excess(key, state) {
            return Some(wording::too_large(&excess.limit));
        }
        if let Some(until) = state.versions.probed_until() {
            return Some(format!(
                "`driftwarden probe` has edited it, and has until {until:.0} to take that back. If it was killed, the next probe in this namespace does"
            ));
        }
        let watches = self.view.watches();
        let id = watches.id(Topic::Objects(key.kind), &key.namespace);
        match watches.get(&id) {
            Some(watch) if !watch.has_content() && !state.is_present() => {
                Some(format!("cannot list {id}: {}", watch.health()))
            }
            _ => watches.staleness(key, state.conclusion().source == Some(Source::Helm)),
        }
    }
}
