//! The syntax of `{{name}}`, `{{expression}}`, `{{name | filter}}` and `{{'{{'}}`.

use std::borrow::Cow;

const LITERAL_BRACES: &str = "{{'{{'}}";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Text(&'a str),
    /// What stands between the braces, trimmed.
    Hole(&'a str),
}

pub(super) fn tokens(template: &str) -> impl Iterator<Item = Token<'_>> {
    spans(template).map(|(token, _)| token)
}

/// `str::find` takes longer to set up than most templates take to search.
fn find_twice(brace: u8, text: &str) -> Option<usize> {
    memchr::memchr_iter(brace, text.as_bytes()).find(|at| text.as_bytes().get(at + 1) == Some(&brace))
}

/// Each token, and how it is written.
fn spans(mut rest: &str) -> impl Iterator<Item = (Token<'_>, &str)> {
    std::iter::from_fn(move || {
        let (token, used) = match find_twice(b'{', rest) {
            _ if rest.is_empty() => return None,
            Some(0) if rest.starts_with(LITERAL_BRACES) => (Token::Text("{{"), LITERAL_BRACES.len()),
            Some(0) if rest.starts_with("{{{") => (Token::Text("{"), 1),
            Some(0) => match split_at_end_of_hole(&rest[2..]) {
                Some((inside, _)) if inside.trim().is_empty() => {
                    (Token::Text(&rest[..inside.len() + 4]), inside.len() + 4)
                }
                Some((inside, _)) => (Token::Hole(inside.trim()), inside.len() + 4),
                None => (Token::Text(rest), rest.len()),
            },
            start => (Token::Text(&rest[..start.unwrap_or(rest.len())]), start.unwrap_or(rest.len())),
        };
        let written = &rest[..used];
        rest = &rest[used..];
        Some((token, written))
    })
}

/// A hole ends at the first `}}` that closes nothing of its own, such as a map or a string.
fn split_at_end_of_hole(rest: &str) -> Option<(&str, &str)> {
    let end = find_twice(b'}', rest)?;
    let first = (&rest[..end], &rest[end + 2..]);
    if memchr::memchr2(b'{', b'"', first.0.as_bytes()).is_none() {
        return Some(first);
    }
    let (mut depth, mut is_quoted, mut is_escaped) = (0_usize, false, false);
    // So that text with many holes that never close is not searched to its end for each.
    for (at, byte) in rest.bytes().enumerate().take(first.0.len() + 4096) {
        match byte {
            _ if std::mem::take(&mut is_escaped) => {}
            b'\\' => is_escaped = true,
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'{' => depth += 1,
            b'}' if depth == 0 && rest[at..].starts_with("}}") => return Some((&rest[..at], &rest[at + 2..])),
            b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    Some(first)
}

/// The hole that is all of a text.
pub(super) fn only_hole(text: &str) -> Option<&str> {
    let mut tokens = tokens(text);
    if let (Some(Token::Hole(hole)), None) = (tokens.next(), tokens.next()) { Some(hole) } else { None }
}

/// Whether it can only be a variable.
pub(super) fn is_word(text: &str) -> bool {
    text.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '$')
}

/// Environments and data files have names such as `api-key`, `user.name` and `First name`.
pub(super) fn may_be_a_name(text: &str) -> bool {
    !text.contains(['(', ')', '[', ']', '{', '}', '"', '\'', '`', '+', '*', '<', '>', '=', '!', '&', ',', '|'])
}

/// A hole's variable or expression, and its filter.
pub(super) fn split(hole: &str) -> (&str, Option<&str>) {
    match hole.rsplit_once('|') {
        Some((name, filter)) if is_word(filter.trim()) && !name.ends_with('|') => (name.trim(), Some(filter.trim())),
        _ => (hole, None),
    }
}

/// What each hole of a text holds, without its filter.
pub(crate) fn names(text: &str) -> impl Iterator<Item = &str> {
    tokens(text).filter_map(|token| if let Token::Hole(hole) = token { Some(split(hole).0) } else { None })
}

/// Every name that may be a variable that a text uses, those within expressions too.
pub(crate) fn variables(text: &str) -> impl Iterator<Item = &str> {
    names(text).flat_map(|hole| {
        let within = if is_word(hole) { vec![] } else { crate::expression::source::names(hole) };
        std::iter::once(hole).chain(within)
    })
}

/// Changes the text around the holes, and leaves those as they are.
pub(crate) fn map_text(template: &str, change: impl Fn(&str) -> String) -> String {
    let piece = |(token, written)| if token == Token::Text(written) { change(written) } else { written.to_owned() };
    spans(template).map(piece).collect()
}

/// Data as a template that gives exactly that data.
pub(crate) fn escape(text: &str) -> Cow<'_, str> {
    if text.contains("{{") { text.replace("{{", LITERAL_BRACES).into() } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    #[test]
    fn escaped_data_comes_back_unchanged_and_names_no_variable() {
        let mut rng = crate::schema::Rng::seed_from_u64(7);
        for _ in 0..20_000 {
            let data: String = (0..rng.random_range(0..10))
                .map(|_| *["{", "}", "{{", "}}", "'", "a", " ", "|", "é", LITERAL_BRACES].choose(&mut rng).unwrap())
                .collect();
            assert!(tokens(&data).count() <= data.len());
            let escaped = escape(&data);
            let back: String =
                tokens(&escaped).map(|token| if let Token::Text(text) = token { text } else { "HOLE" }).collect();
            assert_eq!(back, data);
        }
    }
}
