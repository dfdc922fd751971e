//! The API error for each error that a script can return.

use chat_rounds_schema::ScriptError;
use redis::ParsingError;

use crate::{Code, Error};

impl From<ParsingError> for Error {
    fn from(error: ParsingError) -> Self {
        Self::decode(error)
    }
}

/// Builds an error from the name of its code and a format string for its detail.
macro_rules! api_error {
    ($code:ident, $detail:literal) => {
        Error::new(Code::$code, format!($detail))
    };
}

impl From<ScriptError> for Error {
    // One error to a line reads as a table.
    #[rustfmt::skip]
    fn from(error: ScriptError) -> Self {
        use ScriptError::*;

        match error {
            // These reach the client only after the service has used up its retries.
            TenantUnregistered | TenantIdle { .. } | StaleAttempt { .. } | OutdatedFormat | ParticipantMismatch { .. } | ErasurePending | EventChanged | RepairConflict => {
                Error::unavailable("The data changed during this request. Retry it.", error.tag())
            }
            ErasureInProgress => Error::unavailable("An earlier erasure of this user is in progress. Retry the request.", error.tag()),
            Unverified => Error::unavailable("Data is being restored from the archive. Retry the request.", error.tag()),
            NewerFormat => Error::unavailable("This data was stored by a newer chat-rounds. Upgrade the server.", "the data was stored by a newer chat-rounds; upgrade this deployment"),

            LoginRequired => api_error!(Unauthorized, "With `single_login` on, a token needs an `auth_time` that is not in the future."),
            LoginReplaced => api_error!(LoginReplaced, "This user has logged in again elsewhere."),

            NotParticipant => api_error!(Forbidden, "Only a participant of the conversation can do this. An admin sends with `from`."),
            DirectConversation => api_error!(Forbidden, "A direct conversation has no rounds and no notes, and cannot be closed or assigned."),
            FreeForbidden => api_error!(Forbidden, "Only the responder or an admin may send a `free` message. A message with `replaces` is also free."),
            ResponderOnly => api_error!(Forbidden, "Only the responder's message can have `replaces` or `invites_reply`."),
            NoteForbidden => api_error!(Forbidden, "Only the responder or an admin may write a note."),
            GrantForbidden => api_error!(Forbidden, "The asker may not grant, and only an admin may grant `extend_seconds`."),
            NotFound => api_error!(NotFound, "There is no such conversation."),

            ReadPastEnd { last_seq } => api_error!(InvalidRequest, "`up_to` is past the conversation's last `seq`, {last_seq}."),
            NotReplaceable { index } => api_error!(InvalidRequest, "`messages[{index}].replaces` or `replaces_id` must identify exactly one responder's message, which an earlier request stored."),
            AskerAsResponder => api_error!(InvalidRequest, "`responder` must be someone other than the asker."),

            ConversationIdReused => api_error!(IdReused, "This id was opened with another request, or has been erased. Choose a new id."),
            MessageIdReused { index } => api_error!(IdReused, "`messages[{index}].id` was sent before with other content."),
            IdReused => api_error!(IdReused, "This `id` was used before with other values."),
            UploadErased => api_error!(IdReused, "The file with this `id` has been erased. Choose a new `id` to upload it again."),
            GrantIdsLost => api_error!(IdReused, "Redis has lost this conversation's grant ids, so this grant could be a duplicate."),
            Closed => api_error!(ConversationClosed, "The conversation is closed."),
            CorrectionLimit { limit } => api_error!(ConversationClosed, "The conversation is closed, and accepts at most {limit} corrections after closing."),
            RoundsExhausted { limit } => api_error!(RoundsExhausted, "No rounds are left, of {limit}. A grant adds more."),
            TurnFull { limit } => api_error!(TurnFull, "`messages_per_turn` is {limit}: wait for the responder to write."),
            GrantLimit { limit } => api_error!(GrantLimit, "`responder_grant_limit` is {limit} rounds in total for one conversation."),
            TermsLimit => api_error!(GrantLimit, "A conversation can have at most 1,000,000,000 rounds and 100 years."),
            FileMissing { index } => api_error!(FileMissing, "`messages[{index}].files` has a file that is not uploaded yet, has been deleted, or belongs to another sender, conversation or message."),
            AssignmentChanged => api_error!(AssignmentChanged, "`replaces` must name the current responder, and be omitted if there is none."),
            AssignmentLimit { limit } => api_error!(AssignmentLimit, "A conversation can be assigned at most {limit} times."),

            BatchExceedsMessageQuota { limit } => api_error!(TooLarge, "This batch alone has more messages than `messages_per_minute`, {limit}."),
            BatchExceedsByteQuota { limit } => api_error!(TooLarge, "This batch alone is larger than `bytes_per_day`, {limit}."),
            FileExceedsQuota { limit } => api_error!(TooLarge, "This file alone is larger than `file_bytes_per_day`, {limit}."),
            TooManyMessages { limit, retry_after_ms } => api_error!(RateLimited, "This would exceed the sender's `messages_per_minute`, {limit}.").with_retry_after(retry_after_ms),
            TooManyBytes { limit, retry_after_ms } => api_error!(RateLimited, "This would exceed the sender's `bytes_per_day`, {limit}.").with_retry_after(retry_after_ms),
            TooManyBatchBytes { limit, retry_after_ms } => api_error!(RateLimited, "This sender's large batches, including duplicates and rejected ones, would exceed {limit} bytes a minute.").with_retry_after(retry_after_ms),
            TooManyFileBytes { limit, retry_after_ms } => api_error!(RateLimited, "This would exceed the sender's `file_bytes_per_day`, {limit}.").with_retry_after(retry_after_ms),
            TooManyReads { limit, retry_after_ms } => api_error!(RateLimited, "This user has exceeded `read_bytes_per_minute`, {limit}.").with_retry_after(retry_after_ms),
            TooManyWaits { limit, retry_after_ms } => api_error!(RateLimited, "A user may have at most {limit} polls waiting at once.").with_retry_after(retry_after_ms),
        }
    }
}
