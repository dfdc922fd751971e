//! The CORS policy, from `CORS_ORIGINS`.

use std::time::Duration;

use axum::http::{HeaderValue, Method, Uri, header};
use tower_http::cors::{AllowHeaders, AllowOrigin, CorsLayer};

use super::access_log::REQUEST_ID_HEADER;
use crate::{Settings, SettingsError};

const PREFLIGHT_MAX_AGE: Duration = Duration::from_hours(2);

/// Returns `None` if `CORS_ORIGINS` is unset.
pub(super) fn build_cors_layer(settings: &Settings) -> Result<Option<CorsLayer>, SettingsError> {
    let allowed_origins = match settings.get_list("CORS_ORIGINS").collect::<Vec<_>>().as_slice() {
        [] => return Ok(None),
        ["*"] => AllowOrigin::any(),
        origins => {
            let message = "must be * or a comma-separated list such as https://app.example.com";
            let origins: Option<Vec<_>> = origins.iter().copied().map(normalize_origin).collect();
            AllowOrigin::list(origins.ok_or_else(|| SettingsError::new("CORS_ORIGINS", message))?)
        }
    };
    let layer = CorsLayer::new()
        .allow_origin(allowed_origins)
        .allow_methods([Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE])
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers([header::RETRY_AFTER, REQUEST_ID_HEADER])
        .max_age(PREFLIGHT_MAX_AGE);
    Ok(Some(layer))
}

/// Returns the origin as a browser sends it: in lowercase, with no trailing slash.
fn normalize_origin(text: &str) -> Option<HeaderValue> {
    let uri: Uri = text.to_ascii_lowercase().parse().ok()?;
    if uri.path() != "/" || text.contains('*') {
        return None;
    }
    format!("{}://{}", uri.scheme()?, uri.authority()?).try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn origin_is_normalized_or_rejected() {
        let origin = normalize_origin("HTTPS://App.example.com:8443/").unwrap();
        assert_eq!(origin, "https://app.example.com:8443");
        for text in ["app.example.com", "https://example.com/app", "https://*.example.com"] {
            assert_eq!(normalize_origin(text), None, "{text}");
        }
    }
}
