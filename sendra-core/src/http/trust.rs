//! Which certificates are trusted, and which one is presented.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, CryptoProvider};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, DigitallySignedStruct, InconsistentKeys, RootCertStore, SignatureScheme};

use crate::text::files;
use crate::{Error, Result};

#[derive(Debug)]
pub(super) struct Trust {
    provider: Arc<CryptoProvider>,
    /// In place of the system's.
    roots: Option<Vec<CertificateDer<'static>>>,
    identity: Option<Arc<CertifiedKey>>,
    is_insecure: bool,
    /// Made on first use, since reading the system's store takes longer than most runs.
    config: OnceLock<std::result::Result<Arc<ClientConfig>, rustls::Error>>,
}

impl Trust {
    /// Reads the files now, so that a wrong one stops the run and does not fail each request.
    pub fn new(ca_cert: Option<&Path>, client_cert: Option<(&Path, &Path)>, is_insecure: bool) -> Result<Self> {
        let provider = Arc::new(crypto::aws_lc_rs::default_provider());
        let roots = ca_cert.map(certificates).transpose()?;
        let identity = client_cert.map(|(cert, key)| identity(cert, key, &provider)).transpose()?;
        Ok(Self { provider, roots, identity, is_insecure, config: OnceLock::new() })
    }

    pub fn config(&self) -> std::result::Result<Arc<ClientConfig>, rustls::Error> {
        let make = || {
            let builder = ClientConfig::builder_with_provider(self.provider.clone())
                .with_safe_default_protocol_versions()?
                .dangerous()
                .with_custom_certificate_verifier(self.verifier()?);
            Ok(Arc::new(match &self.identity {
                Some(key) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key.clone()))),
                None => builder.with_no_client_auth(),
            }))
        };
        self.config.get_or_init(make).clone()
    }

    fn verifier(&self) -> std::result::Result<Arc<dyn ServerCertVerifier>, rustls::Error> {
        let provider = self.provider.clone();
        let roots = match &self.roots {
            _ if self.is_insecure => return Ok(Arc::new(Verifier::Anything(provider))),
            None => return Ok(Arc::new(rustls_platform_verifier::Verifier::new(provider)?)),
            Some(roots) => roots.clone(),
        };
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(roots.iter().cloned());
        let chains = WebPkiServerVerifier::builder_with_provider(store.into(), provider)
            .build()
            .map_err(|error| rustls::Error::General(error.to_string()))?;
        Ok(Arc::new(Verifier::Listed { chains, roots }))
    }
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let found: Vec<_> = CertificateDer::pem_slice_iter(files::read_text(path)?.as_bytes()).flatten().collect();
    if found.is_empty() { Err(Error::new("holds no PEM certificate").in_file(path)) } else { Ok(found) }
}

fn identity(cert: &Path, key: &Path, provider: &CryptoProvider) -> Result<Arc<CertifiedKey>> {
    let unusable = |cause: &dyn std::fmt::Display| {
        Error::new(format!("is not a usable PEM key for {}: {cause}", cert.display())).in_file(key)
    };
    let (chain, pem) = (certificates(cert)?, files::read_text(key)?);
    if pem.contains("ENCRYPTED") {
        return Err(unusable(&"it has a passphrase; remove that with `openssl pkey -in KEY -out PLAIN_KEY`"));
    }
    let private = PrivateKeyDer::from_pem_slice(pem.as_bytes()).map_err(|error| unusable(&error))?;
    let signer = provider.key_provider.load_private_key(private).map_err(|error| unusable(&error))?;
    let certified = CertifiedKey::new(chain, signer);
    // rustls cannot parse the version 1 certificates of OpenSSL before 3.2, and need not: the server judges them.
    match certified.keys_match() {
        Err(error @ rustls::Error::InconsistentKeys(InconsistentKeys::KeyMismatch)) => Err(unusable(&error)),
        _ => Ok(certified.into()),
    }
}

#[derive(Debug)]
enum Verifier {
    /// A chain to one of these, or one of these itself.
    Listed {
        chains: Arc<WebPkiServerVerifier>,
        roots: Vec<CertificateDer<'static>>,
    },
    Anything(Arc<CryptoProvider>),
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> std::result::Result<ServerCertVerified, rustls::Error> {
        let Self::Listed { chains, roots } = self else { return Ok(ServerCertVerified::assertion()) };
        match chains.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            // `openssl req -x509` marks its certificate as an authority. Its dates were checked before that was.
            Err(error) if error.to_string().contains("CaUsedAsEndEntity") && roots.contains(certificate) => {
                rustls::client::verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> std::result::Result<HandshakeSignatureValid, rustls::Error> {
        match self {
            Self::Listed { chains, .. } => chains.verify_tls12_signature(message, certificate, signature),
            Self::Anything(_) => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> std::result::Result<HandshakeSignatureValid, rustls::Error> {
        match self {
            Self::Listed { chains, .. } => chains.verify_tls13_signature(message, certificate, signature),
            Self::Anything(_) => Ok(HandshakeSignatureValid::assertion()),
        }
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        match self {
            Self::Listed { chains, .. } => chains.supported_verify_schemes(),
            Self::Anything(provider) => provider.signature_verification_algorithms.supported_schemes(),
        }
    }
}

/// What to do about a failed handshake, by the words of its error.
pub(super) fn advice(error: &str) -> &'static str {
    let has = |words: &[&str]| words.iter().any(|word| error.contains(word));
    if has(&["UnknownIssuer", "CaUsedAsEndEntity"]) {
        "; pass the server's certificate, or that of its authority, with --ca-cert FILE"
    } else if has(&["not valid for name", "NotValidForName", "UnsupportedCertVersion"]) {
        "; the host must be in the certificate's subjectAltName, as a common name does not count. Make it with \
         `openssl req -addext subjectAltName=DNS:HOST,IP:ADDRESS` and sign it with `-copy_extensions copy`, or pass \
         --insecure"
    } else if has(&["CertificateRequired"]) {
        "; the server wants a client certificate: pass --client-cert and --client-key"
    } else {
        ""
    }
}
