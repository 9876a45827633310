//! A scripted API server behind kube's client, for tests on a paused clock: the test answers each request itself.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;
use http::Response;
use http_body_util::StreamBody;
use hyper::body::Frame;
use kube::client::Body;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;

use super::api::Api;
use super::subscription::Subscription;
use crate::kinds::Kind;
use crate::model::GroupKind;
use crate::watch::{Topic, WatchEvent, WatchId, WatchRequest};

pub const STALE_AFTER: Duration = Duration::from_secs(30);
/// Longer than any wait of the code under test. On a paused clock it takes no time.
const FOREVER: Duration = Duration::from_secs(3600);

type Chunks = StreamBody<BoxStream<'static, Result<Frame<Bytes>, Infallible>>>;

pub struct Server(mpsc::UnboundedReceiver<Call>);

/// A request that waits for its response.
pub struct Call {
    pub head: http::request::Parts,
    /// `Null` if there is none.
    pub body: Value,
    response: oneshot::Sender<Response<Chunks>>,
}

/// The body of a response, which ends when this is dropped.
pub struct OpenBody(mpsc::UnboundedSender<Bytes>);

/// What a subscription has delivered.
pub struct Deliveries(mpsc::Receiver<(WatchId, WatchEvent)>);

impl Server {
    pub fn start() -> (Api, Self) {
        let (calls, queue) = mpsc::unbounded_channel();
        let service = tower::service_fn(move |request: http::Request<Body>| {
            let calls = calls.clone();
            async move {
                let (head, body) = request.into_parts();
                let body = serde_json::from_slice(&body.collect_bytes().await.unwrap()).unwrap_or_default();
                let (response, answered) = oneshot::channel();
                _ = calls.send(Call { head, body, response });
                answered.await
            }
        });
        (Api::new(kube::Client::new(service, "default")), Self(queue))
    }

    pub fn subscribe(request: WatchRequest) -> (Subscription, Self, Deliveries) {
        let (api, server) = Self::start();
        let (sink, deliveries) = mpsc::channel(256);
        (Subscription::new(api, request, STALE_AFTER, sink), server, Deliveries(deliveries))
    }

    pub fn subscribe_as_daemon(request: WatchRequest) -> (Subscription, Self, Deliveries) {
        let (mut subscription, server, deliveries) = Self::subscribe(request);
        subscription.api = subscription.api.without_waiting();
        (subscription, server, deliveries)
    }

    /// The next request, whose method and URL, as in `GET /version`, must contain `fragment`.
    pub async fn expect(&mut self, fragment: &str) -> Call {
        let call = timeout(FOREVER, self.0.recv()).await.ok().flatten().expect("a request");
        let line = format!("{} {}", call.head.method, call.head.uri);
        assert!(line.contains(fragment), "expected {fragment} in {line}");
        call
    }

    pub async fn assert_no_request(&mut self) {
        let call = timeout(FOREVER, self.0.recv()).await.ok().flatten();
        assert_eq!(call.map(|call| call.head.uri), None);
    }

    /// Answers the discovery of `example.com/v1`.
    pub async fn serve_shops(&mut self) {
        let resources = ["shops/status", "shops"].map(|name| json!({"name": name, "kind": "Shop", "namespaced": true}));
        let call = self.expect("/apis/example.com/v1").await;
        assert_eq!(call.head.uri, "/apis/example.com/v1");
        call.reply(&json!({"groupVersion": "example.com/v1", "resources": resources}));
    }
}

impl Call {
    pub fn reply(self, body: &Value) {
        self.respond(200).write(&body.to_string());
    }

    /// Answers a write with the object that it sent, and returns that.
    pub fn accept(self) -> Value {
        let body = self.body.clone();
        self.reply(&body);
        body
    }

    pub fn refuse(self, code: u16) {
        self.respond(code).write(&status(code).to_string());
    }

    /// Answers as the server's own throttling does.
    pub fn throttle(self, seconds: u32) {
        let text = futures::stream::iter([Ok(Frame::data(Bytes::from("Too many requests, please try again later.")))]);
        let response = Response::builder().status(429).header("Retry-After", seconds);
        _ = self.response.send(response.body(StreamBody::new(text.boxed())).unwrap());
    }

    pub fn stream(self) -> OpenBody {
        self.respond(200)
    }

    fn respond(self, code: u16) -> OpenBody {
        let (sender, mut chunks) = mpsc::unbounded_channel();
        let frames = futures::stream::poll_fn(move |context| chunks.poll_recv(context)).map(Frame::data).map(Ok);
        _ = self.response.send(Response::builder().status(code).body(StreamBody::new(frames.boxed())).unwrap());
        OpenBody(sender)
    }
}

impl OpenBody {
    pub fn write(&self, text: &str) {
        _ = self.0.send(Bytes::copy_from_slice(text.as_bytes()));
    }

    pub fn event(&self, event_type: &str, object: &Value) {
        self.write(&format!("{{\"type\":\"{event_type}\",\"object\":{object}}}\n"));
    }
}

impl Deliveries {
    /// Waits for exactly these events, in this order.
    pub async fn expect(&mut self, events: impl IntoIterator<Item = WatchEvent>) {
        for expected in events {
            let delivered = timeout(FOREVER, self.0.recv()).await.ok().flatten();
            assert_eq!(delivered.map(|(_, event)| event), Some(expected));
        }
    }
}

pub fn request(topic: Topic) -> WatchRequest {
    let id = WatchId { topic, namespace: None };
    WatchRequest { id, versions: vec!["v1".to_owned()], is_metadata_only: false, ends_if_not_served: false }
}

pub fn services() -> WatchRequest {
    request(Topic::Objects(Kind::DEFAULT.into_iter().find(|kind| kind.names().plural == "services").unwrap()))
}

pub fn shops() -> WatchRequest {
    request(Topic::Related(Arc::new(GroupKind { group: "example.com".to_owned(), kind: "Shop".to_owned() })))
}

pub fn object(resource_version: &str) -> Value {
    json!({"metadata": {"name": "web", "resourceVersion": resource_version}})
}

pub fn put(resource_version: &str) -> WatchEvent {
    WatchEvent::Put(object(resource_version).to_string().into())
}

pub fn list(resource_version: &str, items: &[Value]) -> Value {
    json!({"items": items, "metadata": {"resourceVersion": resource_version}})
}

pub fn status(code: u16) -> Value {
    json!({"kind": "Status", "status": "Failure", "code": code, "message": "refused"})
}
