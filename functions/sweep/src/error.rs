//! The errors of a sweep run.

use chat_rounds_archive::ArchiveError;

#[derive(Debug, thiserror::Error)]
pub enum SweepError {
    #[error("Redis: {}", .0.describe_for_log())]
    Redis(#[from] chat_rounds_shared::Error),
    #[error(transparent)]
    Archive(#[from] ArchiveError),
    #[error("file deletion: {}", .0.describe_for_log())]
    FileDeletion(chat_rounds_shared::Error),
    #[error(
        "this Redis has an archive, but ARCHIVE_URL is not set, so unarchived data is retained; \
         set it, or disable the archive with ARCHIVE_URL=off"
    )]
    MissingArchiveUrl,
    #[error(
        "webhooks are enabled in this Redis, but WEBHOOK_URL is not set, so undelivered events are \
         retained; set it, or disable webhooks with WEBHOOK_URL=off"
    )]
    MissingWebhookUrl,
    #[error("tenant {tenant}: {error}")]
    Tenant { tenant: String, error: Box<Self> },
}
