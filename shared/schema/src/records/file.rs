//! A file's metadata. Its bytes are an object in the bucket.

use crate::layout;

layout! {
    /// A value of `keys::FILES`, stored when the upload is created.
    stored "file": pub struct FileRecord {
        /// The seq of the message that attaches the file, or 0 until it is sent.
        pub message_seq: u32,
        pub size: u32,
        /// Of the upload request. A retry has the same one.
        pub digest: [u8; 16],
        pub object_key: String,
        pub sender: String,
        pub name: String,
        pub content_type: String,
    }
}
