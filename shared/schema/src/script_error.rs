//! The errors that scripts return. In Lua an error is a list of its tag and its fields' values,
//! such as `{ 'turn_full', limit }`. A script that returns one has rejected the request.

/// Declares each variant with its tag in Lua and its fields.
macro_rules! declare_script_errors {
    ($($(#[$meta:meta])* $tag:literal => $variant:ident $({ $($field:ident: $type:ty),+ })?,)*) => {
        /// An error that a script returned. A `limit` is the value of the limit that was reached,
        /// and an `index` is the zero-based position of a message in its batch.
        #[derive(Clone, PartialEq, Eq)]
        pub enum ScriptError {
            $($(#[$meta])* $variant $({ $($field: $type),+ })?,)*
        }

        impl ScriptError {
            /// Each tag, with the names of the values that follow it.
            pub const SIGNATURES: &[(&str, &[&str])] =
                &[$(($tag, &[$($(stringify!($field)),+)?])),*];

            pub fn tag(&self) -> &'static str {
                match self {
                    $(Self::$variant { .. } => $tag,)*
                }
            }

            /// Decodes the error named by `tag` from the `values` that followed the tag.
            #[cfg(feature = "redis")]
            pub fn decode(
                tag: &str,
                mut values: crate::script::ReplyReader,
            ) -> Result<Self, redis::ParsingError> {
                match tag {
                    $($tag => Ok(Self::$variant $({ $($field: values.read()?),+ })?),)*
                    _ => Err("the script's reply has an unknown tag".into()),
                }
            }
        }
    };
}

declare_script_errors! {
    // The service resolves the cause of these and retries.
    /// The tenant has no record of the current format, or its registration is too old.
    "tenant_unregistered" => TenantUnregistered,
    /// The tenant must be activated before it gets a new event. `epoch` is its `activity_epoch`.
    "tenant_idle" => TenantIdle { epoch: u32 },
    /// The attempt is fenced off. A retry needs a fencing token above `latest_token`.
    "stale_attempt" => StaleAttempt { latest_token: u64 },
    /// The conversation is still in an earlier format.
    "outdated_format" => OutdatedFormat,
    /// The write target names other users than the conversation's participants.
    "participant_mismatch" => ParticipantMismatch { packed_state: Vec<u8> },
    /// A participant's erasure must process this conversation first.
    "erasure_pending" => ErasurePending,

    /// The event that the caller checked is gone, and another one has its seq.
    "event_changed" => EventChanged,
    "newer_format" => NewerFormat,
    /// A request or another sweep has changed what a step of a repair relied on.
    "repair_conflict" => RepairConflict,
    /// Redis may lack data that the archive has.
    "unverified" => Unverified,
    /// An earlier erasure of the user has a backlog, and their list is too long to merge into it.
    "erasure_in_progress" => ErasureInProgress,

    "login_required" => LoginRequired,
    "login_replaced" => LoginReplaced,

    "not_participant" => NotParticipant,
    "direct_conversation" => DirectConversation,
    "free_forbidden" => FreeForbidden,
    "responder_only" => ResponderOnly,
    "note_forbidden" => NoteForbidden,
    "grant_forbidden" => GrantForbidden,
    "not_found" => NotFound,

    "read_past_end" => ReadPastEnd { last_seq: u32 },
    "not_replaceable" => NotReplaceable { index: usize },
    "asker_as_responder" => AskerAsResponder,

    "conversation_id_reused" => ConversationIdReused,
    "message_id_reused" => MessageIdReused { index: usize },
    "id_reused" => IdReused,
    "upload_erased" => UploadErased,
    "grant_ids_lost" => GrantIdsLost,
    "closed" => Closed,
    "correction_limit" => CorrectionLimit { limit: u64 },
    "rounds_exhausted" => RoundsExhausted { limit: u64 },
    "turn_full" => TurnFull { limit: u64 },
    "grant_limit" => GrantLimit { limit: u64 },
    "terms_limit" => TermsLimit,
    "file_missing" => FileMissing { index: usize },
    "assignment_changed" => AssignmentChanged,
    "assignment_limit" => AssignmentLimit { limit: u64 },

    "batch_exceeds_message_quota" => BatchExceedsMessageQuota { limit: u64 },
    "batch_exceeds_byte_quota" => BatchExceedsByteQuota { limit: u64 },
    "file_exceeds_quota" => FileExceedsQuota { limit: u64 },
    "too_many_messages" => TooManyMessages { limit: u64, retry_after_ms: u64 },
    "too_many_bytes" => TooManyBytes { limit: u64, retry_after_ms: u64 },
    "too_many_batch_bytes" => TooManyBatchBytes { limit: u64, retry_after_ms: u64 },
    "too_many_file_bytes" => TooManyFileBytes { limit: u64, retry_after_ms: u64 },
    "too_many_reads" => TooManyReads { limit: u64, retry_after_ms: u64 },
    "too_many_waits" => TooManyWaits { limit: u64, retry_after_ms: u64 },
}
