//! The words of an error message that stay the same whatever was sent.

use std::sync::LazyLock;

use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::Value;

use crate::exchange::Prepared;
use crate::schema::FRESH;

const MAX_WORDS: usize = 6;
/// No more of a message is read. It has room for the longest value that is sent.
pub(super) const MAX_CHARS: usize = 16_000;

fn add_texts(value: &Value, found: &mut Vec<String>) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| add_texts(item, found)),
        Value::Object(members) => members.values().for_each(|member| add_texts(member, found)),
        other => found.push(crate::text::json::text(other).into_owned()),
    }
}

/// The values of a request that a message may repeat, the longest first. Of the path, that is only its end: the rest
/// names the route, in words that a message has of its own.
fn sent_values(request: &Prepared) -> Vec<String> {
    let (_, path, query) = request.url_parts();
    let mut values: Vec<_> = request.headers.iter().map(|(_, value)| value.to_owned()).collect();
    values.extend(path.rsplit('/').next().map(|last| percent_decode_str(last).decode_utf8_lossy().into_owned()));
    let mut pairs = url::form_urlencoded::parse(query.as_bytes()).collect::<Vec<_>>();
    match serde_json::from_slice(request.bytes()) {
        Ok(body) => add_texts(&body, &mut values),
        Err(_) => pairs.extend(url::form_urlencoded::parse(request.bytes())),
    }
    values.extend(pairs.into_iter().map(|(_, value)| value.into_owned()));
    values.retain(|value| !value.trim().is_empty() && value.len() <= MAX_CHARS);
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    values
}

/// `message` without each place where `value` stands between spaces.
fn without(message: &str, value: &str) -> String {
    let (mut kept, mut from) = (String::new(), 0);
    for (at, _) in message.match_indices(value) {
        let (before, after) = (&message[..at], &message[at + value.len()..]);
        if (before.is_empty() || before.ends_with(' ')) && (after.is_empty() || after.starts_with([' ', ',', '.'])) {
            kept.push_str(&message[from..at]);
            from = at + value.len();
        }
    }
    kept + &message[from..]
}

fn own_words(message: &str, request: &Prepared) -> String {
    let start = message.chars().take(MAX_CHARS).collect();
    sent_values(request).iter().fold(start, |message, value| without(&message, value))
}

fn steady_words(text: &str) -> impl Iterator<Item = &str> {
    text.split_whitespace().filter(|word| {
        word.len() < 60
            && word.starts_with(|c: char| c.is_ascii_alphabetic())
            && word.chars().all(|c| c.is_ascii_alphabetic() || "._".contains(c))
            && !FRESH.is_match(&word.to_ascii_lowercase())
    })
}

/// The first words of a reply's message, up to where it starts to quote, less its numbers and all that `request` sent.
pub(crate) fn gist(message: &str, request: &Prepared) -> String {
    if message.trim_start().starts_with('<') {
        return String::new();
    }
    let own = own_words(message, request);
    let before_details = own.split([':', '\n', '[', '(', '"', '\'', '`']).next().unwrap_or_default();
    steady_words(before_details).take(MAX_WORDS).collect::<Vec<_>>().join(" ")
}

/// The same for a message in a log, where labels such as `db: query:` come before what went wrong.
pub(crate) fn gist_of_logged(message: &str, request: &Prepared) -> String {
    const SENTENCE: usize = 3;
    #[expect(clippy::unwrap_used, reason = "a constant pattern")]
    static QUOTED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""[^"]*"|\B'[^']*'|`[^`']*[`']|\[[^\]]*\]?|\([^)]*\)?|\{.*"#).unwrap());
    let own = own_words(message, request);
    let (unquoted, mut words) = (QUOTED.replace_all(&own, " "), Vec::new());
    for clause in unquoted.split([':', ',']) {
        let before = words.len();
        words.extend(steady_words(clause));
        if words.len() - before >= SENTENCE {
            break;
        }
    }
    words[..words.len().min(MAX_WORDS)].join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #[test]
        fn a_value_that_was_sent_changes_nothing(value in "[a-z]{1,3}|[A-Z(:']{1,9}( [a-z]{1,3})?|é{1100}|", in_body: bool) {
            let query: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
            let request = Prepared {
                url: format!("http://localhost/books?q={}", if in_body { "" } else { &query }),
                body: in_body.then(|| serde_json::json!({"list": [value]}).to_string().into_bytes()),
                ..Prepared::default()
            };
            assert_eq!(gist(&format!("cannot parse {value} near 17: details"), &request), "cannot parse near");
            assert_eq!(gist(&format!("{value} overflows zqabcdef"), &request), "overflows");
        }
    }
}
