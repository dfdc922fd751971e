//! Verifies the PostgreSQL server's certificate.
//!
//! The instructions in PostgreSQL's manual produce certificates that webpki rejects: self-signed or
//! X.509 version 1, with the host name only in the common name. `psql` accepts them, and so does
//! this verifier, but only when the operator has configured a CA.

#[cfg(test)]
mod tests;

use std::sync::Arc;

use chat_rounds_shared::SettingsError;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error as TlsError, RootCertStore,
    SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor, verify_server_name,
    },
    crypto::{self, WebPkiSupportedAlgorithms},
    pki_types::{
        CertificateDer, ServerName, SignatureVerificationAlgorithm, SubjectPublicKeyInfoDer,
        UnixTime, pem::PemObject,
    },
};
use webpki::{RawPublicKeyEntity, anchor_from_trusted_cert, spki_for_anchor};
use x509_cert::{
    Certificate, Version,
    der::{Decode, Encode, oid::db::rfc4519::COMMON_NAME},
    ext::pkix::SubjectAltName,
};

/// Which properties of the server's certificate are checked. The handshake signature always is.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Verification {
    None,
    /// The chain of trust and the validity period.
    Issuer,
    IssuerAndHostName,
}

/// Trusts the certificates in `ca_pem`, or the system's CAs if it is `None`.
pub fn build_client_config(
    verification: Verification,
    ca_pem: Option<&[u8]>,
) -> Result<ClientConfig, SettingsError> {
    let verifier = CertificateVerifier::new(verification, ca_pem)?;
    Ok(ClientConfig::builder_with_provider(crypto::aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .expect("aws-lc-rs supports the default TLS versions")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}

#[derive(Debug)]
struct CertificateVerifier {
    verification: Verification,
    roots: RootCertStore,
    /// The certificates from `sslrootcert` or `ARCHIVE_CA_PEM`. Empty with the system's CAs.
    configured_certificates: Vec<CertificateDer<'static>>,
    algorithms: WebPkiSupportedAlgorithms,
}

impl CertificateVerifier {
    fn new(verification: Verification, ca_pem: Option<&[u8]>) -> Result<Self, SettingsError> {
        let configured_certificates: Vec<_> =
            ca_pem.into_iter().flat_map(CertificateDer::pem_slice_iter).flatten().collect();
        let mut roots = RootCertStore::empty();
        if verification != Verification::None {
            roots.add_parsable_certificates(match ca_pem {
                Some(_) => configured_certificates.clone(),
                None => rustls_native_certs::load_native_certs().certs,
            });
            if roots.is_empty() {
                let problem = "must be the PEM text of the CA certificate that signed the PostgreSQL server's";
                return Err(SettingsError::new("ARCHIVE_CA_PEM", problem));
            }
        }
        let algorithms = crypto::aws_lc_rs::default_provider().signature_verification_algorithms;
        Ok(Self { verification, roots, configured_certificates, algorithms })
    }

    /// Whether the operator configured exactly this certificate, as is done for a self-signed one.
    fn is_pinned(&self, der: &CertificateDer) -> bool {
        self.configured_certificates.iter().any(|configured| configured[..] == der[..])
    }

    /// Whether this is a version 1 certificate that a root signed directly. Roots with name
    /// constraints are excluded, because only webpki's path validation enforces those.
    fn is_v1_signed_by_root(&self, certificate: &Certificate) -> bool {
        let fields = certificate.tbs_certificate();
        let signature = certificate.signature().raw_bytes();
        let mut roots = self.roots.roots.iter().filter(|root| root.name_constraints.is_none());
        fields.version() == Version::V1
            && fields.to_der().is_ok_and(|message| {
                roots.any(|root| {
                    let public_key = spki_for_anchor(root);
                    is_valid_signature(&public_key, self.algorithms.all, &message, signature)
                })
            })
    }
}

impl ServerCertVerifier for CertificateVerifier {
    fn verify_server_cert(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, TlsError> {
        if self.verification == Verification::None {
            return Ok(ServerCertVerified::assertion());
        }
        // `None` with the system's CAs, which leaves every check to webpki.
        let private_certificate =
            Certificate::from_der(der).ok().filter(|_| !self.configured_certificates.is_empty());
        match &private_certificate {
            Some(certificate) if self.is_pinned(der) || self.is_v1_signed_by_root(certificate) => {
                check_validity_period(certificate, now)?
            }
            _ => verify_server_cert_signed_by_trust_anchor(
                &der.try_into()?,
                &self.roots,
                intermediates,
                now,
                self.algorithms.all,
            )?,
        }
        if self.verification == Verification::IssuerAndHostName {
            match private_certificate.as_ref().and_then(get_fallback_common_name) {
                Some(name) if name.eq_ignore_ascii_case(host.to_str().as_bytes()) => {}
                Some(_) => return Err(CertificateError::NotValidForName.into()),
                None => verify_server_name(&der.try_into()?, host)?,
            }
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, TlsError> {
        let public_key = extract_public_key(der)?;
        let is_valid = self.algorithms.mapping.iter().any(|(scheme, algorithms)| {
            *scheme == signed.scheme
                && is_valid_signature(&public_key, algorithms, message, signed.signature())
        });
        match is_valid {
            true => Ok(HandshakeSignatureValid::assertion()),
            false => Err(CertificateError::BadSignature.into()),
        }
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, TlsError> {
        let public_key = extract_public_key(der)?;
        crypto::verify_tls13_signature_with_raw_key(message, &public_key, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// webpki parses a version 1 certificate only as a trust anchor. The anchor is used for its public
/// key and is not added to the roots.
fn extract_public_key(der: &CertificateDer) -> Result<SubjectPublicKeyInfoDer<'static>, TlsError> {
    let anchor = anchor_from_trusted_cert(der).map_err(|_| CertificateError::BadEncoding)?;
    Ok(spki_for_anchor(&anchor))
}

fn is_valid_signature(
    public_key: &SubjectPublicKeyInfoDer,
    algorithms: &[&dyn SignatureVerificationAlgorithm],
    message: &[u8],
    signature: &[u8],
) -> bool {
    RawPublicKeyEntity::try_from(public_key).is_ok_and(|key| {
        algorithms
            .iter()
            .any(|algorithm| key.verify_signature(*algorithm, message, signature).is_ok())
    })
}

fn check_validity_period(certificate: &Certificate, now: UnixTime) -> Result<(), CertificateError> {
    let validity = certificate.tbs_certificate().validity();
    if now.as_secs() < validity.not_before.to_unix_duration().as_secs() {
        Err(CertificateError::NotValidYet)
    } else if now.as_secs() > validity.not_after.to_unix_duration().as_secs() {
        Err(CertificateError::Expired)
    } else {
        Ok(())
    }
}

/// Returns the subject's common name, unless the certificate has a `subjectAltName` extension,
/// which takes precedence.
fn get_fallback_common_name(certificate: &Certificate) -> Option<&[u8]> {
    let fields = certificate.tbs_certificate();
    let has_alternative_names = fields.filter_extensions::<SubjectAltName>().next().is_some();
    let common_name = fields.subject().iter().find(|attribute| attribute.oid == COMMON_NAME)?;
    (!has_alternative_names).then(|| common_name.value.value())
}
