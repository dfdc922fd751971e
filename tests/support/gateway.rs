//! A mock of API Gateway's HTTP API, which invokes the built functions with version 2.0 events.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::request::Parts;
use axum::http::{Request, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use base64::prelude::*;
use jsonwebtoken::{DecodingKey, Validation};
use serde_json::{Map, Value, json};

use crate::{
    Env, Function, JWT_SECRET, MockServer, create_isolated_command, find_function,
    get_binary_directory,
};

/// API Gateway's payload limit.
const MAX_REQUEST_BYTES: usize = 10 * 1024 * 1024;

#[derive(Clone)]
pub struct GatewayOptions {
    pub bin_dir: PathBuf,
    /// A stage other than `$default` also prefixes the event's path.
    pub stage: &'static str,
    /// Whether to encode every body, instead of only those that are not valid UTF-8.
    pub base64: bool,
    /// Whether to pass the claims of a valid token, as a JWT authorizer does.
    pub authorizer: bool,
}

impl Default for GatewayOptions {
    fn default() -> Self {
        Self {
            bin_dir: get_binary_directory(),
            stage: "$default",
            base64: false,
            authorizer: false,
        }
    }
}

pub struct Gateway {
    pub url: String,
    pool: Arc<FunctionPool>,
    _server: MockServer,
}

/// Like Lambda, starts a new instance of a function whenever none is idle.
pub(crate) struct FunctionPool {
    env: Env,
    options: GatewayOptions,
    idle_instances: Mutex<Vec<(&'static str, Function)>>,
}

impl FunctionPool {
    pub fn new(env: &Env, options: GatewayOptions) -> Self {
        Self { env: env.clone(), options, idle_instances: Mutex::default() }
    }

    pub async fn invoke(&self, name: &'static str, event: &Value) -> Result<Value, Value> {
        let mut instance = match self.take_idle_instance(name) {
            Some(instance) => instance,
            None => {
                let binary = self.options.bin_dir.join(name);
                Function::from_command(create_isolated_command(binary, &self.env)).await
            }
        };
        let response = instance.invoke(event).await?;
        self.idle_instances.lock().unwrap().push((name, instance));
        Ok(response)
    }

    fn take_idle_instance(&self, name: &str) -> Option<Function> {
        let mut instances = self.idle_instances.lock().unwrap();
        let index = instances.iter().rposition(|(function_name, _)| *function_name == name)?;
        Some(instances.remove(index).1)
    }

    pub fn stop_idle_instances(&self) {
        self.idle_instances.lock().unwrap().clear();
    }
}

impl Gateway {
    pub async fn start(env: &Env) -> Self {
        Self::with_options(env, GatewayOptions::default()).await
    }

    pub async fn with_options(env: &Env, options: GatewayOptions) -> Self {
        let pool = Arc::new(FunctionPool::new(env, options));
        // Spawned, because an invocation continues after its client disconnects.
        let handler = async |State(pool), request, body| {
            tokio::spawn(forward_request(pool, request, body)).await.unwrap()
        };
        let router = Router::new()
            .fallback(handler)
            .layer(DefaultBodyLimit::max(MAX_REQUEST_BYTES))
            .with_state(pool.clone());
        let server = MockServer::start(router).await;
        Self { url: server.url.clone(), pool, _server: server }
    }

    /// Calls `visit` on each idle instance with its function name, to suspend it or read its logs.
    pub fn map_idle_instances<T>(&self, mut visit: impl FnMut(&str, &mut Function) -> T) -> Vec<T> {
        let mut instances = self.pool.idle_instances.lock().unwrap();
        instances.iter_mut().map(|(name, instance)| visit(name, instance)).collect()
    }

    /// Makes the next requests cold starts.
    pub fn stop_idle_instances(&self) {
        self.pool.stop_idle_instances();
    }
}

/// Converts `request` to the event that API Gateway would pass to a function.
pub fn build_http_event(request: &Request<impl AsRef<[u8]>>, options: &GatewayOptions) -> Value {
    // API Gateway also percent-decodes the path.
    let path = percent_encoding::percent_decode_str(request.uri().path()).decode_utf8_lossy();
    let path = match options.stage {
        "$default" => path.into_owned(),
        stage => format!("/{stage}{path}"),
    };
    let headers = request.headers().iter();
    let headers: Map<_, _> = headers
        .map(|(name, value)| (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into()))
        .collect();
    let bytes = request.body().as_ref();
    let text = str::from_utf8(bytes).ok().filter(|_| !options.base64);
    let mut event = json!({
        "version": "2.0",
        "routeKey": "$default",
        "rawPath": path,
        "rawQueryString": request.uri().query().unwrap_or_default(),
        "headers": headers,
        "requestContext": {
            "accountId": "123456789012",
            "apiId": "test",
            "domainName": "localhost",
            "http": {
                "method": request.method().as_str(),
                "path": path,
                "protocol": "HTTP/1.1",
                "sourceIp": "127.0.0.1",
                "userAgent": "test",
            },
            "requestId": format!("{:016x}", fastrand::u64(..)),
            "routeKey": "$default",
            "stage": options.stage,
            "timeEpoch": jiff::Timestamp::now().as_millisecond(),
        },
        "isBase64Encoded": text.is_none() && !bytes.is_empty(),
    });
    if !bytes.is_empty() {
        event["body"] = text.map_or_else(|| BASE64_STANDARD.encode(bytes), str::to_owned).into();
    }
    if options.authorizer
        && let Some(claims) =
            event["headers"]["authorization"].as_str().and_then(get_authorizer_claims)
    {
        event["requestContext"]["authorizer"] = json!({"jwt": {"claims": claims, "scopes": null}});
    }
    event
}

/// Verifies a bearer token and returns its claims as a JWT authorizer passes them: all as strings,
/// with an array as `[a b]` and an object as `map[a:1]`.
fn get_authorizer_claims(authorization: &str) -> Option<Map<String, Value>> {
    fn stringify(value: &Value) -> String {
        match value {
            Value::String(text) => text.clone(),
            Value::Array(items) => {
                format!("[{}]", items.iter().map(stringify).collect::<Vec<_>>().join(" "))
            }
            Value::Object(fields) => {
                let mut fields: Vec<_> = fields.iter().collect();
                fields.sort_by_key(|(name, _)| *name);
                let pairs =
                    fields.iter().map(|(name, value)| format!("{name}:{}", stringify(value)));
                format!("map[{}]", pairs.collect::<Vec<_>>().join(" "))
            }
            other => other.to_string(),
        }
    }
    let key = DecodingKey::from_secret(JWT_SECRET.as_bytes()).unwrap();
    let validation = Validation { validate_aud: false, ..Default::default() };
    let token = authorization.strip_prefix("Bearer ")?;
    let claims: Map<_, _> = jsonwebtoken::decode(token, &key, &validation).ok()?.claims;
    Some(claims.into_iter().map(|(name, value)| (name, stringify(&value).into())).collect())
}

async fn forward_request(pool: Arc<FunctionPool>, request: Parts, body: Bytes) -> Response {
    let Some(name) = find_function(request.method.as_str(), request.uri.path()) else {
        return (StatusCode::NOT_FOUND, Json(json!({"message": "Not Found"}))).into_response();
    };
    let event = build_http_event(&Request::from_parts(request, body), &pool.options);
    match pool.invoke(name, &event).await {
        Ok(payload) => build_http_response(&payload),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, Json(error)).into_response(),
    }
}

fn build_http_response(payload: &Value) -> Response {
    let mut response = Response::builder().status(payload["statusCode"].as_u64().unwrap() as u16);
    for (name, value) in payload["headers"].as_object().into_iter().flatten() {
        response = response.header(name, value.as_str().unwrap());
    }
    let body = payload["body"].as_str().unwrap_or_default();
    let body = match payload["isBase64Encoded"].as_bool() {
        Some(true) => BASE64_STANDARD.decode(body).unwrap(),
        _ => body.into(),
    };
    response.body(body.into()).unwrap()
}
