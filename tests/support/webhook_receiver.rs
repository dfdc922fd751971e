//! A mock webhook endpoint that records every request. It responds with 200 by default.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::{Env, MockServer, wait_until};

/// `whsec_` followed by the base64 of "a secret that signs webhooks".
pub const WEBHOOK_SECRET: &str = "whsec_YSBzZWNyZXQgdGhhdCBzaWducyB3ZWJob29rcw==";

type Handler = Box<dyn Fn(ReceivedWebhook) -> BoxFuture<'static, Response> + Send>;

pub struct WebhookReceiver {
    pub url: String,
    state: Arc<Mutex<ReceiverState>>,
    _server: MockServer,
}

struct ReceiverState {
    webhooks: Vec<ReceivedWebhook>,
    handler: Handler,
}

#[derive(Clone, Debug)]
pub struct ReceivedWebhook {
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: String,
    pub json: Value,
}

impl ReceivedWebhook {
    pub fn id(&self) -> &str {
        self.headers["webhook-id"].to_str().unwrap()
    }

    pub fn event(&self) -> &Value {
        &self.json["data"]["event"]
    }

    pub fn has_message_body(&self, body: &str) -> bool {
        self.event()["body"] == body
    }
}

impl WebhookReceiver {
    pub async fn start() -> Self {
        let handler: Handler = Box::new(|_| async { StatusCode::OK.into_response() }.boxed());
        let state = Arc::new(Mutex::new(ReceiverState { webhooks: Vec::new(), handler }));
        let router = Router::new().fallback(receive_webhook).with_state(state.clone());
        let server = MockServer::start(router).await;
        Self { url: format!("{}/chat", server.url), state, _server: server }
    }

    /// Adds `WEBHOOK_URL` and `WEBHOOK_SECRET` to `env`.
    pub fn configure_env(&self, env: Env) -> Env {
        env.with("WEBHOOK_URL", &self.url).with("WEBHOOK_SECRET", WEBHOOK_SECRET)
    }

    pub fn set_handler<F>(&self, handler: impl Fn(ReceivedWebhook) -> F + Send + 'static)
    where
        F: Future<Output: IntoResponse> + Send + 'static,
    {
        self.state.lock().unwrap().handler =
            Box::new(move |webhook| handler(webhook).map(IntoResponse::into_response).boxed());
    }

    /// Responds to each webhook with the status that `get_status` returns for it.
    pub fn set_status_handler(
        &self,
        get_status: impl Fn(&ReceivedWebhook) -> u16 + Send + 'static,
    ) {
        self.set_handler(move |webhook| {
            std::future::ready(StatusCode::from_u16(get_status(&webhook)).unwrap())
        });
    }

    /// Returns every request so far, including those that the handler rejected.
    pub fn received_webhooks(&self) -> Vec<ReceivedWebhook> {
        self.state.lock().unwrap().webhooks.clone()
    }

    pub fn request_count(&self) -> usize {
        self.state.lock().unwrap().webhooks.len()
    }

    /// Waits until at least `count` webhooks match `predicate`, and returns all that match.
    pub async fn wait_for_webhooks(
        &self,
        count: usize,
        predicate: impl Fn(&ReceivedWebhook) -> bool,
    ) -> Vec<ReceivedWebhook> {
        wait_until(&format!("{count} matching webhooks arrive"), async || {
            let state = self.state.lock().unwrap();
            let matches = state.webhooks.iter().filter(|webhook| predicate(webhook));
            let matches: Vec<_> = matches.collect();
            (matches.len() >= count).then(|| matches.into_iter().cloned().collect())
        })
        .await
    }

    /// Waits for the first delivery attempt of the message with `body`.
    pub async fn wait_for_message(&self, body: &str) -> ReceivedWebhook {
        self.wait_for_webhooks(1, |webhook| webhook.has_message_body(body)).await.remove(0)
    }
}

async fn receive_webhook(
    State(state): State<Arc<Mutex<ReceiverState>>>,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let webhook = ReceivedWebhook { uri, headers, json: body.parse().unwrap_or_default(), body };
    let response = {
        let mut state = state.lock().unwrap();
        state.webhooks.push(webhook.clone());
        (state.handler)(webhook)
    };
    response.await
}
