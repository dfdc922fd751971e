//! The script that creates a file's record.

use crate::{records::FileRecord, script::Packed, scripts};

scripts! {
    /// Records a file that is about to be uploaded, and returns its object key.
    tenant "files/create_upload": pub struct CreateUpload {
        pub conversation_id: String,
        pub file_id: String,
        pub file: Packed<FileRecord>,
    } -> String;
}
