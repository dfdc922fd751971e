//! The HTTP client for all outgoing requests, and validation of the URLs that it is given.

use std::{
    error::Error,
    net::IpAddr,
    ops::Deref,
    sync::{Arc, LazyLock},
    time::Duration,
};

use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
pub use reqwest::{Method, RequestBuilder, Response, StatusCode, Url, header};
use reqwest::{NoProxy, Proxy};
use rustls::{
    ClientConfig, RootCertStore,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, pem::PemObject},
};

use crate::{Settings, SettingsError};

/// Covers a request and its whole response, unless the request sets its own timeout.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// Below the 60 s after which load balancers close an idle connection.
const POOL_IDLE_TIMEOUT: Duration = Duration::from_secs(50);

/// Describes the URLs that [`parse_secure_url`] accepts, for error messages.
pub const SECURE_URL_DESCRIPTION: &str = "an https:// URL, or http:// on loopback";

/// A `reqwest` client that is built on first use, so that it adds nothing to a cold start. It follows
/// no redirect. Clones share one connection pool.
#[derive(Clone)]
pub struct HttpClient(Arc<LazyLock<reqwest::Client, BuildClient>>);

type BuildClient = Box<dyn FnOnce() -> reqwest::Client + Send>;

impl HttpClient {
    /// Trusts the built-in public CAs and those in `SSL_CERT_FILE`. Sends HTTPS requests through
    /// `HTTPS_PROXY`, except to loopback and to the hosts in `NO_PROXY`.
    pub fn new(settings: &Settings) -> Result<Self, SettingsError> {
        let (ca_pem, proxy) = (settings.read_ca_file()?, parse_proxy(settings)?);
        Ok(Self(Arc::new(LazyLock::new(Box::new(move || build_client(ca_pem, proxy))))))
    }
}

impl Deref for HttpClient {
    type Target = reqwest::Client;

    fn deref(&self) -> &reqwest::Client {
        &self.0
    }
}

fn parse_proxy(settings: &Settings) -> Result<Option<Proxy>, SettingsError> {
    // The lowercase names take precedence, as they do in curl.
    let proxy_url = settings.get("https_proxy").or(settings.get("HTTPS_PROXY"));
    let excluded_hosts = settings.get("no_proxy").or(settings.get("NO_PROXY")).unwrap_or_default();
    // `NoProxy` applies `*` only to host names, not to IP addresses.
    let Some(proxy_url) = proxy_url.filter(|_| excluded_hosts != "*") else { return Ok(None) };
    let proxy = Proxy::https(proxy_url)
        .map_err(|_| SettingsError::new("HTTPS_PROXY", "must look like http://HOST:PORT"))?;
    let excluded_hosts = format!("localhost,127.0.0.0/8,::1,{excluded_hosts}");
    Ok(Some(proxy.no_proxy(NoProxy::from_string(&excluded_hosts))))
}

fn build_client(ca_pem: Option<Vec<u8>>, proxy: Option<Proxy>) -> reqwest::Client {
    let mut roots = RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.into() };
    roots.add_parsable_certificates(
        ca_pem.iter().flat_map(|pem| CertificateDer::pem_slice_iter(pem)).flatten(),
    );
    let tls_config = ClientConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .expect("aws-lc-rs supports the default TLS versions")
        .with_root_certificates(roots)
        .with_no_client_auth();
    // `no_proxy` stops reqwest from reading the environment, where it would proxy loopback too.
    let builder = reqwest::Client::builder().no_proxy();
    proxy
        .into_iter()
        .fold(builder, reqwest::ClientBuilder::proxy)
        .tls_backend_preconfigured(tls_config)
        .redirect(reqwest::redirect::Policy::none())
        .timeout(DEFAULT_TIMEOUT)
        .pool_idle_timeout(POOL_IDLE_TIMEOUT)
        .user_agent(concat!("chat-rounds/", env!("CARGO_PKG_VERSION")))
        .build()
        .expect("reqwest and this crate use the same version of rustls")
}

/// A failed request, with its chain of causes. It omits the URL, which may contain a secret.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct HttpError(String);

impl HttpError {
    pub fn new(message: impl Into<String>) -> Self {
        Self(message.into())
    }

    fn from_error_chain(error: &(dyn Error + 'static)) -> Self {
        let causes = std::iter::successors(Some(error), |&error| error.source());
        Self(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
    }
}

impl From<reqwest::Error> for HttpError {
    fn from(error: reqwest::Error) -> Self {
        Self::from_error_chain(&error.without_url())
    }
}

/// Sends `request`, and sends it once more after a transport error or a status for which
/// `is_retryable_status` is true. A pooled connection can die undetected while Lambda has the
/// process frozen, so a failed first attempt is routine.
pub async fn send_with_retry(
    request: RequestBuilder,
    is_retryable_status: fn(StatusCode) -> bool,
) -> reqwest::Result<Response> {
    let Some(retry) = request.try_clone() else { return request.send().await };
    match request.send().await {
        Ok(response) if !is_retryable_status(response.status()) => Ok(response),
        _ => retry.send().await,
    }
}

/// Reads the response body, and fails as soon as it exceeds `max_bytes`.
pub async fn read_body(response: Response, max_bytes: usize) -> Result<Bytes, HttpError> {
    match Limited::new(reqwest::Body::from(response), max_bytes).collect().await {
        Ok(body) => Ok(body.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => {
            Err(HttpError(format!("the response is longer than {max_bytes} bytes")))
        }
        Err(error) => Err(HttpError::from_error_chain(&*error)),
    }
}

/// Parses a URL whose requests cannot be read or modified in transit: HTTPS, or HTTP on loopback.
pub fn parse_secure_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| match url.scheme() {
        "https" => true,
        "http" => url.host_str().is_some_and(is_loopback),
        _ => false,
    })
}

/// Parses the setting `name` with [`parse_secure_url`]. Returns `None` if it is unset.
pub fn get_url_setting(
    settings: &Settings,
    name: &'static str,
) -> Result<Option<Url>, SettingsError> {
    let invalid_url = || SettingsError::new(name, format!("must be {SECURE_URL_DESCRIPTION}"));
    settings.get(name).map(|text| parse_secure_url(text).ok_or_else(invalid_url)).transpose()
}

/// Whether `host` is `localhost` or a loopback IP address, with or without IPv6 brackets.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host.eq_ignore_ascii_case("localhost")
        || address.is_ok_and(|ip| ip.to_canonical().is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn is_loopback_accepts_only_local_hosts() {
        for host in ["localhost", "LOCALHOST", "127.9.9.9", "::1", "[::1]", "[::ffff:127.0.0.1]"] {
            assert!(is_loopback(host), "{host}");
        }
        for host in ["", "0.0.0.0", "192.0.2.1", "localhost.example.com", "127.0.0.1.example.com"] {
            assert!(!is_loopback(host), "{host}");
        }
    }

    #[test]
    fn url_setting_error_omits_the_value() {
        let settings = Settings::default().with("NAME", "http://user:secret@example.com");
        let error = get_url_setting(&settings, "NAME").unwrap_err();
        assert_eq!(error.to_string(), "NAME must be an https:// URL, or http:// on loopback");
        assert_eq!(get_url_setting(&settings, "UNSET").unwrap(), None);
    }
}
