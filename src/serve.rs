//! The daemon's HTTP server: probes and metrics.
//!
//! It is written on hyper itself, because so few routes need no framework and each connection needs hard limits.

mod connections;
mod counters;
mod family;
mod gauges;
mod labels;
mod metrics;
mod objects;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};

pub use connections::Connections;
pub use metrics::{Component, Metrics};

use crate::review::Review;

const MAX_REVIEW_BYTES: usize = 8 << 10;
pub const MAX_CONNECTIONS: usize = 128;
const MAX_HEAD_BYTES: usize = 16 << 10;
/// How long a client may take to send its headers. This also closes idle connections.
const HEAD_DEADLINE: Duration = Duration::from_secs(10);
/// Without this, a client that never reads its response would hold a connection for ever.
const CONNECTION_LIFETIME: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub enum Route {
    Metrics,
    Health,
    Readiness,
}

/// A request for the task that owns the state, so that a probe also shows that this task is alive.
pub struct StateRequest {
    pub route: Route,
    /// `Ok` is the body of a 200, and `Err` that of a 503.
    pub answer: oneshot::Sender<Result<Bytes, String>>,
}

/// Where the reviews go that a standby posts to `path`.
#[derive(Clone)]
pub struct RelayedReviews {
    pub path: Arc<str>,
    pub take: Arc<dyn Fn(Review) + Send + Sync>,
}

pub async fn serve(listener: TcpListener, requests: mpsc::Sender<StateRequest>, relayed: Option<RelayedReviews>) {
    let mut connections = Connections::new(listener, MAX_CONNECTIONS);
    loop {
        let (stream, peer) = connections.accept().await;
        let (requests, relayed) = (requests.clone(), relayed.clone());
        let task = tokio::spawn(async move {
            let service = hyper::service::service_fn(|request| respond(request, &requests, relayed.as_ref()));
            let mut builder = http1::Builder::new();
            builder.timer(TokioTimer::new()).header_read_timeout(HEAD_DEADLINE).max_buf_size(MAX_HEAD_BYTES);
            let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
            if tokio::time::timeout(CONNECTION_LIFETIME, connection.as_mut()).await.is_err() {
                connection.as_mut().graceful_shutdown();
                _ = tokio::time::timeout(HEAD_DEADLINE, connection).await;
            }
        });
        connections.track(peer, task);
        // A probe gets its answer before a burst of further connections can push it out.
        tokio::task::yield_now().await;
    }
}

async fn respond(
    request: Request<Incoming>,
    requests: &mpsc::Sender<StateRequest>,
    relayed: Option<&RelayedReviews>,
) -> Result<Response<Full<Bytes>>, Infallible> {
    if let Some(relayed) = relayed.filter(|it| *request.uri().path() == *it.path) {
        let body = Limited::new(request.into_body(), MAX_REVIEW_BYTES).collect().await.unwrap_or_default().to_bytes();
        if let Some(review) = serde_json::from_slice(&body).ok().filter(Review::is_plausible) {
            (relayed.take)(review);
        }
        return Ok(Response::default());
    }
    let route = match request.uri().path() {
        "/metrics" => Some(Route::Metrics),
        "/healthz" => Some(Route::Health),
        "/readyz" => Some(Route::Readiness),
        _ => None,
    };
    let (status, body) = match route {
        None => (StatusCode::NOT_FOUND, "try /metrics, /healthz or /readyz\n".into()),
        Some(_) if !matches!(*request.method(), Method::GET | Method::HEAD) => {
            (StatusCode::METHOD_NOT_ALLOWED, "use GET\n".into())
        }
        Some(route) => {
            let (answer, answered) = oneshot::channel();
            _ = requests.send(StateRequest { route, answer }).await;
            match answered.await.unwrap_or_else(|_| Err("stopping\n".to_owned())) {
                Ok(body) => (StatusCode::OK, body),
                Err(body) => (StatusCode::SERVICE_UNAVAILABLE, body.into()),
            }
        }
    };
    let mut response = Response::new(Full::from(body));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8"));
    Ok(response)
}
