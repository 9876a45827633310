//! The webhook's certificate, which may be renewed at any time.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::ring;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::{config, settings};

pub struct Certificate {
    /// The certificate's and the key's.
    files: [PathBuf; 2],
    /// What they held when they were last read.
    texts: [String; 2],
    acceptor: TlsAcceptor,
}

impl Certificate {
    pub fn load(settings: &config::Webhook) -> Result<Self> {
        let files = [settings.cert_file.clone(), settings.key_file.clone()];
        let texts = read(&files)?;
        Ok(Self { acceptor: acceptor(&files, &texts)?, files, texts })
    }

    /// The last good one stays in use while the files are broken, or while only one of them is renewed.
    pub fn acceptor(&mut self) -> TlsAcceptor {
        if let Some(texts) = read(&self.files).ok().filter(|texts| *texts != self.texts) {
            match acceptor(&self.files, &texts) {
                Ok(renewed) => self.acceptor = renewed,
                Err(error) => tracing::warn!("{error:#}; the earlier certificate stays in use"),
            }
            self.texts = texts;
        }
        self.acceptor.clone()
    }
}

fn read([certificate, key]: &[PathBuf; 2]) -> Result<[String; 2]> {
    Ok([settings::read(certificate)?, settings::read(key)?])
}

fn acceptor(files: &[PathBuf; 2], [certificate, key]: &[String; 2]) -> Result<TlsAcceptor> {
    let build = || {
        let chain = CertificateDer::pem_slice_iter(certificate.as_bytes()).collect::<Result<_, _>>()?;
        // The parser's error could quote the key.
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).ok().context("there is no private key in PEM")?;
        #[expect(
            deprecated,
            reason = "ring has no post-quantum key exchange, but the Kubernetes client links it already"
        )]
        let builder = ServerConfig::builder_with_provider(ring::default_provider().into());
        anyhow::Ok(
            Arc::new(
                builder.with_safe_default_protocol_versions()?.with_no_client_auth().with_single_cert(chain, key)?,
            )
            .into(),
        )
    };
    build().with_context(|| format!("the webhook cannot use {} and {}", files[0].display(), files[1].display()))
}
