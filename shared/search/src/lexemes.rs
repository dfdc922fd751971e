//! The keys of the inverted index.
//!
//! A word or a symbol is one lexeme. A run in an unspaced script gives its overlapping pairs of
//! characters and then its last character, so that every character starts a lexeme.

use crate::normalize::{CharacterClass, classify};

/// Longer words are truncated, which keeps them far below PostgreSQL's limit of 2,046 bytes.
const MAX_LEXEME_BYTES: usize = 32;

pub fn is_unspaced(token: &str) -> bool {
    token.starts_with(|character| classify(character) == CharacterClass::Unspaced)
}

/// Returns the lexemes of one token of normalized text, in order.
pub fn split_lexemes(token: &str) -> Vec<&str> {
    if !is_unspaced(token) {
        return vec![&token[..token.floor_char_boundary(MAX_LEXEME_BYTES)]];
    }
    let starts = token.char_indices().map(|(index, _)| index);
    let ends = starts.clone().skip(2).chain([token.len(); 2]);
    starts.zip(ends).map(|(start, end)| &token[start..end]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unspaced_run_gives_bigrams_and_its_last_character() {
        assert_eq!(split_lexemes("支气管炎"), ["支气", "气管", "管炎", "炎"]);
        assert_eq!(split_lexemes("痰"), ["痰"]);
    }

    #[test]
    fn long_word_is_truncated_at_a_character_boundary() {
        assert_eq!(
            split_lexemes(&format!("a{}", "ж".repeat(1500))),
            [format!("a{}", "ж".repeat(15))]
        );
    }
}
