//! Compares matching with a plain substring search, on seeded random text.

use chat_rounds_search::{Document, Query};
use fastrand::Rng;

/// Each character, and the lowercase character without accents that it is equivalent to.
const LETTERS: [(&str, char); 7] =
    [("a", 'a'), ("A", 'a'), ("Á", 'a'), ("b", 'b'), ("Ｂ", 'b'), ("e\u{301}", 'e'), ("2", '2')];
const UNSPACED: [(&str, char); 6] =
    [("咳", '咳'), ("嗽", '嗽'), ("𠮷", '𠮷'), ("ｶ", 'カ'), ("한", '한'), ("ก", 'ก')];
const SEPARATORS: [(&str, char); 5] =
    [(" ", ' '), ("。", ' '), ("\0", ' '), ("'", ' '), ("%", ' ')];

/// Returns random text and its simplified form.
fn generate_text(rng: &mut Rng, alphabet: &[(&str, char)], length: usize) -> (String, String) {
    (0..length).map(|_| alphabet[rng.usize(..alphabet.len())]).unzip()
}

fn matches_oracle(simple_text: &str, simple_term: &str) -> bool {
    if simple_term.is_ascii() {
        let mut words = simple_text.split(|character: char| !character.is_ascii_alphanumeric());
        words.any(|word| word.starts_with(simple_term))
    } else {
        simple_text.contains(simple_term)
    }
}

/// Evaluates the query as PostgreSQL does: first the `tsquery`, then the `LIKE` patterns.
fn matches_index(document: &Document, query: &Query) -> bool {
    let lexemes = document.list_lexemes();
    let is_candidate = query.to_tsquery("").split(" & ").all(|operand| {
        let text = operand.trim_end_matches(":*").trim_matches('\'');
        let is_prefix = operand.ends_with(":*");
        lexemes.iter().any(|lexeme| *lexeme == text || is_prefix && lexeme.starts_with(text))
    });
    let patterns = query.to_like_patterns();
    is_candidate && patterns.iter().all(|like| document.content.contains(like.trim_matches('%')))
}

#[test]
fn index_and_snippet_agree_with_a_substring_search() {
    let alphabet = [&LETTERS[..], &UNSPACED, &SEPARATORS].concat();
    let (mut rng, mut match_count) = (Rng::with_seed(1), 0);
    for _ in 0..5000 {
        let (text, simple_text) = generate_text(&mut rng, &alphabet, 40);
        let (term_alphabet, length) =
            (if rng.bool() { &LETTERS[..] } else { &UNSPACED }, rng.usize(1..4));
        let (term, simple_term) = generate_text(&mut rng, term_alphabet, length);

        let (query, expected) =
            (Query::parse(&term).unwrap(), matches_oracle(&simple_text, &simple_term));
        assert_eq!(
            matches_index(&Document::new([&*text]), &query),
            expected,
            "{term:?} in {text:?}"
        );
        assert_eq!(!query.build_snippet([&*text]).is_empty(), expected, "{term:?} in {text:?}");
        match_count += usize::from(expected);
    }
    assert!((1000..4000).contains(&match_count), "{match_count} of 5,000 cases matched");
}

#[test]
fn arbitrary_text_matches_its_own_terms_and_has_only_safe_lexemes() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..5000 {
        let max_character = ['\u{7f}', '\u{fff}', '\u{33ff}', '\u{1ffff}'][rng.usize(..4)];
        let text: String = (0..12).map(|_| rng.char('\0'..=max_character)).collect();
        let (document, query) = (Document::new([&*text]), Query::parse(&text).unwrap());
        assert!(query.is_empty() || matches_index(&document, &query), "{text:?}");
        for lexeme in document.list_lexemes() {
            assert!(!lexeme.contains(['\'', '\\', '%', '_', '\0', ' ', '#']), "{text:?}");
        }
    }
}

#[test]
fn long_word_matches_by_any_prefix_and_not_by_a_different_ending() {
    let document = Document::new([&*"ab".repeat(1500)]);
    for (term, expected) in [("ab".repeat(100), true), ("ab".repeat(100) + "c", false)] {
        assert_eq!(matches_index(&document, &Query::parse(&term).unwrap()), expected);
    }
}
