//! The FHIR R4 bundle: an Encounter, a Communication that stands for the thread, and one
//! Communication for each message, notice and note.
//!
//! The API's ids are not valid resource ids, so they are identifiers. Each resource id is a UUID that
//! depends only on the conversation and the `seq`, so a second export updates the same resources.

use base64::{Engine, prelude::BASE64_STANDARD};
use chat_rounds_shared::{digest::compute_digest, model::Time};
use serde_json::{Value, json};
use uuid::Uuid;

use super::content::{Category, Entry, EntryKind, Message, Transcript, replace_control_characters};

const ENCOUNTER_CLASS_SYSTEM: &str = "http://terminology.hl7.org/CodeSystem/v3-ActCode";
const CATEGORY_SYSTEM: &str = "urn:chat-rounds:category";

/// Returns `None` if the bundle would exceed `max_bytes`.
pub fn render_fhir(transcript: &Transcript<'_>, max_bytes: usize) -> Option<String> {
    let builder = BundleBuilder(transcript);
    let messages = transcript.entries.iter().filter_map(|entry| match &entry.kind {
        EntryKind::Message(message) => Some(builder.build_message(entry, message)),
        _ => None,
    });
    let resources = [builder.build_encounter(), builder.build_thread()].into_iter().chain(messages);
    // Each entry is serialized at once, because a `Value` takes many times the memory of its JSON.
    let (mut entries, mut byte_count) = (Vec::new(), 0);
    for mut resource in resources {
        remove_empty_values(&mut resource);
        let full_url = format!("urn:uuid:{}", resource["id"].as_str().unwrap_or_default());
        let entry = json!({"fullUrl": full_url, "resource": resource}).to_string();
        byte_count += entry.len();
        if byte_count > max_bytes {
            return None;
        }
        entries.push(entry);
    }
    let entries = entries.join(",");
    let bundle = format!(r#"{{"resourceType":"Bundle","type":"collection","entry":[{entries}]}}"#);
    (bundle.len() <= max_bytes).then_some(bundle)
}

struct BundleBuilder<'a>(&'a Transcript<'a>);

impl BundleBuilder<'_> {
    fn build_encounter(&self) -> Value {
        let conversation = self.0.conversation;
        let mut responders: Vec<_> = conversation.responder.as_deref().into_iter().collect();
        for entry in &self.0.entries {
            if let EntryKind::Message(Message { category: Category::Message, author, .. }) =
                entry.kind
                && let Some(author) = author
                && conversation.asker.as_deref() != Some(author)
                && !responders.contains(&author)
            {
                responders.push(author);
            }
        }
        let participants =
            responders.into_iter().map(|id| json!({"individual": self.build_user(Some(id))}));
        json!({
            "resourceType": "Encounter",
            "id": self.derive_id("encounter"),
            "identifier": [self.build_identifier("conversation", &conversation.id)],
            "status": if conversation.closed_at.is_some() { "finished" } else { "in-progress" },
            "class": {"system": ENCOUNTER_CLASS_SYSTEM, "code": "VR", "display": "virtual"},
            "subject": self.build_subject(),
            "participant": participants.collect::<Value>(),
            "period": {
                "start": self.format_time(conversation.opened_at),
                "end": conversation.closed_at.map(|time| self.format_time(time)),
            },
        })
    }

    fn build_thread(&self) -> Value {
        let conversation = self.0.conversation;
        let participants = [&conversation.asker, &conversation.responder];
        json!({
            "resourceType": "Communication",
            "id": self.derive_id("thread"),
            "identifier": [self.build_identifier("conversation", &conversation.id)],
            "status": if conversation.closed_at.is_some() { "completed" } else { "in-progress" },
            "category": [build_category("thread")],
            "subject": self.build_subject(),
            "encounter": self.build_reference("encounter"),
            "sent": self.format_time(conversation.opened_at),
            "recipient": participants.map(|id| self.build_user(id.as_deref())),
        })
    }

    fn build_message(&self, entry: &Entry<'_>, message: &Message<'_>) -> Value {
        let category = match message.category {
            Category::Message => "message",
            Category::Notice => "notice",
            Category::Note => "note",
        };
        let has_spent_round = message.round.is_some() && !message.is_round_voided;
        // Retention may have trimmed the replaced message, and a reference must not dangle.
        let is_in_bundle =
            |seq: &u32| self.0.entries.binary_search_by_key(seq, |entry| entry.seq).is_ok();
        let replaced = message.replaces.filter(is_in_bundle);
        let position = format!("{}/{}", self.0.conversation.id, entry.seq);
        json!({
            "resourceType": "Communication",
            "id": self.derive_id(&entry.seq.to_string()),
            "identifier": [
                self.build_identifier("event", &position),
                self.build_identifier("message", message.id),
            ],
            "status": if message.is_retracted { "entered-in-error" } else { "completed" },
            "category": [build_category(category), has_spent_round.then(|| build_category("round-spent"))],
            "subject": self.build_subject(),
            "encounter": self.build_reference("encounter"),
            "partOf": [self.build_reference("thread")],
            "inResponseTo": [replaced.map(|seq| self.build_reference(&seq.to_string()))],
            "sent": self.format_time(entry.at),
            "sender": self.build_user(message.author),
            "recipient": [self.build_user(message.recipient)],
            "payload": build_payloads(message),
            "note": [message.retracted_at.map(|time| json!({"time": self.format_time(time), "text": "Retracted"}))],
        })
    }

    fn build_subject(&self) -> Option<Value> {
        self.build_user(self.0.conversation.asker.as_deref())
    }

    /// A logical reference, which the record system resolves to its own Patient or Practitioner.
    fn build_user(&self, id: Option<&str>) -> Option<Value> {
        id.map(|id| json!({"identifier": self.build_identifier("user", id), "display": self.0.get_name(id)}))
    }

    fn build_identifier(&self, kind: &str, value: &str) -> Value {
        json!({"system": format!("urn:chat-rounds:{}:{kind}", self.0.tenant), "value": value})
    }

    fn build_reference(&self, resource_name: &str) -> Value {
        json!({"reference": format!("urn:uuid:{}", self.derive_id(resource_name))})
    }

    /// `opened_at` distinguishes the conversations that have used one id.
    fn derive_id(&self, resource_name: &str) -> String {
        let Transcript { tenant, conversation, .. } = self.0;
        let opened_at = conversation.opened_at.0.to_string();
        let parts = [*tenant, &conversation.id, &opened_at, resource_name].map(str::as_bytes);
        Uuid::new_v8(compute_digest(&parts)).to_string()
    }

    fn format_time(&self, time: Time) -> String {
        let zoned = self.0.to_zoned(time);
        format!("{:.3}", zoned.timestamp().display_with_offset(zoned.offset()))
    }
}

fn build_category(code: &str) -> Value {
    json!({"coding": [{"system": CATEGORY_SYSTEM, "code": code}]})
}

fn build_payloads(message: &Message<'_>) -> Value {
    let content = &message.content;
    let body = json!({"contentString": replace_control_characters(content.body)});
    let data = content.data.map(|data| {
        json!({"contentType": "application/json", "data": BASE64_STANDARD.encode(data.get())})
    });
    let files = content.files.iter().map(|file| {
        let title = replace_control_characters(file.name);
        json!({"id": file.file, "contentType": file.content_type, "size": file.size, "title": title})
    });
    let attachments =
        data.into_iter().chain(files).map(|fields| json!({"contentAttachment": fields}));
    [body].into_iter().chain(attachments).collect()
}

/// FHIR's JSON allows no null, blank string, empty array or empty object. Returns whether anything
/// is left of `value`.
fn remove_empty_values(value: &mut Value) -> bool {
    match value {
        Value::Null => false,
        Value::String(text) => !text.trim().is_empty(),
        Value::Array(items) => {
            items.retain_mut(remove_empty_values);
            !items.is_empty()
        }
        Value::Object(fields) => {
            fields.retain(|_, value| remove_empty_values(value));
            !fields.is_empty()
        }
        Value::Bool(_) | Value::Number(_) => true,
    }
}
