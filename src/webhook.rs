//! The validating webhook. It allows every write, tells the engine who asked for it, and warns of a revert.
//!
//! It has a thread of its own, and waits for the engine only briefly, so that neither can hold up the other.

mod admission;
mod relay;
mod rights;
mod tls;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::time::timeout;

pub use relay::Relay;

use self::admission::{Admission, allow};
use self::rights::Rights;
use self::tls::Certificate;
use crate::cluster::Api;
use crate::config;
use crate::engine::{Forecast, Proposal};
use crate::journal::wording;
use crate::review::Review;
use crate::serve::Connections;

/// Past this many reviews that the engine has yet to take, further ones are dropped.
pub const QUEUE: usize = 256;
const MAX_CONNECTIONS: usize = 256;
/// A review has two versions of an object, each of up to 3 MiB.
const MAX_BODY_BYTES: usize = 7 << 20;
const MAX_BYTES_AT_ONCE: usize = 2 * MAX_BODY_BYTES;
/// Nearly every review is this small. It does not count, so that large ones cannot crowd it out.
const SMALL_BODY_BYTES: u32 = 128 << 10;
/// With more reviews waiting, the engine is not also asked what it would revert.
const MAX_QUESTIONS: usize = 32;
/// For each of the handshake and the body. The API server has given up by then.
const DEADLINE: Duration = Duration::from_secs(2);
/// Longer than the API server keeps an idle connection.
const IDLE_DEADLINE: Duration = Duration::from_secs(120);
/// How long a write waits for its warning, and for the leader to take its review.
const PATIENCE: Duration = Duration::from_millis(250);

/// What the engine is told, and asked.
pub struct Reviewed {
    pub review: Review,
    pub question: Option<(Proposal, oneshot::Sender<Option<Forecast>>)>,
}

struct Server {
    engine: mpsc::Sender<Reviewed>,
    relay: Relay,
    rights: Rights,
    bytes: Semaphore,
}

/// Fails if the certificate or the address cannot be used.
pub fn start(
    settings: &config::Webhook,
    api: &Api,
    relay: Relay,
    engine: mpsc::Sender<Reviewed>,
) -> anyhow::Result<()> {
    let Some(address) = settings.address() else { return Ok(()) };
    let certificate = Certificate::load(settings)?;
    let listener =
        std::net::TcpListener::bind(address).with_context(|| format!("the webhook cannot listen on {address}"))?;
    listener.set_nonblocking(true)?;
    tracing::info!(webhook = %listener.local_addr()?, "taking reviews");
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = {
        let _entered = runtime.enter();
        TcpListener::from_std(listener)?
    };
    let server = Arc::new(Server { engine, relay, rights: Rights::new(api), bytes: Semaphore::new(MAX_BYTES_AT_ONCE) });
    std::thread::Builder::new()
        .name("webhook".to_owned())
        .spawn(move || runtime.block_on(accept(listener, certificate, server)))?;
    Ok(())
}

async fn accept(listener: TcpListener, mut certificate: Certificate, server: Arc<Server>) {
    let mut connections = Connections::new(listener, MAX_CONNECTIONS);
    loop {
        let (stream, peer) = connections.accept().await;
        connections.track(peer, tokio::spawn(serve(stream, certificate.acceptor(), Arc::clone(&server))));
    }
}

async fn serve(stream: TcpStream, acceptor: tokio_rustls::TlsAcceptor, server: Arc<Server>) {
    let Ok(Ok(stream)) = timeout(DEADLINE, acceptor.accept(stream)).await else { return };
    let service = hyper::service::service_fn(async |request| Ok::<_, Infallible>(server.respond(request).await));
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE_DEADLINE).max_buf_size(64 << 10);
    _ = builder.serve_connection(TokioIo::new(stream), service).await;
}

impl Server {
    async fn respond(&self, request: Request<Incoming>) -> Response<Full<Bytes>> {
        let (status, kind, body) = match self.review(request).await {
            Ok(answer) => (StatusCode::OK, "application/json", answer),
            Err((status, reason)) => (status, "text/plain", format!("{reason}\n")),
        };
        let mut response = Response::new(Full::from(body));
        *response.status_mut() = status;
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(kind));
        response
    }

    async fn review(&self, request: Request<Incoming>) -> Result<String, (StatusCode, &'static str)> {
        if request.method() != Method::POST || request.uri().path() != "/review" {
            return Err((StatusCode::NOT_FOUND, "post an AdmissionReview to /review"));
        }
        let length = request.body().size_hint().exact().unwrap_or(MAX_BODY_BYTES as u64);
        let length = u32::try_from(length).ok().filter(|it| *it as usize <= MAX_BODY_BYTES);
        let length = length.ok_or((StatusCode::PAYLOAD_TOO_LARGE, "the review is too large"))?;
        let _room = self
            .bytes
            .try_acquire_many(if length <= SMALL_BODY_BYTES { 0 } else { length })
            .map_err(|_| (StatusCode::SERVICE_UNAVAILABLE, "too many reviews at once"))?;
        let body = timeout(DEADLINE, Limited::new(request.into_body(), MAX_BODY_BYTES).collect()).await;
        let body = body.ok().and_then(Result::ok).ok_or((StatusCode::BAD_REQUEST, "the body did not come"))?.to_bytes();
        let admission = Admission::parse(&body)
            .ok_or((StatusCode::BAD_REQUEST, "this is no AdmissionReview, or it has too many values"))?;

        let may_ask = body.len() <= SMALL_BODY_BYTES as usize && QUEUE - self.engine.capacity() < MAX_QUESTIONS;
        let (review, proposal) = (admission.review(), may_ask.then(|| admission.proposal()).flatten());
        // The parsed review is dropped before anything is waited for, so only one is in memory at a time.
        let uid = admission.into_uid();
        let Some(review) = review else { return Ok(allow(&uid, None)) };
        // The write is stored only after this answer, so the leader has the review before the event.
        let (_, warning) = tokio::join!(
            timeout(PATIENCE, self.relay.pass_on(&review)),
            timeout(PATIENCE, self.warning(review.clone(), proposal))
        );
        Ok(allow(&uid, warning.ok().flatten()))
    }

    async fn warning(&self, review: Review, proposal: Option<Proposal>) -> Option<String> {
        let (answer, answered) = oneshot::channel();
        self.engine.try_send(Reviewed { review, question: proposal.map(|proposal| (proposal, answer)) }).ok()?;
        let Forecast { key, paths, wait } = answered.await.ok()??;
        let verb = if paths.iter().any(|path| path.is_missing()) { "create" } else { "patch" };
        let seconds = wait.as_secs_f64().round() as i64;
        self.rights.allow(verb, &key).await.then(|| wording::revert_warning(&key, &paths, seconds))
    }
}
