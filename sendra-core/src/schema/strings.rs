//! Strings that keep to a schema.

use base64::prelude::*;
use rand::RngExt;

use super::random::word;
use super::{Rng, Shape, formats};
use crate::limits;

/// Text that is likely to be valid, with exactly `length` characters if that is given.
pub(super) fn sample(shape: &Shape, length: Option<usize>, rng: &mut Rng) -> Option<String> {
    let (least, most) = length.map_or_else(|| shape.bounds(|node| node.length), |length| (length, length));
    if least > most.min(limits::GENERATED_CHARS) {
        return None;
    }
    let patterns: Vec<_> = shape.nodes().filter_map(|node| node.pattern.as_deref()).collect();
    let matches = |text: &str| patterns.iter().all(|pattern| pattern.matches(text) != Some(false));
    if let Some(text) =
        shape.format().and_then(|format| base64_within(format, least, most, rng)).filter(|text| matches(text))
    {
        return Some(text);
    }
    let formatted = shape.format().and_then(|format| formats::sample(format, rng));
    let plain = fitted(formatted.unwrap_or_else(|| word(rng)), least, most, rng);
    if matches(&plain) {
        return Some(plain);
    }
    let samples = (0..16).filter_map(|attempt| {
        let mut text = patterns[attempt % patterns.len()].sample(rng, least)?;
        // A pattern without an anchor allows more text after its match, which servers forget.
        if attempt == 0 && rng.random_ratio(1, 3) {
            text.push_str(&word(rng));
        }
        Some(fitted(text, least.max(usize::from(most > 0 && attempt < 8)), most, rng))
    });
    { samples }.find(|text| matches(text)).or(Some(plain))
}

/// Base64 comes in groups of four characters, so it cannot be cut or stretched like other text.
fn base64_within(format: &str, least: usize, most: usize, rng: &mut Rng) -> Option<String> {
    let length = 12.min(most / 4 * 4).max(least.next_multiple_of(4));
    let is_due = matches!(format, "byte" | "base64" | "base64url") && length <= most;
    is_due.then(|| BASE64_STANDARD.encode(fitted(word(rng), length / 4 * 3, length / 4 * 3, rng)))
}

/// Cuts text, or stretches it by repeating one of its letters or digits, which most patterns and formats allow.
fn fitted(text: String, least: usize, most: usize, rng: &mut Rng) -> String {
    let length = text.chars().count();
    if length >= least {
        return if length > most { text.chars().take(most).collect() } else { text };
    }
    let letters = || text.char_indices().filter(|(_, c)| c.is_alphanumeric());
    let stretched = match text.find('@') {
        Some(at) => letters().take_while(|(found, _)| *found < at).last(),
        None if text.starts_with("zq") || text.contains("://") => letters().next_back(),
        None => rand::seq::IteratorRandom::choose(letters(), rng),
    };
    let (at, letter) = stretched.unwrap_or((0, 'a'));
    format!("{}{}{}", &text[..at], letter.to_string().repeat(least - length), &text[at..])
}
