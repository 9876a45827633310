//! Certificates for servers on loopback.

use std::path::{Path, PathBuf};

use super::command::Run;

/// A new self-signed certificate for 127.0.0.1, as `tls.crt` and `tls.key` in the folder.
pub fn certificate(folder: &Path) -> [PathBuf; 2] {
    let [certificate, key] = ["tls.crt", "tls.key"].map(|name| folder.join(name));
    let request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=loopback -addext subjectAltName=IP:127.0.0.1 \
                   -addext basicConstraints=critical,CA:FALSE -out";
    let openssl = Run::new("openssl").args(&Vec::from_iter(request.split_whitespace())).arg(&certificate);
    openssl.arg("-keyout").arg(&key).succeeds();
    [certificate, key]
}
