//! Plumbing between bytes, text and values: files, YAML, JSON and wording.

pub(crate) mod dates;
pub mod files;
pub(crate) mod hashes;
pub mod json;
pub mod long;
mod names;
mod normalise;
mod outline;
pub mod reads;
mod secret_words;
pub mod stored;
mod templated;
mod values;
mod versioned;
pub(crate) mod xml;
pub mod yaml;

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC};

pub(crate) use names::Names;
pub use outline::{Key, Outline};
pub(crate) use secret_words::{
    is_address_or_id, is_distinctive, is_plain_word, names_password, names_secret, sounds_secret,
};
pub use templated::Templated;
pub use versioned::Versioned;

/// All but RFC 3986's unreserved characters.
pub(crate) const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Text as one segment of a path, or one name or value of a query.
pub(crate) fn path_segment(text: &str) -> Cow<'_, str> {
    percent_encoding::utf8_percent_encode(text, RESERVED).into()
}

/// Whether a server would drop this from a path, and so reach another route.
pub(crate) fn is_no_segment(text: &str) -> bool {
    matches!(text, "" | "." | "..")
}

/// Ends text that was cut. The redactor looks for the start of a secret before it.
pub const ELLIPSIS: char = '…';

/// At most `most` characters of `text`.
pub fn cut(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}{ELLIPSIS}", &text[..end]).into(),
        None => text.into(),
    }
}

/// Whether a character could move a terminal's cursor, or reorder or hide what is shown.
pub fn is_unprintable(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{61c}' | '\u{200b}' | '\u{200e}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{fffe}'..='\u{ffff}')
}

/// `text` with every unprintable character replaced by `?`.
pub fn printable(text: &str) -> Cow<'_, str> {
    if text.contains(is_unprintable) {
        text.replace("\r\n", "\n").replace(is_unprintable, "?").into()
    } else {
        text.into()
    }
}

/// The choice that `word` most likely misspells.
pub fn closest<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = cut(word, 200).to_lowercase();
    let likeness = |choice: &str| {
        let choice = choice.to_lowercase();
        let shares_start =
            choice.len() > 3 && word.len() > 3 && (word.starts_with(&choice) || choice.starts_with(&word));
        strsim::normalized_damerau_levenshtein(&word, &choice).max(if shares_start { 0.7 } else { 0.0 })
    };
    let rated = choices.into_iter().map(|choice| (likeness(choice), choice));
    rated.filter(|(score, _)| *score >= 0.65).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, choice)| choice)
}

/// The end of a message about an unknown word: a suggestion, or nothing.
pub fn did_you_mean<'a>(word: &str, choices: impl IntoIterator<Item = &'a str>) -> String {
    closest(word, choices).map(|choice| format!("; did you mean `{choice}`?")).unwrap_or_default()
}

/// `1 file`, `2 files`.
pub fn count(n: usize, noun: &str) -> String {
    match noun.strip_suffix('y') {
        _ if n == 1 => format!("1 {noun}"),
        Some(stem) if !stem.ends_with('e') => format!("{n} {stem}ies"),
        _ => format!("{n} {noun}s"),
    }
}

/// A file name made of the words in `text`, valid on every platform.
pub fn slug(text: &str) -> String {
    let words: Vec<_> = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let mut slug = words.join("-");
    slug.truncate(64);
    let slug = slug.trim_end_matches('-');
    let stem = slug.trim_end_matches(|c: char| c.is_ascii_digit()).to_ascii_lowercase();
    let is_device_on_windows = matches!(stem.as_str(), "con" | "prn" | "aux" | "nul" | "com" | "lpt");
    if slug.is_empty() || is_device_on_windows { format!("{slug}_") } else { slug.to_owned() }
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(crate) fn sha256(bytes: &[u8]) -> String {
    hex(&<sha2::Sha256 as sha2::Digest>::digest(bytes))
}

/// A unified diff of two texts, cut to a size that a person reads.
pub fn diff(old: &str, new: &str) -> String {
    const MAX_LINES: usize = 40;
    // The diff is quadratic at worst. Bounding its input, not its time, keeps the output repeatable.
    const MAX_COMPARED: usize = 2000;
    let start = old.lines().zip(new.lines()).take_while(|(a, b)| a == b).count().saturating_sub(2);
    let window =
        |text: &str| text.lines().skip(start).take(MAX_COMPARED).map(|line| format!("{line}\n")).collect::<String>();
    let (old, new) = (window(old), window(new));
    let unified = similar::TextDiff::from_lines(&old, &new).unified_diff().context_radius(2).to_string();
    let mut lines = unified.lines().map(|line| if line.starts_with("@@") { "@@".into() } else { cut(line, 200) });
    let mut shown: Vec<_> = lines.by_ref().take(MAX_LINES).collect();
    if lines.next().is_some() {
        shown.push("(more differences follow)".into());
    }
    shown.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_codes_and_reordering_marks_become_question_marks() {
        assert_eq!(printable("a\x1b[31m\u{202e}b\r\nc\r"), "a?[31m?b\nc?");
    }

    #[test]
    fn slugs_cannot_leave_their_folder_or_name_a_device() {
        assert_eq!(slug("../GET /pets/{id}"), "GET-pets-id");
        assert_eq!(slug("COM1"), "COM1_");
        assert_eq!(slug("é"), "_");
    }

    #[test]
    fn a_diff_finds_a_change_far_into_a_long_text() {
        let old: String = (0..50_000).map(|n| format!("{n}\n")).collect();
        assert_eq!(diff(&old, &old.replace("\n40000\n", "\nx\n")), "@@\n 39998\n 39999\n-40000\n+x\n 40001\n 40002");
    }
}
