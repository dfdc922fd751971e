//! A user's query, and its forms for PostgreSQL.

use std::collections::BTreeSet;

use crate::{
    lexemes::{is_unspaced, split_lexemes},
    normalize::normalize,
};

#[derive(Debug, PartialEq)]
pub enum QueryError {
    Blank,
    TooLong,
    TooManyTerms,
}

/// Terms that must all match. It has no `Debug`, so that it cannot be logged by accident.
pub struct Query {
    /// The substring of normalized text that each term requires.
    pub(crate) terms: Vec<String>,
}

impl Query {
    pub const MAX_CHARACTERS: usize = 256;
    pub const MAX_TERMS: usize = 16;

    /// Splits `text` at whitespace. A term with several tokens, such as `covid-19`, requires them
    /// to be adjacent. A term that is only punctuation is dropped.
    pub fn parse(text: &str) -> Result<Self, QueryError> {
        if text.chars().count() > Self::MAX_CHARACTERS {
            return Err(QueryError::TooLong);
        }
        match text.split_whitespace().count() {
            0 => return Err(QueryError::Blank),
            count if count > Self::MAX_TERMS => return Err(QueryError::TooManyTerms),
            _ => {}
        }
        let terms = text.split_whitespace().map(normalize).filter(|term| !term.is_empty());
        // The leading space anchors a term to the start of a word.
        let terms = terms.map(|term| if is_unspaced(&term[1..]) { term[1..].into() } else { term });
        Ok(Self { terms: terms.collect() })
    }

    /// Whether every term was only punctuation. Such a query matches nothing.
    pub fn is_empty(&self) -> bool {
        self.terms.is_empty()
    }

    /// A document matches if its `content` is `LIKE` all of these. Normalized text contains none
    /// of `%`, `_` and `\`, so nothing needs escaping.
    pub fn to_like_patterns(&self) -> Vec<String> {
        self.terms.iter().map(|term| format!("%{term}%")).collect()
    }

    /// Returns a `tsquery` literal that the lexemes of every matching document satisfy. Lexemes
    /// contain no quote or backslash, so nothing needs escaping.
    ///
    /// `lexeme_prefix` is what the index puts before each lexeme.
    pub fn to_tsquery(&self, lexeme_prefix: &str) -> String {
        let mut operands = BTreeSet::new();
        for term in &self.terms {
            let mut tokens = term.split(' ').filter(|token| !token.is_empty()).peekable();
            while let Some(token) = tokens.next() {
                let mut lexemes = split_lexemes(token);
                // The document's run may continue, and then lacks this one's last character.
                let has_bigrams = lexemes.len() > 1;
                lexemes.truncate(lexemes.len() - usize::from(has_bigrams));
                let suffix = if tokens.peek().is_none() && !has_bigrams { ":*" } else { "" };
                operands.extend(
                    lexemes.iter().map(|lexeme| format!("'{lexeme_prefix}{lexeme}'{suffix}")),
                );
            }
        }
        Vec::from_iter(operands).join(" & ")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_become_patterns_and_lexemes() {
        for (text, patterns, tsquery) in [
            ("青霉素 Allerg", &["%青霉素%", "% allerg%"][..], "'allerg':* & '霉素' & '青霉'"),
            ("痰", &["%痰%"], "'痰':*"),
            ("B超\u{3000}covid-19", &["% b 超%", "% covid 19%"], "'19':* & 'b' & 'covid' & '超':*"),
            ("o'brien & 100%", &["% o brien%", "% 100%"], "'100':* & 'brien':* & 'o'"),
        ] {
            let query = Query::parse(text).unwrap();
            assert_eq!(query.to_like_patterns(), patterns);
            assert_eq!(query.to_tsquery(""), tsquery);
        }
        assert!(Query::parse("!(:*) \\").unwrap().is_empty());
    }

    #[test]
    fn limits_count_characters_and_terms() {
        let get_error = |text: &str| Query::parse(text).err();
        assert_eq!(get_error(" \n"), Some(QueryError::Blank));
        assert_eq!(get_error(&"咳".repeat(256)), None);
        assert_eq!(get_error(&"咳".repeat(257)), Some(QueryError::TooLong));
        assert_eq!(get_error(&"a ".repeat(16)), None);
        assert_eq!(get_error(&"a ".repeat(17)), Some(QueryError::TooManyTerms));
    }
}
