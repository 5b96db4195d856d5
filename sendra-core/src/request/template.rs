//! The syntax of `{{name}}`, `{{name | filter}}` and `{{'{{'}}`.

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

/// Each token, and how it is written.
fn spans(mut rest: &str) -> impl Iterator<Item = (Token<'_>, &str)> {
    std::iter::from_fn(move || {
        let (token, used) = match rest.find("{{") {
            _ if rest.is_empty() => return None,
            Some(0) if rest.starts_with(LITERAL_BRACES) => (Token::Text("{{"), LITERAL_BRACES.len()),
            Some(0) if rest.starts_with("{{{") => (Token::Text("{"), 1),
            Some(0) => match rest[2..].split_once("}}") {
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

/// A hole's variable and filter.
pub(super) fn split(hole: &str) -> (&str, Option<&str>) {
    hole.split_once('|').map_or((hole, None), |(name, filter)| (name.trim(), Some(filter.trim())))
}

/// The variables that a text uses.
pub(crate) fn names(text: &str) -> impl Iterator<Item = &str> {
    tokens(text).filter_map(|token| if let Token::Hole(hole) = token { Some(split(hole).0) } else { None })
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
