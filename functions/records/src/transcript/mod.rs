//! Exporting a conversation as a printable page or a FHIR bundle.

mod content;
mod fhir;
mod html;
mod labels;
mod request;

use axum::{
    http::header,
    response::{IntoResponse, Response},
};
use chat_rounds_shared::{
    Code, Error, Result,
    http::{ConversationIdPath, JsonBody, NoQuery, Problem, RequireAuditedRead},
    model::ConversationId,
    service::conversations::read_whole_conversation,
};
use jiff::tz::TimeZone;

use self::{
    content::{Transcript, build_entries},
    request::{CreateTranscriptRequest, TranscriptFormat},
};

/// Lambda's envelope can escape every byte to two, and a response may have 6 MiB.
const MAX_TRANSCRIPT_BYTES: usize = 3_000_000;

/// Export a transcript
///
/// For whoever may read the history, and with what they may see in it. A transcript of more than
/// 3,000,000 bytes is a 413.
#[utoipa::path(
    post,
    path = "/v1/conversations/{id}/transcript",
    operation_id = "transcript",
    tag = "conversations",
    params(ConversationIdPath),
    request_body = CreateTranscriptRequest,
    responses(
        (status = 200, description = "A self-contained page, or a FHIR R4 Bundle", content(
            (String = "text/html"),
            (Object = "application/fhir+json"),
        )),
        Problem,
    ),
)]
pub async fn create_transcript(
    auth: RequireAuditedRead,
    id: ConversationId,
    _: NoQuery,
    JsonBody(request): JsonBody<CreateTranscriptRequest>,
) -> Result<Response> {
    let context = auth.context();
    let stored = read_whole_conversation(context, &id, MAX_TRANSCRIPT_BYTES).await?;
    let stored = stored.ok_or_else(build_size_error)?;
    let transcript = Transcript {
        tenant: context.tenant(),
        conversation: &stored.render_conversation()?,
        entries: build_entries(stored.render_events()?),
        time_zone: request.time_zone.map_or(TimeZone::UTC, |named| named.0),
        names: request
            .names
            .iter()
            .flat_map(|names| &names.0)
            .map(|(id, name)| (&**id, &**name))
            .collect(),
    };
    let (content_type, body) = match request.format.unwrap_or_default() {
        TranscriptFormat::Html => {
            let language = request.language.unwrap_or_default();
            (
                "text/html; charset=utf-8",
                html::render_html(&transcript, language, MAX_TRANSCRIPT_BYTES),
            )
        }
        TranscriptFormat::Fhir => (
            "application/fhir+json; charset=utf-8",
            fhir::render_fhir(&transcript, MAX_TRANSCRIPT_BYTES),
        ),
    };
    Ok(([(header::CONTENT_TYPE, content_type)], body.ok_or_else(build_size_error)?).into_response())
}

fn build_size_error() -> Error {
    let detail = format!(
        "A transcript may have at most {MAX_TRANSCRIPT_BYTES} bytes, and this conversation's is larger. \
         Read it in pages with `GET /v1/conversations/{{id}}/events`."
    );
    Error::new(Code::TooLarge, detail)
}
