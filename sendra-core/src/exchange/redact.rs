//! The one redactor. [`Secrets`] gathers what must not be shown, and a [`Redactor`] masks it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use aho_corasick::{AhoCorasick, MatchKind};
use base64::prelude::*;
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::spellings::spellings;
use super::{Exchange, Headers, Prepared, Response};
use crate::text::{ELLIPSIS, json, sounds_secret};

/// What stands in place of a secret.
pub const MASK: &str = "REDACTED-AUTH";

/// A shorter secret would match by chance, so it is masked only where it was put.
const SHORTEST: usize = 4;

/// Text that debug output cannot show.
#[derive(Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(transparent)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(MASK)
    }
}

#[derive(Default, Clone)]
struct Known {
    /// Each secret with its mask.
    values: BTreeMap<String, String>,
    /// Values that only their names give away, and which other files may hold as plain data.
    guesses: BTreeSet<String>,
    /// Lower-case names of the headers and query parameters where secrets were put.
    places: BTreeSet<String>,
}

/// The secrets of a run, gathered from every worker.
#[derive(Default)]
pub struct Secrets(RwLock<Known>);

impl Secrets {
    /// Notes a secret.
    pub fn add(&self, value: &str) {
        self.add_as(value, MASK);
    }

    /// Notes a secret with a mask of its own.
    pub fn add_as(&self, value: &str, mask: &str) {
        if !Self::is_short(value) && !self.0.read().values.contains_key(value) {
            self.0.write().values.insert(value.to_owned(), mask.to_owned());
        }
    }

    /// Notes the secret in a header or query parameter, and the place itself.
    pub fn add_at(&self, name: &str, value: &str, mask: &str) {
        let name = name.to_ascii_lowercase();
        match value.split_once(' ') {
            Some((scheme, token)) if name.ends_with("authorization") => {
                self.add_as(token, mask);
                let login = BASE64_STANDARD.decode(token).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"));
                let login = login.and_then(|login| String::from_utf8(login).ok()).unwrap_or_default();
                // A password equal to the user's name would mask that name in every URL and reply.
                if let Some((_, password)) = login.split_once(':').filter(|(user, password)| user != password) {
                    self.add_as(password, mask);
                }
            }
            // Beside the session, cookies hold short settings such as `theme=dark`.
            _ if name == "cookie" => value
                .split(';')
                .filter_map(|pair| pair.split_once('='))
                .filter(|(name, value)| value.len() >= 8 || sounds_secret(name))
                .for_each(|(_, value)| self.add_as(value, mask)),
            _ => self.add_as(value, mask),
        }
        if !self.0.read().places.contains(&name) {
            self.0.write().places.insert(name);
        }
    }

    /// Notes the value of every header whose name suggests a credential.
    pub fn add_headers<'a>(&self, headers: impl Iterator<Item = (&'a str, &'a str)>) {
        let is_credential = |name: &str| sounds_secret(name) && !name.eq_ignore_ascii_case("idempotency-key");
        headers.filter(|(name, _)| is_credential(name)).for_each(|(name, value)| self.add_at(name, value, MASK));
    }

    /// Notes a value that only its name gives away.
    pub(crate) fn add_guess(&self, value: String) {
        if !self.0.read().guesses.contains(&value) {
            self.0.write().guesses.insert(value);
        }
    }

    /// Takes the guesses so far for certain.
    pub(crate) fn confirm_guesses(&self) {
        let guesses = std::mem::take(&mut self.0.write().guesses);
        guesses.iter().for_each(|value| self.add(value));
    }

    /// Notes the password and the keys in a URL.
    pub fn add_url(&self, url: &str) {
        self.add_password_in(url);
        super::named::in_query(url).iter().for_each(|value| self.add(value));
    }

    pub(crate) fn add_password_in(&self, url: &str) {
        let origin = super::split_url(url).0;
        let login = origin.rsplit_once('@').and_then(|(login, _)| login.split_once("//")?.1.split_once(':'));
        login.filter(|(user, password)| user != password).inspect(|(_, password)| self.add(password));
    }

    /// Whether a secret is too short to be masked by its value.
    pub(crate) fn is_short(value: &str) -> bool {
        value.chars().nth(SHORTEST - 1).is_none()
    }

    /// Whether a header holds a credential, and so must stay within its origin.
    pub(crate) fn is_in_header(&self, name: &str, value: &str) -> bool {
        let known = self.0.read();
        sounds_secret(name)
            || known.places.contains(&name.to_ascii_lowercase())
            || known.values.keys().chain(&known.guesses).any(|secret| value.contains(secret))
    }

    /// Changes whenever a secret is added.
    pub(crate) fn generation(&self) -> usize {
        let known = self.0.read();
        known.values.len() + known.guesses.len() + known.places.len()
    }

    /// A redactor for the secrets known now.
    pub fn redactor(&self) -> Redactor {
        let known = self.0.read().clone();
        Redactor::new(known.guesses.iter(), &known.values, known.places)
    }

    /// For one file's guesses, to go before [`Self::redactor_without_guesses`]. It takes along the secrets that hold
    /// one of them, which would else be masked only in part.
    pub(crate) fn redactor_of(&self, guesses: &BTreeSet<&String>) -> Redactor {
        let known = self.0.read();
        let holders = known.values.iter().filter(|(value, _)| guesses.iter().any(|guess| value.contains(*guess)));
        let holders = holders.map(|(value, mask)| (value.clone(), mask.clone())).collect();
        Redactor::new(guesses.iter().copied(), &holders, BTreeSet::new())
    }

    /// For snapshots, which must not depend on what other files of the run call a secret.
    pub(crate) fn redactor_without_guesses(&self) -> Redactor {
        let known = self.0.read().clone();
        Redactor::new(std::iter::empty(), &known.values, known.places)
    }
}

/// Masks secrets in values, before they are written anywhere. The default masks nothing.
#[derive(Default)]
pub struct Redactor {
    active: bool,
    finder: Option<AhoCorasick>,
    /// Sorted, so that a form can be found by its start.
    forms: Vec<String>,
    masks: Vec<String>,
    places: BTreeSet<String>,
}

impl Redactor {
    fn new<'a>(
        guesses: impl Iterator<Item = &'a String>,
        values: &'a BTreeMap<String, String>,
        places: BTreeSet<String>,
    ) -> Self {
        let forms: BTreeMap<_, _> = guesses
            .map(|value| (value, MASK))
            .chain(values.iter().map(|(value, mask)| (value, mask.as_str())))
            .flat_map(|(value, mask)| spellings(value).into_iter().map(move |form| (form, mask.to_owned())))
            .collect();
        let (forms, masks): (Vec<_>, Vec<_>) = forms.into_iter().unzip();
        let finder = (!forms.is_empty())
            .then(|| AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&forms).ok())
            .flatten();
        Self { active: true, finder, forms, masks, places }
    }

    /// Masks text in place.
    pub fn text(&self, text: &mut String) {
        let Some(finder) = &self.finder else { return };
        if finder.is_match(text.as_str()) {
            *text = finder.replace_all(text, &self.masks);
        }
        if text.contains(ELLIPSIS) {
            *text = text.split_inclusive(ELLIPSIS).map(|piece| self.without_cut_secret(piece)).collect();
        }
    }

    /// Masks the start of a secret that was cut through to shorten a message.
    fn without_cut_secret(&self, piece: &str) -> String {
        let starts_a_secret = |tail: &str| {
            self.forms
                .get(self.forms.partition_point(|form| form.as_str() < tail))
                .is_some_and(|form| form.starts_with(tail))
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
        let Some(finder) = &self.finder else { return };
        match value {
            Value::String(text) => self.text(text),
            Value::Number(_) if self.forms.binary_search(&json::text(value).into_owned()).is_ok() => {
                *value = MASK.into()
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(map) => {
                map.values_mut().for_each(|item| self.json(item));
                if map.keys().any(|key| finder.is_match(key)) {
                    *map = std::mem::take(map).into_iter().map(|(key, item)| (self.masked(&key), item)).collect();
                }
            }
            _ => {}
        }
    }

    /// Masks what an assertion expected and found. `subject` is its header's name or its path.
    pub(crate) fn assertion_values(&self, subject: Option<&str>, values: [&mut Value; 2]) {
        let is_secret_place = self.active && subject.is_some_and(|name| name.eq_ignore_ascii_case("set-cookie"));
        values.into_iter().for_each(|value| {
            if is_secret_place && !value.is_null() { *value = MASK.into() } else { self.json(value) }
        });
    }

    fn bytes(&self, bytes: &mut Vec<u8>) {
        let Some(finder) = &self.finder else { return };
        *bytes = match String::from_utf8(std::mem::take(bytes)) {
            Ok(mut text) => {
                self.text(&mut text);
                text.into_bytes()
            }
            Err(binary) => finder.replace_all_bytes(binary.as_bytes(), &self.masks),
        };
    }

    fn headers(&self, headers: &mut Headers) {
        for header in headers.0.iter_mut().filter(|_| self.active) {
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
        request.body.iter_mut().for_each(|body| self.bytes(body));
    }

    /// Masks a reply.
    pub fn response(&self, response: &mut Response) {
        self.headers(&mut response.headers);
        response.redirects.iter_mut().for_each(|redirect| self.url(&mut redirect.location));
        if self.finder.is_none() {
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

#[cfg(test)]
mod tests {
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
