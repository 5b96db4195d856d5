//! Guesses a value from the name or description of an input, where its schema says too little.

use base64::prelude::*;
use rand::RngExt;
use rand::seq::IndexedRandom;
use serde_json::Value;

use crate::resources::plain;
use crate::schema::{Rng, Shape, Types, sample_format, word};

/// Names that end in one of these words hold text of that format.
const FORMATS: [(&[&str], &str); 8] = [
    (&["email", "emails", "mail", "emailaddress"], "email"),
    (&["url", "uri", "urls", "uris", "website", "homepage", "link", "endpoint"], "uri"),
    (&["uuid", "guid"], "uuid"),
    (&["hostname", "host", "domain"], "hostname"),
    (&["ipaddress", "ipv4"], "ipv4"),
    (&["password", "passwd"], "password"),
    (&["birthday", "dateofbirth", "birthdate"], "date"),
    (
        &["timestamp", "datetime", "since", "until", "createdat", "updatedat", "expiresat", "deadline", "date", "time"],
        "date-time",
    ),
];

/// Names that end in one of these words hold one of these values.
const VALUES: [(&[&str], &[&str]); 12] = [
    (&["color", "colour"], &["#00aabb", "00aabb"]),
    (&["timezone", "tz"], &["UTC", "Europe/Paris"]),
    (&["cron", "schedule"], &["0 0 * * *"]),
    (&["rrule"], &["FREQ=DAILY"]),
    (&["language", "lang", "locale"], &["en", "en-US"]),
    (&["country", "countrycode"], &["US", "FR"]),
    (&["currency", "currencycode"], &["USD", "EUR"]),
    (&["phone", "phonenumber", "mobile", "telephone"], &["+12025550123", "2025550123"]),
    (&["zip", "zipcode", "postcode", "postalcode"], &["12345"]),
    (&["version"], &["1.0.0", "1"]),
    (&["mimetype", "contenttype", "mediatype"], &["application/json", "text/plain"]),
    (&["duration", "interval", "timeout"], &["1h", "PT1H", "60"]),
];

/// The short words that a text puts in quotes or backticks.
pub(super) fn quoted(text: &str) -> impl Iterator<Item = &str> {
    let is_word = |word: &&str| {
        (1..40).contains(&word.len()) && word.chars().all(|c| c.is_alphanumeric() || "+-_.:/*".contains(c))
    };
    ['`', '"', '\''].into_iter().flat_map(|mark| text.split(mark).skip(1).step_by(2)).filter(is_word)
}

pub(super) fn guess(name: &str, description: &str, shape: &Shape, rng: &mut Rng) -> Option<Value> {
    let (name, types) = (plain(name), shape.likely_types());
    let is = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    if !types.has(Types::STRING) {
        // A first page and a small size are the ones that have something on them.
        let standard =
            [(&["page", "pagenumber"][..], 1), (&["offset", "skip"], 0), (&["limit", "size", "perpage"], 10)];
        return standard
            .iter()
            .find(|(endings, _)| types.has(Types::NUMBER) && is(endings) && rng.random_ratio(3, 4))
            .map(|(_, value)| (*value).into());
    }
    if shape.format().is_some_and(|format| format != "string") || shape.choices().is_some() {
        return None;
    }
    let description =
        shape.first(|node| Some(node.description.as_str()).filter(|text| !text.is_empty())).unwrap_or(description);
    if description.contains("ase64") {
        return Some(BASE64_STANDARD.encode(word(rng)).into());
    }
    let listed: Vec<_> = quoted(description).collect();
    if let Some(value) = listed.choose(rng).filter(|_| rng.random_ratio(1, 3)) {
        return Some((*value).into());
    }
    let format = FORMATS
        .iter()
        .find(|(endings, _)| is(endings) && !name.ends_with("update"))
        .map(|(_, format)| if name.ends_with("date") && rng.random() { "date" } else { format });
    let text = format
        .and_then(|format| sample_format(format, rng))
        .or_else(|| Some((*VALUES.iter().find(|(endings, _)| is(endings))?.1.choose(rng)?).to_owned()));
    text.filter(|_| rng.random_ratio(7, 8)).map(Value::from)
}
