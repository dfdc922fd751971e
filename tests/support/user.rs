//! An HTTP client that acts as one user. `user_operations` has a method for each API operation.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jsonwebtoken::{EncodingKey, Header};
use reqwest::{Client, RequestBuilder};
use serde_json::{Value, json};

use crate::wait::TEST_TIMEOUT;
use crate::{JWT_SECRET, TestResponse};

/// 2100-01-01, so that a token stays valid however far a test advances the clock.
const TOKEN_EXPIRY: u64 = 4_102_444_800;

/// Returns an HS256 token for `claims`, signed with [`JWT_SECRET`].
pub fn sign_token(claims: &Value) -> String {
    let key = EncodingKey::from_secret(JWT_SECRET.as_bytes()).unwrap();
    jsonwebtoken::encode(&Header::default(), claims, &key).unwrap()
}

pub(crate) fn generate_id() -> String {
    format!("{:016x}", fastrand::u64(..))
}

/// Clones share one inbox cursor. The `with_*` and `as_*` methods return a user with a new cursor.
#[derive(Clone)]
pub struct User {
    pub id: String,
    /// The server's base URL.
    pub url: String,
    pub claims: Value,
    /// The id of the conversation that `send_text`, `mark_read` and similar methods act on.
    pub conversation: String,
    /// The `to` field of this user's sends.
    pub recipient: String,
    pub(crate) cursor: Arc<Mutex<String>>,
    token: Option<String>,
    retries_enabled: bool,
    client: Client,
}

/// Builders.
impl User {
    pub fn new(url: &str, id: &str) -> Self {
        let claims = json!({"sub": id, "exp": TOKEN_EXPIRY});
        // Without `tls_certs_only`, each client would load the system's CA certificates.
        let client = Client::builder().no_proxy().tls_certs_only([]).timeout(TEST_TIMEOUT);
        Self {
            id: id.into(),
            url: url.into(),
            token: Some(sign_token(&claims)),
            claims,
            conversation: "consult".into(),
            recipient: String::new(),
            cursor: Arc::default(),
            retries_enabled: false,
            client: client.build().unwrap(),
        }
    }

    /// Creates a client that sends no token.
    pub fn anonymous(url: &str) -> Self {
        Self::new(url, "anonymous").with_token(None)
    }

    fn clone_with(&self, modify: impl FnOnce(&mut Self)) -> Self {
        let mut user = Self { cursor: Arc::default(), ..self.clone() };
        modify(&mut user);
        user
    }

    /// Sets the claim `name`, or removes it if `value` is null, and signs a new token.
    pub fn with_claim(&self, name: &str, value: impl Into<Value>) -> Self {
        self.clone_with(|user| {
            user.claims[name] = value.into();
            user.claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
            user.token = Some(sign_token(&user.claims));
        })
    }

    /// Changes the user id and `sub`. The other claims stay.
    pub fn with_id(&self, id: &str) -> Self {
        self.with_claim("sub", id).clone_with(|user| user.id = id.into())
    }

    pub fn as_admin(&self) -> Self {
        self.with_claim("scope", "chat-rounds/admin")
    }

    pub fn as_reader(&self) -> Self {
        self.with_claim("scope", "chat-rounds/read")
    }

    pub fn with_direct_scope(&self) -> Self {
        self.with_claim("scope", "chat-rounds/direct")
    }

    /// Sends `token` verbatim, or no `Authorization` header for `None`.
    pub fn with_token(&self, token: Option<&str>) -> Self {
        self.clone_with(|user| user.token = token.map(str::to_owned))
    }

    pub fn with_conversation(&self, conversation: &str) -> Self {
        self.clone_with(|user| user.conversation = conversation.into())
    }

    pub fn with_recipient(&self, recipient: &str) -> Self {
        self.clone_with(|user| user.recipient = recipient.into())
    }

    pub fn with_url(&self, url: &str) -> Self {
        self.clone_with(|user| user.url = url.into())
    }

    /// Retries a request after a 503 or a connection error, as a real client does.
    pub fn with_retries(&self) -> Self {
        self.clone_with(|user| user.retries_enabled = true)
    }
}

/// Generic requests.
impl User {
    /// Builds a request with this user's token, for [`Self::send_request`].
    pub fn build_request(&self, method: &str, path: &str) -> RequestBuilder {
        let request = self.client.request(method.parse().unwrap(), format!("{}{path}", self.url));
        match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    pub async fn send_request(&self, request: RequestBuilder) -> TestResponse {
        let (request, deadline) = (request.build().unwrap(), Instant::now() + TEST_TIMEOUT);
        loop {
            let response = self.send_once(request.try_clone().unwrap()).await;
            let is_retryable = matches!(response.status, 0 | 503);
            if !(self.retries_enabled && is_retryable && Instant::now() < deadline) {
                return response;
            }
            tokio::time::sleep(Duration::from_millis(fastrand::u64(20..100))).await;
        }
    }

    async fn send_once(&self, request: reqwest::Request) -> TestResponse {
        let target = &request.url().as_str()[self.url.len()..];
        let description = format!("{}: {} {target}", self.id, request.method());
        let exchange = async {
            let response = self.client.execute(request).await?;
            let (status, headers) = (response.status().as_u16(), response.headers().clone());
            Ok::<_, reqwest::Error>((status, headers, response.text().await?))
        };
        let (status, headers, text) =
            exchange.await.unwrap_or_else(|error| (0, Default::default(), format!("{error:?}")));
        let json = serde_json::from_str(&text).unwrap_or_default();
        TestResponse { request: description, status, headers, text, json }
    }

    /// Sends `body` as JSON, or no body if it is null.
    pub async fn call(&self, method: &str, path: &str, body: Value) -> TestResponse {
        let request = self.build_request(method, path);
        self.send_request(if body.is_null() { request } else { request.json(&body) }).await
    }

    /// Sends `body` verbatim, with no `Content-Type`.
    pub async fn call_raw(
        &self,
        method: &str,
        path: &str,
        body: impl Into<Vec<u8>>,
    ) -> TestResponse {
        self.send_request(self.build_request(method, path).body(body.into())).await
    }

    pub async fn get(&self, path: &str) -> TestResponse {
        self.call("GET", path, Value::Null).await
    }

    /// Returns the path of this user's conversation, followed by `suffix`.
    pub fn conversation_path(&self, suffix: &str) -> String {
        format!("/v1/conversations/{}{suffix}", self.conversation)
    }
}
