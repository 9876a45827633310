//! Passes a standby's reviews to the leader, since each review reaches only one replica.
//!
//! The leader takes them on its metrics port, under a random path that it writes into the Lease.

use std::hash::{BuildHasher, RandomState};
use std::net::SocketAddr;
use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Uri};
use http_body_util::Full;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use tokio::sync::watch;

use crate::review::Review;

#[derive(Clone)]
pub struct Relay {
    own_address: SocketAddr,
    own_path: Arc<str>,
    /// `None` unless another replica leads.
    leader: watch::Sender<Option<Uri>>,
    client: Client<HttpConnector, Full<Bytes>>,
}

impl Relay {
    /// `listening` is the address of the metrics port. A pod listens on every address, and is told its own.
    pub fn new(listening: SocketAddr) -> Self {
        let of_pod =
            std::env::var("POD_IP").ok().and_then(|text| text.parse().ok()).filter(|_| listening.ip().is_unspecified());
        let own_address = SocketAddr::new(of_pod.unwrap_or(listening.ip()), listening.port());
        // The standard library seeds these from the operating system.
        let [high, low] = [0, 1].map(|half| RandomState::new().hash_one(half));
        let mut tcp = HttpConnector::new();
        tcp.set_nodelay(true);
        let client = Client::builder(TokioExecutor::new()).build(tcp);
        Self {
            own_address,
            own_path: format!("/reviews/{high:016x}{low:016x}").into(),
            leader: watch::Sender::new(None),
            client,
        }
    }

    pub fn own_path(&self) -> Arc<str> {
        Arc::clone(&self.own_path)
    }

    pub fn own_url(&self) -> String {
        format!("http://{}{}", self.own_address, self.own_path)
    }

    pub fn set_leader(&self, url: Option<&str>) {
        self.leader.send_replace(url.and_then(|url| url.parse().ok()));
    }

    /// If it fails, the write is known by its field manager alone.
    pub async fn pass_on(&self, review: &Review) {
        let Some(leader) = self.leader.borrow().clone() else { return };
        if let Ok(request) = Request::post(leader).body(Full::from(serde_json::json!(review).to_string())) {
            _ = self.client.request(request).await;
        }
    }
}
