//! `ARCHIVE_URL` formats, `sslmode` and certificate verification.

use std::path::Path;

use chat_rounds_sweep::Sweep;
use chat_rounds_tests::*;

/// Returns the error of a sweep with this `ARCHIVE_URL` and `ARCHIVE_CA_PEM`, or `None` if it
/// succeeds.
async fn get_sweep_error(redis: &Redis, url: &str, ca: &str) -> Option<String> {
    let env = redis.env().with("ARCHIVE_URL", url).with("ARCHIVE_CA_PEM", ca);
    let server = TestServer::start(&env).await;
    TestUsers::new(&server.url).admin.send_direct("patient", "Hello").await.assert_success();
    server.try_run_sweep().await.err().map(|error| error.to_string())
}

/// Each case is a URL, its query parameters, a CA, and a substring of the expected error, which is
/// empty for success.
async fn assert_connection_results(cases: &[(&str, &str, &str, &str)]) {
    let redis = Redis::start().await;
    for (url, parameters, ca, expected) in cases {
        let url = format!("{url}{}{parameters}", if url.contains('=') { '&' } else { '?' });
        let error = get_sweep_error(&redis, &url, ca).await.unwrap_or_default();
        assert!(
            error.contains(expected) && error.is_empty() == expected.is_empty(),
            "{url}: {error}"
        );
    }
}

/// Returns a URL that reaches `postgres` on loopback under the host name `db.clinic.test`.
fn build_remote_url(postgres: &Postgres) -> String {
    postgres.url().replace("127.0.0.1", "db.clinic.test") + "?hostaddr=127.0.0.1"
}

#[tokio::test]
async fn remote_host_requires_verified_tls_unless_sslmode_overrides_it() {
    let ((postgres, ca), without_tls) = (Postgres::tls().await, Postgres::start().await);
    let (url, plain_url, other_ca) =
        (postgres.url(), without_tls.url(), Certificates::unrelated_ca());
    let (remote_url, remote_plain_url) =
        (build_remote_url(&postgres), build_remote_url(&without_tls));
    let ca_file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&ca_file, &ca).unwrap();
    let with_ca_file = format!("sslmode=verify-full&sslrootcert={}", ca_file.path().display());

    assert_connection_results(&[
        (&url, &with_ca_file, "", ""),
        (&url, "sslmode=verify-full", &ca, ""),
        (&url, "sslmode=verify-full", "", "UnknownIssuer"),
        (&url, "sslmode=verify-full", &other_ca, "certificate"),
        (&url, "sslmode=verify-ca", &other_ca, "certificate"),
        (&url, "sslmode=verify-ca", "", "UnknownIssuer"),
        (&url, "sslmode=require", &other_ca, "certificate"),
        (&url, "sslmode=require", "", ""),
        (&url, "ssl=true", "", "UnknownIssuer"),
        (&url, "sslmode=prefer&sslmode=verify-full", "", "UnknownIssuer"),
        (&url, "sslmode=verify-full&sslmode=prefer", "", ""),
        (&url, "", "", ""),
        (&remote_url, "", "", "UnknownIssuer"),
        (&remote_url, "", &ca, "not valid for name"),
        (&remote_url, "sslmode=verify-full", &ca, "not valid for name"),
        (&remote_url, "sslmode=verify-ca", &ca, ""),
        (&remote_plain_url, "", "", "does not support TLS"),
        (&remote_plain_url, "sslmode=prefer", "", ""),
        (&remote_plain_url, "sslmode=disable", "", ""),
        (&plain_url, "sslmode=require", "", "does not support TLS"),
        (&plain_url, "sslmode=verify-full", &ca, "does not support TLS"),
    ])
    .await;
}

#[tokio::test]
async fn certificates_created_as_in_the_postgresql_manual_are_accepted() {
    let (postgres, directory) = (Postgres::dedicated().await, tempfile::tempdir().unwrap());
    let (directory, other_ca) = (directory.path(), Certificates::unrelated_ca());
    let (url, wrong_host_url) = (build_remote_url(&postgres), postgres.url());
    let ca = Certificates::create(directory).ca_pem;
    let csr_command = "req -new -nodes -key server.key -subj /CN=db.clinic.test";
    let sign_command =
        "x509 -req -in server.csr -CA ca.pem -CAkey ca.key -set_serial 2 -out server.pem";
    run_openssl(directory, &format!("{csr_command} -out server.csr"));
    let read_server_pem =
        |directory: &Path| std::fs::read_to_string(directory.join("server.pem")).unwrap();

    for (issuer, tls_version) in [("CA", "1.3"), ("CA", "1.2"), ("self", "1.3")] {
        let self_sign_command = format!("{csr_command} -x509 -out server.pem");
        run_openssl(directory, if issuer == "CA" { sign_command } else { &self_sign_command });
        postgres.install_certificate(directory).await;
        postgres.set_config(&format!("ssl_max_protocol_version = 'TLSv{tls_version}'")).await;
        let trusted_pem = if issuer == "CA" { ca.clone() } else { read_server_pem(directory) };
        assert_connection_results(&[
            (&url, "sslmode=require", "", ""),
            (&url, "sslmode=prefer", "", ""),
            (&url, "", &trusted_pem, ""),
            (&url, "", &other_ca, "certificate"),
            (&url, "", "", "certificate"),
            (&wrong_host_url, "", &trusted_pem, "NotValidForName"),
        ])
        .await;
    }

    run_openssl(directory, &format!("{sign_command} -days 0"));
    postgres.install_certificate(directory).await;
    let redis = Redis::start().await;
    let error = wait_until("the certificate has expired", async || {
        get_sweep_error(&redis, &url, &ca).await
    })
    .await;
    assert!(error.to_lowercase().contains("expired"), "{error}");
}

#[tokio::test]
async fn url_with_other_drivers_parameters_connects() {
    let postgres = Postgres::start().await;
    let url = postgres.url();
    assert_connection_results(&[
        (&url, "sslmode=disable&supa=base-pooler.x", "", ""),
        (&url, "pgbouncer=true&connection_limit=1&schema=public&", "", ""),
        (&url.replace("chat@", "chat:why?not@"), "application_name=sweep@clinic", "", ""),
        (&url.replace("chat@", "").replace("postgres:", "postgresql:"), "user=chat", "", ""),
    ])
    .await;
}

#[test]
fn invalid_url_is_rejected_with_its_cause_and_without_the_password() {
    for (url_suffix, expected) in [
        ("hunter2@localhost/db?sslmod=disable", "`sslmod`"),
        ("hunter2@localhost/db?sslcert=client.pem", "`sslcert`"),
        ("hunter2@localhost/db?connect_timeout=soon", "`connect_timeout`"),
        ("hunter2@localhost/db?sslmode=yes", "sslmode"),
        ("hunter2@localhost/db?sslrootcert=missing.pem", "sslrootcert"),
        ("my@hunter2@localhost/db", "percent-encoded"),
        ("12/a?hunter2=b@localhost/db", "percent-encoded"),
    ] {
        let env = Env::default().with("REDIS_URL", "redis://localhost");
        let env = env.with("ARCHIVE_URL", format!("postgres://chat:{url_suffix}"));
        let error = Sweep::new(&env.settings(), TestClock::default().to_clock()).err().unwrap();
        let error = error.to_string();
        assert!(error.contains(expected) && !error.contains("hunter2"), "{url_suffix}: {error}");
    }
}
