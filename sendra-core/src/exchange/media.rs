//! Media types, compared as HTTP compares them. Documents and servers write them too loosely for a strict parser.

/// How a body is written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Syntax {
    /// `application/json` or `+json`.
    Json,
    /// `application/x-www-form-urlencoded`.
    Form,
    /// `multipart/*`.
    Multipart,
    /// `*/xml` or `+xml`.
    Xml,
    /// Anything else: text or bytes.
    Plain,
}

/// The media type of JSON.
pub const JSON: &str = "application/json";
/// The media type of server-sent events.
pub const EVENT_STREAM: &str = "text/event-stream";
/// The media type of a form.
pub const FORM: &str = "application/x-www-form-urlencoded";

/// A media type without its parameters.
pub(crate) fn essence(media_type: &str) -> &str {
    media_type.split(';').next().unwrap_or_default().trim()
}

/// The value of one parameter, such as `charset`.
pub fn parameter<'a>(media_type: &'a str, name: &str) -> Option<&'a str> {
    let mut parameters = media_type.split(';').skip(1).filter_map(|pair| pair.split_once('='));
    parameters
        .find(|(found, _)| found.trim().eq_ignore_ascii_case(name))
        .map(|(_, value)| value.trim().trim_matches('"'))
}

/// How bodies of a media type are written.
pub fn syntax(media_type: &str) -> Syntax {
    let (kind, subtype) = essence(media_type).split_once('/').unwrap_or_default();
    let suffix = subtype.rsplit('+').next().unwrap_or_default();
    if suffix.eq_ignore_ascii_case("json") {
        Syntax::Json
    } else if suffix.eq_ignore_ascii_case("xml") {
        Syntax::Xml
    } else if subtype.eq_ignore_ascii_case("x-www-form-urlencoded") {
        Syntax::Form
    } else if kind.eq_ignore_ascii_case("multipart") {
        Syntax::Multipart
    } else {
        Syntax::Plain
    }
}

pub(crate) fn is_event_stream(media_type: &str) -> bool {
    essence(media_type).eq_ignore_ascii_case(EVENT_STREAM)
}

/// Whether bodies of a media type are one JSON value to a line.
pub(crate) fn is_json_lines(media_type: &str) -> bool {
    let subtype = essence(media_type).rsplit(['/', '-']).next().unwrap_or_default();
    ["ndjson", "jsonl", "jsonlines"].iter().any(|known| subtype.eq_ignore_ascii_case(known))
}

/// How closely a declared type or range names an actual type, if it covers it at all.
pub(crate) fn fit(declared: &str, actual: &str) -> Option<u8> {
    let (declared, actual) = (essence(declared), essence(actual));
    let Some((start, end)) = declared.split_once('*') else {
        return declared.eq_ignore_ascii_case(actual).then_some(3);
    };
    if start.is_empty() {
        return Some(0);
    }
    let actual = actual.to_ascii_lowercase();
    (actual.starts_with(&start.to_ascii_lowercase()) && actual.ends_with(&end.to_ascii_lowercase()))
        .then_some(if end.is_empty() { 1 } else { 2 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_and_parameters_do_not_count_and_a_resemblance_is_no_match() {
        assert_eq!(fit("application/json", "Application/JSON; charset=utf-8"), Some(3));
        assert_eq!(fit("application/*+json", "application/problem+json"), Some(2));
        assert_eq!(fit("application/*", "application/xml"), Some(1));
        assert_eq!(fit("*/*", ""), Some(0));
        assert_eq!(fit("application/json", "application/problem+json"), None);
    }
}
