//! The tokenizer: splits text into words, in lower case and without accents.

use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

/// Longer runs are hashes and encoded data, not words.
const MAX_WORD_BYTES: usize = 64;

/// How a word stood in the text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    /// On its own, or as one part of `camelCase`.
    Plain,
    /// Parts that were already given, joined: `github` after `git` and `hub`.
    Joined,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Lower,
    Upper,
    Digit,
    /// A script that puts no spaces between words.
    Unspaced,
    Separator,
}

/// Calls `emit` with each word in order, in lower case and without accents.
pub(super) fn split(text: &str, mut emit: impl FnMut(&str, Form)) {
    let bytes = text.as_bytes();
    let mut buffer = String::new();
    let mut at = 0;
    while at < bytes.len() {
        let start = at;
        at += bytes[at..].iter().take_while(|byte| byte.is_ascii_lowercase()).count();
        let lower_end = at;
        at += bytes[at..].iter().take_while(|b| b.is_ascii_alphanumeric() || !b.is_ascii()).count();
        if at > start {
            let run = &text[start..at];
            if at == lower_end {
                emit_word(run, Form::Plain, &mut emit);
            } else if run.is_ascii() {
                split_ascii(run, &mut buffer, &mut emit);
            } else {
                split_any(run, &mut emit);
            }
        }
        at += 1;
    }
}

/// Lower case without accents, and otherwise as written.
pub(super) fn fold(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { lower(&without_accents(text)) }
}

fn emit_word(word: &str, form: Form, emit: &mut impl FnMut(&str, Form)) {
    if word.len() <= MAX_WORD_BYTES {
        emit(word, form);
    }
}

fn split_ascii(run: &str, buffer: &mut String, emit: &mut impl FnMut(&str, Form)) {
    run.clone_into(buffer);
    buffer.make_ascii_lowercase();
    let letter = |at: usize| run.as_bytes().get(at).map(|byte| char::from(*byte));
    let mut start = 0;
    for at in 1..run.len() {
        if starts_part(letter, at) {
            emit_word(&buffer[start..at], Form::Plain, emit);
            start = at;
        }
    }
    emit_word(&buffer[start..], Form::Plain, emit);
    if start > 0 {
        emit_word(buffer, Form::Joined, emit);
    }
}

/// Splits any Unicode text. [`split_ascii`] is a shortcut that must give the same words.
pub(super) fn split_any(text: &str, emit: &mut impl FnMut(&str, Form)) {
    let text = without_accents(text);
    let letters: Vec<(usize, char)> = text
        .grapheme_indices(true)
        .filter_map(|(at, grapheme)| Some((at, grapheme.chars().next()?)))
        .collect();
    let offset = |index: usize| letters.get(index).map_or(text.len(), |(at, _)| *at);
    let group = |letter: char| match class(letter) {
        Class::Upper | Class::Digit => Class::Lower,
        other => other,
    };
    let mut first = 0;
    for run in letters.chunk_by(|a, b| group(a.1) == group(b.1)) {
        let slice = |from: usize, to: usize| &text[offset(first + from)..offset(first + to)];
        match group(run[0].1) {
            Class::Separator => {}
            // Without a dictionary, single characters and neighbouring pairs stand in for words.
            Class::Unspaced => {
                for at in 0..run.len() {
                    emit_word(slice(at, at + 1), Form::Plain, emit);
                    if at > 0 {
                        emit_word(slice(at - 1, at + 1), Form::Joined, emit);
                    }
                }
            }
            _ => {
                let mut start = 0;
                for at in (1..run.len()).filter(|at| starts_part(|i| Some(run.get(i)?.1), *at)) {
                    emit_word(&lower(slice(start, at)), Form::Plain, emit);
                    start = at;
                }
                emit_word(&lower(slice(start, run.len())), Form::Plain, emit);
                if start > 0 {
                    emit_word(&lower(slice(0, run.len())), Form::Joined, emit);
                }
            }
        }
        first += run.len();
    }
}

/// Whether a new part starts here: `book|Room`, `HTTP|Server` and `utf|8`, but not `UR|Ls`.
fn starts_part(letter: impl Fn(usize) -> Option<char>, at: usize) -> bool {
    let class_at = |at: usize| letter(at).map(class);
    match (class_at(at - 1), class_at(at)) {
        (Some(Class::Lower), Some(Class::Upper)) => true,
        (Some(Class::Upper), Some(Class::Upper)) => {
            class_at(at + 1) == Some(Class::Lower) && class_at(at + 2) == Some(Class::Lower)
        }
        (before, here) => (before == Some(Class::Digit)) != (here == Some(Class::Digit)),
    }
}

#[inline]
fn class(letter: char) -> Class {
    match letter {
        'a'..='z' => Class::Lower,
        'A'..='Z' => Class::Upper,
        '0'..='9' => Class::Digit,
        _ if !letter.is_alphanumeric() => Class::Separator,
        '\u{e00}'..='\u{eff}' // Thai, Lao
        | '\u{1000}'..='\u{109f}' // Myanmar
        | '\u{1780}'..='\u{17ff}' // Khmer
        | '\u{3005}'..='\u{30ff}' // kana
        | '\u{3400}'..='\u{9fff}' // Han
        | '\u{ac00}'..='\u{d7af}' // Hangul, whose particles join their word
        | '\u{20000}'..='\u{3ffff}' => Class::Unspaced,
        _ if letter.is_uppercase() => Class::Upper,
        _ if letter.is_numeric() => Class::Digit,
        _ => Class::Lower,
    }
}

/// Drops the marks that writers leave out (Latin, Greek, Cyrillic, Hebrew, Arabic) and soft
/// hyphens. Others, such as kana voicing and Indic vowels, tell words apart.
fn without_accents(text: &str) -> String {
    let optional = |mark: &char| matches!(mark, '\u{ad}' | '\u{300}'..='\u{36f}' | '\u{5b0}'..='\u{5bd}' | '\u{64b}'..='\u{652}');
    // `™` would decompose into letters that join the word before it.
    let spaced = text.chars().map(|letter| if matches!(letter, '™' | '℠') { ' ' } else { letter });
    spaced.nfkd().filter(|mark| !optional(mark)).nfc().collect()
}

fn lower(text: &str) -> String {
    let mut lowered = String::with_capacity(text.len());
    for letter in text.chars().flat_map(char::to_lowercase) {
        match letter {
            'ß' => lowered.push_str("ss"),
            'æ' => lowered.push_str("ae"),
            'œ' => lowered.push_str("oe"),
            'ø' => lowered.push('o'),
            'ł' => lowered.push('l'),
            'đ' => lowered.push('d'),
            'ı' => lowered.push('i'),
            'ς' => lowered.push('σ'),
            other => lowered.push(other),
        }
    }
    lowered
}
