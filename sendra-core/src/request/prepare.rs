//! Turns a request whose variables are replaced into bytes to send.

use std::path::Path;

use base64::prelude::*;
use percent_encoding::percent_decode_str;
use url::{Url, form_urlencoded};

use super::{Auth, KeyPlace, Request};
use crate::exchange::{Headers, MASK, Prepared, Secrets, media, multipart, named};
use crate::limits;
use crate::text::{cut, files};

/// A default Content-Type, and the bytes.
type TypedBody = (Option<String>, Vec<u8>);

impl Request {
    /// Files are read relative to `folder`. An `auth` must be one that needs no request of its own.
    pub(crate) fn prepare(&self, folder: &Path, secrets: &Secrets) -> Result<Prepared, String> {
        let mut prepared = Prepared {
            method: self.method.clone(),
            url: String::new(),
            headers: self.headers.iter().collect(),
            body: None,
        };
        // Generated values are no secrets, whatever they are called.
        if !self.is_generated() {
            secrets.add_headers(self.headers.iter());
            secrets.add_password_in(&self.url);
            secrets.add_named(named::in_query(&self.url));
        }
        // A WebSocket is opened by an HTTP request.
        let as_http =
            self.url.strip_prefix("ws").filter(|_| self.websocket.is_some()).map(|rest| format!("http{rest}"));
        let url = as_http.as_ref().unwrap_or(&self.url);
        prepared.url = if self.verbatim { url.clone() } else { normalised(url, &mut prepared.headers, secrets)? };
        if !self.query.is_empty() {
            set_query(&mut prepared.url, self.query.iter());
        }
        if let Some(auth) = &self.auth {
            auth.clash(self).map_or(Ok(()), Err)?;
            auth.apply(&mut prepared, secrets);
        }
        if let Some((content_type, bytes)) = self.body_bytes(folder)? {
            if let Some(content_type) = content_type {
                if self.multipart.is_empty() {
                    prepared.headers.set_default("Content-Type", &content_type);
                } else {
                    prepared.headers.set("Content-Type", content_type);
                }
            }
            prepared.body = Some(bytes);
        }
        Ok(prepared)
    }

    /// The body's default content type, and its bytes.
    fn body_bytes(&self, folder: &Path) -> Result<Option<TypedBody>, String> {
        let read =
            |path: &str| files::read_bytes(&folder.join(path), limits::STORED_BYTES).map_err(|error| error.to_string());
        Ok(Some(if let Some(text) = &self.body {
            (None, text.clone().into())
        } else if let Some(json) = &self.json {
            (Some(media::JSON.into()), crate::text::json::written(json).into())
        } else if let Some(path) = &self.body_file {
            (None, read(path)?)
        } else if let Some(encoded) = &self.body_base64 {
            (
                None,
                BASE64_STANDARD
                    .decode(encoded.split_whitespace().collect::<String>())
                    .map_err(|error| format!("`body_base64` is not base64: {error}"))?,
            )
        } else if !self.form.is_empty() {
            (
                Some(media::FORM.into()),
                form_urlencoded::Serializer::new(String::new()).extend_pairs(self.form.iter()).finish().into(),
            )
        } else if !self.multipart.is_empty() {
            let part = |part: &super::Part| {
                let own_name = part
                    .path
                    .as_ref()
                    .and_then(|path| Path::new(path).file_name())
                    .map(|name| name.to_string_lossy().into_owned());
                let content =
                    part.path.as_deref().map_or_else(|| Ok(part.value.clone().unwrap_or_default().into()), read)?;
                let filename = part.filename.clone().or(own_name);
                let content_type =
                    part.content_type.clone().or_else(|| filename.as_deref().map(multipart::type_of_file));
                Ok(multipart::Part { name: part.name.clone(), filename, content_type, content })
            };
            let parts = self.multipart.iter().map(part).collect::<Result<Vec<_>, String>>()?;
            let (content_type, bytes) = multipart::write_as(self.headers.header("content-type"), &parts)?;
            (Some(content_type), bytes)
        } else {
            return Ok(None);
        }))
    }
}

/// The URL by WHATWG rules. A `user:password@` in it moves to `headers`.
fn normalised(text: &str, headers: &mut Headers, secrets: &Secrets) -> Result<String, String> {
    let parsed = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = parsed.ok_or_else(|| {
        format!(
            "`{}` is not a valid URL that starts with http:// or https://",
            cut(text.rsplit('@').next().unwrap_or(text), 200)
        )
    })?;
    url.set_fragment(None);
    if !url.username().is_empty() || url.password().is_some() {
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy();
        let value = basic(&decoded(url.username()), &decoded(url.password().unwrap_or_default()));
        secrets.add_at("authorization", &value, MASK);
        headers.set_default("Authorization", &value);
        let _ = (url.set_username(""), url.set_password(None));
    }
    Ok(url.into())
}

fn basic(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

/// Replaces the URL's pairs of these names. The others keep their bytes. A space is `%20`, since not every server
/// reads `+` as one.
pub(crate) fn set_query<'a>(url: &mut String, pairs: impl Iterator<Item = (&'a str, &'a str)>) {
    let pairs: Vec<_> = pairs.collect();
    let (address, old) = url.split_once('?').unwrap_or((url, ""));
    let is_kept = |pair: &&str| {
        form_urlencoded::parse(pair.as_bytes()).any(|(name, _)| pairs.iter().all(|(new, _)| *new != name))
    };
    let added = form_urlencoded::Serializer::new(String::new()).extend_pairs(&pairs).finish().replace('+', "%20");
    let query = old.split('&').filter(is_kept).chain(added.split_terminator('&')).collect::<Vec<_>>().join("&");
    *url = if query.is_empty() { address.to_owned() } else { format!("{address}?{query}") };
}

impl Auth {
    pub(crate) fn apply(&self, request: &mut Prepared, secrets: &Secrets) {
        let (name, value) = match self {
            Self::None | Self::Oauth(_) | Self::Digest(_) | Self::AwsSigV4(_) => return,
            Self::Bearer(token) => ("Authorization", format!("Bearer {}", token.0)),
            Self::Basic(login) => ("Authorization", basic(&login.user, &login.pass.0)),
            Self::ApiKey(key) => (key.name.as_str(), key.value.0.clone()),
        };
        secrets.add_at(name, &value, MASK);
        match self {
            Self::ApiKey(key) if key.place == KeyPlace::Query => {
                set_query(&mut request.url, [(name, value.as_str())].into_iter());
            }
            _ => request.headers.set(name, value),
        }
    }
}
