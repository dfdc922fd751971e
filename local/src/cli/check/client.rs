//! Sends requests to the deployment, and turns its responses into step errors.

use std::time::Duration;

use chat_rounds_shared::http_client::{
    HttpClient, HttpError, Method, RequestBuilder, Response, StatusCode, Url, read_body,
};
use serde_json::Value;

use super::report::{StepError, StepResult, ensure};

/// Larger than the API's largest page.
const MAX_RESPONSE_BYTES: usize = 4 << 20;

pub struct ApiClient {
    http_client: HttpClient,
    base_url: Url,
    token: String,
    pub timeout: Duration,
}

pub struct BufferedResponse {
    /// Names the request in messages. It omits the query, which can contain a ticket or a signature.
    request_label: String,
    pub status: StatusCode,
    request_id: Option<String>,
    body: Vec<u8>,
}

impl ApiClient {
    pub fn new(http_client: HttpClient, base_url: Url, token: String, timeout: Duration) -> Self {
        Self { http_client, base_url, token, timeout }
    }

    pub async fn check_health(&self) -> StepResult {
        self.get("/healthz").await.map(drop)
    }

    pub async fn get(&self, path: &str) -> StepResult<Value> {
        self.send_request(Method::GET, path, None).await?.into_json()
    }

    pub async fn post(&self, path: &str, body: Value) -> StepResult<Value> {
        self.send_request(Method::POST, path, Some(body)).await?.into_json()
    }

    /// Returns the response whatever its status.
    pub async fn send_request(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> StepResult<BufferedResponse> {
        let request_label = format!("{method} {}", path.split('?').next().unwrap_or_default());
        let url = format!("{}{path}", self.base_url.as_str().trim_end_matches('/'));
        let mut request = self.build_unauthenticated_request(method, &url).bearer_auth(&self.token);
        if let Some(body) = body {
            request = request.json(&body);
        }
        BufferedResponse::fetch(&request_label, request).await
    }

    /// For presigned URLs and socket URLs, which must not receive the token.
    pub fn build_unauthenticated_request(&self, method: Method, url: &str) -> RequestBuilder {
        self.http_client.request(method, url).timeout(self.timeout)
    }

    /// On timeout, fails with "`timeout_message` within N s."
    pub async fn run_with_timeout(
        &self,
        timeout_message: &str,
        check: impl Future<Output = StepResult>,
    ) -> StepResult {
        let timeout = self.timeout;
        tokio::time::timeout(timeout, check)
            .await
            .map_err(|_| StepError::failed(format!("{timeout_message} within {timeout:?}.")))?
    }
}

impl BufferedResponse {
    pub async fn fetch(request_label: &str, request: RequestBuilder) -> StepResult<Self> {
        let response =
            request.send().await.map_err(|error| build_transport_error(request_label, error))?;
        Self::read(request_label, response).await
    }

    pub async fn read(request_label: &str, response: Response) -> StepResult<Self> {
        let status = response.status();
        let request_id = response.headers().get("x-request-id").and_then(|id| id.to_str().ok());
        let request_id = request_id.map(Into::into);
        let body = read_body(response, MAX_RESPONSE_BYTES)
            .await
            .map_err(|error| build_transport_error(request_label, error))?;
        Ok(Self { request_label: request_label.into(), status, request_id, body: body.into() })
    }

    /// Returns `Value::Null` if the body is not JSON.
    pub fn parse_json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// Returns the JSON of a successful API response, or an error with advice for its status.
    pub fn into_json(self) -> StepResult<Value> {
        if self.status.is_success() {
            return Ok(self.parse_json());
        }
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some(
                "Check that the token has not expired, and that its issuer, audience and key match \
                 the deployment's token settings.",
            ),
            StatusCode::FORBIDDEN => Some("The token needs the scope chat-rounds/admin."),
            StatusCode::TOO_MANY_REQUESTS => {
                Some("Check RequestsPerSecond, the Lambda quota and the tenant's policy.")
            }
            _ => None,
        };
        Err(StepError::Failed { message: self.format_summary(), advice })
    }

    /// Like [`Self::into_json`], for an optional feature's route: 404 means that it is not deployed.
    pub fn into_json_if_deployed(self, not_deployed_message: &'static str) -> StepResult<Value> {
        match self.status {
            StatusCode::NOT_FOUND => Err(StepError::NotDeployed { message: not_deployed_message }),
            _ => self.into_json(),
        }
    }

    /// Returns the body of a successful response from the bucket, whose errors get no token advice.
    pub fn into_bytes(self) -> StepResult<Vec<u8>> {
        ensure(self.status.is_success(), &self.format_summary()).map(|()| self.body)
    }

    pub fn format_summary(&self) -> String {
        let json = self.parse_json();
        let mut summary = format!("{} returned {}.", self.request_label, self.status);
        // The API's errors have a `detail`, and API Gateway's have a `message`.
        if let Some(detail) = json["detail"].as_str().or(json["message"].as_str()) {
            summary += &format!(" {detail}");
        }
        if let Some(request_id) = &self.request_id {
            summary += &format!(" (request_id {request_id})");
        }
        summary
    }
}

pub fn build_transport_error(request_label: &str, error: impl Into<HttpError>) -> StepError {
    StepError::failed(format!("{request_label} got no response: {}.", error.into()))
}

/// Returns the string at the JSON `pointer`, which the API's schema requires.
pub fn get_required_string<'a>(json: &'a Value, pointer: &str) -> StepResult<&'a str> {
    json.pointer(pointer).and_then(Value::as_str).ok_or_else(|| StepError::Failed {
        message: format!("A response has no string at {pointer}."),
        advice: Some("Check that the deployment and this binary are the same release."),
    })
}
