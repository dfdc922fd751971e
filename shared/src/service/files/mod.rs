//! Files. Redis holds their records, and clients transfer the bytes with presigned S3 URLs.
//!
//! A file is created, uploaded by the client, and attached to one message. One that is never
//! attached expires. Every deletion from the bucket goes through the tenant's deletion queue.

mod attachments;
mod create_download_url;
mod create_upload;
mod deletion_queue;
mod expire_upload;
mod import_bucket;

pub(super) use self::{
    attachments::{AttachableFiles, join_object_members},
    deletion_queue::{has_pending_deletions, requeue_deletion},
    expire_upload::expire_upload,
};
pub use self::{
    create_download_url::create_download_url,
    create_upload::create_upload,
    deletion_queue::{enqueue_deletions, process_deletion_queue},
    import_bucket::ImportBucket,
};
