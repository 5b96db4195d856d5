//! `--auth` and `-H`: which key goes where.

use crate::exchange::{Headers, MASK, Prepared, Secret, Secrets, is_short, labelled_mask};
use crate::openapi::{Document, Location, Operation};
use crate::request::set_query;
use crate::{Error, Result};

/// A key, and the place where it goes.
#[derive(Debug, Clone)]
pub(crate) struct Key {
    pub location: Location,
    pub name: String,
    value: Secret,
    pub scheme: Option<String>,
}

/// Whether a header from the command line is one of HTTP's own that never holds a credential.
fn is_harmless(name: &str) -> bool {
    const STARTS: [&str; 11] = [
        "accept",
        "content-",
        "user-agent",
        "cache-control",
        "origin",
        "host",
        "connection",
        "if-",
        "prefer",
        "pragma",
        "range",
    ];
    STARTS.iter().any(|start| name.to_ascii_lowercase().starts_with(start))
}

fn placed(text: &str) -> Option<(Location, &str, &str)> {
    let (place, rest) = text.split_once(':')?;
    let location =
        [Location::Header, Location::Query, Location::Cookie].into_iter().find(|location| location.name() == place)?;
    rest.split_once('=').map(|(name, value)| (location, name, value))
}

/// No message quotes the key.
fn new_key(known: &[Key], key: Key, label: &str, secrets: &Secrets) -> Result<Key> {
    let value = &key.value.0;
    let flaws = [
        (is_short(value), "has fewer than four characters"),
        (!value.bytes().all(|byte| (b' '..=b'~').contains(&byte)), "is not printable ASCII"),
        (value.trim() != value, "has spaces around it"),
        (key.location == Location::Header && http::HeaderName::try_from(&key.name).is_err(), "names no valid header"),
        (
            known.iter().any(|known| known.location == key.location && known.name.eq_ignore_ascii_case(&key.name)),
            "is the second for its place",
        ),
    ];
    if let Some((_, flaw)) = flaws.iter().find(|(applies, _)| *applies) {
        return Err(Error::usage(format!("a key given with --auth {flaw}")));
    }
    let mask = if label.is_empty() { MASK.to_owned() } else { labelled_mask(label) };
    secrets.add_at(if key.location == Location::Cookie { "" } else { &key.name }, value, &mask);
    secrets.add_as(value, &mask);
    Ok(key)
}

/// Notes the value of each header from the command line as a secret, unless it never is one.
pub(crate) fn note_headers(headers: &Headers, secrets: &Secrets) {
    for (name, value) in headers.iter().filter(|(name, _)| !is_harmless(name)) {
        secrets.add_at(name, value, MASK);
    }
}

impl Key {
    pub fn add_to(&self, request: &mut Prepared) {
        match self.location {
            Location::Header => request.headers.set(&self.name, &self.value.0),
            Location::Cookie => request.headers.set_cookie(&self.name, Some(&self.value.0)),
            _ => set_query(&mut request.url, [(self.name.as_str(), self.value.0.as_str())].into_iter()),
        }
    }
}

/// The keys that name their own place.
pub(crate) fn placed_keys(given: &[Secret], secrets: &Secrets) -> Result<Vec<Key>> {
    let mut keys = Vec::new();
    for (location, name, value) in given.iter().filter_map(|text| placed(&text.0)) {
        let key = Key { location, name: name.to_owned(), value: Secret(value.to_owned()), scheme: None };
        keys.push(new_key(&keys, key, &format!("{}.{name}", location.name()), secrets)?);
    }
    Ok(keys)
}

/// The keys that need a document to say where they go.
pub(crate) fn scheme_keys(given: &[Secret], document: &Document, secrets: &Secrets) -> Result<Vec<Key>> {
    let api_keys: Vec<_> = document.schemes.iter().filter(|scheme| scheme.key.is_some()).collect();
    let mut keys = Vec::new();
    for text in given.iter().map(|text| text.0.as_str()).filter(|text| placed(text).is_none()) {
        // Padding at the end of base64 is part of the key.
        let named = text.split_once('=').filter(|(_, value)| !value.trim_matches('=').is_empty());
        let (scheme, value, label) = match (named, &api_keys[..]) {
            (Some((name, value)), _) => (api_keys.iter().find(|scheme| scheme.name == name), value, name.to_owned()),
            (None, [only]) => (Some(only), text, String::new()),
            (None, _) => (None, text, String::new()),
        };
        let Some((scheme, (location, name))) = scheme.and_then(|scheme| Some((scheme, scheme.key.clone()?))) else {
            let names = api_keys.iter().map(|scheme| scheme.name.as_str()).collect::<Vec<_>>().join(", ");
            return Err(Error::usage(format!(
                "--auth must name one of the document's apiKey schemes ({}) as SCHEME=VALUE, or a place, as in 'header:Authorization=Bearer VALUE'",
                if names.is_empty() { "it has none" } else { &names }
            )));
        };
        keys.push(new_key(
            &keys,
            Key { location, name, value: Secret(value.to_owned()), scheme: Some(scheme.name.clone()) },
            &label,
            secrets,
        )?);
    }
    Ok(keys)
}

/// The keys of the first alternative that they satisfy. A scheme that nothing asks for goes everywhere.
pub(crate) fn keys_for<'a>(
    keys: &'a [Key],
    document: &'a Document,
    operation: &'a Operation,
) -> impl Iterator<Item = &'a Key> {
    let is_held = |scheme: &String| keys.iter().any(|key| key.scheme.as_ref() == Some(scheme));
    let alternatives = || operation.security.iter().flatten();
    let chosen = alternatives()
        .find(|needs| !needs.is_empty() && needs.iter().all(is_held))
        .or_else(|| alternatives().find(|needs| needs.iter().any(is_held)));
    let is_asked_for = |scheme: &String| {
        document
            .operations
            .iter()
            .flat_map(|operation| operation.security.iter().flatten())
            .any(|needs| needs.contains(scheme))
    };
    let is_open = operation.security.as_ref().is_some_and(Vec::is_empty);
    keys.iter().filter(move |key| {
        key.scheme.as_ref().is_some_and(|scheme| {
            chosen.is_some_and(|needs| needs.contains(scheme)) || (!is_open && !is_asked_for(scheme))
        })
    })
}
