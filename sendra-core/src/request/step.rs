//! One request, as a file writes it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use super::auth::{Auth, KeyPlace};
use super::capture::Capture;
use super::config::Redirects;
use super::contract::Contract;
use super::pairs::Pairs;
use super::{pairs, template};
use crate::Assertions;
use crate::assertions::Slot;
use crate::drift::Snapshotting;
use crate::text::yaml::{self, is_default};

/// One request, as a file writes it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a request, with a `method` and a `url`")]
pub struct Request {
    /// The label. Required in a collection.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// Words that `--tag` and `--exclude-tag` select by.
    #[serde(default, deserialize_with = "yaml::one_or_many", skip_serializing_if = "is_default")]
    #[schemars(with = "pairs::Words")]
    pub tags: Vec<String>,
    /// Shared files to run first, whose captures this file may use. At the top of a file only.
    #[serde(default, deserialize_with = "yaml::one_or_many", skip_serializing_if = "is_default")]
    #[schemars(with = "pairs::Words")]
    pub setup: Vec<String>,
    /// A CSV or JSON file, for each row of which this file is run. At the top of a file only.
    #[serde(skip_serializing_if = "is_default")]
    pub data: Option<String>,
    /// Why it is not to be sent. It is reported as skipped.
    #[serde(skip_serializing_if = "is_default")]
    pub skip: Option<String>,
    /// Earlier requests that must run too when only this one is selected. In teardown, those that must have got a 2xx.
    #[serde(default, deserialize_with = "yaml::one_or_many", skip_serializing_if = "is_default")]
    #[schemars(with = "pairs::Words")]
    pub needs: Vec<String>,
    /// Any HTTP method.
    #[serde(deserialize_with = "method")]
    pub method: String,
    /// Absolute, once its variables are replaced.
    pub url: String,
    /// Sends the URL as it stands, without normalising it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub verbatim: bool,
    /// Header lines.
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: Pairs,
    /// Query parameters, which replace those of the same name in the URL.
    #[serde(default, skip_serializing_if = "is_default")]
    pub query: Pairs,
    /// Credentials.
    #[serde(skip_serializing_if = "is_default")]
    pub auth: Option<Auth>,
    /// A body of text.
    #[serde(skip_serializing_if = "is_default")]
    pub body: Option<String>,
    /// A body of JSON.
    #[serde(default, deserialize_with = "yaml::optional_json", skip_serializing_if = "is_default")]
    pub json: Option<Value>,
    /// A body read from a file, relative to this one.
    #[serde(skip_serializing_if = "is_default")]
    pub body_file: Option<String>,
    /// A body of any bytes, in base64.
    #[serde(skip_serializing_if = "is_default")]
    pub body_base64: Option<String>,
    /// A URL-encoded form.
    #[serde(default, skip_serializing_if = "is_default")]
    pub form: Pairs,
    /// A `multipart/form-data` body.
    #[serde(default, skip_serializing_if = "is_default")]
    pub multipart: Vec<Part>,
    /// Overrides the config's `follow_redirects`.
    #[serde(skip_serializing_if = "is_default")]
    pub follow_redirects: Option<Redirects>,
    /// Sends again when there is no reply.
    #[serde(skip_serializing_if = "is_default")]
    pub retry: Option<Retry>,
    /// Sends again until the assertions hold.
    #[serde(skip_serializing_if = "is_default")]
    pub poll: Option<Poll>,
    /// A Rhai script that may change `request` before it is sent.
    #[serde(skip_serializing_if = "is_default")]
    pub pre_request: Option<String>,
    /// A Rhai script that checks `response`, and throws to fail.
    #[serde(skip_serializing_if = "is_default")]
    pub post_request: Option<String>,
    /// Puts the request under the fault checks.
    #[serde(skip_serializing_if = "is_default")]
    pub contract: Option<Box<Contract>>,
    /// What the reply must be like.
    #[serde(skip_serializing_if = "is_default")]
    pub assertions: Option<Box<Assertions>>,
    /// Values to keep from the reply, by variable name.
    #[serde(default, deserialize_with = "yaml::unique", skip_serializing_if = "is_default")]
    pub capture: BTreeMap<String, Capture>,
    /// Compares the reply with a stored one: `true`, or rules for noise.
    #[serde(skip_serializing_if = "is_default")]
    pub snapshot: Option<Snapshotting>,
}

/// One part of a multipart body, with a `value` or a `path`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Part {
    /// The field's name.
    pub name: String,
    /// Its text.
    #[serde(skip_serializing_if = "is_default")]
    pub value: Option<String>,
    /// A file to send, relative to this one.
    #[serde(skip_serializing_if = "is_default")]
    pub path: Option<String>,
    /// The file name to announce.
    #[serde(skip_serializing_if = "is_default")]
    pub filename: Option<String>,
    /// The part's content type.
    #[serde(skip_serializing_if = "is_default")]
    pub content_type: Option<String>,
}

/// Extra attempts for a request that got no reply.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Retry {
    /// How many.
    pub count: u32,
    /// The pause before each.
    pub delay_ms: Option<u64>,
}

/// Repeats a request until its assertions hold.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Poll {
    /// When to give up.
    pub timeout_ms: u64,
    /// The pause between attempts; 250 by default.
    pub interval_ms: Option<u64>,
}

pub(super) fn method<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let method = String::deserialize(deserializer)?.to_ascii_uppercase();
    if http::Method::try_from(method.as_str()).is_ok() {
        Ok(method)
    } else {
        Err(de::Error::custom(format!("`{method}` is not an HTTP method")))
    }
}

impl Request {
    /// The name, or else the method and URL.
    pub fn label(&self) -> String {
        self.name.clone().unwrap_or_else(|| format!("{} {}", self.method, self.url))
    }

    /// Whether the generator wrote it.
    pub(crate) fn is_generated(&self) -> bool {
        self.contract.as_deref().is_some_and(Contract::is_generated)
    }

    /// Calls `visit` on each text and value in which variables are replaced, but for those of `auth`.
    pub(crate) fn each_template(&mut self, visit: &mut impl FnMut(Slot)) {
        let pairs = [&mut self.headers, &mut self.query, &mut self.form].into_iter().flat_map(Pairs::texts);
        let parts = self
            .multipart
            .iter_mut()
            .flat_map(|part| [Some(&mut part.name), part.value.as_mut(), part.path.as_mut(), part.filename.as_mut()])
            .flatten();
        let texts = [Some(&mut self.url), self.body.as_mut(), self.body_file.as_mut()]
            .into_iter()
            .flatten()
            .chain(pairs)
            .chain(parts);
        for item in texts.map(Slot::Text).chain(self.json.as_mut().map(Slot::Json)) {
            visit(item);
        }
        if let Some(assertions) = &mut self.assertions {
            assertions.each_template(visit);
        }
    }

    /// Changes every text in which variables are replaced.
    pub(crate) fn each_text(&mut self, change: &mut impl FnMut(&mut String)) {
        for item in self.auth.iter_mut().flat_map(Auth::texts) {
            change(item);
        }
        self.each_template(&mut |slot| match slot {
            Slot::Text(text) => change(text),
            Slot::Json(value) => crate::text::json::each_leaf(value, &mut |leaf| {
                if let Value::String(text) = leaf {
                    change(text);
                }
            }),
        });
    }

    /// Masks secrets in a request that is about to be written to a file.
    pub(crate) fn redact(&mut self, redactor: &crate::exchange::Redactor) {
        self.each_text(&mut |text| redactor.text(text));
        for text in self
            .name
            .iter_mut()
            .chain(&mut self.needs)
            .chain(self.contract.iter_mut().flat_map(|contract| &mut contract.breaks))
        {
            redactor.text(text);
        }
    }

    /// The names of the variables that it uses.
    pub(crate) fn variables(&self) -> Vec<String> {
        let mut names = Vec::new();
        self.clone().each_text(&mut |text| names.extend(template::names(text).map(str::to_owned)));
        names
    }

    /// What is wrong beyond the shape of each key: the key at fault, and the cause.
    pub(super) fn flaw(&self) -> Option<(&'static str, String)> {
        let bodies = [
            ("body", self.body.is_some()),
            ("json", self.json.is_some()),
            ("body_file", self.body_file.is_some()),
            ("body_base64", self.body_base64.is_some()),
            ("form", !self.form.is_empty()),
            ("multipart", !self.multipart.is_empty()),
        ];
        let mut given = bodies.into_iter().filter(|(_, given)| *given).map(|(key, _)| key);
        if let (Some(first), Some(second)) = (given.next(), given.next()) {
            return Some((second, format!("a request has one body, and this has both `{first}` and `{second}`")));
        }
        if let Some(part) = self.multipart.iter().find(|part| part.value.is_some() == part.path.is_some()) {
            return Some(("multipart", format!("the part `{}` needs exactly one of `value` and `path`", part.name)));
        }
        if let Some(code) = self
            .contract
            .as_ref()
            .and_then(|contract| contract.fault)
            .filter(|code| crate::faults::kind(*code).is_none())
        {
            return Some(("contract", format!("there is no fault F{code}")));
        }
        Some(("auth", self.auth.as_ref()?.clash(self)?))
    }
}

impl Auth {
    /// Why this cannot be used, if the request writes by hand what it would set.
    pub(crate) fn clash(&self, request: &Request) -> Option<String> {
        let has_header = |wanted: &str| request.headers.header(wanted).is_some();
        let (name, clashes) = match self {
            Self::None => return None,
            Self::ApiKey(key) if key.place == KeyPlace::Query => {
                (key.name.as_str(), request.query.iter().any(|(name, _)| name == key.name))
            }
            Self::ApiKey(key) => (key.name.as_str(), has_header(&key.name)),
            _ => ("Authorization", has_header("authorization")),
        };
        clashes.then(|| format!("`auth` sets `{name}`, and so does the request; keep one, or write `auth: none`"))
    }
}
