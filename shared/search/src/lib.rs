//! Text matching for search, with no I/O.
//!
//! A message and a query term go through the same normalization. A term matches if its normalized
//! form is a substring of the message's. Because every word of a spaced script is preceded by a
//! space, that is a word-prefix match in English and a substring match in Chinese.
//!
//! Lexemes let an inverted index find the candidates: a message that matches a term has all of the
//! term's lexemes. The reverse is not true, so the substring test always follows.

mod document;
mod lexemes;
mod normalize;
mod query;
mod snippet;

pub use self::{
    document::Document,
    query::{Query, QueryError},
    snippet::SnippetPart,
};

/// Increase this whenever [`Document::new`] returns something different for the same text. The
/// sweep then indexes every archived message again.
pub const TOKENIZER_VERSION: i32 = 1;
