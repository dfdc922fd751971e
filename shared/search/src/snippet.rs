//! An excerpt of a message, with the matches marked.

use std::ops::Range;

use crate::{Query, normalize::visit_normalized};

const CHARACTERS_BEFORE_MATCH: usize = 30;
const MAX_CHARACTERS: usize = 160;
const ELLIPSIS: char = '…';

#[derive(Debug, PartialEq)]
pub struct SnippetPart {
    pub text: String,
    pub is_match: bool,
}

impl Query {
    /// Returns the text around the first match, in the first of `fields` that has one.
    pub fn build_snippet<'a>(&self, fields: impl IntoIterator<Item = &'a str>) -> Vec<SnippetPart> {
        let mut fields = fields.into_iter().map(|field| (field, self.find_matches(field)));
        match fields.find(|(_, matches)| !matches.is_empty()) {
            Some((field, matches)) => cut_snippet(field, &matches),
            None => Vec::new(),
        }
    }

    /// Returns the byte ranges of `text` that match any term, ordered by their start.
    fn find_matches(&self, text: &str) -> Vec<Range<usize>> {
        let (mut normalized, mut source_by_byte) = (String::new(), Vec::new());
        visit_normalized(text, |character, source| {
            normalized.push(character);
            source_by_byte.resize(normalized.len(), source);
        });
        // No more matches than this fit into a snippet.
        let find_term = |term| normalized.match_indices(term).take(MAX_CHARACTERS);
        let found =
            self.terms.iter().map(String::as_str).flat_map(find_term).map(|(index, term)| {
                source_by_byte[index].start..source_by_byte[index + term.len() - 1].end
            });
        let mut matches: Vec<_> = found.collect();
        matches.sort_by_key(|range| range.start);
        matches
    }
}

fn cut_snippet(text: &str, matches: &[Range<usize>]) -> Vec<SnippetPart> {
    let before_match = text[..matches[0].start].char_indices().rev().take(CHARACTERS_BEFORE_MATCH);
    let start = before_match.last().map_or(0, |(index, _)| index);
    let mut characters = text[start..].char_indices().map(|(offset, character)| {
        (character, matches.iter().any(|range| range.contains(&(start + offset))))
    });

    let mut parts = Vec::<SnippetPart>::new();
    let mut push = |(character, is_match): (char, bool)| match parts.last_mut() {
        Some(part) if part.is_match == is_match => part.text.push(character),
        _ => parts.push(SnippetPart { text: String::from(character), is_match }),
    };
    if start > 0 {
        push((ELLIPSIS, false));
    }
    characters.by_ref().take(MAX_CHARACTERS).for_each(&mut push);
    if characters.next().is_some() {
        push((ELLIPSIS, false));
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn render_snippet(query: &str, fields: &[&str]) -> String {
        let parts = Query::parse(query).unwrap().build_snippet(fields.iter().copied());
        let render =
            |part: SnippetPart| if part.is_match { format!("[{}]", part.text) } else { part.text };
        parts.into_iter().map(render).collect()
    }

    #[test]
    fn matches_are_marked_in_the_original_text() {
        for (query, text, expected) in [
            ("青霉素", "对青霉素过敏", "对[青霉素]过敏"),
            ("allerg", "Allergic, not hypoallergenic", "[Allerg]ic, not hypoallergenic"),
            ("cafe", "Un CAFE\u{301}, un café", "Un [CAFE\u{301}], un [café]"),
            ("ギー", "ｱﾚﾙｷﾞｰ", "ｱﾚﾙ[ｷﾞｰ]"),
            ("咳嗽 嗽三", "咳嗽三天", "[咳嗽三]天"),
            ("covid-19", "COVID 19 test", "[COVID 19] test"),
        ] {
            assert_eq!(render_snippet(query, &[text]), expected);
        }
    }

    #[test]
    fn long_text_is_cut_around_the_first_match() {
        let text = format!("{}痰{}", "前".repeat(500), "后".repeat(500));
        let expected = format!("…{}[痰]{}…", "前".repeat(30), "后".repeat(129));
        assert_eq!(render_snippet("痰", &[&text]), expected);
    }

    #[test]
    fn snippet_comes_from_the_first_field_with_a_match() {
        assert_eq!(render_snippet("xray", &["See this", "xray.png"]), "[xray].png");
        assert_eq!(render_snippet("xray", &["See this"]), "");
    }
}
