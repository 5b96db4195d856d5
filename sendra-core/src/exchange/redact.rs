//! Masks secrets, once, in what is about to be shown or stored. Nothing is ever judged after that.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use serde_json::Value;

use super::mask::{MASK, SHORTEST, is_credential_header};
use super::spellings::spellings;
use super::{Exchange, Headers, Prepared, Response, named};
use crate::exchange::is_short;
use crate::text::{ELLIPSIS, json, long};

/// Finds some secrets in all their spellings.
struct Finder {
    automaton: AhoCorasick,
    /// Sorted, so that a spelling can be found by its start.
    spellings: Vec<String>,
    masks: Vec<Arc<str>>,
}

impl Finder {
    fn new<'a>(secrets: impl Iterator<Item = (&'a str, &'a str)>) -> Option<Arc<Self>> {
        let mut all = BTreeMap::new();
        for (secret, mask) in secrets {
            let mask = Arc::<str>::from(mask);
            all.extend(spellings(secret).into_iter().map(|spelling| (spelling, mask.clone())));
        }
        let (spellings, masks): (Vec<_>, Vec<_>) = all.into_iter().unzip();
        // A DFA takes far longer to build, and most finders see little text.
        let build = || AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(&spellings).ok();
        let automaton = if spellings.is_empty() { None } else { build() };
        Some(Arc::new(Self { automaton: automaton?, spellings, masks }))
    }

    fn first_from(&self, start: &str) -> Option<&String> {
        self.spellings.get(self.spellings.partition_point(|spelling| spelling.as_str() < start))
    }
}

/// Masks secrets in values, before they are written anywhere. The default masks nothing.
#[derive(Default, Clone)]
pub struct Redactor {
    is_active: bool,
    finders: Vec<Arc<Finder>>,
    places: Arc<BTreeSet<String>>,
}

impl Redactor {
    pub(super) fn new<'a>(secrets: impl Iterator<Item = (&'a str, &'a str)>, places: BTreeSet<String>) -> Self {
        Self { is_active: true, finders: Finder::new(secrets).into_iter().collect(), places: places.into() }
    }

    /// One that masks what any of these does. The last one knows all the places.
    pub(super) fn joined<'a>(layers: impl Iterator<Item = &'a Self>) -> Self {
        let mut joined = Self::empty();
        for layer in layers {
            joined.finders.extend_from_slice(&layer.finders);
            joined.places = layer.places.clone();
        }
        joined
    }

    /// One that knows no secret yet.
    pub(crate) fn empty() -> Self {
        Self { is_active: true, ..Self::default() }
    }

    /// One that masks these too.
    pub(crate) fn with(&self, secrets: &[String]) -> Self {
        let is_known = |secret: &String| self.finders.iter().any(|finder| finder.first_from(secret) == Some(secret));
        let new = secrets.iter().filter(|secret| self.is_active && !is_short(secret) && !is_known(secret));
        let mut wider = self.clone();
        wider.finders.extend(Finder::new(new.map(|secret| (secret.as_str(), MASK))));
        wider
    }

    /// One that also masks what an exchange's own names give away.
    pub(crate) fn with_named_in(&self, exchange: &Exchange) -> Self {
        if self.is_active { self.with(&exchange.named_secrets()) } else { self.clone() }
    }

    /// Where secrets stand, with their masks. Those that overlap are one, so that no part of either is left.
    fn find(&self, text: &[u8]) -> Vec<(Range<usize>, &str)> {
        let mut found = Vec::new();
        for finder in &self.finders {
            let matches = finder.automaton.find_overlapping_iter(text);
            found.extend(matches.map(|one| (one.range(), &*finder.masks[one.pattern()])));
        }
        found.sort_by_key(|(range, _)| (range.start, std::cmp::Reverse(range.end)));
        found.dedup_by(|(next, _), (kept, _)| {
            let overlaps = next.start < kept.end;
            if overlaps {
                kept.end = kept.end.max(next.end);
            }
            overlaps
        });
        found
    }

    fn is_in(&self, text: &str) -> bool {
        self.finders.iter().any(|finder| finder.automaton.is_match(text))
    }

    /// Puts in the place of each secret what `stand_in` makes of it and its mask.
    pub(crate) fn replace(&self, text: &mut String, stand_in: impl Fn(&str, &str) -> String) {
        if !self.is_in(text) {
            return;
        }
        let (mut replaced, mut done) = (String::with_capacity(text.len()), 0);
        for (range, mask) in self.find(text.as_bytes()) {
            replaced.push_str(&text[done..range.start]);
            done = range.end;
            replaced.push_str(&stand_in(&text[range], mask));
        }
        *text = replaced + &text[done..];
    }

    /// Masks text in place.
    pub fn text(&self, text: &mut String) {
        self.replace(text, |_, mask| mask.to_owned());
        if !self.finders.is_empty() && text.contains(ELLIPSIS) {
            *text = text.split_inclusive(ELLIPSIS).map(|piece| self.without_cut_secret(piece)).collect();
        }
    }

    /// Masks the start of a secret that was cut through to shorten a message.
    fn without_cut_secret(&self, piece: &str) -> String {
        let starts_a_secret = |tail: &str| {
            self.finders.iter().any(|finder| finder.first_from(tail).is_some_and(|spelling| spelling.starts_with(tail)))
        };
        let kept = piece.strip_suffix(ELLIPSIS).unwrap_or_default();
        let starts = kept.char_indices().rev().skip(SHORTEST - 1).take(8192).map(|(at, _)| at);
        starts
            .filter(|&at| starts_a_secret(&kept[at..]))
            .last()
            .map_or(piece.to_owned(), |at| format!("{}{MASK}{ELLIPSIS}", &kept[..at]))
    }

    /// A masked copy of text.
    pub fn masked(&self, text: &str) -> String {
        let mut text = text.to_owned();
        self.text(&mut text);
        text
    }

    /// Masks the keys, strings and numbers of a JSON value.
    pub fn json(&self, value: &mut Value) {
        match value {
            _ if self.finders.is_empty() => {}
            Value::String(text) => self.text(text),
            Value::Number(_) if self.is_in(&json::text(value)) => *value = self.masked(&json::text(value)).into(),
            Value::Array(items) => {
                for item in items.iter_mut() {
                    self.json(item);
                }
            }
            Value::Object(map) => {
                for item in map.values_mut() {
                    self.json(item);
                }
                if map.keys().any(|key| self.is_in(key)) {
                    *map = std::mem::take(map).into_iter().map(|(key, item)| (self.masked(&key), item)).collect();
                }
            }
            _ => {}
        }
    }

    /// Masks what an assertion expected and found. `subject` is its header's name or its path.
    pub(crate) fn assertion_values(&self, subject: Option<&str>, values: [&mut Value; 2]) {
        let is_secret_place = self.is_active && subject.is_some_and(|name| name.eq_ignore_ascii_case("set-cookie"));
        for value in values {
            if is_secret_place && !value.is_null() { *value = MASK.into() } else { self.json(value) }
        }
    }

    /// Masks a body. JSON stays JSON: only what is inside its strings changes, and a number becomes a string.
    fn body_text(&self, text: &mut String) {
        if !self.is_in(text) && !text.contains(['\\', ELLIPSIS]) {
            return;
        }
        if serde_json::from_str::<serde::de::IgnoredAny>(text.trim_start_matches('\u{feff}')).is_err() {
            return self.text(text);
        }
        let masked = |token: &str| {
            let read =
                if token.starts_with('"') { json::parse(token).ok()?.as_str()?.to_owned() } else { token.to_owned() };
            let masked = self.masked(&read);
            (masked != read).then(|| Value::from(masked).to_string())
        };
        *text = long::replace_tokens(text, masked).into_owned();
        // A secret with a quote in it, put into JSON as text, lies across several strings.
        self.replace(text, |found, mask| if found.contains('"') { mask } else { found }.to_owned());
    }

    fn bytes(&self, bytes: &mut Vec<u8>) {
        if self.finders.is_empty() {
            return;
        }
        *bytes = match String::from_utf8(std::mem::take(bytes)) {
            Ok(mut text) => {
                self.body_text(&mut text);
                text.into_bytes()
            }
            Err(error) => {
                let (binary, mut masked, mut done) = (error.into_bytes(), Vec::new(), 0);
                for (range, mask) in self.find(&binary) {
                    masked.extend([&binary[done..range.start], mask.as_bytes()].concat());
                    done = range.end;
                }
                [&masked, &binary[done..]].concat()
            }
        };
    }

    fn headers(&self, headers: &mut Headers) {
        for header in headers.0.iter_mut().filter(|_| self.is_active) {
            self.text(&mut header.value);
            let name = header.name.to_ascii_lowercase();
            if name == "set-cookie" {
                let (pair, attributes) = header.value.split_at(header.value.find(';').unwrap_or(header.value.len()));
                header.value = format!("{}={MASK}{attributes}", pair.split('=').next().unwrap_or_default());
            } else if self.places.contains(&name) && !header.value.contains(MASK) {
                header.value = MASK.into();
            }
        }
    }

    /// Masks a URL, with the query parameters where a secret was put.
    pub fn url(&self, url: &mut String) {
        self.text(url);
        if let Some((address, query)) = url.split_once('?').filter(|_| !self.places.is_empty()) {
            let masked = query.split('&').map(|pair| match pair.split_once('=') {
                Some((name, value)) if self.places.contains(&name.to_ascii_lowercase()) && !value.contains(MASK) => {
                    format!("{name}={MASK}")
                }
                _ => pair.to_owned(),
            });
            *url = format!("{address}?{}", masked.collect::<Vec<_>>().join("&"));
        }
    }

    /// Masks a request.
    pub fn request(&self, request: &mut Prepared) {
        self.url(&mut request.url);
        self.headers(&mut request.headers);
        if let Some(body) = &mut request.body {
            self.bytes(body);
        }
    }

    /// Masks a reply.
    pub fn response(&self, response: &mut Response) {
        self.headers(&mut response.headers);
        for redirect in &mut response.redirects {
            self.url(&mut redirect.location);
            self.headers(&mut redirect.headers);
            self.request(&mut redirect.next);
        }
        if self.finders.is_empty() {
            return;
        }
        // In another character set a secret has other bytes, so such a body is kept as UTF-8.
        if response.encoding() != encoding_rs::UTF_8 && self.masked(&response.text()) != response.text() {
            response.body = response.text().into_owned().into_bytes();
            response.is_decoded = true;
        }
        self.bytes(&mut response.body);
        response.forget_parsed();
    }

    /// Masks a request and what came of it.
    pub fn exchange(&self, exchange: &mut Exchange) {
        self.request(&mut exchange.request);
        match &mut exchange.reply {
            Ok(response) => self.response(response),
            Err(none) => self.text(&mut none.reason),
        }
    }
}

impl Exchange {
    /// The credentials that its names give away. Generated values are none, whatever they are called.
    pub(crate) fn named_secrets(&self) -> Vec<String> {
        let request = &self.request;
        let mut found = self.response().map(named::in_response).unwrap_or_default();
        if self.is_generated {
            let sent = String::from_utf8_lossy(request.bytes());
            found.retain(|value| !sent.contains(value) && !request.url.contains(value));
        } else {
            found.extend(named::in_request(request));
            let headers = request.headers.iter().filter(|(name, _)| is_credential_header(name));
            found.extend(headers.flat_map(|(name, value)| named::in_header(name, value)));
        }
        found
    }
}

#[cfg(test)]
mod tests {
    use crate::exchange::Secrets;
    use base64::prelude::*;

    use super::*;

    fn redactor(secret: &str) -> Redactor {
        let secrets = Secrets::default();
        secrets.add(secret);
        secrets.redactor()
    }

    #[test]
    fn every_usual_encoding_is_masked() {
        let redactor = redactor("p@ss/w ord\"é<");
        for form in [
            "p%40ss%2Fw%20ord%22%C3%A9%3C",
            "p%40ss%2fw%20ord%22%c3%a9%3c",
            "p%40ss%2Fw+ord%22%C3%A9%3C",
            r#"p@ss/w ord\"\u00e9<"#,
            r#"p@ss\/w ord\"é<"#,
            "p@ss/w ord&quot;é&lt;",
        ] {
            assert_eq!(redactor.masked(&format!("a {form} b")), "a REDACTED-AUTH b");
        }
        for user in ["a", "ab", "abc"] {
            assert!(redactor.masked(&BASE64_STANDARD.encode(format!("{user}:p@ss/w ord\"é<"))).contains(MASK));
        }
    }

    #[test]
    fn json_stays_valid_and_overlapping_secrets_leave_nothing() {
        let redactor = redactor("1234").with(&["true".into(), "nabc".into(), "abcdef".into(), "defghi".into()]);
        let mut body = br#"{"a": 12345, "b": true, "c": "\nabc \u0031234", "d": "abcdefghi"}"#.to_vec();
        redactor.bytes(&mut body);
        let expected = r#"{"a": "REDACTED-AUTH5", "b": true, "c": "\nabc REDACTED-AUTH", "d": "REDACTED-AUTH"}"#;
        assert_eq!(String::from_utf8(body).unwrap(), expected);
    }

    #[test]
    fn a_secret_cut_through_is_still_masked() {
        assert_eq!(redactor("hunter2hunter2").masked("got \"hunter2hu… and so…"), "got \"REDACTED-AUTH… and so…");
    }

    #[test]
    fn a_short_secret_is_masked_only_where_it_was_put() {
        let secrets = Secrets::default();
        secrets.add_at("k", "ab", MASK);
        let mut request = Prepared { url: "http://ab/ab?k=ab&x=ab".into(), ..Prepared::default() };
        secrets.redactor().request(&mut request);
        assert_eq!(request.url, "http://ab/ab?k=REDACTED-AUTH&x=ab");
    }
}
