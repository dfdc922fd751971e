//! The `SOCKET_URL` setting: where clients open their sockets.

use axum::http::{HeaderMap, header};

use crate::{
    Code, Error, Result, Settings, SettingsError,
    http_client::{Url, parse_secure_url},
};

pub enum SocketUrl {
    /// Push is not deployed.
    Disabled,
    Absolute(Url),
    /// A path on the host that the client used, so that a harness needs no configured host name.
    Path(String),
}

impl SocketUrl {
    pub fn from_settings(settings: &Settings) -> Result<Self, SettingsError> {
        const NAME: &str = "SOCKET_URL";
        match settings.get(NAME) {
            None => Ok(Self::Disabled),
            Some(_) if settings.is_off(NAME) => Ok(Self::Disabled),
            Some(path) if path.starts_with('/') => Ok(Self::Path(path.into())),
            Some(text) => match Url::parse(text) {
                Ok(url) if to_secure_http_url(&url).is_some() => Ok(Self::Absolute(url)),
                _ => {
                    Err(SettingsError::new(NAME, "must be a wss:// URL, ws:// on loopback, or off"))
                }
            },
        }
    }

    /// Returns the URL of the API Gateway stage, under which its `@connections` API is served.
    pub(crate) fn to_stage_url(&self) -> Option<Url> {
        match self {
            Self::Absolute(url) => to_secure_http_url(url),
            Self::Disabled | Self::Path(_) => None,
        }
    }

    /// Returns the URL, without a ticket, for the client that sent `request_headers`.
    pub(crate) fn resolve(&self, request_headers: &HeaderMap) -> Result<Url> {
        match self {
            Self::Disabled => {
                Err(Error::new(Code::NotFound, "Push is not deployed here. Poll the inbox."))
            }
            Self::Absolute(url) => Ok(url.clone()),
            Self::Path(path) => join_request_host(path, request_headers).ok_or_else(|| {
                Error::new(Code::InvalidRequest, "The request needs a `Host` header.")
            }),
        }
    }
}

/// Converts `wss://` to `https://`, and `ws://` on loopback to `http://`.
fn to_secure_http_url(socket_url: &Url) -> Option<Url> {
    parse_secure_url(&format!("http{}", socket_url.as_str().strip_prefix("ws")?))
}

fn join_request_host(path: &str, request_headers: &HeaderMap) -> Option<Url> {
    let host = request_headers.get(header::HOST)?.to_str().ok()?;
    let is_behind_tls_proxy =
        request_headers.get("x-forwarded-proto").is_some_and(|protocol| protocol == "https");
    let scheme = if is_behind_tls_proxy { "wss" } else { "ws" };
    Url::parse(&format!("{scheme}://{host}{path}")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_setting(value: &str) -> Result<SocketUrl, SettingsError> {
        SocketUrl::from_settings(&Settings::default().with("SOCKET_URL", value))
    }

    #[test]
    fn unset_or_off_disables_push() {
        for value in ["", "off", "OFF"] {
            let error = parse_setting(value).unwrap().resolve(&HeaderMap::new()).unwrap_err();
            assert_eq!(error.code, Code::NotFound, "{value}");
        }
    }

    #[test]
    fn insecure_or_non_websocket_url_is_rejected() {
        for value in ["ws://api.example/live", "https://api.example/live", "api.example"] {
            assert!(parse_setting(value).is_err(), "{value}");
        }
    }

    #[test]
    fn stage_url_has_the_matching_http_scheme() {
        for (value, expected) in [
            ("wss://api.example/live", Some("https://api.example/live")),
            ("ws://127.0.0.1:9000/live", Some("http://127.0.0.1:9000/live")),
            ("/v1/socket", None),
        ] {
            let stage_url = parse_setting(value).unwrap().to_stage_url();
            assert_eq!(stage_url.as_ref().map(Url::as_str), expected);
        }
    }

    #[test]
    fn path_uses_the_request_host_and_the_forwarded_protocol() {
        let socket_url = parse_setting("/v1/socket").unwrap();
        let mut headers = HeaderMap::new();
        assert_eq!(socket_url.resolve(&headers).unwrap_err().code, Code::InvalidRequest);

        headers.insert(header::HOST, "chat.example:81".parse().unwrap());
        assert_eq!(
            socket_url.resolve(&headers).unwrap().as_str(),
            "ws://chat.example:81/v1/socket"
        );

        headers.insert("x-forwarded-proto", "https".parse().unwrap());
        assert_eq!(socket_url.resolve(&headers).unwrap().scheme(), "wss");
    }
}
