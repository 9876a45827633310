//! Has one object judged, and keeps what the judgement concludes.

use jiff::Timestamp;

use super::attempt::Attempt;
use super::judge::{self, NotReady};
use super::judgement::Judgement;
use super::objects::Retention;
use super::{Engine, probing, resting};
use crate::drift::Replica;
use crate::kinds::Key;
use crate::model::Object;
use crate::records::RecordKind;
use crate::watch::Topic;

impl Engine {
    /// What made an object dirty happened before the input at hand, so it is judged first and on its own.
    pub(super) fn judge_if_dirty(&mut self, key: &Key, now: Timestamp) {
        if self.dirty.contains(key) {
            self.judge(key, None, now);
        }
    }

    pub(super) fn judge(&mut self, key: &Key, parsed: Option<Object>, now: Timestamp) {
        if let Some(judgement) = self.try_judge(key, parsed, now) {
            self.commit(judgement);
        }
    }

    pub(super) fn try_judge(&mut self, key: &Key, parsed: Option<Object>, now: Timestamp) -> Option<Judgement> {
        let is_dependent = self.dirty.remove(key);
        let state = self.objects.get_mut(key)?;
        if state.versions.probed_until().is_some_and(|until| until <= now || !probing::may_be_allowed(&self.view, key))
        {
            state.versions.end_probe();
        }
        state.expand_findings();
        let (key, state) = self.objects.get_with_key(key)?;
        match judge::judge(self.context(), key, state, parsed, now) {
            Ok(judgement) => {
                if is_dependent && let Some(owner) = judgement.comparison.readings.owner() {
                    self.dirty.mark_owner(owner.clone());
                }
                let key = key.clone();
                if self.learn_declared_values(&judgement) { self.try_judge(&key, None, now) } else { Some(judgement) }
            }
            Err(NotReady::Unlisted) => None,
            Err(NotReady::Probed(until)) => {
                self.timers.set(key, Some(until));
                None
            }
            Err(NotReady::TooLarge) => {
                self.announce_excess(&key.clone(), now);
                None
            }
            Err(NotReady::Waiting(requests)) => {
                self.dirty.wait(key);
                requests.into_iter().for_each(|request| self.view.watches_mut().request(request));
                None
            }
        }
    }

    /// Returns true if a source has a large value that was not kept. The judgement may then have compared that with
    /// its own digest, and has to be made again.
    fn learn_declared_values(&mut self, judgement: &Judgement) -> bool {
        let state = self.objects.get_mut(&judgement.key).filter(|state| state.versions.large_values().is_some());
        let Some(values) = state.map(|state| state.versions.large_values_mut()) else { return false };
        let mut has_learned = false;
        for text in resting::declared_values(judgement) {
            has_learned |= values.add(&text);
        }
        has_learned
    }

    /// Hands each part of a judgement to the part of the engine that keeps it.
    pub(super) fn commit(&mut self, mut judgement: Judgement) {
        let (key, retention) = (judgement.key.clone(), judgement.retention);
        self.journal.publish(std::mem::take(&mut judgement.entries), self.replica);
        self.dependents.set(&key, &judgement.comparison.readings.dependencies);
        self.reverts.on_judged(&key, judgement.seen(), judgement.write.is_some(), judgement.now);
        judgement.wake_at(self.reverts.attempt(&key).and_then(Attempt::retry_at));
        self.timers.set(&key, judgement.timer);

        let Some(state) = self.objects.get_mut(&key) else { return };
        let has_digests = state.versions.large_values().is_some() && !self.view.keeps_every_value();
        let needed = has_digests.then(|| resting::needed_digests(&judgement));
        judgement.conclude(state);
        if let Some(needed) = needed {
            state.rest(&needed);
        }
        let may_write = self.replica == Replica::Leader && !self.view.is_terminating(&key.namespace);
        for kind in RecordKind::ALL {
            // A stale watch is no reason to wait: each write is conditional, and is retried if it fails.
            let is_writable = may_write && self.view.watches().is_listed(Topic::Records(kind), &key.namespace);
            self.records.review(kind, &key, state, is_writable);
        }
        if retention == Retention::Expired && !self.records.has_any(&key) {
            self.forget(&key);
        }
    }

    pub(super) fn forget(&mut self, key: &Key) {
        self.objects.remove(key);
        self.dependents.set(key, &[]);
        self.timers.set(key, None);
        self.reverts.forget(key);
        self.unanswered.forget(key);
        self.records.forget(key);
    }
}
