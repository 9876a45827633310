//! The state of our writes to one object: at most one is under way, and a failure is retried later each time.

use jiff::{SignedDuration, Timestamp};

use crate::model::duration::{Duration, shift};

/// If so many writes in a row are superseded, a watch is not showing what the server has.
const MAX_SUPERSEDED: u32 = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Phase {
    #[default]
    Idle,
    InFlight,
    /// The object is not written again until the watch has shown what the last write made of it.
    AwaitingWatch {
        resource_version: u64,
        retry_at: Option<Timestamp>,
    },
    BackingOff(Timestamp),
}

/// How a write ended.
pub struct AttemptResult {
    /// The object's resource version afterwards, if the server took the write.
    pub resource_version: Option<u64>,
    /// At least one drifted field has its expected value again.
    pub has_restored: bool,
    pub setback: Option<Setback>,
}

/// Why a write has to be made again.
pub enum Setback {
    /// The object or a precondition had changed, which is no failure.
    Superseded,
    /// The server or admission refused it, or rewrote it.
    Refused(String),
    /// The server may have said how long to wait.
    Unreachable(String, std::time::Duration),
    Unanswered(String, std::time::Duration),
}

impl Setback {
    pub fn failure(&self) -> Option<&str> {
        match self {
            Self::Superseded => None,
            Self::Refused(reason) | Self::Unreachable(reason, _) | Self::Unanswered(reason, _) => Some(reason),
        }
    }

    fn retry_at(&self, failures: u32, now: Timestamp) -> Timestamp {
        let soon = Duration::seconds(1).doubled(failures, Duration::seconds(30)).after(now);
        match self {
            Self::Superseded => Duration::seconds(1).after(now),
            Self::Refused(_) => Duration::seconds(5).doubled(failures, Duration::seconds(600)).after(now),
            Self::Unreachable(_, wait) | Self::Unanswered(_, wait) => soon.max(now.checked_add(*wait).unwrap_or(now)),
        }
    }
}

/// What a judgement has seen of the object.
#[derive(Clone, Copy)]
pub struct Seen {
    pub resource_version: Option<u64>,
    pub has_changed: bool,
    /// It has no drift, and no fields to hand back.
    pub is_clean: bool,
}

pub enum AttemptEvent<'a> {
    /// `is_revert` is false for a write that only hands fields back.
    Sent {
        is_revert: bool,
    },
    Answered(&'a AttemptResult, Timestamp),
    Judged(Seen, Timestamp),
    /// A list lacks the object, so no event of our write will come.
    Unlisted,
    ClockStep(SignedDuration),
}

#[derive(Debug, Default, PartialEq)]
pub struct Attempt {
    phase: Phase,
    /// The next change to arrive is our own patch, although a removal would not say so.
    expects_own_patch: bool,
    failures: u32,
    superseded: u32,
    last_failure: Option<String>,
}

impl Attempt {
    pub fn advance(&mut self, event: AttemptEvent<'_>) {
        match event {
            AttemptEvent::Sent { is_revert } => {
                self.phase = Phase::InFlight;
                self.expects_own_patch |= is_revert;
            }
            AttemptEvent::Answered(answer, now) => {
                if answer.has_restored {
                    (self.failures, self.superseded) = (0, 0);
                } else if !matches!(answer.setback, Some(Setback::Unanswered(..))) {
                    self.expects_own_patch = false;
                }
                self.superseded += u32::from(matches!(answer.setback, Some(Setback::Superseded)));
                let retry_at = answer.setback.as_ref().map(|setback| setback.retry_at(self.failures, now));
                if let Some(reason) = answer.setback.as_ref().and_then(Setback::failure) {
                    self.failures += 1;
                    self.last_failure = Some(reason.to_owned());
                }
                self.phase = match answer.resource_version {
                    Some(resource_version) => Phase::AwaitingWatch { resource_version, retry_at },
                    None => retry_at.map_or(Phase::Idle, Phase::BackingOff),
                };
            }
            AttemptEvent::Judged(seen, now) => {
                let retry_at = self.retry_at().filter(|at| now < *at && !seen.is_clean);
                self.phase = match self.phase {
                    Phase::InFlight => Phase::InFlight,
                    Phase::AwaitingWatch { resource_version, .. } if seen.resource_version < Some(resource_version) => {
                        Phase::AwaitingWatch { resource_version, retry_at }
                    }
                    _ => retry_at.map_or(Phase::Idle, Phase::BackingOff),
                };
                self.expects_own_patch &= !seen.has_changed;
                if seen.is_clean {
                    *self = Self { phase: self.phase, ..Self::default() };
                }
            }
            AttemptEvent::Unlisted if self.is_awaiting_watch() => {
                self.phase = self.retry_at().map_or(Phase::Idle, Phase::BackingOff)
            }
            AttemptEvent::Unlisted => {}
            AttemptEvent::ClockStep(step) => {
                if let Phase::BackingOff(at) | Phase::AwaitingWatch { retry_at: Some(at), .. } = &mut self.phase {
                    shift(at, step);
                }
            }
        }
    }

    pub fn is_idle(&self) -> bool {
        self.phase == Phase::Idle
    }

    pub fn is_awaiting_watch(&self) -> bool {
        matches!(self.phase, Phase::AwaitingWatch { .. })
    }

    pub fn retry_at(&self) -> Option<Timestamp> {
        match self.phase {
            Phase::AwaitingWatch { retry_at, .. } => retry_at,
            Phase::BackingOff(at) => Some(at),
            Phase::Idle | Phase::InFlight => None,
        }
    }

    pub fn expects_own_patch(&self) -> bool {
        self.expects_own_patch
    }

    pub fn is_always_superseded(&self) -> bool {
        self.superseded >= MAX_SUPERSEDED
    }

    pub fn has_failed(&self) -> bool {
        self.failures > 0
    }

    pub fn last_failure(&self) -> Option<&str> {
        self.last_failure.as_deref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::at;

    fn answered(attempt: &mut Attempt, resource_version: Option<u64>, setback: Option<Setback>) {
        attempt.advance(AttemptEvent::Sent { is_revert: true });
        attempt.advance(AttemptEvent::Answered(
            &AttemptResult { resource_version, has_restored: setback.is_none(), setback },
            at(0),
        ));
    }

    fn judged(attempt: &mut Attempt, resource_version: u64, is_clean: bool, second: i64) {
        let seen = Seen { resource_version: Some(resource_version), has_changed: true, is_clean };
        attempt.advance(AttemptEvent::Judged(seen, at(second)));
    }

    #[test]
    fn no_second_write_goes_out_before_the_watch_has_shown_the_first() {
        let mut attempt = Attempt::default();
        attempt.advance(AttemptEvent::Sent { is_revert: true });
        judged(&mut attempt, 7, true, 0);
        assert!(!attempt.is_idle());

        answered(&mut attempt, Some(9), None);
        assert!(attempt.expects_own_patch());
        judged(&mut attempt, 8, true, 0);
        assert!(!attempt.is_idle() && !attempt.expects_own_patch());
        judged(&mut attempt, 9, true, 0);
        assert_eq!(attempt, Attempt::default());

        answered(&mut attempt, Some(10), None);
        attempt.advance(AttemptEvent::Unlisted);
        assert!(attempt.is_idle());
    }

    #[test]
    fn each_setback_has_its_delays() {
        let cases: [(fn() -> Setback, _, _); 4] = [
            (|| Setback::Superseded, [1; 8], false),
            (|| Setback::Refused(String::new()), [5, 10, 20, 40, 80, 160, 320, 600], true),
            (|| Setback::Unanswered(String::new(), Default::default()), [1, 2, 4, 8, 16, 30, 30, 30], true),
            (
                || Setback::Unreachable(String::new(), std::time::Duration::from_secs(5)),
                [5, 5, 5, 8, 16, 30, 30, 30],
                true,
            ),
        ];
        for (setback, delays, has_failed) in cases {
            let mut attempt = Attempt::default();
            for delay in delays {
                answered(&mut attempt, None, Some(setback()));
                assert_eq!((attempt.retry_at(), attempt.has_failed()), (Some(at(delay)), has_failed));
            }
        }
    }

    #[test]
    fn a_rewritten_revert_waits_for_both_the_watch_and_its_retry() {
        let mut attempt = Attempt::default();
        answered(&mut attempt, Some(9), Some(Setback::Refused("rewritten".to_owned())));
        judged(&mut attempt, 9, false, 4);
        assert!(!attempt.is_idle());
        judged(&mut attempt, 9, false, 5);
        assert!(attempt.is_idle() && attempt.has_failed());
    }
}
