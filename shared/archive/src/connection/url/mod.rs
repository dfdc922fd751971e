//! Parses `ARCHIVE_URL` as `psql` does, except that a remote server is verified by default.
//!
//! The URL contains a password, so an error message never quotes more than a parameter's name.

#[cfg(test)]
mod tests;

use std::{collections::BTreeMap, net::IpAddr, time::Duration};

use chat_rounds_shared::{SettingsError, http_client::is_loopback};
use percent_encoding::percent_decode_str;
use tokio_postgres::{
    Config,
    config::{Host, SslMode, TargetSessionAttrs},
};

use super::tls::Verification;

/// Timeout for each address, so that an unresponsive one leaves time to try the next.
const ADDRESS_CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// Parameters that hosting providers add for other drivers, or that have no effect here.
const IGNORED_PARAMETERS: &[&str] = &[
    "client_encoding",
    "connection_limit",
    "currentSchema",
    "fallback_application_name",
    "keepalives_count",
    "pgbouncer",
    "pool_mode",
    "pool_timeout",
    "schema",
    "socket_timeout",
    "sslcompression",
    "statement_cache_size",
    "supa",
    "uselibpqcompat",
    "workaround",
];

/// The last value of each query parameter, still percent-encoded.
type Parameters<'a> = BTreeMap<&'a str, &'a str>;

pub struct ParsedUrl {
    pub config: Config,
    pub verification: Verification,
    /// The operator's CA certificates. `None` selects the system's.
    pub ca_pem: Option<Vec<u8>>,
}

/// `default_ca_pem` is the value of `ARCHIVE_CA_PEM`, which an `sslrootcert` file overrides.
pub fn parse_url(url: &str, default_ca_pem: Option<Vec<u8>>) -> Result<ParsedUrl, SettingsError> {
    let (base_url, mut parameters) = split_query(url);
    // tokio-postgres supports neither the `verify-*` modes nor `sslrootcert`.
    let (ssl_mode, ca_path) = (parameters.remove("sslmode"), parameters.remove("sslrootcert"));
    let mut config = parse_driver_config(base_url, &parameters)?;
    let ca_pem = match ca_path.map(|path| percent_decode_str(path).decode_utf8_lossy()) {
        Some(path) if path != "system" => Some(
            std::fs::read(&*path)
                .map_err(|_| url_error("names an sslrootcert file that cannot be read"))?,
        ),
        _ => default_ca_pem,
    };
    let names_ca = ca_pem.is_some() || ca_path.is_some();

    let (ssl_mode, verification) = match ssl_mode.unwrap_or_else(|| get_default_ssl_mode(&config)) {
        "disable" => (SslMode::Disable, Verification::None),
        "verify-ca" if ca_pem.is_some() => (SslMode::Require, Verification::Issuer),
        // Anyone can obtain a certificate from a public CA, so `verify-ca` alone would prove nothing.
        "verify-ca" | "verify-full" => (SslMode::Require, Verification::IssuerAndHostName),
        "allow" | "prefer" | "require" if names_ca => {
            (SslMode::Require, Verification::IssuerAndHostName)
        }
        "require" | "no-verify" => (SslMode::Require, Verification::None),
        "allow" | "prefer" => (SslMode::Prefer, Verification::None),
        _ => {
            return Err(url_error(
                "must have an sslmode of disable, prefer, require, verify-ca or verify-full",
            ));
        }
    };
    // PostgreSQL does not support TLS on Unix sockets.
    config.ssl_mode(if uses_only_unix_sockets(&config) { SslMode::Disable } else { ssl_mode });
    // After a failover, a DNS name or a host list can still resolve to the former primary.
    config.target_session_attrs(TargetSessionAttrs::ReadWrite);
    config.connect_timeout(ADDRESS_CONNECT_TIMEOUT);
    if config.get_application_name().is_none() {
        config.application_name("chat-rounds");
    }
    Ok(ParsedUrl { config, verification, ca_pem })
}

/// Returns the URL without its query, and the query's parameters except the ignored ones.
fn split_query(url: &str) -> (&str, Parameters<'_>) {
    // As in psql, a password may contain an unescaped `?`, but not a `/`.
    let authority_end = url.match_indices('/').nth(2).map_or(url.len(), |(index, _)| index);
    let host_start = url[..authority_end].find('@').unwrap_or(0);
    let query_start = url[host_start..].find('?').map_or(url.len(), |index| host_start + index);
    let (base_url, query) = url.split_at(query_start);
    let pairs = query.trim_start_matches('?').split('&').filter(|pair| !pair.is_empty());
    let pairs = pairs.map(|pair| match pair {
        "ssl=true" => ("sslmode", "verify-full"),
        _ => pair.split_once('=').unwrap_or((pair, "")),
    });
    (base_url, pairs.filter(|(name, _)| !IGNORED_PARAMETERS.contains(name)).collect())
}

/// Adds the parameters one at a time, so that an error can name the invalid one.
fn parse_driver_config(base_url: &str, parameters: &Parameters) -> Result<Config, SettingsError> {
    let syntax_error = || {
        url_error(
            "must have the form postgres://USER:PASSWORD@HOST:5432/DATABASE, \
             with the password percent-encoded",
        )
    };
    // With a second `@`, or one in the query, the host or a parameter name may be a fragment of an
    // unescaped password, which must not appear in an error message.
    let config = base_url.parse().ok().filter(|_| base_url.matches('@').count() < 2);
    let mut config = config.ok_or_else(syntax_error)?;
    let query_has_at_sign =
        parameters.iter().any(|(name, value)| name.contains('@') || value.contains('@'));
    let mut url = format!("{base_url}?");
    for (name, value) in parameters {
        url += &format!("{name}={}&", value.replace('@', "%40"));
        config = url.parse().map_err(|_| match query_has_at_sign {
            true => syntax_error(),
            false => url_error(format!(
                "has the parameter `{name}`, which is unknown or has an invalid value"
            )),
        })?;
    }
    Ok(config)
}

fn get_default_ssl_mode(config: &Config) -> &'static str {
    match config.get_ssl_mode() {
        // The driver has parsed these two from a connection string: `host=... sslmode=...`.
        SslMode::Disable => "disable",
        SslMode::Require => "require",
        _ if uses_only_local_hosts(config) => "prefer",
        _ => "verify-full",
    }
}

fn uses_only_local_hosts(config: &Config) -> bool {
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => is_loopback(name),
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_local)
        && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

fn uses_only_unix_sockets(config: &Config) -> bool {
    let is_unix_socket = |host| matches!(host, &Host::Unix(_));
    config.get_hostaddrs().is_empty() && config.get_hosts().iter().all(is_unix_socket)
}

fn url_error(problem: impl Into<String>) -> SettingsError {
    SettingsError::new("ARCHIVE_URL", problem)
}
