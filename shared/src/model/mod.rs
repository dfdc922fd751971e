//! The API's request and response types. Doc comments on types that derive `ToSchema` or
//! `IntoParams` become descriptions in the OpenAPI document, and `#[schema(as = ...)]` pins a
//! schema name that generated clients depend on.
//!
//! Handlers contain no validation. A field's format is checked while it is deserialized, size
//! limits by [`SizeLimits`], and rules that span several fields by the request's `validate`.

mod conversation;
mod conversation_requests;
mod cursor;
mod enums;
mod erasure;
mod event;
mod files;
mod frame;
mod ids;
mod import;
mod json;
mod messages;
mod numbers;
mod pages;
mod policy;
mod precise_time;
mod queries;
mod queues;
mod search;
mod validation;

pub use self::{
    conversation::*, conversation_requests::*, cursor::*, enums::*, erasure::*, event::*, files::*,
    frame::*, ids::*, import::*, json::*, messages::*, numbers::*, pages::*, policy::*,
    precise_time::*, queries::*, queues::*, search::*, validation::*,
};
