//! `POST /demo/token`: issues any token to a demo page that was opened from the harness's link.

use std::time::Duration;

use aws_lc_rs::{constant_time::verify_slices_are_equal, hmac};
use axum::{
    Json, Router,
    body::{Body, to_bytes},
    extract::State,
    http::{HeaderMap, header, uri::Authority},
    middleware::map_response,
    response::{IntoResponse, Response},
    routing::post,
};
use base64::prelude::*;
use chat_rounds_shared::{
    Code, Error, Result, Settings, http::add_charset, http_client::is_loopback,
};
use serde::Deserialize;
use serde_json::json;

use crate::token::{TokenSigner, TokenSubject};

const TOKEN_TTL_SECONDS: u32 = 3600;
const MAX_BODY_BYTES: usize = 4096;
const BODY_TIMEOUT: Duration = Duration::from_secs(5);

/// Anyone with the link can get a token for any user, or an admin token. So create an issuer only
/// for a harness that generated its own `JWT_SECRET` and listens on loopback.
#[derive(Clone)]
pub struct TokenIssuer {
    signer: TokenSigner,
    /// Excludes other accounts on the same host, which can reach the port but do not have the link.
    link_key: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TokenRequest {
    user: String,
    #[serde(default)]
    admin: bool,
    #[serde(default)]
    read: bool,
    #[serde(default)]
    queues: Vec<String>,
}

impl TokenIssuer {
    /// Returns `None` without `JWT_SECRET`. The link's key is derived from that secret, so a link
    /// stays valid across restarts.
    pub fn new(settings: &Settings) -> Option<Self> {
        let secret = hmac::Key::new(hmac::HMAC_SHA256, settings.get("JWT_SECRET")?.as_bytes());
        let tag = hmac::sign(&secret, b"demo link");
        let link_key = BASE64_URL_SAFE_NO_PAD.encode(&tag.as_ref()[..18]);
        Some(Self { signer: TokenSigner::new(settings)?, link_key })
    }

    /// The key is in the URL fragment, which browsers do not send to servers.
    pub fn format_link(&self, origin: &str) -> String {
        format!("{origin}/#key={}", self.link_key)
    }

    pub(super) fn into_router(self) -> Router {
        let charset_layer = map_response(async |response| add_charset(response));
        Router::new().route("/demo/token", post(issue_token).layer(charset_layer).with_state(self))
    }

    fn has_link_key(&self, headers: &HeaderMap) -> bool {
        let expected = format!("Bearer {}", self.link_key);
        headers.get(header::AUTHORIZATION).is_some_and(|actual| {
            verify_slices_are_equal(actual.as_bytes(), expected.as_bytes()).is_ok()
        })
    }
}

async fn issue_token(
    State(issuer): State<TokenIssuer>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response> {
    if !(is_same_origin_on_loopback(&headers) && issuer.has_link_key(&headers)) {
        let detail = "Tokens are issued only to this harness's demo page, opened from the link \
            that the harness printed. Use that link, or `chat-rounds token`.";
        return Err(Error::new(Code::Forbidden, detail));
    }
    let Some(request) = read_token_request(body).await else {
        let detail = r#"Send {"user": "NAME"}, with "admin": true or "read": true for that scope."#;
        return Err(Error::new(Code::InvalidRequest, detail));
    };
    let subject = TokenSubject {
        user_id: &request.user,
        tenant: None,
        has_admin_scope: request.admin,
        has_read_scope: request.read,
        has_direct_scope: !request.read,
        queues: &request.queues,
    };
    let body = json!({ "token": issuer.signer.sign_token(subject, TOKEN_TTL_SECONDS) });
    Ok(([(header::CACHE_CONTROL, "no-store")], Json(body)).into_response())
}

async fn read_token_request(body: Body) -> Option<TokenRequest> {
    let json =
        tokio::time::timeout(BODY_TIMEOUT, to_bytes(body, MAX_BODY_BYTES)).await.ok()?.ok()?;
    serde_json::from_slice(&json).ok()
}

/// The `Host` check prevents DNS rebinding. The `Origin` check rejects every other site, including
/// other ports on this host.
fn is_same_origin_on_loopback(headers: &HeaderMap) -> bool {
    let get_header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let (Some(host), Some(origin)) = (get_header(header::HOST), get_header(header::ORIGIN)) else {
        return false;
    };
    origin.strip_prefix("http://") == Some(host)
        && host.parse().is_ok_and(|authority: Authority| is_loopback(authority.host()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_same_origin_loopback_request_is_accepted() {
        for (host, origin, expected) in [
            ("127.0.0.1:8080", Some("http://127.0.0.1:8080"), true),
            ("localhost:8080", Some("http://localhost:8080"), true),
            ("[::1]:8080", Some("http://[::1]:8080"), true),
            ("127.0.0.1:8080", Some("http://127.0.0.1:3000"), false),
            ("127.0.0.1:8080", Some("null"), false),
            ("127.0.0.1:8080", None, false),
            ("clinic.example:8080", Some("http://clinic.example:8080"), false),
        ] {
            let mut headers = HeaderMap::from_iter([(header::HOST, host.parse().unwrap())]);
            headers.extend(origin.map(|origin| (header::ORIGIN, origin.parse().unwrap())));
            assert_eq!(is_same_origin_on_loopback(&headers), expected, "{host} {origin:?}");
        }
    }
}
