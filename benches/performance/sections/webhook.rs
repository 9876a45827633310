//! What the webhook adds to a write that it judges and warns of, beside what any webhook adds.

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::header::CONTENT_TYPE;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper_util::rt::TokioIo;
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::fleet::Fleets;
use crate::report::{Table, Target, median};
use crate::support::api::runtime;
use crate::support::webhook::{Webhook, address_of};
use crate::support::{Cluster, hpa, json, max_replicas};

const WRITES: usize = 300;

pub fn run(fleets: &Fleets<'_>) -> Table {
    let cluster = Cluster::private(&[]);
    let namespaces = ["plain", "allowed", "reviewed"].map(|name| cluster.namespace_named(name));
    let scalers = namespaces
        .each_ref()
        .map(|ns| Vec::from_iter((0..WRITES).map(|number| ns.deploy(&hpa(&format!("web-{number}"))))));
    let (floor, webhook) = (Webhook::new(&namespaces[1]), Webhook::new(&namespaces[2]));
    let daemon = cluster.daemon().binary(&fleets.settings.binary);
    let daemon = daemon.config("mode = 'revert'\nrevert.delay = '1h'").config(&webhook.config).start();
    floor.register(&allow_everything(&floor.certificate).to_string());
    webhook.register(&address_of(&daemon));

    // In turns, so that all meet the same state of the machine, and each once the daemon's own writes are through.
    let mut times = [Vec::new(), Vec::new(), Vec::new()];
    for number in 0..WRITES {
        for (scalers, times) in scalers.iter().zip(&mut times) {
            std::thread::sleep(Duration::from_millis(200));
            let started = Instant::now();
            scalers[number].merge("kubectl-edit", max_replicas(50));
            times.push(started.elapsed());
        }
    }
    daemon.wait_for_metric("drifted", &[], 3.0 * WRITES as f64);
    let named = daemon.log().iter().filter(|line| line["event"] == "detected" && line["user"].is_string()).count();
    assert_eq!(named, WRITES, "every reviewed write has its user");

    let [plain, allowed, reviewed] = times.map(|times| median(&times));
    let mut table = Table::default();
    for (peer, time) in [("without a webhook", plain), ("with one that only allows", allowed)] {
        table
            .row(format!("A PATCH with the webhook, median of {WRITES}"), reviewed)
            .beside(peer, time)
            .target(Target::Later(Duration::from_millis(2)));
    }
    table
}

/// Starts a webhook that does the least that one can, which shows what the call costs the API server.
fn allow_everything(certificate: &Path) -> SocketAddr {
    let chain = vec![CertificateDer::from_pem_file(certificate).unwrap()];
    let key = PrivateKeyDer::from_pem_file(certificate.with_extension("key")).unwrap();
    #[expect(deprecated, reason = "the daemon's webhook uses this provider too")]
    let builder = ServerConfig::builder_with_provider(ring::default_provider().into());
    let tls = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let tls = tls.with_single_cert(chain, key).unwrap();
    let acceptor = TlsAcceptor::from(Arc::new(tls));
    let listener = runtime().block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).unwrap();
    let address = listener.local_addr().unwrap();
    runtime().spawn(async move {
        while let Ok((stream, _)) = listener.accept().await {
            stream.set_nodelay(true).unwrap();
            let stream = TokioIo::new(acceptor.accept(stream).await.unwrap());
            let service = hyper::service::service_fn(allow);
            tokio::spawn(hyper::server::conn::http1::Builder::new().serve_connection(stream, service));
        }
    });
    address
}

async fn allow(request: http::Request<Incoming>) -> Result<http::Response<Full<Bytes>>, Infallible> {
    let review = request.into_body().collect().await.unwrap().to_bytes();
    // The review's own uid is the first in its text, which spares the parsing.
    let uid = str::from_utf8(&review).unwrap().split_once(r#""uid":""#).unwrap().1.split_once('"').unwrap().0;
    let answer = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {"uid": uid, "allowed": true}});
    Ok(http::Response::builder().header(CONTENT_TYPE, "application/json").body(answer.to_string().into()).unwrap())
}
