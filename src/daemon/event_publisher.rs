//! Queues Events and publishes them. Namespaces take turns, and the Events of one object keep their order.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use tokio::sync::mpsc;
use tokio::time::Instant;

use super::Message;
use super::pacer::Pacer;
use crate::cluster::events::{Pending, Publisher};
use crate::cluster::{Api, Error};

/// Past this, the namespace with the most Events loses its oldest. The log still has every line.
const MAX_QUEUED: usize = 4096;
/// An Event is dated when it is published, so one that has waited longer would mislead.
const MAX_WAIT: Duration = Duration::from_secs(600);
const ATTEMPTS: u32 = 3;

pub(super) struct Queued {
    event: Pending,
    since: Instant,
    attempts: u32,
}

pub struct EventPublisher {
    publisher: Publisher,
    pacer: Pacer,
    /// The namespaces that have Events, in the order of their turns.
    turns: VecDeque<String>,
    queues: HashMap<String, VecDeque<Queued>>,
    queued: usize,
    /// The namespace and the name of each object with an Event under way.
    in_flight: Vec<(String, String)>,
    dropped: u64,
}

impl EventPublisher {
    pub fn new(api: &Api, instance: &str) -> Self {
        let (turns, queues, queued, in_flight, dropped) = Default::default();
        Self {
            publisher: Publisher::new(api, instance),
            pacer: Pacer::new(),
            turns,
            queues,
            queued,
            in_flight,
            dropped,
        }
    }

    /// How many Events have been given up since the start.
    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    /// How many have yet to be published.
    pub fn pending(&self) -> usize {
        self.queued + self.in_flight.len()
    }

    pub fn is_publishing(&self) -> bool {
        !self.in_flight.is_empty()
    }

    pub fn push(&mut self, event: Pending) {
        if self.queued >= MAX_QUEUED
            && let Some((longest, _)) = self.queues.iter().max_by_key(|(_, queue)| queue.len())
        {
            self.pop(&longest.clone());
            self.dropped += 1;
        }
        self.queue_of(event.namespace()).push_back(Queued { event, since: Instant::now(), attempts: 0 });
        self.queued += 1;
    }

    pub fn drop_queued(&mut self) {
        self.dropped += std::mem::take(&mut self.queued) as u64;
        self.turns.clear();
        self.queues.clear();
    }

    /// Starts the writes that are due, and says when a back-off ends.
    pub(super) fn publish(&mut self, messages: &mpsc::Sender<Message>) -> Option<Instant> {
        let now = Instant::now();
        while let Some(queued) = self.next(now) {
            let (publisher, messages) = (self.publisher.clone(), messages.clone());
            tokio::spawn(async move {
                let result = publisher.publish(&queued.event).await;
                _ = messages.send(Message::Published(Box::new(queued), result)).await;
            });
        }
        if self.queued == 0 { None } else { self.pacer.next_opening(now) }
    }

    fn next(&mut self, now: Instant) -> Option<Queued> {
        loop {
            let may_go = |namespace: &String| {
                let name = || self.queues[namespace][0].event.object_name();
                self.pacer.allows(namespace, now)
                    && !self.in_flight.iter().any(|it| it.0 == *namespace && it.1 == name())
            };
            let namespace = self.turns.remove(self.turns.iter().position(may_go)?)?;
            self.turns.push_back(namespace.clone());
            let queued = self.pop(&namespace)?;
            if queued.since + MAX_WAIT < now {
                self.dropped += 1;
                continue;
            }
            self.pacer.start(&namespace);
            self.in_flight.push((namespace, queued.event.object_name().to_owned()));
            return Some(queued);
        }
    }

    /// Takes a write's result, and returns its error.
    pub(super) fn finish(&mut self, mut queued: Queued, result: Result<(), Error>) -> Option<Error> {
        let (namespace, name) = (queued.event.namespace(), queued.event.object_name());
        self.in_flight.retain(|it| it.0 != namespace || it.1 != name);
        self.pacer.finish(namespace, result.as_ref().err());
        let error = result.err()?;
        queued.attempts += 1;
        // Throttling says nothing against the Event itself.
        if error.is_throttling() || (error.is_transient() && queued.attempts < ATTEMPTS) {
            self.queue_of(queued.event.namespace()).push_front(queued);
            self.queued += 1;
        } else {
            self.dropped += 1;
        }
        Some(error)
    }

    fn queue_of(&mut self, namespace: &str) -> &mut VecDeque<Queued> {
        self.queues.entry(namespace.to_owned()).or_insert_with(|| {
            self.turns.push_back(namespace.to_owned());
            VecDeque::new()
        })
    }

    fn pop(&mut self, namespace: &str) -> Option<Queued> {
        let queue = self.queues.get_mut(namespace)?;
        let queued = queue.pop_front()?;
        self.queued -= 1;
        if queue.is_empty() {
            self.queues.remove(namespace);
            self.turns.retain(|other| other != namespace);
        }
        Some(queued)
    }
}

#[cfg(test)]
mod tests {
    use kube::runtime::events::{Event, EventType};
    use serde_json::json;

    use super::*;
    use crate::cluster::fake::Server;

    fn event(namespace: &str, name: &str) -> Pending {
        let (reason, action) = Default::default();
        let event = Event { type_: EventType::Normal, reason, note: None, action, secondary: None };
        Pending::new(event, serde_json::from_value(json!({"namespace": namespace, "name": name})).unwrap())
    }

    fn start_all(events: &mut EventPublisher) -> Vec<Queued> {
        std::iter::from_fn(|| events.next(Instant::now())).collect()
    }

    fn names(started: &[Queued]) -> Vec<&str> {
        started.iter().map(|queued| queued.event.object_name()).collect()
    }

    #[tokio::test(start_paused = true)]
    async fn a_flood_loses_its_own_events_and_delays_no_others() {
        let mut events = EventPublisher::new(&Server::start().0, "pod");
        events.push(event("early", "a"));
        (0..MAX_QUEUED).for_each(|number| events.push(event("flood", &number.to_string())));
        events.push(event("late", "b"));
        assert_eq!((names(&start_all(&mut events)), events.dropped()), (vec!["a", "2", "b", "3"], 2));
    }

    #[tokio::test(start_paused = true)]
    async fn an_event_is_tried_three_times_ahead_of_its_objects_next_and_none_waits_for_ever() {
        let mut events = EventPublisher::new(&Server::start().0, "pod");
        (0..2).for_each(|_| events.push(event("shop", "web")));
        for attempts in 0..ATTEMPTS {
            let [queued] = <[Queued; 1]>::try_from(start_all(&mut events)).ok().unwrap();
            assert_eq!((queued.attempts, events.dropped()), (attempts, 0));
            events.finish(queued, Err(Error::Transport(String::new())));
            assert!(start_all(&mut events).is_empty());
            tokio::time::advance(Duration::from_secs(1)).await;
        }
        assert_eq!((events.pending(), events.dropped()), (1, 1));
        tokio::time::advance(MAX_WAIT).await;
        assert_eq!((start_all(&mut events).len(), events.pending(), events.dropped()), (0, 0, 2));
    }
}
