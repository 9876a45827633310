//! Reads the two response headers that kube drops: `Date` and `Retry-After`.

use std::sync::{Arc, Mutex, PoisonError};

use http::header::{DATE, RETRY_AFTER};
use http::{HeaderMap, HeaderName, Request, Response};
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use kube::Client;
use kube::client::Body;
use kube::core::Status;
use serde_json::{Value, json};
use tokio::time::Instant;

/// Clocks that differ by less than this count as the same.
const TOLERANCE: SignedDuration = SignedDuration::from_secs(2);

/// The API server's clock, as its latest response showed it.
#[derive(Clone, Copy, Debug)]
pub struct ServerTime {
    /// It is in whole seconds, and was read at some moment between `sent` and `received`.
    pub date: Timestamp,
    pub sent: Instant,
    pub received: Instant,
}

impl ServerTime {
    /// What to add to a clock that shows `local` at the moment `at`, for it to show the server's time. Zero if they agree.
    pub fn offset(&self, local: Timestamp, at: Instant) -> SignedDuration {
        let since = |then| SignedDuration::try_from(at.duration_since(then)).unwrap_or_default();
        let least = self.date.duration_since(local) + since(self.received);
        let most = self.date.duration_since(local) + since(self.sent) + SignedDuration::from_secs(1);
        if least <= TOLERANCE && most >= -TOLERANCE { SignedDuration::ZERO } else { least }
    }
}

#[derive(Clone, Default)]
pub(super) struct LatestServerTime(Arc<Mutex<Option<ServerTime>>>);

impl LatestServerTime {
    pub fn get(&self) -> Option<ServerTime> {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A client that notes each response's date in `latest`, and copies `Retry-After` into the `Status` of a refusal.
pub(super) fn reading(client: Client, latest: LatestServerTime) -> Client {
    let namespace = client.default_namespace().to_owned();
    Client::new(tower::service_fn(move |request| send(client.clone(), latest.clone(), request)), namespace)
}

async fn send(client: Client, latest: LatestServerTime, request: Request<Body>) -> kube::Result<Response<Body>> {
    let sent = Instant::now();
    let (head, mut body) = client.send(request).await?.into_parts();
    let date = time_in(&head.headers, &DATE);
    if head.status.is_success() {
        let time = date.map(|date| ServerTime { date, sent, received: Instant::now() });
        *latest.0.lock().unwrap_or_else(PoisonError::into_inner) = time;
    } else if let Some(seconds) = seconds_to_wait(&head.headers, date) {
        // The server's own throttling answers in plain text.
        let sent: Status = serde_json::from_slice(&body.collect_bytes().await?).unwrap_or_default();
        let mut status: Value = json!(sent);
        json_patch::merge(
            &mut status,
            &json!({"code": head.status.as_u16(), "details": {"retryAfterSeconds": seconds}}),
        );
        body = status.to_string().into_bytes().into();
    }
    Ok(Response::from_parts(head, body))
}

fn time_in(headers: &HeaderMap, name: &HeaderName) -> Option<Timestamp> {
    DateTimeParser::new().parse_timestamp(headers.get(name)?.as_bytes()).ok()
}

/// The header holds either a number of seconds or a time.
fn seconds_to_wait(headers: &HeaderMap, date: Option<Timestamp>) -> Option<u32> {
    let seconds = match time_in(headers, &RETRY_AFTER) {
        Some(until) => until.duration_since(date?).as_secs(),
        None => headers.get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?,
    };
    u32::try_from(seconds.max(1)).ok()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::fixtures::at;

    #[test]
    fn retry_after_is_seconds_or_a_time() {
        let date = "2027-01-31T18:00:00Z".parse().ok();
        for (text, seconds) in
            [("3", Some(3)), ("0", Some(1)), ("Sun, 31 Jan 2027 18:00:07 GMT", Some(7)), ("soon", None)]
        {
            let headers = HeaderMap::from_iter([(RETRY_AFTER, text.parse().unwrap())]);
            assert_eq!(seconds_to_wait(&headers, date), seconds, "{text}");
        }
    }

    #[test]
    fn a_slow_response_does_not_make_a_right_clock_look_wrong() {
        let sent = Instant::now();
        let received = sent + Duration::from_secs(20);
        let time = ServerTime { date: at(0), sent, received };
        for (local, offset) in [(0, 0), (20, 0), (-2, 0), (-3, 3), (7200, -7200)] {
            assert_eq!(time.offset(at(local), received).as_secs(), offset, "{local}");
        }
        assert!(time.offset(at(3600), received + Duration::from_secs(3600)).is_zero());
    }
}
