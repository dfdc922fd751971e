//! The S3 bucket for attachments. File contents never pass through the functions.
//!
//! - `bucket`: the settings, object keys and object URLs.
//! - `presign`: the presigned URLs with which clients upload and download.
//! - `objects`: the requests that the server itself sends, HeadObject and DeleteObject.

mod bucket;
mod objects;
mod presign;

pub use self::{
    bucket::{Bucket, RequestHost},
    presign::UPLOAD_URL_TTL,
};
