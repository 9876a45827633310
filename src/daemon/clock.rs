//! The time that the engine is given. It starts at the API server's, and then runs with the monotonic clock, so a
//! wall clock that jumps changes no interval and ends no pause.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use tokio::time::Instant;

use crate::cluster::ServerTime;

const NEGLIGIBLE: SignedDuration = SignedDuration::from_millis(250);
/// A step forward of more than this could end a pause early, so the gap has to last for [`PROBATION`] first.
const HARMLESS: SignedDuration = SignedDuration::from_secs(2);
const PROBATION: Duration = Duration::from_secs(600);

pub struct Clock {
    origin: Instant,
    time_at_origin: Timestamp,
    behind_since: Option<Instant>,
}

impl Clock {
    pub fn starting_at(time: Timestamp) -> Self {
        Self { origin: Instant::now(), time_at_origin: time, behind_since: None }
    }

    pub fn now(&self) -> Timestamp {
        self.time_at_origin.checked_add(self.origin.elapsed()).unwrap_or(Timestamp::MAX)
    }

    /// Follows this machine's clock where the server's agrees with it, as after a suspend. Returns the step, if any.
    pub fn correct(&mut self, wall: impl Fn() -> Timestamp, server: Option<ServerTime>) -> Option<SignedDuration> {
        // In this order, a delay between the readings looks like a step forward, and a large one of those waits.
        let (own, wall, at) = (self.now(), wall(), Instant::now());
        let step = wall.duration_since(own);
        if step.abs() < NEGLIGIBLE || server.is_some_and(|server| !server.offset(wall, at).is_zero()) {
            self.behind_since = None;
            return None;
        }
        if step > HARMLESS && self.behind_since.get_or_insert(at).elapsed() < PROBATION {
            return None;
        }
        *self = Self::starting_at(wall);
        Some(step)
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::advance;

    use super::*;
    use crate::fixtures::at;

    /// The step, in seconds, when the two wall clocks are so many seconds ahead.
    fn correct(clock: &mut Clock, local: i64, server: i64) -> Option<i64> {
        let [local, date] = [local, server].map(|seconds| clock.now() + SignedDuration::from_secs(seconds));
        let server = ServerTime { date, sent: Instant::now(), received: Instant::now() };
        clock.correct(|| local, Some(server)).map(|step| step.as_secs())
    }

    #[tokio::test(start_paused = true)]
    async fn one_wrong_clock_changes_nothing() {
        let mut clock = Clock::starting_at(at(0));
        for (local, server) in [(7200, 0), (7200, 0), (-7200, 0), (0, 7200), (0, 7200), (0, -7200)] {
            assert_eq!(correct(&mut clock, local, server), None);
            advance(PROBATION).await;
        }
        assert_eq!(clock.now(), at(3600));
    }

    #[tokio::test(start_paused = true)]
    async fn both_clocks_are_followed_back_at_once_and_forward_only_if_that_lasts() {
        let mut clock = Clock::starting_at(at(0));
        let mut steps = Vec::new();
        for ahead in [7200, 0, 7200, 7200, 7200, -7200] {
            steps.push(correct(&mut clock, ahead, ahead));
            advance(PROBATION / 2).await;
        }
        assert_eq!(steps, [None, None, None, None, Some(7200), Some(-7200)]);
        assert_eq!(clock.now(), at(1800));
    }
}
