//! The metadata that Lambda and API Gateway attach to a request. It is absent in the harness.

use std::{
    collections::HashMap,
    time::{Duration, SystemTime},
};

use axum::http::Extensions;
use lambda_http::{
    Context, aws_lambda_events::apigw::ApiGatewayV2httpRequestContext, request::RequestContext,
};

fn get_gateway_context(extensions: &Extensions) -> Option<&ApiGatewayV2httpRequestContext> {
    match extensions.get()? {
        RequestContext::ApiGatewayV2(context) => Some(context),
        _ => None,
    }
}

/// Returns the claims that the gateway's JWT authorizer has verified.
pub(super) fn get_gateway_claims(extensions: &Extensions) -> Option<&HashMap<String, String>> {
    Some(&get_gateway_context(extensions)?.authorizer.as_ref()?.jwt.as_ref()?.claims)
}

/// Returns the request id that also appears in the gateway's access log.
pub(super) fn get_request_id(extensions: &Extensions) -> Option<&str> {
    get_gateway_context(extensions)?.request_id.as_deref()
}

/// Returns the time until the invocation's deadline. It is `None` under `cargo lambda watch`, whose
/// deadline is always ten minutes after the Unix epoch.
pub fn get_remaining_time(context: &Context) -> Option<Duration> {
    const ONE_DAY_MS: u64 = 86_400_000;
    (context.deadline > ONE_DAY_MS)
        .then(|| context.deadline().duration_since(SystemTime::now()).unwrap_or_default())
}
