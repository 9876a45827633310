//! A loopback proxy in front of the test's API server, which fails the requests that a rule picks.
//!
//! It speaks plain HTTP and forwards through the administrator's client, so it needs no certificate.

use std::io;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::BoxStream;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use http::{Method, Request, Response};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};

use crate::support::api::runtime;
use crate::support::{Cluster, Kubeconfig, Value, eventually, json};

#[derive(Clone, Debug)]
pub struct Call {
    pub method: Method,
    /// With its query.
    pub path: String,
    pub body: String,
    pub user_agent: String,
    pub authorization: String,
    pub at: Instant,
}

impl Call {
    pub fn is_write(&self) -> bool {
        self.method != Method::GET
    }

    pub fn is_watch(&self) -> bool {
        self.path.contains("watch=true")
    }

    pub fn watches(&self, plural: &str) -> bool {
        self.is_watch() && self.reads(plural)
    }

    pub fn lists(&self, plural: &str) -> bool {
        !self.is_watch() && self.reads(plural)
    }

    /// Whether it lists or watches this resource.
    pub fn reads(&self, plural: &str) -> bool {
        !self.is_write() && self.path.contains(&format!("/{plural}?"))
    }

    pub fn patches(&self, service: &str) -> bool {
        self.method == Method::PATCH && self.path.contains(&format!("/services/{service}?"))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// The answer is this status, and an open watch ends.
    Status(u16),
    /// Nothing more comes and the connection stays open, even after the proxy is healed.
    Silence,
    /// The request, or the next event of a watch, waits until the rule lets it through.
    Delay,
    /// An open watch ends, and a new one gets 410 Gone inside the stream, as from a server that has compacted.
    Expiry,
    /// A list gets two items to a page, as a server may always give fewer than were asked for.
    ShortPages,
    /// The answer is 429 in plain text, with `Retry-After` and so many seconds.
    Throttle(u64),
    /// The server gets the request, and its answer never comes.
    LostAnswer,
    /// The server gets the request, and its answer waits until the rule lets it through.
    LateAnswer,
}

type Rule = Arc<dyn Fn(&Call) -> Option<Fault> + Send + Sync>;
type Answer = Response<StreamBody<BoxStream<'static, io::Result<Frame<Bytes>>>>>;

pub struct Proxy {
    pub kubeconfig: Kubeconfig,
    pub url: String,
    rule: watch::Sender<Rule>,
    journal: Arc<Mutex<Vec<Call>>>,
    server: JoinHandle<()>,
}

impl Proxy {
    /// `namespace` is the default of its kubeconfig.
    pub fn start(cluster: &Cluster, namespace: &str) -> Self {
        let listener = runtime().block_on(TcpListener::bind("127.0.0.1:0")).expect("listen on loopback");
        let url = format!("http://{}", listener.local_addr().expect("a bound address"));
        let (rule, rules) = watch::channel::<Rule>(Arc::new(|_| None));
        let journal = Arc::default();
        let relay = Relay { upstream: cluster.admin().api().client(), rules, journal: Arc::clone(&journal) };
        let server = runtime().spawn(relay.serve(listener));
        Self { kubeconfig: cluster.kubeconfig_for(&url, "unused", namespace), url, rule, journal, server }
    }

    /// Replaces the rule, also for watches that are open, and starts a new journal.
    pub fn inject(&self, rule: impl Fn(&Call) -> Option<Fault> + Send + Sync + 'static) {
        self.journal.lock().unwrap().clear();
        self.rule.send_replace(Arc::new(rule));
    }

    pub fn heal(&self) {
        self.rule.send_replace(Arc::new(|_| None));
    }

    /// The matching requests since the last [`inject`](Self::inject), whatever became of them.
    pub fn calls(&self, matches: impl Fn(&Call) -> bool) -> Vec<Call> {
        self.journal.lock().unwrap().iter().filter(|call| matches(call)).cloned().collect()
    }

    #[track_caller]
    pub fn wait_for(&self, what: &str, matches: impl Fn(&Call) -> bool) {
        eventually(what, || !self.calls(&matches).is_empty());
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.server.abort();
    }
}

#[derive(Clone)]
struct Relay {
    upstream: kube::Client,
    rules: watch::Receiver<Rule>,
    journal: Arc<Mutex<Vec<Call>>>,
}

impl Relay {
    async fn serve(self, listener: TcpListener) {
        // Dropping the set ends every connection with the proxy.
        let mut connections = JoinSet::new();
        while let Ok((stream, _)) = listener.accept().await {
            stream.set_nodelay(true).expect("set TCP_NODELAY");
            let relay = self.clone();
            let service = service_fn(move |request| relay.clone().forward(request));
            connections.spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    }

    /// Waits out a delay and never returns from silence, so the fault that is left is one that answers.
    async fn fault(&mut self, call: &Call) -> Option<Fault> {
        loop {
            let fault = self.rules.borrow_and_update()(call);
            match fault {
                Some(Fault::Delay) if self.rules.changed().await.is_ok() => {}
                Some(Fault::Delay | Fault::Silence) => std::future::pending().await,
                other => return other,
            }
        }
    }

    async fn forward(mut self, request: Request<Incoming>) -> io::Result<Answer> {
        let (head, body) = request.into_parts();
        let body = body.collect().await.map_err(io::Error::other)?.to_bytes();
        let header = |name| head.headers.get(name).map(|value| value.to_str().unwrap().to_owned()).unwrap_or_default();
        let call = Call {
            user_agent: header(USER_AGENT),
            authorization: header(AUTHORIZATION),
            method: head.method,
            path: head.uri.to_string(),
            body: String::from_utf8_lossy(&body).into(),
            at: Instant::now(),
        };
        self.journal.lock().unwrap().push(call.clone());
        let fault = self.fault(&call).await;
        let path = match fault {
            Some(Fault::Throttle(seconds)) => {
                let mut response = answer(429, &"Too many requests, please try again later.".into());
                response.headers_mut().insert(RETRY_AFTER, seconds.into());
                return Ok(response);
            }
            Some(Fault::Status(code)) => return Ok(answer(code, &status(code))),
            Some(Fault::ShortPages) => call.path.replace("limit=2000", "limit=2"),
            Some(Fault::Expiry) => return Ok(answer(200, &json!({"type": "ERROR", "object": status(410)}))),
            _ => call.path.clone(),
        };

        let mut request = Request::builder().method(&call.method).uri(path);
        for (name, value) in head.headers.iter().filter(|(name, _)| [ACCEPT, CONTENT_TYPE].contains(name)) {
            request = request.header(name, value);
        }
        let request = request.body(body.into()).map_err(io::Error::other)?;
        let (head, body) = self.upstream.send(request).await.map_err(io::Error::other)?.into_parts();
        match fault {
            Some(Fault::LostAnswer) => std::future::pending().await,
            Some(Fault::LateAnswer) => _ = self.rules.wait_for(|rule| rule(&call).is_none()).await,
            _ => {}
        }
        let watch = call.is_watch().then_some(call);
        let frames = futures::stream::unfold((self, body, watch), |(mut relay, mut body, watch)| async move {
            let frame = body.frame().await;
            // The end of a watch is a sign of life, so it is subject to the rule as much as an event is.
            if let Some(call) = &watch
                && relay.fault(call).await.is_some()
            {
                return None;
            }
            Some((frame?.map_err(io::Error::other), (relay, body, watch)))
        });
        Ok(Response::from_parts(head, StreamBody::new(frames.boxed())))
    }
}

fn status(code: u16) -> Value {
    json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "message": "injected"})
}

fn answer(code: u16, line: &Value) -> Answer {
    let body = futures::stream::iter([Ok(Frame::data(Bytes::from(format!("{line}\n"))))]);
    let head = Response::builder().status(code).header(CONTENT_TYPE, "application/json");
    head.body(StreamBody::new(body.boxed())).expect("a well-formed response")
}
