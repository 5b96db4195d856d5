//! Request files from curl commands, HAR files and Postman collections. Secrets become variables.

mod curl;
mod har;
mod postman;
mod postman_scripts;

use std::collections::HashSet;

use crate::exchange::Secret;
use crate::request::{Auth, Environment, Pairs, Request, RequestFile, template};
use crate::text::slug;
use crate::text::{names_secret, sounds_secret};
pub use curl::curl;
pub use har::har;
pub use postman::postman;

/// What an import made.
pub enum Product {
    /// A request or a collection.
    Requests(Box<RequestFile>),
    /// An environment.
    Environment(Box<Environment>),
}

/// The result of an import.
pub struct Imported {
    /// The file to write.
    pub product: Product,
    /// What could not be carried over.
    pub left_out: Vec<String>,
    /// The variables that stand where secrets stood. Their values are not written anywhere.
    pub secrets: Vec<String>,
}

impl Imported {
    /// The file as YAML.
    pub fn to_yaml(&self) -> crate::Result<String> {
        match &self.product {
            Product::Requests(file) => file.to_yaml(),
            Product::Environment(environment) => crate::text::yaml::to_string(environment),
        }
    }
}

/// `${NAME}` for a variable.
fn from_process(name: &str) -> String {
    format!("${{{}}}", slug(name).replace('-', "_").to_uppercase())
}

/// Gathers the requests of an import, and takes their secrets out.
#[derive(Default)]
struct Importer {
    file: RequestFile,
    names: HashSet<String>,
    /// Each secret's value, with its variable.
    secrets: Vec<(String, String)>,
    /// The source's own variables that stand where a secret goes.
    secret_names: HashSet<String>,
    left_out: Vec<String>,
}

impl Importer {
    /// A hole for a secret. Text that holds a variable already stays as it is.
    fn hide(&mut self, name: &str, value: &str) -> String {
        self.secret_names.extend(template::names(value).map(str::to_owned));
        if value.is_empty() || template::names(value).next().is_some() {
            return value.to_owned();
        }
        if self.secrets.iter().all(|(known, _)| known != value) {
            let stem = slug(name).replace('-', "_").to_lowercase();
            let variable = (1..)
                .map(|n| if n == 1 { stem.clone() } else { format!("{stem}_{n}") })
                .find(|variable| self.secrets.iter().all(|(_, taken)| taken != variable));
            self.secrets.extend(variable.map(|variable| (value.to_owned(), variable)));
        }
        self.secrets
            .iter()
            .find(|(known, _)| known == value)
            .map(|(_, variable)| format!("{{{{{variable}}}}}"))
            .unwrap_or_default()
    }

    fn hide_pairs(&mut self, pairs: &Pairs, is_secret: fn(&str) -> bool) -> Pairs {
        pairs
            .iter()
            .map(|(name, value)| (name, if is_secret(name) { self.hide(name, value) } else { value.to_owned() }))
            .collect()
    }

    fn hide_members(&mut self, value: &mut serde_json::Value) {
        value.as_array_mut().into_iter().flatten().for_each(|item| self.hide_members(item));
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
            Auth::Basic(login) => vec![("password", &mut login.pass)],
            Auth::ApiKey(key) => vec![("api_key", &mut key.value)],
            Auth::Oauth(oauth) => [("client_secret", &mut oauth.client_secret), ("password", &mut oauth.password)]
                .into_iter()
                .filter_map(|(name, secret)| Some((name, secret.as_mut()?)))
                .collect(),
        };
        secrets.into_iter().for_each(|(name, secret)| secret.0 = self.hide(name, &secret.0));
    }

    fn add(&mut self, mut request: Request) {
        self.hide_in_url(&mut request);
        let is_bearer =
            |&(name, value): &(&str, &str)| name.eq_ignore_ascii_case("authorization") && value.starts_with("Bearer ");
        let bearer = request.headers.iter().find(is_bearer).map(|(_, value)| value["Bearer ".len()..].to_owned());
        if let Some(token) = bearer {
            request.auth = Some(Auth::Bearer(Secret(token)));
            request.headers = request.headers.iter().filter(|pair| !is_bearer(pair)).collect();
        }
        // A header that was written by hand is the one that was sent.
        request.auth = request.auth.take().filter(|auth| auth.clash(&request).is_none());
        request.auth.iter_mut().for_each(|auth| self.hide_auth(auth));
        (request.headers, request.form, request.query) = (
            self.hide_pairs(&request.headers, sounds_secret),
            self.hide_pairs(&request.form, sounds_secret),
            self.hide_pairs(&request.query, sounds_secret),
        );
        request.json.iter_mut().for_each(|json| self.hide_members(json));
        for part in request.multipart.iter_mut().filter(|part| names_secret(&part.name)) {
            part.value = part.value.as_ref().map(|value| self.hide(&part.name, value));
        }
        request.name = request.name.take().and_then(|name| {
            (1..)
                .map(|n| if n == 1 { name.clone() } else { format!("{name} ({n})") })
                .find(|name| self.names.insert(name.clone()))
        });
        self.file.requests.push(request);
    }

    fn finish(mut self) -> crate::Result<Imported> {
        if self.file.requests.is_empty() {
            return Err("holds no request".into());
        }
        let secrets: Vec<_> = self.secrets.iter().map(|(_, variable)| variable.clone()).collect();
        for request in &mut self.file.requests {
            // A secret may stand in other places too, under no telling name.
            for (value, variable) in self.secrets.iter().filter(|(value, _)| value.len() >= 8) {
                request.each_text(&mut |text| *text = text.replace(value, &format!("{{{{{variable}}}}}")));
            }
        }
        self.file.variables.extend(secrets.iter().map(|variable| (variable.clone(), from_process(variable))));
        self.file.secret_variables.extend(secrets.iter().cloned());
        self.file.is_single = self.file.is_single && secrets.is_empty();
        if !self.file.is_single {
            self.file
                .requests
                .iter_mut()
                .for_each(|request| _ = request.name.get_or_insert_with(|| format!("{} request", request.method)));
        }
        Ok(Imported { product: Product::Requests(self.file.into()), left_out: self.left_out, secrets })
    }
}

/// Gives a request a body of text, as `json` or `form` where that sends the same data and reads better.
fn set_body(request: &mut Request, text: String) {
    use crate::exchange::media::{Syntax, syntax};
    let content_type = request
        .headers
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case("content-type"))
        .map(|(_, value)| syntax(value));
    let pairs = || url::form_urlencoded::parse(text.as_bytes()).collect::<Pairs>();
    let is_exact = crate::text::json::survives_parsing(&text);
    match (content_type, serde_json::from_str::<serde_json::Value>(&text)) {
        (Some(Syntax::Form), _)
            if text.split('&').all(|pair| pair.contains('='))
                && !text.contains(['"', '\n', '<'])
                && !text.to_uppercase().contains("%7B%7B") =>
        {
            request.form = pairs()
        }
        (Some(_), Ok(json)) if is_exact && (json.is_object() || json.is_array()) => request.json = Some(json),
        _ => request.body = Some(text),
    }
}

/// Headers that the client works out for itself.
fn is_automatic(name: &str) -> bool {
    name.starts_with(':')
        || ["host", "content-length", "connection", "accept-encoding", "transfer-encoding"]
            .iter()
            .any(|own| name.eq_ignore_ascii_case(own))
}
