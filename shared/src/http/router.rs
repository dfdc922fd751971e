//! The fallbacks and middleware that every function's routes get.

use axum::{
    Router,
    extract::Request,
    http::{HeaderValue, header},
    middleware::{self, Next},
    response::Response,
};

use super::{
    access_log::{AccessLogRecord, REQUEST_ID_HEADER},
    app::App,
};
use crate::{Code, Error};

/// Adds the 404 and 405 responses, CORS, the common headers and the access log to `routes`.
pub fn build_router(routes: Router<App>, app: App) -> Router {
    let mut router = routes
        .fallback(async || Error::new(Code::NotFound, "There is no such route."))
        .method_not_allowed_fallback(async || {
            let detail = "This route accepts only the methods in the `Allow` header.";
            Error::new(Code::MethodNotAllowed, detail)
        });
    if let Some(cors_layer) = app.cors_layer.clone() {
        router = router.layer(cors_layer);
    }
    router.layer(middleware::from_fn(add_headers_and_log)).with_state(app)
}

async fn add_headers_and_log(mut request: Request, next: Next) -> Response {
    let log_record = AccessLogRecord::start(&mut request);
    let mut response = add_charset(next.run(request).await);
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    if let Ok(request_id) = HeaderValue::try_from(&log_record.request_id) {
        headers.insert(REQUEST_ID_HEADER, request_id);
    }
    log_record.finish(&mut response);
    response
}

/// JSON is always UTF-8, but some clients decode it as Latin-1 unless `charset` is specified.
pub fn add_charset(mut response: Response) -> Response {
    let headers = response.headers_mut();
    let content_type = match headers.get(header::CONTENT_TYPE).map(HeaderValue::as_bytes) {
        Some(b"application/json") => "application/json; charset=utf-8",
        Some(b"application/problem+json") => "application/problem+json; charset=utf-8",
        _ => return response,
    };
    headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
