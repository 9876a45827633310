//! Says which namespaces may be written to now, so that one whose writes hang or fail holds up no other.

use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

use crate::cluster::Error;
use crate::cluster::backoff::{self, ExponentialBackoff};

const MAX_IN_FLIGHT: usize = 8;
const MAX_IN_FLIGHT_PER_NAMESPACE: usize = 2;
/// Between writes to any namespaces whose last write failed, since in an outage that is all of them.
const RETRY_SPACING: Duration = Duration::from_millis(250);
/// A failure is forgotten if no write has followed it for this long.
const REMEMBERED_FOR: Duration = Duration::from_secs(600);

struct Failing {
    delays: ExponentialBackoff,
    until: Instant,
}

pub struct Pacer {
    /// The namespace of each write under way.
    in_flight: Vec<String>,
    failing: HashMap<String, Failing>,
    next_retry: Instant,
}

impl Pacer {
    pub fn new() -> Self {
        Self { in_flight: Vec::new(), failing: HashMap::new(), next_retry: Instant::now() }
    }

    pub fn in_flight(&self) -> usize {
        self.in_flight.len()
    }

    pub fn allows(&self, namespace: &str, now: Instant) -> bool {
        let own = self.in_flight.iter().filter(|other| *other == namespace).count();
        match self.failing.get(namespace) {
            None => own < MAX_IN_FLIGHT_PER_NAMESPACE && self.in_flight() < MAX_IN_FLIGHT,
            // Half of the places stay free for the namespaces that work.
            Some(failing) => {
                own == 0 && self.in_flight() < MAX_IN_FLIGHT / 2 && failing.until.max(self.next_retry) <= now
            }
        }
    }

    /// The next moment at which a back-off ends.
    pub fn next_opening(&self, now: Instant) -> Option<Instant> {
        self.failing.values().map(|failing| failing.until.max(self.next_retry)).filter(|at| now < *at).min()
    }

    pub fn start(&mut self, namespace: &str) {
        self.in_flight.push(namespace.to_owned());
        if self.failing.contains_key(namespace) {
            self.next_retry = Instant::now() + RETRY_SPACING;
        }
    }

    pub fn finish(&mut self, namespace: &str, failure: Option<&Error>) {
        let now = Instant::now();
        if let Some(index) = self.in_flight.iter().position(|other| other == namespace) {
            self.in_flight.swap_remove(index);
        }
        let Some(error) = failure else {
            if self.failing.remove(namespace).is_some() {
                self.next_retry = now;
            }
            return;
        };
        self.failing.retain(|_, failing| now < failing.until + REMEMBERED_FOR);
        let first = || Failing { delays: backoff::namespace(), until: now };
        let failing = self.failing.entry(namespace.to_owned()).or_insert_with(first);
        failing.until = now + failing.delays.next().unwrap_or_default().max(error.retry_after());
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep_until;

    use super::*;

    fn fail(pacer: &mut Pacer, namespace: &str) {
        pacer.start(namespace);
        pacer.finish(namespace, Some(&Error::Transport(String::new())));
    }

    #[tokio::test(start_paused = true)]
    async fn a_namespace_that_fails_backs_off_alone_until_a_write_works() {
        let (mut pacer, mut delays) = (Pacer::new(), Vec::new());
        for _ in 0..8 {
            fail(&mut pacer, "full");
            let now = Instant::now();
            assert!(!pacer.allows("full", now) && pacer.allows("shop", now));
            sleep_until(pacer.next_opening(now).unwrap()).await;
            assert!(pacer.allows("full", Instant::now()));
            delays.push(now.elapsed().as_millis());
        }
        assert_eq!(delays, [250, 500, 1000, 2000, 4000, 8000, 10_000, 10_000]);
        pacer.start("full");
        pacer.finish("full", None);
        assert!(pacer.allows("full", Instant::now()));
    }

    #[tokio::test(start_paused = true)]
    async fn namespaces_whose_writes_hang_leave_room_for_the_others() {
        let (mut pacer, hanging) = (Pacer::new(), Vec::from_iter((0..20).map(|number| number.to_string())));
        hanging.iter().for_each(|namespace| fail(&mut pacer, namespace));
        for namespace in hanging.iter().map(String::as_str).chain(["new"; 20]) {
            tokio::time::advance(RETRY_SPACING).await;
            if pacer.allows(namespace, Instant::now()) {
                pacer.start(namespace);
            }
        }
        assert_eq!((pacer.in_flight(), pacer.allows("shop", Instant::now())), (6, true));
    }
}
