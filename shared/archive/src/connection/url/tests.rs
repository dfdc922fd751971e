use super::*;

const REMOTE_URL: &str = "postgres://chat:hunter2@db.clinic.test/clinic";
const CA_PEM: &[u8] = b"the value of ARCHIVE_CA_PEM";

fn parse_config(url: &str) -> Config {
    parse_url(url, None).unwrap().config
}

fn parse_tls_options(url: &str, ca_pem: Option<&[u8]>) -> (SslMode, Verification) {
    let parsed = parse_url(url, ca_pem.map(Vec::from)).unwrap();
    (parsed.config.get_ssl_mode(), parsed.verification)
}

#[test]
fn parses_credentials_hosts_and_database() {
    let config = parse_config("postgresql://chat:p%40ss%2Fword@a.test:5433,b.test:5434/clinic");
    assert_eq!(config.get_user(), Some("chat"));
    assert_eq!(config.get_password(), Some(&b"p@ss/word"[..]));
    assert_eq!(config.get_hosts(), [Host::Tcp("a.test".into()), Host::Tcp("b.test".into())]);
    assert_eq!(config.get_ports(), [5433, 5434]);
    assert_eq!(config.get_dbname(), Some("clinic"));
}

#[test]
fn question_mark_in_password_does_not_start_the_query() {
    let config = parse_config("postgres://chat:why?not@localhost/clinic?sslmode=disable");
    assert_eq!(config.get_password(), Some(&b"why?not"[..]));
    assert_eq!(config.get_ssl_mode(), SslMode::Disable);
}

#[test]
fn requires_a_writable_server_and_bounds_each_connection_attempt() {
    let config = parse_config(&format!("{REMOTE_URL}?target_session_attrs=any&connect_timeout=99"));
    assert_eq!(config.get_target_session_attrs(), TargetSessionAttrs::ReadWrite);
    assert_eq!(config.get_connect_timeout(), Some(&ADDRESS_CONNECT_TIMEOUT));
}

#[test]
fn application_name_has_a_default_and_may_contain_an_at_sign() {
    assert_eq!(parse_config(REMOTE_URL).get_application_name(), Some("chat-rounds"));
    let config = parse_config("postgres://localhost/clinic?application_name=sweep@clinic");
    assert_eq!(config.get_application_name(), Some("sweep@clinic"));
    assert_eq!(config.get_hosts(), [Host::Tcp("localhost".into())]);
}

#[test]
fn ignores_parameters_for_other_drivers() {
    let url = format!("{REMOTE_URL}?pgbouncer=true&schema=public&supa=base-pooler.x&");
    assert_eq!(parse_config(&url), parse_config(REMOTE_URL));
}

#[test]
fn ssl_mode_selects_the_verification() {
    let disabled = (SslMode::Disable, Verification::None);
    let optional = (SslMode::Prefer, Verification::None);
    let unverified = (SslMode::Require, Verification::None);
    let issuer_only = (SslMode::Require, Verification::Issuer);
    let verified = (SslMode::Require, Verification::IssuerAndHostName);
    for (query, expected_without_ca, expected_with_ca) in [
        ("", verified, verified),
        ("sslmode=disable", disabled, disabled),
        ("sslmode=allow", optional, verified),
        ("sslmode=prefer", optional, verified),
        ("sslmode=require", unverified, verified),
        ("sslmode=no-verify", unverified, unverified),
        ("sslmode=verify-ca", verified, issuer_only),
        ("sslmode=verify-full", verified, verified),
        ("ssl=true", verified, verified),
        ("sslmode=require&sslrootcert=system", verified, verified),
        ("sslmode=verify-full&sslmode=disable", disabled, disabled),
        ("sslmode=disable&sslmode=verify-full", verified, verified),
    ] {
        let url = format!("{REMOTE_URL}?{query}");
        assert_eq!(parse_tls_options(&url, None), expected_without_ca, "{query}");
        assert_eq!(parse_tls_options(&url, Some(CA_PEM)), expected_with_ca, "{query} with a CA");
    }
}

#[test]
fn default_ssl_mode_verifies_unless_every_host_is_local() {
    let optional = (SslMode::Prefer, Verification::None);
    let verified = (SslMode::Require, Verification::IssuerAndHostName);
    for (url, expected) in [
        ("postgres://localhost/clinic", optional),
        ("postgres://127.0.0.1,[::1]/clinic", optional),
        ("postgres://localhost,db.clinic.test/clinic", verified),
        ("postgres://localhost/clinic?hostaddr=192.0.2.1", verified),
        ("host=db.clinic.test user=chat", verified),
        ("host=db.clinic.test sslmode=require", (SslMode::Require, Verification::None)),
        ("host=db.clinic.test sslmode=disable", (SslMode::Disable, Verification::None)),
    ] {
        assert_eq!(parse_tls_options(url, None), expected, "{url}");
    }
}

#[test]
fn unix_socket_disables_tls() {
    let config = parse_config("postgres:///clinic?host=/run/postgresql&sslmode=require");
    assert_eq!(config.get_ssl_mode(), SslMode::Disable);
}

#[test]
fn sslrootcert_overrides_the_ca_setting() {
    let directory = tempfile::tempdir().unwrap();
    std::fs::write(directory.path().join("root ca.pem"), "from the file").unwrap();
    let url = format!("{REMOTE_URL}?sslrootcert={}/root%20ca.pem", directory.path().display());
    assert_eq!(parse_url(&url, Some(CA_PEM.into())).unwrap().ca_pem.unwrap(), b"from the file");
}

#[test]
fn error_names_the_cause_and_omits_the_password() {
    for (url, expected) in [
        ("postgres://chat:hunter2@localhost/db?sslmod=disable", "`sslmod`"),
        ("postgres://chat:hunter2@localhost/db?sslcert=client.pem", "`sslcert`"),
        ("postgres://chat:hunter2@localhost/db?connect_timeout=soon", "`connect_timeout`"),
        ("postgres://chat:hunter2@localhost/db?sslmode=yes", "an sslmode of"),
        ("postgres://chat:hunter2@localhost/db?sslrootcert=missing.pem", "sslrootcert file"),
        ("postgres://chat:hunter2@localhost:port/db", "must have the form"),
        ("postgres://chat:my@hunter2@localhost/db", "percent-encoded"),
        ("postgres://chat:12/a?hunter2=b@localhost/db", "percent-encoded"),
        ("mysql://chat:hunter2@localhost/db", "must have the form"),
    ] {
        let message = parse_url(url, None).err().expect(url).to_string();
        assert!(message.starts_with("ARCHIVE_URL ") && message.contains(expected), "{message}");
        assert!(!message.contains("hunter2"), "{message}");
    }
}
