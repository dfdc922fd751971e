//! Logs the failures of push, which do not fail the request that caused them.

use crate::{Result, push_transport::DeliveryError};

/// Logs `result` if the frame was lost although its socket may still be open.
pub(super) fn log_delivery_failure(result: &Result<(), DeliveryError>) {
    if let Err(DeliveryError::Failed { cause }) = result {
        // The `FailedPosts` metric filter in template.yaml matches this `error_type`.
        tracing::warn!(error_type = "push_failed", cause, "failed to push a frame to a socket");
    }
}

/// Logs `result` if it is an error, for a step such as removing a closed socket.
pub(super) fn log_cleanup_failure(result: Result<()>) {
    if let Err(error) = result {
        tracing::warn!(cause = error.describe_for_log(), "a cleanup step after a push failed");
    }
}
