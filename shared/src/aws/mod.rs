//! Clients for the AWS services that the functions call. Each needs only one or two operations, so
//! they use [`sigv4`] and the shared HTTP client instead of the AWS SDK's clients.

pub mod api_gateway;
pub(crate) mod redis_iam;
pub mod s3;
pub mod sigv4;
