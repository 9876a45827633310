//! Careless clients of the daemon's own port cost it nothing lasting.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use crate::support::*;

fn send(address: &str, bytes: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
    // The daemon may hang up before it has all of it.
    _ = stream.write_all(bytes.as_bytes());
    stream
}

/// All that the daemon says before it closes the connection, which it must.
#[track_caller]
fn answer(mut stream: TcpStream) -> String {
    let mut bytes = Vec::new();
    if let Err(error) = stream.read_to_end(&mut bytes) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset, "{error}");
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

#[test]
fn a_request_that_is_too_large_or_not_ours_gets_its_status() {
    let ns = Cluster::shared().namespace("requests");
    let daemon = ns.daemon().start();
    let padded = |bytes| format!("GET /healthz HTTP/1.0\r\nPadding: {}\r\n\r\n", "a".repeat(bytes));
    for (request, status) in [
        (padded(15 << 10), " 200 "),
        (padded(40 << 10), " 431 "),
        ("POST /metrics HTTP/1.0\r\nContent-Length: 99999999999\r\n\r\n".to_owned(), " 405 "),
        ("GET /other HTTP/1.0\r\n\r\n".to_owned(), " 404 "),
        ("not HTTP\r\n\r\n".to_owned(), " 400 "),
    ] {
        let answer = answer(send(&daemon.address(), &request));
        assert!(answer.lines().next().is_some_and(|line| line.contains(status)), "{status} in {answer:?}");
    }
}

#[test]
fn probes_get_through_a_crowd_of_slow_and_idle_clients_who_are_then_dropped() {
    let ns = Cluster::shared().namespace("slow-clients");
    let web = ns.deploy(&service("web"));
    let daemon = ns.daemon().start();
    let address = daemon.address();

    let mut clients = Vec::new();
    for request in ["GET /metrics HTTP/1.1\r\nHost:", "GET /metrics HTTP/1.1\r\nHost: a\r\n\r\n"] {
        clients.extend((0..200).map(|_| send(&address, request)));
        for route in ["/healthz", "/readyz", "/metrics"] {
            assert_eq!(daemon.get(route).0, 200);
        }
    }
    web.edit(of_type("NodePort"));
    daemon.wait_for_trail("detected", "web");
    if cfg!(target_os = "linux") {
        assert!((1.0..200.0).contains(&daemon.metric("process_open_fds", &[])));
    }
    clients.into_iter().for_each(|client| _ = answer(client));
}
