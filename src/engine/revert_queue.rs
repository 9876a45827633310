//! Which object is written next: by turns among namespaces, in each in the order they became due, one write to each
//! object at a time, and within `max_per_minute`.

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZeroU32;

use jiff::{SignedDuration, Timestamp};

use super::attempt::{Attempt, AttemptEvent, AttemptResult, Seen};
use super::fair_queue::FairQueue;
use crate::kinds::Key;
use crate::model::duration::{Duration, shift};
use crate::revert::RevertRequest;

const MINUTE: Duration = Duration::seconds(60);
/// A namespace whose admission webhook hangs must not take every place.
const MAX_IN_FLIGHT_PER_NAMESPACE: usize = 8;

#[derive(Default)]
pub struct RevertQueue {
    /// Only objects whose attempt is idle.
    due: FairQueue,
    in_flight: Vec<Key>,
    /// Only attempts that differ from a new one.
    attempts: BTreeMap<Key, Attempt>,
    /// When the reverts of the last minute were sent.
    recent: VecDeque<Timestamp>,
}

impl RevertQueue {
    pub fn attempt(&self, key: &Key) -> Option<&Attempt> {
        self.attempts.get(key)
    }

    pub fn len(&self) -> usize {
        self.due.len()
    }

    /// Queues or withdraws an object that has just been judged.
    pub fn on_judged(&mut self, key: &Key, seen: Seen, wants_write: bool, now: Timestamp) {
        self.advance(key, AttemptEvent::Judged(seen, now));
        if wants_write && self.attempt(key).is_none_or(Attempt::is_idle) {
            self.due.push(key);
        } else {
            self.due.remove(key);
        }
    }

    pub fn on_unlisted(&mut self, key: &Key) {
        self.advance(key, AttemptEvent::Unlisted);
    }

    pub fn withdraw(&mut self, key: &Key) {
        self.due.remove(key);
    }

    pub fn forget(&mut self, key: &Key) {
        self.withdraw(key);
        self.attempts.remove(key);
    }

    /// The object whose turn it is, unless `max_per_minute` is used up.
    pub fn front(&self, max_per_minute: NonZeroU32, now: Timestamp) -> Option<&Key> {
        let has_room = |namespace: &str| {
            self.in_flight.iter().filter(|key| *key.namespace == *namespace).count() < MAX_IN_FLIGHT_PER_NAMESPACE
        };
        if self.next_opening(max_per_minute, now).is_some() { None } else { self.due.front(has_room) }
    }

    /// When `max_per_minute` next allows a waiting revert, if it does not now.
    pub fn next_opening(&self, max_per_minute: NonZeroU32, now: Timestamp) -> Option<Timestamp> {
        self.due.front(|_| true)?;
        let index = self.recent.len().checked_sub(max_per_minute.get() as usize)?;
        Some(MINUTE.after(self.recent[index])).filter(|opening| now < *opening)
    }

    /// Notes that `request` is being sent. Returns false, and it must not be, if its object is no longer queued.
    pub fn send(&mut self, request: &RevertRequest) -> bool {
        if !self.due.contains(&request.key) {
            return false;
        }
        self.due.serve(&request.key);
        self.in_flight.push(request.key.clone());
        let is_revert = request.plan.is_some();
        self.attempts.entry(request.key.clone()).or_default().advance(AttemptEvent::Sent { is_revert });
        if is_revert {
            while self.recent.pop_front_if(|at| MINUTE.after(*at) <= request.issued).is_some() {}
            self.recent.push_back(request.issued);
        }
        true
    }

    pub fn on_answer(&mut self, request: &RevertRequest, answer: &AttemptResult, now: Timestamp) {
        self.in_flight.retain(|key| *key != request.key);
        self.advance(&request.key, AttemptEvent::Answered(answer, now));
        // What restored nothing uses none of the budget, so one object's failures do not hold up the others.
        if request.plan.is_some()
            && !answer.has_restored
            && let Some(index) = self.recent.iter().rposition(|at| *at == request.issued)
        {
            self.recent.remove(index);
        }
    }

    /// An empty queue that still counts the reverts of the last minute.
    pub fn restarted(&mut self) -> Self {
        Self { recent: std::mem::take(&mut self.recent), ..Self::default() }
    }

    pub fn on_clock_step(&mut self, step: SignedDuration) {
        self.recent.iter_mut().for_each(|at| shift(at, step));
        self.attempts.values_mut().for_each(|attempt| attempt.advance(AttemptEvent::ClockStep(step)));
    }

    fn advance(&mut self, key: &Key, event: AttemptEvent<'_>) {
        let Some(attempt) = self.attempts.get_mut(key) else { return };
        attempt.advance(event);
        if *attempt == Attempt::default() {
            self.attempts.remove(key);
        }
    }
}
