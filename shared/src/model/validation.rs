//! Validation that runs after a request has been deserialized.

use std::fmt::Display;

use crate::{Code, Error, Result};

/// The size limits of a request body's fields. Exceeding one is a 413, whereas every
/// deserialization error is a 400, so they are checked in a separate step. The `JsonBody` extractor
/// requires this trait and calls it.
pub trait SizeLimits {
    /// Fails with [`Code::TooLarge`]. The default is for a body with no such field.
    fn check_size_limits(&self) -> Result<()> {
        Ok(())
    }
}

/// Fails with 413 if `is_exceeded`. `limit` completes "`field`: at most ...".
pub(super) fn check_limit(
    is_exceeded: bool,
    field: impl Display,
    limit: impl Display,
) -> Result<()> {
    if is_exceeded {
        return Err(Error::new(Code::TooLarge, format!("`{field}`: at most {limit}.")));
    }
    Ok(())
}

/// Fails with 400 and `detail` if `is_invalid`.
pub(super) fn reject_if(is_invalid: bool, detail: &'static str) -> Result<()> {
    if is_invalid { Err(Error::new(Code::InvalidRequest, detail)) } else { Ok(()) }
}

/// Removes the rejected value from a serde error message, because it could be message text.
pub(crate) fn redact_serde_message(message: &str) -> String {
    match message.rsplit_once(", expected ") {
        Some((actual, expected)) if actual.starts_with("unknown field") => {
            format!("unknown field, expected {expected}")
        }
        Some((_, expected)) if !message.ends_with("there are no fields") => {
            format!("expected {expected}")
        }
        _ if message.starts_with("unknown field") => "unknown field, expected none".into(),
        _ => message.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn serde_message_loses_the_rejected_value() {
        for (message, expected) in [
            (
                "invalid type: string \"secret, expected x\", expected a boolean",
                "expected a boolean",
            ),
            ("unknown field `secret`, expected `id`", "unknown field, expected `id`"),
            ("unknown field `secret`, there are no fields", "unknown field, expected none"),
            ("missing field `id`", "missing field `id`"),
        ] {
            assert_eq!(redact_serde_message(message), expected);
        }
    }
}
