//! Turns deserialization errors into 400 responses that name the field but never quote its value.

use crate::{Code, Error, model::redact_serde_message};

const MAX_FIELD_PATH_CHARACTERS: usize = 64;

/// `location` is the subject of the sentence, such as "The query's `limit`".
pub(super) fn invalid_value_error(location: &str, serde_message: &str) -> Error {
    let detail = format!("{location}: {}.", redact_serde_message(serde_message));
    Error::new(Code::InvalidRequest, detail)
}

/// Formats a path such as `messages[0].id`, or returns `None` for the root. An unknown field's name
/// is arbitrary client input, so the path is truncated where it stops resembling an identifier.
pub(super) fn format_field_path(path: &serde_path_to_error::Path) -> Option<String> {
    let path = path.to_string();
    // `?` is the placeholder for a field whose name could not be parsed.
    let path = Some(path.trim_end_matches(['?', '.'])).filter(|path| !path.is_empty())?;
    let is_allowed = |c: &char| c.is_ascii_alphanumeric() || "_-.[]$".contains(*c);
    let prefix: String =
        path.chars().take_while(is_allowed).take(MAX_FIELD_PATH_CHARACTERS).collect();
    Some(if prefix.len() < path.len() { prefix + "…" } else { prefix })
}
