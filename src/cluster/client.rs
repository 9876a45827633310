//! Builds kube's client, with Nagle's algorithm off.
//!
//! We assemble it ourselves because kube's builder has no setting for that, and with the algorithm on, the first
//! request of a connection, which after a quiet spell is a revert, waits some 40 ms for an acknowledgement.

use http::HeaderValue;
use http::header::USER_AGENT;
use hyper_util::client::legacy::Builder;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use kube::client::ConfigExt;
use tower::{BoxError, ServiceBuilder};
use tower_http::decompression::DecompressionLayer;

/// hyper would let each connection's buffer grow to 400 KiB during a list, and the watch after it would keep that.
const BUFFER_BYTES: usize = 64 << 10;

/// This blocks while a credential plugin runs.
pub fn build(mut config: kube::Config) -> kube::Result<kube::Client> {
    // kube would repeat any request, a PATCH too, for minutes.
    config.default_retry = false;
    config.headers.push((USER_AGENT, HeaderValue::from_static(concat!("driftwarden/", env!("CARGO_PKG_VERSION")))));
    if config.proxy_url.is_some() {
        // Only kube's own builder speaks to proxies.
        return config.try_into();
    }
    let mut tcp = HttpConnector::new();
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(config.connect_timeout);
    tcp.enforce_http(false);
    let tls = config.rustls_https_connector_with_connector(tcp)?;
    let pool =
        Builder::new(TokioExecutor::new()).pool_timer(TokioTimer::new()).http1_max_buf_size(BUFFER_BYTES).build(tls);
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .layer(DecompressionLayer::new().gzip(!config.disable_compression))
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(pool);
    Ok(kube::Client::new(service, config.default_namespace))
}
