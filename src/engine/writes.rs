//! Hands out the reverts and the records that are due, and takes in what has become of a revert.

use jiff::Timestamp;

use super::record_sync::MayWrite;
use super::{Engine, decide, outcome};
use crate::kinds::Key;
use crate::records::RecordWrite;
use crate::revert::{Outcome, RevertRequest};

impl Engine {
    /// The next write to an audited object, if one is due and `max_per_minute` allows it.
    pub fn next_revert(&mut self, now: Timestamp) -> Option<RevertRequest> {
        loop {
            let key = self.reverts.front(self.config().revert.max_per_minute, now)?.clone();
            // Judged once more, the request rests on this very moment, whatever else is still dirty.
            let Some(judgement) = self.try_judge(&key, None, now) else {
                self.reverts.withdraw(&key);
                continue;
            };
            let request =
                judgement.write.as_ref().map(|decision| decide::request(self.context(), &judgement, decision));
            self.commit(judgement);
            if let Some(request) = request
                && self.reverts.send(&request)
            {
                self.unanswered.on_sent(&request);
                return Some(request);
            }
            // What made this one lose its turn may apply to the whole queue, which is for `step` to work through.
            if !self.dirty.is_empty() {
                return None;
            }
        }
    }

    /// Keeps the object's records as they are until [`release_records`](Self::release_records) is called as often.
    pub fn hold_records(&mut self, key: &Key) {
        self.records.hold(key);
    }

    pub fn release_records(&mut self, key: &Key) {
        if self.records.release(key)
            && let Some((key, _)) = self.objects.get_with_key(key)
        {
            self.dirty.mark(key);
        }
    }

    pub fn has_record_to_write(&self, may_write: MayWrite<'_>) -> bool {
        self.records.front(may_write).is_some() && self.rewind.is_none() && !self.view.watches().may_be_rewound()
    }

    /// The next record to write. `None` while there is one means that it no longer needed writing.
    pub fn next_record(&mut self, may_write: MayWrite<'_>, now: Timestamp) -> Option<RecordWrite> {
        if !self.has_record_to_write(may_write) {
            return None;
        }
        let (kind, key) = self.records.front(may_write).map(|(kind, key)| (kind, key.clone()))?;
        let published = self.journal.published();
        self.judge_if_dirty(&key, now);
        // What that judgement has to say comes before its records.
        if self.journal.published() > published {
            return None;
        }
        self.records.start_write(kind, &key, self.objects.get(&key)?)
    }

    pub(super) fn on_outcome(&mut self, request: &RevertRequest, outcome: Outcome, now: Timestamp) {
        let (answer, entries) = outcome::review(self.context(), request, outcome, now);
        self.reverts.on_answer(request, &answer, now);
        if answer.has_restored
            && let Some(state) = self.objects.get_mut(&request.key)
        {
            let activity = state.activity_mut();
            activity.reverts = Some(outcome::count_revert(activity.reverts.as_ref(), request, now));
        }
        self.judge(&request.key, None, now);
        self.journal.publish(entries, self.replica);
    }
}
