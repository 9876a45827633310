//! Waiting on conditions. The deadline only bounds a failure, so it is long enough for an overloaded machine.

use std::fmt::Debug;
use std::time::{Duration, Instant};

/// `TEST_DEADLINE_SECONDS` shortens the wait for a test that is known to fail.
fn deadline() -> Duration {
    Duration::from_secs(std::env::var("TEST_DEADLINE_SECONDS").map_or(90, |text| text.parse().expect("a number")))
}

/// The first success of `probe`, or its last error when the deadline has passed.
pub fn poll<T, E>(mut probe: impl FnMut() -> Result<T, E>) -> Result<T, E> {
    let start = Instant::now();
    let mut pause = Duration::from_millis(10);
    loop {
        let outcome = probe();
        if outcome.is_ok() || start.elapsed() > deadline() {
            return outcome;
        }
        std::thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(200));
    }
}

/// Polls until `probe` succeeds; its last error explains a failure.
#[track_caller]
pub fn eventually_ok<T>(what: &str, probe: impl FnMut() -> Result<T, String>) -> T {
    match poll(probe) {
        Ok(found) => found,
        Err(last) => panic!("waited {:?} for {what}: {last}", deadline()),
    }
}

#[track_caller]
pub fn eventually_some<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    eventually_ok(what, || probe().ok_or_else(|| "it never came".to_owned()))
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    eventually_some(what, || holds().then_some(()));
}

#[track_caller]
pub fn eventually_eq<T: Debug + PartialEq<E>, E: Debug>(what: &str, expected: E, mut probe: impl FnMut() -> T) {
    eventually_ok(what, || match probe() {
        actual if actual == expected => Ok(()),
        actual => Err(format!("expected {expected:?}, last saw {actual:?}")),
    });
}
