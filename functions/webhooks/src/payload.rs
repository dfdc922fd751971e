//! The webhook request's body, and its description in the OpenAPI document.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use chat_rounds_shared::{
    model::{ConversationSummary, Event, Time},
    service::outbox::{PendingDelivery, compute_delivery_digest},
};
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::{OpenApi, ToSchema, openapi};

use crate::isolation::Source;

pub const TYPE_PREFIX: &str = "conversation.";

#[derive(Serialize, ToSchema)]
#[schema(as = Webhook)]
struct WebhookBody<'a> {
    /// `conversation.` followed by the event's `kind`.
    #[schema(example = "conversation.closed")]
    r#type: String,
    /// When the event was written.
    timestamp: Time,
    #[schema(inline)]
    data: WebhookData<'a>,
}

#[derive(Serialize, ToSchema)]
struct WebhookData<'a> {
    tenant: &'a str,
    event: &'a Event<'a>,
    #[schema(value_type = ConversationSummary)]
    conversation: &'a RawValue,
}

pub struct WebhookRequest {
    pub source: Source,
    pub log_fields: LogFields,
    pub body: String,
}

/// The identifiers of a request, which are safe to log, unlike its body.
pub struct LogFields {
    pub webhook_id: String,
    pub conversation: String,
    pub seq: u32,
}

impl WebhookRequest {
    /// `summary` is the JSON of the event's [`ConversationSummary`].
    pub fn new(
        tenant: &str,
        delivery: &PendingDelivery,
        event: &Event<'_>,
        summary: &RawValue,
    ) -> Self {
        let body = WebhookBody {
            r#type: format!("{TYPE_PREFIX}{}", event.kind.name()),
            timestamp: event.at,
            data: WebhookData { tenant, event, conversation: summary },
        };
        let mut body = serde_json::to_string(&body).expect("an event always serializes");
        // Up to 256 bodies are in flight, and each may have twice the capacity that it needs.
        body.shrink_to_fit();
        let digest = BASE64_URL_SAFE_NO_PAD.encode(compute_delivery_digest(tenant, delivery));
        Self {
            source: Source::from_event(event),
            log_fields: LogFields {
                webhook_id: format!("msg_{digest}"),
                conversation: event.conversation.into(),
                seq: event.seq,
            },
            body,
        }
    }
}

/// An event of any tenant
///
/// Sent to `WEBHOOK_URL` until the response is 2xx, and signed according to the Standard Webhooks
/// specification. Events can arrive in any order, and more than once.
#[utoipa::path(
    post, path = "event", operation_id = "webhook", tag = "webhooks", security(()),
    params(
        ("webhook-id" = String, Header, description = "The same for every attempt to deliver an event."),
        ("webhook-timestamp" = u64, Header, description = "The time of this attempt, in Unix seconds."),
        ("webhook-signature" = String, Header,
            description = "For each secret, `v1,` and the base64 of an HMAC-SHA256 over `ID.TIMESTAMP.BODY`."),
    ),
    request_body = WebhookBody,
    responses(
        (status = "2XX", description = "The event is acknowledged."),
        (status = "default", description = "The delivery is retried later, and not before `Retry-After`."),
    ),
)]
#[expect(dead_code, reason = "the operator's endpoint implements this operation")]
fn receive_webhook() {}

/// Returns the `webhooks` section of the OpenAPI document, with the schemas that it references.
pub fn openapi() -> openapi::OpenApi {
    #[derive(OpenApi)]
    #[openapi(paths(receive_webhook))]
    struct WebhookApi;

    let mut document = WebhookApi::openapi();
    document.webhooks = Some(std::mem::take(&mut document.paths));
    document
}
