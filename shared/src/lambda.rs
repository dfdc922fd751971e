//! The entry points of the Lambda functions.

use std::{process::ExitCode, time::Duration};

use axum::Router;
use lambda_http::{
    Adapter, LambdaEvent,
    aws_lambda_events::apigw::ApiGatewayV2httpRequest,
    lambda_runtime::{self, Runtime},
    request::LambdaRequest,
};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use tower::ServiceExt;

pub use crate::http::invocation::get_remaining_time;
use crate::{App, Clock, Settings, SettingsError, http::build_router, logging};

/// How long a cold start waits for its Redis connection before it accepts requests anyway.
const WARM_UP_TIMEOUT: Duration = Duration::from_millis(500);
const QUERY_ENCODE_SET: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'<').add(b'>');
const PATH_ENCODE_SET: &AsciiSet = &QUERY_ENCODE_SET.add(b'?').add(b'\\').add(b'`');

/// Serves `routes` behind an API Gateway HTTP API. This is the `main` of each HTTP function.
pub fn serve_routes(routes: Router<App>) -> ExitCode {
    serve_routes_with(routes, |settings| App::new(settings, Clock::system()))
}

/// Like [`serve_routes`], with the [`App`] that `create_app` returns.
pub fn serve_routes_with(
    routes: Router<App>,
    create_app: impl FnOnce(&Settings) -> Result<App, SettingsError>,
) -> ExitCode {
    run_function(async |settings| {
        let app = create_app(settings)?;
        // Lambda allocates a whole core during initialization, which speeds up the TLS handshake.
        let _ = tokio::time::timeout(WARM_UP_TIMEOUT, app.backend.warm_up()).await;
        let service =
            Adapter::from(build_router(routes, app)).map_request(|event: LambdaEvent<_>| {
                let request = LambdaRequest::ApiGatewayV2(normalize_request(event.payload));
                LambdaEvent::new(request, event.context)
            });
        Runtime::new(service).run().await
    })
}

/// Initializes logging, runs `function` on a single-threaded runtime, and logs its error if it
/// fails.
pub fn run_function(
    function: impl AsyncFnOnce(&Settings) -> Result<(), lambda_runtime::Error>,
) -> ExitCode {
    let settings = Settings::from_env();
    logging::init(&settings, std::io::stderr);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    match runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(function(&settings))) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            tracing::error!("{error}");
            ExitCode::FAILURE
        }
    }
}

/// Removes the stage from the path. Also escapes or removes the parts of the URL on which
/// `lambda_http` could panic.
fn normalize_request(mut request: ApiGatewayV2httpRequest) -> ApiGatewayV2httpRequest {
    let raw_path = request.raw_path.take().unwrap_or_default();
    let stage = request.request_context.stage.take().unwrap_or_default();
    let path = strip_stage(raw_path.trim_start_matches('/'), &stage);
    request.raw_path = Some(format!("/{}", utf8_percent_encode(path, PATH_ENCODE_SET)));
    request.raw_query_string = request
        .raw_query_string
        .map(|query| utf8_percent_encode(&query, QUERY_ENCODE_SET).collect());
    request.headers.remove("host");
    request.request_context.domain_name = None;
    request
}

/// `path` has no leading slash. Behind a custom domain it does not start with the stage, so if the
/// stage is named `v1`, that prefix is removed only when the remainder is still a route.
fn strip_stage<'a>(path: &'a str, stage: &str) -> &'a str {
    let is_route = |rest: &&str| stage != "v1" || rest.starts_with("v1/") || *rest == "healthz";
    let rest = path.strip_prefix(stage).and_then(|rest| rest.strip_prefix('/'));
    rest.filter(is_route).unwrap_or(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stage_is_stripped_only_as_a_whole_leading_segment() {
        for (stage, path, expected) in [
            ("$default", "v1/inbox", "v1/inbox"),
            ("prod", "prod/v1/inbox", "v1/inbox"),
            ("prod", "production/v1/inbox", "production/v1/inbox"),
            ("v1", "v1/v1/inbox", "v1/inbox"),
            ("v1", "v1/healthz", "healthz"),
            ("v1", "v1/inbox", "v1/inbox"),
        ] {
            assert_eq!(strip_stage(path, stage), expected, "{stage}: {path}");
        }
    }
}
