//! A loopback server that replays a fleet's real lists several times over, each copy in namespaces of its own.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use http::{Response, StatusCode, Uri};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;

use crate::fleet::{Fleet, Kind, objects};
use crate::source::BASELINES;
use crate::support::api::runtime;
use crate::support::{Kubeconfig, json};

/// The size of page that the daemon asks for.
const PAGE: usize = 2000;
const OTHER_LISTS: [&str; 4] =
    ["/api/v1/namespaces", "/api/v1/secrets", BASELINES, "/apis/driftwarden.io/v1alpha1/drifts"];

/// The pages of each list, rendered ahead so that serving them takes next to no processor time.
type Lists = BTreeMap<&'static str, Vec<Bytes>>;

#[derive(Deserialize)]
struct List<'a> {
    #[serde(borrow)]
    items: Vec<&'a RawValue>,
}

pub struct Replay {
    pub kubeconfig: Kubeconfig,
    task: JoinHandle<()>,
}

impl Replay {
    pub fn start(fleet: &Fleet<'_>, copies: usize) -> Self {
        let paths = [Kind::Service.path(), Kind::Hpa.path()].into_iter().chain(OTHER_LISTS);
        let record = |path| (path, pages(&runtime().block_on(fleet.download(path)), copies));
        let lists = Arc::new(paths.map(record).collect::<Lists>());
        let listener = runtime().block_on(TcpListener::bind("127.0.0.1:0")).expect("bind a loopback port");
        let server = format!("http://{}", listener.local_addr().expect("a bound address"));
        let task = runtime().spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                stream.set_nodelay(true).expect("turn off Nagle's algorithm");
                let lists = Arc::clone(&lists);
                let service = service_fn(move |request| std::future::ready(answer(&lists, request.uri())));
                tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
            }
        });
        Self { kubeconfig: fleet.cluster.kubeconfig_for(&server, "unused", "default"), task }
    }
}

impl Drop for Replay {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn pages(list: &[u8], copies: usize) -> Vec<Bytes> {
    let List { items } = serde_json::from_slice(list).expect("a list has items");
    let mut all = Vec::new();
    for copy in 0..copies {
        let copied = items.iter().map(|item| (item.get(), objects::copied(item.get(), copy)));
        // What lies outside the fleet's namespaces appears once.
        all.extend(copied.filter(|(original, text)| copy == 0 || original != text).map(|(_, text)| text));
    }
    let count = all.len().div_ceil(PAGE).max(1);
    let page = |number: usize| {
        let next = if number + 1 < count { (number + 1).to_string() } else { String::new() };
        let items = all.chunks(PAGE).nth(number).unwrap_or_default().join(",");
        format!(r#"{{"metadata":{},"items":[{items}]}}"#, json!({"resourceVersion": "1", "continue": next})).into()
    };
    (0..count).map(page).collect()
}

fn answer(lists: &Lists, uri: &Uri) -> http::Result<Response<BoxBody<Bytes, Infallible>>> {
    let parameter = |name| uri.query()?.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    let number = parameter("continue").and_then(|token| token.parse().ok()).unwrap_or(0);
    let response = Response::builder().header("content-type", "application/json");
    match lists.get(uri.path()).and_then(|pages| pages.get(number)) {
        Some(_) if parameter("watch").is_some() => response.body(StreamBody::new(futures::stream::pending()).boxed()),
        Some(page) => response.body(Full::new(page.clone()).boxed()),
        None => response.status(StatusCode::NOT_FOUND).body(BoxBody::default()),
    }
}
