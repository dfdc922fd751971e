//! What the index stores for one message.

use crate::{lexemes::split_lexemes, normalize::normalize};

/// Separates the fields, so that no term can match across two of them.
const FIELD_SEPARATOR: &str = " |";

pub struct Document {
    /// The normalized text, in which [`crate::Query::to_like_patterns`] finds the terms.
    pub content: String,
}

impl Document {
    /// `fields` are a message's body and file names.
    pub fn new<'a>(fields: impl IntoIterator<Item = &'a str>) -> Self {
        let fields = fields.into_iter().map(normalize).filter(|field| !field.is_empty());
        Self { content: fields.collect::<Vec<_>>().join(FIELD_SEPARATOR) }
    }

    /// No lexeme is empty, or contains a space or ASCII punctuation other than `.`. The same lexeme
    /// may occur several times.
    pub fn list_lexemes(&self) -> Vec<&str> {
        let tokens = self.content.split([' ', '|']).filter(|token| !token.is_empty());
        tokens.flat_map(split_lexemes).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fields_are_separated_and_empty_ones_are_omitted() {
        let document = Document::new(["", "咳嗽 Two days", "?", "X-ray.png"]);
        assert_eq!(document.content, " 咳嗽 two days | x ray png");
        assert_eq!(document.list_lexemes(), ["咳嗽", "嗽", "two", "days", "x", "ray", "png"]);
    }
}
