//! Maps a downloaded conversation to a line of the import file.

use chat_rounds_shared::model::{AppData, MAX_FILE_BYTES, PreciseTime};
use serde::Serialize;
use serde_json::{
    Value, json,
    value::{RawValue, to_raw_value},
};

use super::{
    directory::OutputDirectory,
    participants::{ResponderPatterns, assign_roles, get_author},
    resources::{Media, Message, Snapshot},
};
use crate::cli::import::parse::parse_line;

#[derive(Serialize)]
struct Line<'a> {
    id: String,
    asker: &'a str,
    responder: &'a str,
    metadata: Option<Box<RawValue>>,
    opened_at: Option<PreciseTime>,
    closed_at: Option<PreciseTime>,
    messages: Vec<LineMessage<'a>>,
}

#[derive(Serialize)]
struct LineMessage<'a> {
    id: String,
    from: &'a str,
    at: Option<PreciseTime>,
    body: Option<&'a str>,
    data: Option<Box<RawValue>>,
    files: Vec<Value>,
}

/// A conversation's `metadata` or a message's `data`.
#[derive(Default, Serialize)]
struct Extras<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    unique_name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    friendly_name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    attributes: Option<Box<RawValue>>,
    /// Marks in the record itself what could not be exported.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    omitted: Vec<String>,
}

/// Returns the line, or `None` if the conversation cannot be imported, and the problems to report.
pub fn map_conversation(
    snapshot: &Snapshot,
    responders: &ResponderPatterns,
    directory: &OutputDirectory,
) -> (Option<String>, Vec<String>) {
    let mut problems = Vec::new();
    let line = build_line(snapshot, responders, directory, &mut problems).and_then(|line| {
        let json = serde_json::to_string(&line).expect("the keys are strings");
        // The importer's own validation, so that the report has everything that it would reject.
        parse_line(0, json.as_bytes(), &directory.path).map(|_| json)
    });
    match line {
        Ok(line) => (Some(line), problems),
        Err(error) => (None, vec![format!("not exported: {error}")]),
    }
}

fn build_line<'a>(
    snapshot: &'a Snapshot,
    responders: &ResponderPatterns,
    directory: &OutputDirectory,
    problems: &mut Vec<String>,
) -> Result<Line<'a>, String> {
    let conversation = &snapshot.conversation;
    let (asker, responder) = assign_roles(snapshot, responders)?;

    // Times have whole seconds, so only `index` orders messages within a second.
    let mut source_messages: Vec<_> = snapshot.messages.iter().collect();
    source_messages.sort_by_key(|message| message.index);
    let mut time = conversation.date_created;
    let mut messages = Vec::new();
    for message in source_messages {
        if message.date_created.is_none() {
            problems.push(format!("{} has no time, and gets the preceding one", message.sid));
        }
        time = message.date_created.or(time);
        messages.push(build_message(snapshot, message, time, directory, problems));
    }

    let extras = Extras {
        unique_name: conversation.unique_name.as_deref(),
        friendly_name: conversation.friendly_name.as_deref(),
        attributes: parse_attributes(conversation.attributes.as_deref()),
        omitted: Vec::new(),
    };
    let conversation_times = [conversation.date_created, conversation.date_updated];
    let times = messages.iter().map(|message| message.at).chain(conversation_times).flatten();
    Ok(Line {
        id: conversation.sid.to_string(),
        asker,
        responder,
        metadata: extras.into_json("the conversation", problems),
        opened_at: times.clone().min(),
        closed_at: times.max(),
        messages,
    })
}

fn build_message<'a>(
    snapshot: &'a Snapshot,
    message: &'a Message,
    at: Option<PreciseTime>,
    directory: &OutputDirectory,
    problems: &mut Vec<String>,
) -> LineMessage<'a> {
    let attributes = parse_attributes(message.attributes.as_deref());
    let (mut extras, mut files) = (Extras { attributes, ..Extras::default() }, Vec::new());
    for media in message.media() {
        match build_file(media, directory) {
            Ok(file) => files.push(file),
            Err(reason) => {
                let path = OutputDirectory::format_media_path(&media.sid);
                problems.push(format!("{path} of {} {reason}, and is omitted", message.sid));
                extras.omitted.push(path);
            }
        }
    }
    LineMessage {
        id: message.sid.to_string(),
        from: get_author(snapshot, message),
        at,
        body: message.body.as_deref(),
        data: extras.into_json(&message.sid.to_string(), problems),
        files,
    }
}

fn build_file(media: &Media, directory: &OutputDirectory) -> Result<Value, &'static str> {
    match directory.get_media_path(&media.sid).metadata().map(|metadata| metadata.len()) {
        Err(_) => Err("is missing from Twilio"),
        Ok(0) => Err("is empty"),
        Ok(size) if size > u64::from(MAX_FILE_BYTES) => Err("is larger than 25 MiB"),
        Ok(_) => Ok(json!({
            "path": OutputDirectory::format_media_path(&media.sid),
            "name": media.filename.as_deref().filter(|name| !name.is_empty()),
            "content_type": media.content_type,
        })),
    }
}

/// Returns `None` for Twilio's default, `{}`. Text that is not JSON is kept as a string.
fn parse_attributes(attributes: Option<&str>) -> Option<Box<RawValue>> {
    let text = attributes.map(str::trim).filter(|text| !matches!(*text, "" | "{}" | "null"))?;
    // In valid JSON a line break can only be whitespace, and it would end the import file's line.
    let json = serde_json::from_str::<&RawValue>(text)
        .and_then(|_| RawValue::from_string(text.replace(['\n', '\r'], " ")));
    json.or_else(|_| to_raw_value(text)).ok()
}

impl Extras<'_> {
    /// Omits `attributes` if they exceed the API's limits. Returns `None` for an empty object.
    fn into_json(mut self, owner: &str, problems: &mut Vec<String>) -> Option<Box<RawValue>> {
        let serialize = |extras: &Self| to_raw_value(extras).expect("the keys are strings");
        let mut json = serialize(&self);
        if !serde_json::from_str(json.get()).is_ok_and(|data: AppData| data.is_within_limits()) {
            problems.push(format!(
                "the attributes of {owner} exceed 8 KiB or 32 levels, and are only in snapshots/"
            ));
            self.attributes = None;
            self.omitted.push("attributes".into());
            json = serialize(&self);
        }
        (json.get() != "{}").then_some(json)
    }
}
