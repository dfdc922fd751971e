//! The certificates come from the `openssl` command, as they do in PostgreSQL's manual.

use std::{assert_matches, process::Command, time::Duration};

use rustls::{
    ClientConnection, Connection, ServerConfig, ServerConnection, SupportedProtocolVersion,
    pki_types::PrivateKeyDer,
    sign::{CertifiedKey, SingleCertAndKey},
    version::{TLS12, TLS13},
};
use tempfile::TempDir;

use super::*;

const HOST: &str = "db.clinic.test";
const OTHER_HOST: &str = "other.clinic.test";
const HOST_EXTENSION: &str = "subjectAltName=DNS:db.clinic.test";
const NEW_KEY: &str = "req -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem";
const DAY_SECONDS: u64 = 86_400;

/// A directory with `key.pem` and `cert.pem`. The certificate is valid for 30 days from now.
struct KeyPair(TempDir);

impl KeyPair {
    fn create_self_signed(common_name: &str, options: &str) -> Self {
        let pair = Self(tempfile::tempdir().unwrap());
        pair.run_openssl(&format!(
            "{NEW_KEY} -x509 -subj /CN={common_name} -out cert.pem {options}"
        ));
        pair
    }

    fn create_ca() -> Self {
        Self::create_self_signed("test-ca", "")
    }

    /// Issues a version 3 certificate with the common name `HOST`.
    fn issue_v3(&self, extensions: &str) -> Self {
        let pair = Self(tempfile::tempdir().unwrap());
        std::fs::write(pair.0.path().join("extensions"), extensions).unwrap();
        self.sign_new_key(&pair, "-extfile extensions");
        pair
    }

    /// Issues a version 1 certificate with the common name `HOST`.
    fn issue_v1(&self) -> Self {
        let pair = Self(tempfile::tempdir().unwrap());
        self.sign_new_key(&pair, "");
        let version = Certificate::from_der(&pair.read_der()).unwrap().tbs_certificate().version();
        assert_eq!(version, Version::V1, "this test needs an openssl that defaults to version 1");
        pair
    }

    fn sign_new_key(&self, subject: &Self, options: &str) {
        let issuer = self.0.path().display();
        subject.run_openssl(&format!("{NEW_KEY} -subj /CN={HOST} -out request.csr"));
        subject.run_openssl(&format!(
            "x509 -req -in request.csr -CA {issuer}/cert.pem -CAkey {issuer}/key.pem \
             -set_serial 1 -out cert.pem {options}"
        ));
    }

    fn run_openssl(&self, arguments: &str) {
        let mut command = Command::new("openssl");
        let output = command.current_dir(&self.0).args(arguments.split_whitespace()).output();
        let output = output.expect("this test needs the openssl command");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    fn read_pem(&self) -> Vec<u8> {
        std::fs::read(self.0.path().join("cert.pem")).unwrap()
    }

    fn read_der(&self) -> CertificateDer<'static> {
        CertificateDer::from_pem_slice(&self.read_pem()).unwrap()
    }

    fn read_key(&self) -> PrivateKeyDer<'static> {
        PrivateKeyDer::from_pem_file(self.0.path().join("key.pem")).unwrap()
    }
}

fn create_verifier(ca: &KeyPair) -> CertificateVerifier {
    CertificateVerifier::new(Verification::IssuerAndHostName, Some(&ca.read_pem())).unwrap()
}

/// `chain` starts with the server's certificate. The time is `day_offset` days from now.
fn verify_chain(
    verifier: &CertificateVerifier,
    chain: &[CertificateDer],
    host: &str,
    day_offset: i64,
) -> Result<(), CertificateError> {
    let seconds = UnixTime::now().as_secs().strict_add_signed(day_offset * DAY_SECONDS as i64);
    let time = UnixTime::since_unix_epoch(Duration::from_secs(seconds));
    match verifier.verify_server_cert(&chain[0], &chain[1..], &host.try_into().unwrap(), &[], time)
    {
        Ok(_) => Ok(()),
        Err(TlsError::InvalidCertificate(error)) => Err(error),
        Err(error) => panic!("expected a certificate error, got {error}"),
    }
}

fn verify_host(ca: &KeyPair, server: &KeyPair, host: &str) -> Result<(), CertificateError> {
    verify_chain(&create_verifier(ca), &[server.read_der()], host, 0)
}

/// Runs an in-memory handshake with a server that presents `server`'s certificate and signs with
/// `signer`'s key.
fn run_handshake(
    server: &KeyPair,
    signer: &KeyPair,
    version: &'static SupportedProtocolVersion,
) -> Result<(), TlsError> {
    let provider = crypto::aws_lc_rs::default_provider();
    let key = provider.key_provider.load_private_key(signer.read_key()).unwrap();
    let resolver = SingleCertAndKey::from(CertifiedKey::new(vec![server.read_der()], key));
    let server_config = ServerConfig::builder_with_provider(provider.into())
        .with_protocol_versions(&[version])
        .unwrap()
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(resolver));
    let client_config = build_client_config(Verification::None, None).unwrap();
    let mut sender: Connection =
        ClientConnection::new(client_config.into(), HOST.try_into().unwrap())?.into();
    let mut receiver: Connection = ServerConnection::new(server_config.into())?.into();
    while sender.is_handshaking() || receiver.is_handshaking() {
        let mut bytes = Vec::new();
        sender.write_tls(&mut bytes).unwrap();
        receiver.read_tls(&mut &bytes[..]).unwrap();
        receiver.process_new_packets()?;
        std::mem::swap(&mut sender, &mut receiver);
    }
    Ok(())
}

#[test]
fn accepts_v3_v1_and_pinned_self_signed_certificates() {
    let (ca, self_signed) = (KeyPair::create_ca(), KeyPair::create_self_signed(HOST, ""));
    assert_eq!(verify_host(&ca, &ca.issue_v3(HOST_EXTENSION), HOST), Ok(()));
    assert_eq!(verify_host(&ca, &ca.issue_v1(), "DB.Clinic.Test"), Ok(()));
    assert_eq!(verify_host(&self_signed, &self_signed, HOST), Ok(()));
}

#[test]
fn accepts_a_chain_through_an_intermediate_ca() {
    let ca = KeyPair::create_ca();
    let intermediate = ca.issue_v3("basicConstraints=CA:true");
    let chain = [intermediate.issue_v3(HOST_EXTENSION).read_der(), intermediate.read_der()];
    assert_eq!(verify_chain(&create_verifier(&ca), &chain, HOST, 0), Ok(()));
}

#[test]
fn rejects_certificates_from_another_issuer() {
    let (ca, other_ca) = (KeyPair::create_ca(), KeyPair::create_self_signed("other-ca", ""));
    let result = verify_host(&ca, &other_ca.issue_v3(HOST_EXTENSION), HOST);
    assert_eq!(result, Err(CertificateError::UnknownIssuer));

    let ca_with_same_name = KeyPair::create_ca();
    let result = verify_host(&ca, &ca_with_same_name.issue_v3(HOST_EXTENSION), HOST);
    assert_eq!(result, Err(CertificateError::BadSignature));
    assert_matches!(verify_host(&ca, &ca_with_same_name.issue_v1(), HOST), Err(_));
}

#[test]
fn rejects_a_self_signed_certificate_that_is_not_pinned() {
    let [pinned, presented] = [(); 2].map(|()| KeyPair::create_self_signed(HOST, ""));
    assert_matches!(verify_host(&pinned, &presented, HOST), Err(_));
}

#[test]
fn rejects_certificates_outside_their_validity_period() {
    let (ca, self_signed) = (KeyPair::create_ca(), KeyPair::create_self_signed(HOST, ""));
    for (ca, server) in [(&ca, &ca.issue_v1()), (&self_signed, &self_signed)] {
        let verify_on = |day| verify_chain(&create_verifier(ca), &[server.read_der()], HOST, day);
        assert_eq!(verify_on(-1), Err(CertificateError::NotValidYet));
        assert_eq!(verify_on(29), Ok(()));
        assert_eq!(verify_on(31), Err(CertificateError::Expired));
    }
    let chain = [ca.issue_v3(HOST_EXTENSION).read_der()];
    let verify_on = |day| verify_chain(&create_verifier(&ca), &chain, HOST, day);
    assert_matches!(verify_on(-1), Err(CertificateError::NotValidYetContext { .. }));
    assert_matches!(verify_on(31), Err(CertificateError::ExpiredContext { .. }));
}

#[test]
fn rejects_another_host_name() {
    let ca = KeyPair::create_ca();
    assert_eq!(
        verify_host(&ca, &ca.issue_v1(), OTHER_HOST),
        Err(CertificateError::NotValidForName)
    );
    let result = verify_host(&ca, &ca.issue_v3(HOST_EXTENSION), OTHER_HOST);
    assert_matches!(result, Err(CertificateError::NotValidForNameContext { .. }));
}

#[test]
fn ignores_the_common_name_if_there_are_alternative_names() {
    let ca = KeyPair::create_ca();
    let server = ca.issue_v3(&format!("subjectAltName=DNS:{OTHER_HOST}"));
    let result = verify_host(&ca, &server, HOST);
    assert_matches!(result, Err(CertificateError::NotValidForNameContext { .. }));
}

#[test]
fn rejects_a_v1_certificate_from_a_ca_with_name_constraints() {
    let constraint = "-addext nameConstraints=critical,permitted;DNS:other.test";
    let ca = KeyPair::create_self_signed("test-ca", constraint);
    assert_matches!(verify_host(&ca, &ca.issue_v1(), HOST), Err(_));
}

#[test]
fn rejects_a_v3_certificate_that_is_not_for_server_authentication() {
    let ca = KeyPair::create_ca();
    let server = ca.issue_v3(&format!("{HOST_EXTENSION}\nextendedKeyUsage=clientAuth"));
    let result = verify_host(&ca, &server, HOST);
    assert_matches!(result, Err(CertificateError::InvalidPurposeContext { .. }));
}

#[test]
fn system_cas_allow_neither_v1_nor_the_common_name() {
    let ca = KeyPair::create_ca();
    let verifier = CertificateVerifier { configured_certificates: vec![], ..create_verifier(&ca) };
    let verify = |server: KeyPair| verify_chain(&verifier, &[server.read_der()], HOST, 0);
    assert_eq!(verify(ca.issue_v3(HOST_EXTENSION)), Ok(()));
    assert_matches!(verify(ca.issue_v1()), Err(_));
    let result = verify(ca.issue_v3("basicConstraints=CA:false"));
    assert_matches!(result, Err(CertificateError::NotValidForNameContext { .. }));
}

#[test]
fn issuer_verification_skips_only_the_host_name() {
    let (ca, other_ca) = (KeyPair::create_ca(), KeyPair::create_self_signed("other-ca", ""));
    let verifier = CertificateVerifier::new(Verification::Issuer, Some(&ca.read_pem())).unwrap();
    let [trusted, untrusted] = [ca, other_ca].map(|ca| [ca.issue_v3(HOST_EXTENSION).read_der()]);
    assert_eq!(verify_chain(&verifier, &trusted, OTHER_HOST, 0), Ok(()));
    assert_eq!(verify_chain(&verifier, &untrusted, HOST, 0), Err(CertificateError::UnknownIssuer));
}

#[test]
fn rejects_a_malformed_certificate() {
    let der = CertificateDer::from(&b"not a certificate"[..]);
    assert_eq!(extract_public_key(&der), Err(CertificateError::BadEncoding.into()));
    let result = verify_chain(&create_verifier(&KeyPair::create_ca()), &[der], HOST, 0);
    assert_eq!(result, Err(CertificateError::BadEncoding));
}

#[test]
fn rejects_a_handshake_signed_with_another_key() {
    let ca = KeyPair::create_ca();
    let server = ca.issue_v1();
    for version in [&TLS12, &TLS13] {
        assert_eq!(run_handshake(&server, &server, version), Ok(()), "{version:?}");
        let expected = Err(CertificateError::BadSignature.into());
        assert_eq!(run_handshake(&server, &ca, version), expected, "{version:?}");
    }
}

#[test]
fn rejects_a_ca_setting_without_a_certificate() {
    let error = build_client_config(Verification::Issuer, Some(b"not PEM")).unwrap_err();
    assert!(error.to_string().starts_with("ARCHIVE_CA_PEM must be"), "{error}");
}
