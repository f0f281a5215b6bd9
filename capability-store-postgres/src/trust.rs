//! Checks a server's certificate as libpq does: against the given authorities, and no others.

use std::fmt::Display;
use std::sync::Arc;

use capability_core::store::StoreError;
use tokio_rustls::rustls::client::danger::{
    HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier,
};
use tokio_rustls::rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use tokio_rustls::rustls::crypto::{self, WebPkiSupportedAlgorithms};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::ParsedCertificate;
use tokio_rustls::rustls::{
    self, CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};

use crate::error::Result;
use crate::settings::Tls;

pub(crate) fn client_config(tls: &Tls) -> Result<ClientConfig> {
    let trusted = match tls.roots.as_str() {
        "system" => rustls_native_certs::load_native_certs().certs,
        roots => certificates("sslrootcert", roots)?,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    if roots.is_empty() {
        return Err(unusable("sslrootcert", "it holds no PEM certificate"));
    }
    let provider = crypto::aws_lc_rs::default_provider();
    let algorithms = provider.signature_verification_algorithms;
    let verifier = Verifier { roots, trusted, checks_name: tls.checks_name, algorithms };
    let config = ClientConfig::builder_with_provider(Arc::new(provider))
        .with_safe_default_protocol_versions()
        .map_err(StoreError::unavailable)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    let Some((certificate, key)) = &tls.identity else { return Ok(config.with_no_client_auth()) };
    let key = PrivateKeyDer::from_pem_slice(&pem("sslkey", key)?)
        .map_err(|_| unusable("sslkey", "it holds no unencrypted PEM key"))?;
    config
        .with_client_auth_cert(certificates("sslcert", certificate)?, key)
        .map_err(|cause| unusable("sslcert", cause))
}

fn pem(parameter: &str, value: &str) -> Result<Vec<u8>> {
    if value.trim_start().starts_with("-----BEGIN") {
        return Ok(value.into());
    }
    std::fs::read(value).map_err(|cause| unusable(parameter, cause))
}

fn certificates(parameter: &str, value: &str) -> Result<Vec<CertificateDer<'static>>> {
    let bytes = pem(parameter, value)?;
    let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(&bytes);
    let all: std::result::Result<_, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
    all.map_err(|_| unusable(parameter, "it is not PEM"))
}

fn unusable(parameter: &str, cause: impl Display) -> StoreError {
    StoreError::unavailable(format!("PostgreSQL's `{parameter}` cannot be used: {cause}"))
}

#[derive(Debug)]
struct Verifier {
    roots: RootCertStore,
    trusted: Vec<CertificateDer<'static>>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

type Verdict<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        end_entity: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        let certificate = ParsedCertificate::try_from(end_entity)?;
        match verify_server_cert_signed_by_trust_anchor(
            &certificate,
            &self.roots,
            intermediates,
            now,
            self.algorithms.all,
        ) {
            // A self-signed server is its own authority, which rustls refuses once the dates pass.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_)))
                if self.trusted.iter().any(|trusted| trusted == end_entity) => {}
            outcome => outcome?,
        }
        if self.checks_name {
            verify_server_name(&certificate, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
