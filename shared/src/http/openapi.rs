//! The parts of the OpenAPI document that every route shares.

use std::collections::BTreeMap;

use utoipa::{
    IntoResponses, Modify, OpenApi,
    openapi::{
        self, Content, Ref, RefOr, Response, ResponseBuilder,
        security::{HttpAuthScheme, HttpBuilder, SecurityScheme},
    },
};

use super::problem::{PROBLEM_MEDIA_TYPE, Problem};
use crate::{
    Code,
    model::{
        CloseReason, ConversationId, ConversationStatus, ErasureId, FileId, Frame, Limit,
        QueueName, SocketCloseReason, UserId, WholeNumber,
    },
};

// No field refers to `Code` or the two close reasons, so that a generated client accepts values that
// are added later. They are listed for their constants.
#[derive(OpenApi)]
#[openapi(
    info(title = "chat-rounds", description = "One-to-one chat with a budget of rounds."),
    components(schemas(
        Problem, Frame, ConversationId, ConversationStatus, ErasureId, FileId, Limit, QueueName,
        UserId, WholeNumber, Code, CloseReason, SocketCloseReason,
    )),
    tags(
        (name = "conversations", description = "Open, extend, close and read conversations."),
        (name = "messages", description = "Send messages, and mark them as read."),
        (name = "files", description = "Upload and download attachments."),
        (name = "events", description = "Receive events, in order."),
        (name = "people", description = "Erase all of a user's data."),
        (name = "imports", description = "Load history from another system into the archive."),
        (name = "webhooks", description = "The requests that are sent to your backend."),
        (name = "policy", description = "A tenant's defaults and limits."),
        (name = "health", description = "The health check."),
    ),
    modifiers(&BearerAuth),
    security(("token" = [])),
)]
pub struct ApiDoc;

struct BearerAuth;

impl Modify for BearerAuth {
    fn modify(&self, document: &mut openapi::OpenApi) {
        let bearer = HttpBuilder::new().scheme(HttpAuthScheme::Bearer).bearer_format("JWT").build();
        document
            .components
            .get_or_insert_default()
            .add_security_scheme("token", SecurityScheme::Http(bearer));
        document.info.license = None;
    }
}

impl IntoResponses for Problem<'_> {
    fn responses() -> BTreeMap<String, RefOr<Response>> {
        let build_response = |(status, description): (&str, &str)| {
            let content = Content::new(Some(Ref::from_schema_name("Problem")));
            let response = ResponseBuilder::new()
                .description(description)
                .content(PROBLEM_MEDIA_TYPE, content);
            (status.into(), response.build().into())
        };
        [
            ("4XX", "The request was rejected, and nothing changed. A 429 has `Retry-After`."),
            ("503", "A write may or may not have been applied. Retry it after `Retry-After`."),
        ]
        .map(build_response)
        .into()
    }
}
