//! Records which conversation and users an audited request refers to. The extractors do this, so
//! that a route is audited without any code in its handler.

use std::sync::{Arc, OnceLock};

use axum::{
    extract::{FromRequestParts, MatchedPath, Path},
    http::{Extensions, request::Parts},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    auth::Identity,
    model::{ConversationId, FileId, UserId},
};

/// The audit fields of an access log record. They stay empty unless the request is audited.
#[derive(Default)]
pub(super) struct AuditFields {
    pub identity: OnceLock<Identity>,
    pub conversation_id: OnceLock<ConversationId>,
    pub file_id: OnceLock<FileId>,
    pub user_id: OnceLock<UserId>,
    pub recipient_id: OnceLock<UserId>,
}

/// The parameters of a path, a query or a body that can identify a conversation or a user.
#[derive(Default, Deserialize)]
#[serde(default)]
struct IdParameters {
    id: Value,
    conversation: Value,
    file: Value,
    user: Value,
    asker: Value,
    from: Value,
    to: Value,
}

/// Records `identity` and the ids in the path and the query.
pub(super) async fn record_request(request: &mut Parts, identity: &Identity) {
    let Some(audit) = request.extensions.get::<Arc<AuditFields>>().cloned() else { return };
    audit.identity.get_or_init(|| identity.clone());
    let route = request.extensions.get().map_or("", MatchedPath::as_str);
    let is_conversation_route = route.starts_with("/v1/conversations/{id}");
    if let Ok(Path(parameters)) = Path::<IdParameters>::from_request_parts(request, &()).await {
        if is_conversation_route {
            record_id(&audit.conversation_id, &parameters.id);
        }
        audit.record_parameters(&parameters);
    }
    if let Ok(parameters) = serde_urlencoded::from_str(request.uri.query().unwrap_or_default()) {
        audit.record_parameters(&parameters);
    }
}

/// Records the ids in the body, if the request is being audited.
pub(super) fn record_body(extensions: &Extensions, json: &str) {
    if let Some(audit) = extensions.get::<Arc<AuditFields>>()
        && audit.identity.get().is_some()
        && let Ok(parameters) = serde_json::from_str(json)
    {
        audit.record_parameters(&parameters);
    }
}

impl AuditFields {
    fn record_parameters(&self, parameters: &IdParameters) {
        record_id(&self.conversation_id, &parameters.conversation);
        record_id(&self.file_id, &parameters.file);
        record_id(&self.user_id, &parameters.user);
        record_id(&self.user_id, &parameters.asker);
        record_id(&self.user_id, &parameters.from);
        record_id(&self.recipient_id, &parameters.to);
    }
}

/// Sets `field` to `value`, unless it is already set or `value` is not a valid id.
fn record_id<Id: DeserializeOwned>(field: &OnceLock<Id>, value: &Value) {
    if let Ok(id) = Id::deserialize(value) {
        field.get_or_init(|| id);
    }
}
