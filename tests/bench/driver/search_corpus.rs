//! The text and the terms of the search benchmark.

use fastrand::Rng;

/// The lines of the file in `BENCH_CORPUS`, one message each, or else generated ones.
pub fn load_lines() -> Vec<String> {
    let Some(path) = std::env::var_os("BENCH_CORPUS") else { return generate_lines() };
    let text = std::fs::read_to_string(path).expect("BENCH_CORPUS must name a UTF-8 file");
    text.lines().filter(|line| !line.trim().is_empty()).map(Into::into).collect()
}

/// Four lines in five are of Chinese characters. Characters and words follow Zipf's law.
fn generate_lines() -> Vec<String> {
    let mut rng = Rng::with_seed(1);
    let characters: Vec<_> = ('\u{4e00}'..).take(3000).collect();
    let chinese_words: Vec<String> = (0..20_000)
        .map(|_| (0..rng.usize(1..=3)).map(|_| *choose_by_zipf(&mut rng, &characters)).collect())
        .collect();
    let latin_words: Vec<String> =
        (0..10_000).map(|_| (0..rng.usize(2..=9)).map(|_| rng.lowercase()).collect()).collect();
    (0..200_000)
        .map(|index| {
            let (words, separator) =
                if index % 5 == 0 { (&latin_words, " ") } else { (&chinese_words, "") };
            let words = (0..rng.usize(2..=14)).map(|_| choose_by_zipf(&mut rng, words).as_str());
            words.collect::<Vec<_>>().join(separator)
        })
        .collect()
}

fn choose_by_zipf<'a, T>(rng: &mut Rng, items: &'a [T]) -> &'a T {
    &items[(items.len() as f64).powf(rng.f64()) as usize - 1]
}

/// The oracle for recall: a substring for a Chinese term, and a word's prefix for a Latin one.
pub fn is_match(line: &str, term: &str) -> bool {
    if !term.is_ascii() {
        return line.contains(term);
    }
    let mut words = line.split(|character: char| !character.is_ascii_alphanumeric());
    words.any(|word| word.get(..term.len()).is_some_and(|start| start.eq_ignore_ascii_case(term)))
}

/// For each length from 1 to 4, returns three common and three rare Chinese terms, and one of each in
/// Latin letters. A common one is picked at a random position, and a rare one is the rarest of ten.
pub fn choose_terms(lines: &[String]) -> Vec<String> {
    let mut rng = Rng::with_seed(2);
    let mut pick_term = |length: usize, is_latin: bool| {
        let is_in_script = |character: char| match is_latin {
            true => character.is_ascii_alphabetic(),
            false => ('\u{4e00}'..='\u{9fff}').contains(&character),
        };
        std::iter::repeat_with(|| {
            let runs = lines[rng.usize(..lines.len())].split(|character| !is_in_script(character));
            let run: Vec<_> = rng.choice(runs.collect::<Vec<_>>())?.chars().collect();
            let last_start = run.len().checked_sub(length)?;
            let start = if is_latin { 0 } else { rng.usize(..=last_start) };
            Some(String::from_iter(&run[start..start + length]))
        })
        .take(100_000)
        .flatten()
        .next()
        .expect("the corpus must have Chinese and English text")
    };
    let count_matches =
        |term: &String| lines.iter().step_by(10).filter(|line| is_match(line, term)).count();

    let mut terms = Vec::new();
    for length in 1..=4 {
        for is_latin in [false, false, false, true] {
            terms.push(pick_term(length, is_latin));
            terms.extend((0..10).map(|_| pick_term(length, is_latin)).min_by_key(count_matches));
        }
    }
    terms
}
