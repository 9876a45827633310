//! Sends the reverts that are due, and sees to it that each is answered, even at a stop.

use tokio::sync::{mpsc, watch};

use super::Message;
use super::election::Leadership;
use crate::cluster::{Api, writer};
use crate::revert::{Outcome, RevertRequest};

/// The engine gives one namespace at most half of these.
const MAX_IN_FLIGHT: usize = 16;

pub struct Reverter {
    api: Api,
    leadership: Leadership,
    in_flight: usize,
    is_abandoned: watch::Sender<bool>,
}

impl Reverter {
    pub fn new(api: Api, leadership: Leadership) -> Self {
        Self { api, leadership, in_flight: 0, is_abandoned: watch::Sender::new(false) }
    }

    pub fn has_room(&self) -> bool {
        self.in_flight < MAX_IN_FLIGHT
    }

    pub fn is_reverting(&self) -> bool {
        self.in_flight > 0
    }

    pub(super) fn send(&mut self, request: RevertRequest, messages: mpsc::Sender<Message>) {
        self.in_flight += 1;
        let (api, leadership, mut abandoned) =
            (self.api.clone(), self.leadership.clone(), self.is_abandoned.subscribe());
        tokio::spawn(async move {
            let may_write = || leadership.is_held();
            let mut outcome = Outcome::Unanswered(
                "the daemon was stopped before the server had answered".to_owned(),
                Default::default(),
            );
            let work = async {
                outcome = writer::restore(&api, &request, &may_write).await;
                writer::finish(&api, &request, &mut outcome, &may_write).await;
            };
            tokio::select! {
                () = work => {}
                _ = abandoned.wait_for(|is_abandoned| *is_abandoned) => {}
            }
            _ = messages.send(Message::Reverted(Box::new(request), outcome)).await;
        });
    }

    pub fn finish(&mut self) {
        self.in_flight -= 1;
    }

    /// Makes each revert that is under way report how far it has come.
    pub fn abandon(&self) {
        self.is_abandoned.send_replace(true);
    }
}
