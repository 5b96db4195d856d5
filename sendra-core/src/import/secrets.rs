//! Puts variables where imported requests hold secrets.

use std::collections::HashSet;
use std::sync::LazyLock;

use indexmap::IndexMap;
use regex::{Captures, Regex};

use crate::exchange::{MASK, Secret};
use crate::request::{Auth, Pairs, Request, template};
use crate::text::{Names, is_distinctive, names_secret, slug, sounds_secret};

/// A name and its value in JSON, XML, a multipart body or a form, each of which may be too flawed to parse.
#[expect(clippy::unwrap_used, reason = "a constant pattern")]
static NAMED_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r#""([\w-]+)"\s*:\s*"((?:[^"\\]|\\.)*)""#,
        r"<(?:\w+:)?([\w-]+)(?:\s[^<>]*)?>\s*(?:<!\[CDATA\[((?s:.)*?)\]\]>|([^<>\s](?:[^<>]*[^<>\s])?))",
        r#"\bname="([\w-]+)"\r?\n(?:[^\r\n]+\r?\n)*\r?\n([^\r\n]+)"#,
        r#"(?:^|&)([\w-]+)=([^&\s]*)"#,
    ];
    Regex::new(&forms.join("|")).unwrap()
});

#[derive(Default)]
pub(super) struct Hider {
    /// The variable of each secret.
    pub variables: IndexMap<String, String>,
    /// The source's own variables that stand where a secret goes.
    pub secret_names: HashSet<String>,
    names: Names,
}

impl Hider {
    /// Hides what its place or name gives away.
    pub fn hide_in(&mut self, request: &mut Request) {
        self.hide_in_url(request);
        let is_bearer =
            |&(name, value): &(&str, &str)| name.eq_ignore_ascii_case("authorization") && value.starts_with("Bearer ");
        let bearer = request.headers.iter().find(is_bearer).map(|(_, value)| value["Bearer ".len()..].to_owned());
        if let Some(token) = bearer {
            request.auth = Some(Auth::Bearer(Secret(token)));
            request.headers = request.headers.iter().filter(|pair| !is_bearer(pair)).collect();
        }
        // A header that was written by hand is the one that was sent.
        request.auth = request.auth.take().filter(|auth| auth.clash(request).is_none());
        if let Some(auth) = &mut request.auth {
            self.hide_auth(auth);
        }
        for pairs in [&mut request.headers, &mut request.form, &mut request.query] {
            *pairs = self.hide_pairs(pairs);
        }
        if let Some(json) = &mut request.json {
            self.hide_members(json);
        }
        if let Some(body) = &mut request.body {
            *body = self.hide_in_text(body);
        }
        for part in request.multipart.iter_mut().filter(|part| names_secret(&part.name)) {
            part.value = part.value.as_ref().map(|value| self.hide(&part.name, value));
        }
    }

    /// Hides the secrets found so far wherever else they stand, under no telling name.
    pub fn hide_repeats(&self, requests: &mut [Request]) -> crate::Result<()> {
        let telling = self.variables.iter().filter(|(value, _)| is_distinctive(value));
        let (values, holes): (Vec<_>, Vec<_>) = telling.map(|(value, variable)| (value, hole(variable))).unzip();
        let finder = aho_corasick::AhoCorasick::builder()
            .match_kind(aho_corasick::MatchKind::LeftmostLongest)
            .build(values)
            .map_err(crate::Error::new)?;
        for request in requests {
            request.each_text(&mut |text| *text = template::map_text(text, |piece| finder.replace_all(piece, &holes)));
        }
        Ok(())
    }

    /// A hole for a secret. Text that holds a variable already stays as it is.
    fn hide(&mut self, name: &str, value: &str) -> String {
        self.secret_names.extend(template::names(value).map(str::to_owned));
        if value.is_empty() || template::names(value).next().is_some() {
            return value.to_owned();
        }
        let new_name = || self.names.variable(&slug(name).replace('-', "_").to_lowercase());
        // In an archive of our own, different secrets have the same mask.
        let identity = if value.contains(MASK) { format!("{name} {value}") } else { value.to_owned() };
        hole(self.variables.entry(identity).or_insert_with(new_name))
    }

    fn hide_in_text(&mut self, text: &str) -> String {
        let hidden = NAMED_VALUE.replace_all(text, |found: &Captures| {
            let mut groups = found.iter().flatten();
            let (Some(whole), Some(name), Some(value)) = (groups.next(), groups.next(), groups.next()) else {
                return found[0].to_owned();
            };
            let inside = if names_secret(name.as_str()) {
                self.hide(name.as_str(), value.as_str())
            } else if whole.as_str().starts_with('<') {
                // An element's text may be a document of its own.
                self.hide_in_text(value.as_str())
            } else {
                value.as_str().to_owned()
            };
            [&text[whole.start()..value.start()], &inside, &text[value.end()..whole.end()]].concat()
        });
        hidden.into_owned()
    }

    fn hide_pairs(&mut self, pairs: &Pairs) -> Pairs {
        pairs
            .iter()
            .map(|(name, value)| (name, if sounds_secret(name) { self.hide(name, value) } else { value.to_owned() }))
            .collect()
    }

    fn hide_members(&mut self, value: &mut serde_json::Value) {
        for item in value.as_array_mut().into_iter().flatten() {
            self.hide_members(item);
        }
        for (name, member) in value.as_object_mut().into_iter().flatten() {
            match member {
                serde_json::Value::String(text) if names_secret(name) => *text = self.hide(name, text),
                _ => self.hide_members(member),
            }
        }
    }

    fn hide_in_url(&mut self, request: &mut Request) {
        if let Some((scheme, (login, rest))) = request.url.split_once("://").and_then(|(scheme, rest)| {
            Some((scheme, rest.split_once('@').filter(|(login, _)| !login.contains(['/', '?']))?))
        }) {
            let (user, pass) = login.split_once(':').unwrap_or((login, ""));
            let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
            request
                .auth
                .get_or_insert(Auth::Basic(crate::request::Basic { user: decoded(user), pass: Secret(decoded(pass)) }));
            request.url = format!("{scheme}://{rest}");
        }
        if let Some((address, query)) = request.url.clone().split_once('?') {
            let mut hidden = |pair: &str| match pair.split_once('=').filter(|(name, _)| sounds_secret(name)) {
                Some((name, value)) if value.contains("{{") => format!("{name}={}", self.hide(name, value)),
                Some((name, value)) => format!("{name}={}", self.hide(name, value).replace("}}", " | url}}")),
                None => pair.to_owned(),
            };
            request.url = format!("{address}?{}", query.split('&').map(&mut hidden).collect::<Vec<_>>().join("&"));
        }
    }

    fn hide_auth(&mut self, auth: &mut Auth) {
        let secrets = match auth {
            Auth::None => vec![],
            Auth::Bearer(token) => vec![("token", token)],
            Auth::AwsSigV4(aws) => std::iter::once(("secret_key", &mut aws.secret_key))
                .chain(aws.session_token.as_mut().map(|token| ("session_token", token)))
                .collect(),
            Auth::Basic(login) | Auth::Digest(login) => vec![("password", &mut login.pass)],
            Auth::ApiKey(key) => vec![("api_key", &mut key.value)],
            Auth::Oauth(oauth) => [("client_secret", &mut oauth.client_secret), ("password", &mut oauth.password)]
                .into_iter()
                .filter_map(|(name, secret)| Some((name, secret.as_mut()?)))
                .collect(),
        };
        for (name, secret) in secrets {
            secret.0 = self.hide(name, &secret.0);
        }
    }
}

fn hole(variable: &str) -> String {
    format!("{{{{{variable}}}}}")
}
