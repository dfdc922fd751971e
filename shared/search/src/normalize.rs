//! Reduces text to a sequence of tokens that ignores case, width, accents and punctuation.
//!
//! In the output, one space precedes each token. A token is a word, a run of characters in a script
//! that has no spaces between words, or one symbol such as an emoji.

use std::ops::Range;

use icu_casemap::CaseMapper;
use icu_normalizer::{ComposingNormalizer, DecomposingNormalizer};
use icu_properties::{
    CodePointMapData, CodePointSetData,
    props::{DefaultIgnorableCodePoint, GeneralCategory, GeneralCategoryGroup, Script},
};

/// Scripts that match as substrings. Korean has spaces, but attaches particles to its words.
const UNSPACED_SCRIPTS: [Script; 9] = [
    Script::Han,
    Script::Hiragana,
    Script::Katakana,
    Script::Bopomofo,
    Script::Hangul,
    Script::Thai,
    Script::Lao,
    Script::Khmer,
    Script::Myanmar,
];

/// Scripts whose combining marks are accents or optional vowel points. In others, such as kana, Thai
/// and the Indic scripts, a mark distinguishes words.
const ACCENTED_SCRIPTS: [Script; 5] =
    [Script::Latin, Script::Greek, Script::Cyrillic, Script::Arabic, Script::Hebrew];

#[derive(Clone, Copy, PartialEq)]
pub enum CharacterClass {
    Word,
    Unspaced,
    Symbol,
    Separator,
}

pub fn classify(character: char) -> CharacterClass {
    match character {
        _ if character.is_ascii_alphanumeric() => CharacterClass::Word,
        _ if character.is_ascii() => CharacterClass::Separator,
        // The prolonged sound mark belongs to both kana scripts, so Unicode assigns it to neither.
        '\u{4e00}'..='\u{9fff}' | 'ー' => CharacterClass::Unspaced,
        _ if get_category(character) == GeneralCategory::OtherSymbol => CharacterClass::Symbol,
        _ if !character.is_alphanumeric() && !is_mark(character) => CharacterClass::Separator,
        _ if UNSPACED_SCRIPTS.contains(&get_script(character)) => CharacterClass::Unspaced,
        _ => CharacterClass::Word,
    }
}

pub fn normalize(text: &str) -> String {
    let mut normalized = String::with_capacity(text.len() + 1);
    visit_normalized(text, |character, _| normalized.push(character));
    normalized
}

/// Calls `visit` with each character of the normalized text, and the byte range of `text` that it
/// comes from.
pub fn visit_normalized(text: &str, mut visit: impl FnMut(char, Range<usize>)) {
    let mut folded = Vec::with_capacity(text.len());
    for range in split_clusters(text) {
        fold_cluster(&text[range.clone()], |character| folded.push((character, range.clone())));
    }
    let is_digit_at = |index: usize| folded.get(index).is_some_and(|(found, _)| found.is_numeric());

    let mut previous_class = CharacterClass::Separator;
    for (index, (character, range)) in folded.iter().enumerate() {
        let is_decimal_point =
            *character == '.' && is_digit_at(index.wrapping_sub(1)) && is_digit_at(index + 1);
        let class = if is_decimal_point { previous_class } else { classify(*character) };
        if class != CharacterClass::Separator {
            if class != previous_class || class == CharacterClass::Symbol {
                visit(' ', range.start..range.start);
            }
            visit(*character, range.clone());
        }
        previous_class = class;
    }
}

/// Splits `text` into base characters, each with the characters that combine with it.
fn split_clusters(text: &str) -> impl Iterator<Item = Range<usize>> {
    let starts = text.char_indices().skip(1).filter(|(_, character)| !is_combining(*character));
    let ends = starts.map(|(index, _)| index).chain((!text.is_empty()).then_some(text.len()));
    ends.scan(0, |start, end| Some(std::mem::replace(start, end)..end))
}

fn is_combining(character: char) -> bool {
    // Hangul vowels and final consonants, and the halfwidth kana voicing marks.
    matches!(character, '\u{1160}'..='\u{11ff}' | '\u{ff9e}' | '\u{ff9f}')
        || !is_already_folded(character) && (is_mark(character) || is_invisible(character))
}

/// A fast path for ASCII and the common Chinese characters.
fn is_already_folded(character: char) -> bool {
    matches!(character, '\0'..='\x7f' | '\u{4e00}'..='\u{9fff}')
}

fn fold_cluster(cluster: &str, mut push: impl FnMut(char)) {
    if cluster.chars().all(is_already_folded) {
        return cluster.chars().for_each(|character| push(character.to_ascii_lowercase()));
    }
    let decomposed = DecomposingNormalizer::new_nfkd().normalize(cluster);
    // Without a separator, "1½" would become "11⁄2" and match a search for "11".
    if decomposed.contains('\u{2044}') {
        push(' ');
    }
    let folded = CaseMapper::new().fold_string(&decomposed);
    let mut keeps_marks = false;
    let without_accents = folded.chars().filter(|&character| {
        if !is_mark(character) && !is_invisible(character) {
            let script = get_script(character);
            keeps_marks = script != Script::Common && !ACCENTED_SCRIPTS.contains(&script);
        }
        !is_invisible(character) && (keeps_marks || !is_mark(character))
    });
    ComposingNormalizer::new_nfc()
        .normalize_iter(without_accents.map(remove_stroke))
        .for_each(push);
}

/// Maps the letters whose accent Unicode does not decompose.
fn remove_stroke(character: char) -> char {
    match character {
        'đ' => 'd',
        'ħ' => 'h',
        'ı' => 'i',
        'ł' => 'l',
        'ø' => 'o',
        _ => character,
    }
}

fn is_mark(character: char) -> bool {
    GeneralCategoryGroup::Mark.contains(get_category(character))
}

fn is_invisible(character: char) -> bool {
    CodePointSetData::new::<DefaultIgnorableCodePoint>().contains(character)
}

fn get_category(character: char) -> GeneralCategory {
    CodePointMapData::<GeneralCategory>::new().get(character)
}

fn get_script(character: char) -> Script {
    CodePointMapData::<Script>::new().get(character)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A change to these results requires a new `TOKENIZER_VERSION`.
    #[test]
    fn normalization_is_stable() {
        for (text, expected) in [
            ("", ""),
            ("No fever, NOT coughing!", " no fever not coughing"),
            (
                "Éléphant E\u{301}te\u{301} Straße İstanbul Łódź",
                " elephant ete strasse istanbul lodz",
            ),
            ("ΆΛΓΟΣ ёж", " αλγοσ еж"),
            ("ＣＯＶＩＤ－１９，３８．５℃", " covid 19 38.5 ° c"),
            ("2.5mg, 2,5 mg. 25. 5", " 2.5mg 2 5 mg 25 5"),
            ("1½ tablets", " 1 1 2 tablets"),
            ("做个B超，维生素D。", " 做个 b 超 维生素 d"),
            ("ｱﾚﾙｷﾞｰ か\u{3099}ん", " アレルギー がん"),
            ("\u{1112}\u{1161}\u{11ab}국 두통이", " 한국 두통이"),
            ("ปวดหัว दर्द", " ปวดหัว दर्द"),
            ("صُدَاع", " صداع"),
            ("pen\u{ad}icil\u{200b}lin a\0b", " penicillin a b"),
            ("❤\u{fe0f}🤕👍🏽", " ❤ 🤕 👍"),
            ("'a':* & !(b) <-> %_\\", " a b"),
            ("\u{301}\u{301}a", " a"),
        ] {
            assert_eq!(normalize(text), expected, "{text}");
        }
    }
}
