//! Builders and filters for JSON requests and responses.

use serde_json::{Value, json};

/// Returns `object` with `fields` added or replaced.
pub fn merge_json(mut object: Value, fields: Value) -> Value {
    object.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    object
}

/// Builds a `messages` array with one message.
pub fn build_message(id: &str, body: &str) -> Value {
    json!([{"id": id, "body": body}])
}

/// Builds a `messages` array of `count` messages, whose ids are `prefix` followed by the index.
pub fn build_batch(prefix: &str, count: usize, body: &str) -> Value {
    (0..count).map(|index| json!({"id": format!("{prefix}{index}"), "body": body})).collect()
}

/// Builds the terms that open a conversation in `queue`, with no responder.
pub fn build_queue_terms(queue: &str) -> Value {
    json!({"responder": null, "queue": queue, "metadata": {"order": 7}})
}

pub fn filter_by_kind(events: Vec<Value>, kind: &str) -> Vec<Value> {
    events.into_iter().filter(|event| event["kind"] == kind).collect()
}
