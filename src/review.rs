//! Admission reviews, and which of them a watch event confirms. No I/O.
//!
//! The server also sends reviews of writes that then conflict, are retried or are denied. So a review names a user only
//! if the event follows the version that it was made on, and has the content that it asked for.

use std::collections::{BTreeSet, HashMap, VecDeque};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::duration::Duration;
use crate::model::{is_body_member, sha256};

/// The rest of admission takes at most 30 seconds, and the watch may lag.
const KEPT_FOR: Duration = Duration::seconds(60);
const MAX_REVIEWS: usize = 4096;
/// Only forged reviews come to so many users for one write. The latest are named, since the true one comes last.
const MAX_USERS: usize = 8;
pub const MAX_NAME_BYTES: usize = 256;

/// All that is kept of a review, and what a standby passes to the leader.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Review {
    pub uid: String,
    pub request: Request,
    pub user: String,
    /// The field manager, if the client has named one.
    pub manager: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request {
    Create { content: String },
    Update { old_version: u64, content: String },
    Scale { old_version: u64, replicas: u64 },
    Delete { old_version: u64 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    Create,
    Update,
    Delete,
}

/// Who has made a write that an event has confirmed.
#[derive(Clone, Debug, PartialEq)]
pub struct Requester {
    pub verb: Verb,
    pub users: BTreeSet<String>,
    /// The field manager that each has named. They are kept apart so that a forged review cannot hide a deployer's.
    pub managers: BTreeSet<Option<String>>,
}

/// A hash of what a client can write, without what the server sets after the review.
pub fn content(object: &Value) -> String {
    let metadata = ["labels", "annotations", "finalizers", "ownerReferences"].map(|name| &object["metadata"][name]);
    let members = object.as_object().into_iter().flatten();
    let body = members.filter(|(name, _)| is_body_member(name));
    sha256(&json!([metadata, Vec::from_iter(body)]).to_string())
}

impl Request {
    pub fn old_version(&self) -> Option<u64> {
        match self {
            Self::Create { .. } => None,
            Self::Update { old_version, .. } | Self::Scale { old_version, .. } | Self::Delete { old_version } => {
                Some(*old_version)
            }
        }
    }

    fn verb(&self) -> Verb {
        match self {
            Self::Create { .. } => Verb::Create,
            Self::Update { .. } | Self::Scale { .. } => Verb::Update,
            Self::Delete { .. } => Verb::Delete,
        }
    }
}

impl Review {
    /// Whether it is small enough to keep. A real one always is.
    pub fn is_plausible(&self) -> bool {
        let content = if let Request::Create { content } | Request::Update { content, .. } = &self.request {
            Some(content)
        } else {
            None
        };
        [&self.uid, &self.user].into_iter().chain(&self.manager).chain(content).all(|text| text.len() <= MAX_NAME_BYTES)
    }

    pub fn requester(&self) -> Requester {
        Requester {
            verb: self.request.verb(),
            users: [self.user.clone()].into(),
            managers: [self.manager.clone()].into(),
        }
    }
}

/// The reviews that wait for their event.
#[derive(Default)]
pub struct Reviews {
    /// By uid, each with its number.
    waiting: HashMap<String, Vec<(u64, Review)>>,
    /// When each came, its number and its uid, also after it has been confirmed.
    arrivals: VecDeque<(Timestamp, u64, String)>,
    count: u64,
}

impl Reviews {
    pub fn add(&mut self, review: Review, now: Timestamp) {
        self.count += 1;
        self.arrivals.push_back((now, self.count, review.uid.clone()));
        self.waiting.entry(review.uid.clone()).or_default().push((self.count, review));
        self.expire(now);
    }

    fn expire(&mut self, now: Timestamp) {
        while let Some((at, number, uid)) = self.arrivals.front()
            && (self.arrivals.len() > MAX_REVIEWS || KEPT_FOR.after(*at) < now)
        {
            let (number, uid) = (*number, uid.clone());
            self.keep(&uid, |(own, _)| *own != number);
            self.arrivals.pop_front();
        }
    }

    fn keep(&mut self, uid: &str, test: impl FnMut(&(u64, Review)) -> bool) {
        if let Some(reviews) = self.waiting.get_mut(uid) {
            reviews.retain(test);
            if reviews.is_empty() {
                self.waiting.remove(uid);
            }
        }
    }

    /// Who has made the write of an event. `previous` is the resource version before it, and `json` its object.
    pub fn confirm(
        &mut self,
        uid: &str,
        previous: Option<u64>,
        is_deleted: bool,
        json: &str,
        now: Timestamp,
    ) -> Option<Requester> {
        self.expire(now);
        let waiting = self.waiting.get(uid)?;
        let object: Value = serde_json::from_str(json).ok()?;
        let (is_going, written) = (is_deleted || object["metadata"]["deletionTimestamp"].is_string(), content(&object));
        let is_confirmed = |review: &&Review| match &review.request {
            Request::Create { content } => !is_going && *content == written,
            Request::Update { old_version, content } => {
                !is_going && Some(*old_version) == previous && *content == written
            }
            Request::Scale { old_version, replicas } => {
                !is_going && Some(*old_version) == previous && object["spec"]["replicas"] == *replicas
            }
            Request::Delete { old_version } => is_going && Some(*old_version) == previous,
        };
        let mut requester: Option<Requester> = None;
        for review in waiting.iter().rev().map(|(_, review)| review).filter(is_confirmed) {
            let all = requester.get_or_insert_with(|| review.requester());
            all.managers.extend((all.managers.len() < MAX_USERS).then(|| review.manager.clone()));
            all.users.extend((all.users.len() < MAX_USERS).then(|| review.user.clone()));
        }
        // The watch may lag, so what was reviewed on this version or a later one still waits.
        let version = object["metadata"]["resourceVersion"].as_str().and_then(|text| text.parse::<u64>().ok());
        self.keep(uid, |(_, review)| review.request.old_version().is_some_and(|old| Some(old) >= version));
        requester
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures::{at, seeded};

    fn object(version: u64, value: u8) -> Value {
        json!({"metadata": {"resourceVersion": version.to_string()}, "spec": {"value": value}})
    }

    fn review(user: &str, request: Request) -> Review {
        Review { uid: "u".to_owned(), request, user: user.to_owned(), manager: None }
    }

    fn update(old_version: u64, value: u8) -> Request {
        Request::Update { old_version, content: content(&object(0, value)) }
    }

    fn users(reviews: &mut Reviews, previous: u64, event: &Value, second: i64) -> Vec<String> {
        reviews
            .confirm("u", Some(previous), false, &event.to_string(), at(second))
            .into_iter()
            .flat_map(|it| it.users)
            .collect()
    }

    #[test]
    fn a_deletion_that_waits_for_finalizers_is_its_deleters() {
        let mut reviews = Reviews::default();
        reviews.add(review("editor", update(1, 0)), at(0));
        reviews.add(review("deleter", Request::Delete { old_version: 1 }), at(0));
        let mut terminating = object(2, 0);
        terminating["metadata"]["deletionTimestamp"] = json!(at(0));
        assert_eq!(users(&mut reviews, 1, &terminating, 0), ["deleter"]);
    }

    #[test]
    fn reviews_are_kept_for_a_while_and_up_to_a_number() {
        let mut reviews = Reviews::default();
        reviews.add(review("late", update(1, 1)), at(0));
        assert_eq!(users(&mut reviews, 1, &object(2, 1), 61), [""; 0]);
        (0..2 * MAX_REVIEWS).for_each(|number| reviews.add(review(&format!("forged-{number}"), update(2, 2)), at(61)));
        reviews.add(review("true", update(2, 2)), at(61));
        assert_eq!(reviews.waiting["u"].len(), MAX_REVIEWS);
        let named = users(&mut reviews, 2, &object(3, 2), 61);
        assert!(named.len() == MAX_USERS && named.contains(&"true".to_owned()) && reviews.waiting.is_empty());
    }

    proptest! {
        #![proptest_config(seeded())]

        /// On each version some users send a value. The first wins, and the watch tells of it only after all of that.
        #[test]
        fn exactly_those_are_named_who_sent_what_was_stored(rounds in prop::collection::vec(prop::collection::vec(("[a-d]", 0..3_u8), 1..5), 1..10)) {
            let mut reviews = Reviews::default();
            for (version, attempts) in (1..).zip(&rounds) {
                attempts.iter().for_each(|(user, value)| reviews.add(review(user, update(version, *value)), at(0)));
            }
            for (version, attempts) in (1..).zip(&rounds) {
                let stored = attempts[0].1;
                let senders: BTreeSet<_> = attempts.iter().filter(|(_, value)| *value == stored).map(|(user, _)| user.clone()).collect();
                prop_assert_eq!(users(&mut reviews, version, &object(version + 1, stored), 0), Vec::from_iter(senders));
            }
            prop_assert!(reviews.waiting.is_empty());
        }
    }
}
