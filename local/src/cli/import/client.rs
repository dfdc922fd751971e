//! Sends conversations to the import routes.

use std::time::Duration;

use axum::body::Bytes;
use chat_rounds_shared::{
    http_client::{HttpClient, HttpError, Url, read_body},
    model::{ImportResponse, ImportResult, ImportStatus, ImportedMessage},
};
use serde::Serialize;
use serde_json::Value;

use super::{
    batch::MAX_PAYLOAD_BYTES,
    parse::ParsedLine,
    request::{ConversationSlice, ImportBody, PartBody, split_messages},
    upload::upload_files,
};
use crate::{cli::retry::send_with_backoff, error::HarnessError};

/// Above API Gateway's 30 s, so that its 504 arrives first.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(40);
const MAX_RESPONSE_BYTES: usize = 6 * 1024 * 1024;

pub struct ImportClient {
    pub http_client: HttpClient,
    pub base_url: Url,
    pub token: String,
    pub is_dry_run: bool,
}

impl ImportClient {
    /// Returns a final result for each of `lines`, which must be one batch.
    pub async fn import_conversations(
        &self,
        lines: &[ParsedLine],
    ) -> Result<Vec<ImportResult>, HarnessError> {
        if let [line] = lines
            && line.json_bytes > MAX_PAYLOAD_BYTES
        {
            return Ok(vec![self.import_in_parts(line).await?]);
        }
        let slices = lines.iter().map(|ParsedLine { conversation, .. }| {
            ConversationSlice::new(conversation, 0, &conversation.messages)
        });
        self.import_with_uploads(lines, &slices.collect::<Vec<_>>()).await
    }

    async fn import_in_parts(&self, line: &ParsedLine) -> Result<ImportResult, HarnessError> {
        let conversation = &line.conversation;
        let parts = split_messages(&conversation.messages);
        if self.is_dry_run {
            // Nothing may be staged, so the server checks each part as a whole conversation.
            for messages in parts {
                let result = self.import_slice(line, 0, messages).await?;
                if result.status != ImportStatus::Imported {
                    return Ok(result);
                }
            }
            return Ok(ImportResult::new(ImportStatus::Imported));
        }
        for (index, &messages) in parts.iter().enumerate() {
            let (asker, digest) = (&*conversation.asker, hex::encode(conversation.digest));
            let body = PartBody { conversation: &conversation.id, digest, asker, index, messages };
            self.post_json("/v1/imports/parts", &body).await?;
        }
        self.import_slice(line, parts.len(), &[]).await
    }

    async fn import_slice(
        &self,
        line: &ParsedLine,
        part_count: usize,
        messages: &[ImportedMessage],
    ) -> Result<ImportResult, HarnessError> {
        let slice = ConversationSlice::new(&line.conversation, part_count, messages);
        Ok(self.import_with_uploads(std::slice::from_ref(line), &[slice]).await?.remove(0))
    }

    /// Sends `slices`, one for each of `lines`. Uploads the files that the server asks for, and
    /// sends those conversations again.
    async fn import_with_uploads(
        &self,
        lines: &[ParsedLine],
        slices: &[ConversationSlice<'_>],
    ) -> Result<Vec<ImportResult>, HarnessError> {
        let mut results = self.send_conversations(slices.iter().collect()).await?;
        let mut previous_upload_count = usize::MAX;
        loop {
            let pending_indexes: Vec<_> = (0..results.len())
                .filter(|&index| results[index].status == ImportStatus::UploadsRequired)
                .collect();
            if pending_indexes.is_empty() {
                return Ok(results);
            }
            let mut uploads = Vec::new();
            for &index in &pending_indexes {
                uploads
                    .extend(results[index].uploads.drain(..).map(|upload| (&lines[index], upload)));
            }
            // URLs can expire during a long upload, so another round is normal if the count fell.
            if uploads.len() >= previous_upload_count {
                let message = "the API does not find the files that were uploaded to its bucket";
                return Err(HarnessError::Import(message.into()));
            }
            previous_upload_count = uploads.len();
            upload_files(&self.http_client, uploads).await?;

            let pending_slices = pending_indexes.iter().map(|&index| &slices[index]).collect();
            let new_results = self.send_conversations(pending_slices).await?;
            for (index, result) in pending_indexes.into_iter().zip(new_results) {
                results[index] = result;
            }
        }
    }

    async fn send_conversations(
        &self,
        conversations: Vec<&ConversationSlice<'_>>,
    ) -> Result<Vec<ImportResult>, HarnessError> {
        let conversation_count = conversations.len();
        let body = ImportBody { dry_run: self.is_dry_run, conversations };
        match serde_json::from_slice(&self.post_json("/v1/imports", &body).await?) {
            Ok(ImportResponse { results }) if results.len() == conversation_count => Ok(results),
            _ => Err(HarnessError::Import("the response is not from a chat-rounds API".into())),
        }
    }

    /// Returns the body of a successful response. Any other response stops the import.
    async fn post_json(&self, path: &str, body: &impl Serialize) -> Result<Bytes, HarnessError> {
        let url = format!("{}{path}", self.base_url.as_str().trim_end_matches('/'));
        let transport_error = |error: HttpError| {
            HarnessError::Import(format!("POST {path} got no response: {error}"))
        };
        let build_request = || {
            self.http_client.post(&url).bearer_auth(&self.token).timeout(REQUEST_TIMEOUT).json(body)
        };
        let response = send_with_backoff(build_request).await.map_err(transport_error)?;
        let status = response.status();
        let body = read_body(response, MAX_RESPONSE_BYTES).await.map_err(transport_error)?;
        if status.is_success() {
            return Ok(body);
        }
        let json: Value = serde_json::from_slice(&body).unwrap_or_default();
        // The API's errors have a `detail`, and API Gateway's have a `message`.
        let detail = json["detail"].as_str().or(json["message"].as_str()).unwrap_or("no detail");
        let detail = detail.trim_end_matches('.');
        Err(HarnessError::Import(format!("POST {path} returned {status}: {detail}")))
    }
}
