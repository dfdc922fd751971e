//! The request to erase a user's data, and its response.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{SizeLimits, UserId};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(as = ErasureRequest)]
pub struct EraseUserRequest {
    pub user: UserId,
}

impl SizeLimits for EraseUserRequest {}

#[derive(Serialize, ToSchema)]
#[schema(as = ErasureProgress)]
pub struct EraseUserResponse {
    #[schema(inline)]
    pub status: ErasureStatus,
    /// How many conversations the erasure covers. While it is `pending` this is an estimate from
    /// the user's list; at `done` it is final, and includes those that only the archive held. 0
    /// suggests a mistyped `user`. Null for an erasure that was requested before version 0.3.0.
    #[schema(required)]
    pub conversation_count: Option<u32>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErasureStatus {
    Pending,
    Done,
}
