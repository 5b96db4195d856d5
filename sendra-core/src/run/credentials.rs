//! `--auth` and `-H`: which key goes where.

use super::{Api, Options, Runner};
use crate::Result;
use crate::exchange::{MASK, Prepared, Secret, Secrets, labelled_mask};
use crate::openapi::{Document, Location, Operation};
use crate::request::set_query;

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
        (Secrets::is_short(value), "has fewer than four characters"),
        (!value.bytes().all(|byte| (b' '..=b'~').contains(&byte)), "is not printable ASCII"),
        (value.trim() != value, "has spaces around it"),
        (key.location == Location::Header && http::HeaderName::try_from(&key.name).is_err(), "names no valid header"),
        (
            known.iter().any(|known| known.location == key.location && known.name.eq_ignore_ascii_case(&key.name)),
            "is the second for its place",
        ),
    ];
    if let Some((_, flaw)) = flaws.iter().find(|(applies, _)| *applies) {
        return Err(format!("a key given with --auth {flaw}").into());
    }
    let mask = if label.is_empty() { MASK.to_owned() } else { labelled_mask(label) };
    secrets.add_at(if key.location == Location::Cookie { "" } else { &key.name }, value, &mask);
    secrets.add_as(value, &mask);
    Ok(key)
}

/// The keys that name their own place. Also notes every other secret on the command line.
pub(super) fn placed_keys(options: &Options, secrets: &Secrets) -> Result<Vec<Key>> {
    options
        .headers
        .iter()
        .filter(|(name, _)| !is_harmless(name))
        .for_each(|(name, value)| secrets.add_at(name, value, MASK));
    secrets.add_headers(options.config.headers.iter().map(|(name, value)| (name.as_str(), value.as_str())));
    let proxy = options.config.proxy.as_ref().and_then(|proxy| url::Url::parse(&proxy.0).ok());
    proxy.iter().filter_map(url::Url::password).for_each(|password| secrets.add(password));
    let mut keys = Vec::new();
    for (location, name, value) in options.keys.iter().filter_map(|text| placed(&text.0)) {
        let key = Key { location, name: name.to_owned(), value: Secret(value.to_owned()), scheme: None };
        keys.push(new_key(&keys, key, &format!("{}.{name}", location.name()), secrets)?);
    }
    Ok(keys)
}

/// The keys that need a document to say where they go.
pub(super) fn scheme_keys(options: &Options, document: &Document, secrets: &Secrets) -> Result<Vec<Key>> {
    let api_keys: Vec<_> = document.schemes.iter().filter(|scheme| scheme.key.is_some()).collect();
    let mut keys = Vec::new();
    for text in options.keys.iter().map(|text| text.0.as_str()).filter(|text| placed(text).is_none()) {
        // Padding at the end of base64 is part of the key.
        let named = text.split_once('=').filter(|(_, value)| !value.trim_matches('=').is_empty());
        let (scheme, value, label) = match (named, &api_keys[..]) {
            (Some((name, value)), _) => (api_keys.iter().find(|scheme| scheme.name == name), value, name.to_owned()),
            (None, [only]) => (Some(only), text, String::new()),
            (None, _) => (None, text, String::new()),
        };
        let Some((scheme, (location, name))) = scheme.and_then(|scheme| Some((scheme, scheme.key.clone()?))) else {
            let names = api_keys.iter().map(|scheme| scheme.name.as_str()).collect::<Vec<_>>().join(", ");
            return Err(format!("--auth must name one of the document's apiKey schemes ({}) as SCHEME=VALUE, or a place, as in 'header:Authorization=Bearer VALUE'", if names.is_empty() { "it has none" } else { &names }).into());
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

impl Api {
    /// The keys of the first alternative that they satisfy. A scheme that nothing asks for goes everywhere.
    fn keys_for(&self, operation: &Operation) -> impl Iterator<Item = &Key> {
        let is_held = |scheme: &String| self.keys.iter().any(|key| key.scheme.as_ref() == Some(scheme));
        let alternatives = || operation.security.iter().flatten();
        let chosen = alternatives()
            .find(|needs| !needs.is_empty() && needs.iter().all(is_held))
            .or_else(|| alternatives().find(|needs| needs.iter().any(is_held)));
        let is_asked_for = |scheme: &String| {
            self.document
                .operations
                .iter()
                .flat_map(|operation| operation.security.iter().flatten())
                .any(|needs| needs.contains(scheme))
        };
        let is_open = operation.security.as_ref().is_some_and(Vec::is_empty);
        self.keys.iter().filter(move |key| {
            key.scheme.as_ref().is_some_and(|scheme| {
                chosen.is_some_and(|needs| needs.contains(scheme)) || (!is_open && !is_asked_for(scheme))
            })
        })
    }
}

impl Runner {
    /// Whether some key needs a document to find its place.
    pub(super) fn has_scheme_keys(&self) -> bool {
        self.options.keys.len() > self.keys.len()
    }

    pub(crate) fn keys<'a>(&'a self, api: &'a Api) -> impl Iterator<Item = &'a Key> {
        self.keys.iter().chain(&api.keys)
    }

    /// The inputs that credentials fill, and that are therefore never generated.
    pub fn reserved_inputs(&self, api: &Api) -> Vec<String> {
        let headers = self
            .options
            .headers
            .iter()
            .map(|(name, _)| name)
            .chain(self.options.config.headers.keys().map(String::as_str));
        self.keys(api)
            .map(|key| format!("{} {}", key.location.name(), key.name))
            .chain(headers.map(|name| format!("header {name}")))
            .collect()
    }

    /// How many users the run has credentials for.
    pub(crate) fn user_count(&self) -> usize {
        let options = &self.options;
        let has_credentials = !options.keys.is_empty()
            || options.environment.auth.is_some()
            || options.headers.iter().any(|(name, _)| crate::text::sounds_secret(name));
        self.users.len().max(has_credentials.into())
    }

    /// Adds the config's and the command line's headers, and the keys. Credentials are the first user's.
    pub(super) fn add_credentials(&self, request: &mut Prepared, target: Option<(&Api, &Operation)>, user: usize) {
        let is_allowed = |name: &str| user == 1 || !crate::text::sounds_secret(name);
        for (name, value) in self.options.config.headers.iter().filter(|(name, _)| is_allowed(name)) {
            request.headers.set_default(name, value);
        }
        for key in self
            .keys
            .iter()
            .chain(target.into_iter().flat_map(|(api, operation)| api.keys_for(operation)))
            .filter(|_| user == 1)
        {
            match key.location {
                Location::Header => request.headers.set(&key.name, &key.value.0),
                Location::Cookie => request.headers.set_cookie(&key.name, Some(&key.value.0)),
                _ => set_query(&mut request.url, [(key.name.as_str(), key.value.0.as_str())].into_iter()),
            }
        }
        self.options
            .headers
            .iter()
            .filter(|(name, _)| is_allowed(name))
            .for_each(|(name, value)| request.headers.set(name, value));
    }
}
