//! Trust and client certificates.

use std::path::Path;
use std::sync::Arc;

use ureq::tls::{Certificate, ClientCert, PemItem, PrivateKey, RootCerts, TlsConfig, parse_pem};

use super::Options;
use crate::text::files;
use crate::{Error, Result};

pub(super) fn config(options: &Options) -> Result<TlsConfig> {
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let roots = match &options.ca_cert {
        Some(path) => RootCerts::from(certificates(path)?),
        None => RootCerts::PlatformVerifier,
    };
    let client_cert = options.client_cert.as_ref().map(|(cert, key)| identity(cert, key, &provider)).transpose()?;
    Ok(TlsConfig::builder()
        .unversioned_rustls_crypto_provider(provider)
        .root_certs(roots)
        .client_cert(client_cert)
        .disable_verification(options.insecure)
        .build())
}

fn certificates(path: &Path) -> Result<Vec<Certificate<'static>>> {
    let pem = files::read_text(path)?;
    let found: Vec<_> = parse_pem(pem.as_bytes())
        .filter_map(|item| if let Ok(PemItem::Certificate(found)) = item { Some(found) } else { None })
        .collect();
    if found.is_empty() { Err(Error::new("holds no PEM certificate").in_file(path)) } else { Ok(found) }
}

fn identity(cert: &Path, key: &Path, provider: &rustls::crypto::CryptoProvider) -> Result<ClientCert> {
    let unusable = |cause: &dyn std::fmt::Display| {
        Error::new(format!("is not a usable PEM key for {}: {cause}", cert.display())).in_file(key)
    };
    let chain = certificates(cert)?;
    let private = PrivateKey::from_pem(files::read_text(key)?.as_bytes()).map_err(|error| unusable(&error))?;
    // Checked here, so that a wrong pair stops the run and does not fail each request.
    let der = private.der().to_vec().try_into().map_err(|error: &str| unusable(&error))?;
    rustls::sign::CertifiedKey::from_der(chain.iter().map(|cert| cert.der().to_vec().into()).collect(), der, provider)
        .map_err(|error| unusable(&error))?;
    Ok(ClientCert::new_with_certs(&chain, private))
}
