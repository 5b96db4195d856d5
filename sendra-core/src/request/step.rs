//! One request, as a file writes it.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use super::auth::{Auth, KeyPlace};
use super::capture::Capture;
use super::config::Redirects;
use super::contract::Contract;
use super::flow::{self, Message, Poll, Receive, Retry, Stream};
use super::pairs::Pairs;
use super::template;

use crate::Assertions;
use crate::assertions::Slot;
use crate::drift::Snapshotting;
use crate::text::Templated;
use crate::text::yaml::{self, is_default};

/// One request, as a file writes it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a request, with a `method` and a `url`")]
#[schemars(extend("anyOf" = [{"required": ["method", "url"]}, {"required": ["websocket", "url"]}, {"required": ["use"]}]))]
pub struct Request {
    /// The label. Required in a collection.
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    /// What it is for. A failure shows this.
    #[serde(skip_serializing_if = "is_default")]
    pub description: Option<String>,
    /// Words that `--tag` and `--exclude-tag` select by.
    #[serde(default, deserialize_with = "yaml::one_or_many", skip_serializing_if = "is_default")]
    #[schemars(with = "yaml::Words")]
    pub tags: Vec<String>,
    /// Shared files to run first, whose captures this file may use. At the top of a file only.
    #[serde(default, deserialize_with = "yaml::one_or_many", skip_serializing_if = "is_default")]
    #[schemars(with = "yaml::Words")]
    pub setup: Vec<String>,
    /// A CSV or JSON file, for each row of which this file is run. At the top of a file only.
    #[serde(skip_serializing_if = "is_default")]
    pub data: Option<String>,
    /// Variables that the environment and `--var` may override. At the top of a file only.
    #[serde(default, deserialize_with = "yaml::unique_json", skip_serializing_if = "is_default")]
    pub variables: IndexMap<String, Value>,
    /// The names of variables whose values are masked in all output. At the top of a file only.
    #[serde(default, deserialize_with = "yaml::one_or_many", skip_serializing_if = "is_default")]
    #[schemars(with = "yaml::Words")]
    pub secret_variables: Vec<String>,
    /// Marks a file that only others use, so that a run of its folder passes over it. At the top of a file only.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shared: bool,
    /// Why it is not to be sent. It is reported as skipped.
    #[serde(skip_serializing_if = "is_default")]
    pub skip: Option<String>,
    /// Earlier requests that must run too when only this one is selected. In teardown, those that must have got a 2xx.
    #[serde(default, deserialize_with = "yaml::one_or_many", skip_serializing_if = "is_default")]
    #[schemars(with = "yaml::Words")]
    pub needs: Vec<String>,
    /// An expression. Unless it is true, the request is skipped.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(extend("type" = ["string", "boolean"]))]
    pub when: Option<String>,
    /// One variable, and an expression or a list. The request is sent for each item.
    #[serde(default, deserialize_with = "yaml::unique_json", skip_serializing_if = "is_default")]
    pub for_each: IndexMap<String, Value>,
    /// An expression, asked after each round. While it is true, the request is sent again.
    #[serde(skip_serializing_if = "is_default")]
    pub repeat_while: Option<String>,
    /// The most rounds of `repeat_while`; 100 by default. To need more is a failure.
    #[serde(skip_serializing_if = "is_default")]
    pub max_rounds: Option<Templated<u64>>,
    /// A file to run here, in place of a request. Its captures and its teardown become this file's.
    #[serde(rename = "use", skip_serializing_if = "is_default")]
    pub uses: Option<String>,
    /// Variables for the file under `use`.
    #[serde(default, deserialize_with = "yaml::unique_json", skip_serializing_if = "is_default")]
    pub with: IndexMap<String, Value>,
    /// The file under `use`, once it is loaded.
    #[serde(skip)]
    #[doc(hidden)]
    pub used: Option<std::sync::Arc<Used>>,
    /// Any HTTP method.
    #[serde(default, deserialize_with = "method", skip_serializing_if = "is_default")]
    pub method: String,
    /// Absolute, once its variables are replaced.
    #[serde(default, skip_serializing_if = "is_default")]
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
    /// The time for this request, in place of the config's.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout_ms: Option<Templated<u64>>,
    /// A pause before it is sent.
    #[serde(skip_serializing_if = "is_default")]
    pub delay_ms: Option<Templated<u64>>,
    /// Reads the reply as events, as they arrive.
    #[serde(default, deserialize_with = "flow::present", skip_serializing_if = "is_default")]
    pub stream: Option<Box<Stream>>,
    /// Opens a WebSocket, and holds this conversation.
    #[serde(default, deserialize_with = "flow::messages", skip_serializing_if = "is_default")]
    pub websocket: Option<Vec<Message>>,
    /// Sends again when there is no reply, or one of some statuses.
    #[serde(skip_serializing_if = "is_default")]
    pub retry: Option<Box<Retry>>,
    /// Sends again until the assertions hold.
    #[serde(skip_serializing_if = "is_default")]
    pub poll: Option<Box<Poll>>,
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
    /// Variables to set after the reply, each by an expression, in this order.
    #[serde(default, deserialize_with = "yaml::unique_json", skip_serializing_if = "is_default")]
    pub set: IndexMap<String, Value>,
    /// A file, relative to this one, to write the reply's body to.
    #[serde(skip_serializing_if = "is_default")]
    pub save_body: Option<String>,
    /// Compares the reply with a stored one: `true`, or rules for noise.
    #[serde(skip_serializing_if = "is_default")]
    pub snapshot: Option<Snapshotting>,
}

/// A file that runs within another, with its defaults handed to each request.
#[derive(Debug, PartialEq)]
pub struct Used {
    pub(crate) path: std::path::PathBuf,
    pub(crate) variables: IndexMap<String, Value>,
    pub(crate) requests: Vec<Request>,
    pub(crate) teardown: Vec<Request>,
    /// The names of the variables that it uses, defines or captures.
    pub(crate) mentioned: Vec<String>,
}

impl Used {
    pub(crate) fn steps(&self) -> impl Iterator<Item = &Request> {
        self.requests.iter().chain(&self.teardown)
    }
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

fn number<T>(written: Option<&mut Templated<T>>, visit: &mut dyn FnMut(Slot)) {
    if let Some(Templated::Template(value)) = written {
        visit(Slot::Number(value));
    }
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
        self.name.clone().or_else(|| self.uses.clone()).unwrap_or_else(|| format!("{} {}", self.method, self.url))
    }

    /// Whether the generator wrote it.
    pub(crate) fn is_generated(&self) -> bool {
        self.contract.as_deref().is_some_and(Contract::is_generated)
    }

    /// Calls `visit` on each text and value in which variables are replaced, but for those of `auth` and `websocket`.
    pub(crate) fn each_template(&mut self, visit: &mut dyn FnMut(Slot)) {
        let mut text = |text: &mut String| visit(Slot::Text(text));
        text(&mut self.url);
        [&mut self.body, &mut self.body_file, &mut self.body_base64, &mut self.save_body]
            .into_iter()
            .flatten()
            .for_each(&mut text);
        for pairs in [&mut self.headers, &mut self.query, &mut self.form] {
            pairs.texts().for_each(&mut text);
        }
        for part in &mut self.multipart {
            text(&mut part.name);
            [&mut part.value, &mut part.path, &mut part.filename].into_iter().flatten().for_each(&mut text);
        }
        for capture in self.capture.values_mut() {
            capture.texts().into_iter().for_each(&mut text);
        }
        if let Some(json) = &mut self.json {
            visit(Slot::Json(json));
        }
        number(self.timeout_ms.as_mut(), visit);
        number(self.delay_ms.as_mut(), visit);
        if let Some(poll) = &mut self.poll {
            number(Some(&mut poll.timeout_ms), visit);
            number(poll.interval_ms.as_mut(), visit);
        }
        if let Some(retry) = &mut self.retry {
            number(Some(&mut retry.count), visit);
            number(retry.delay_ms.as_mut(), visit);
            number(retry.on_status.as_mut(), visit);
        }
        if let Some(stream) = &mut self.stream {
            number(stream.count.as_mut(), visit);
            number(stream.timeout_ms.as_mut(), visit);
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
        let mut visit = |slot: Slot| match slot {
            Slot::Text(text) => change(text),
            Slot::Json(value) | Slot::Number(value) => crate::text::json::each_leaf(value, &mut |leaf| {
                if let Value::String(text) = leaf {
                    change(text);
                }
            }),
        };
        self.each_template(&mut visit);
        for message in self.websocket.iter_mut().flatten() {
            message.each_template(&mut visit);
        }
        let literals = self.for_each.values_mut().chain(self.set.values_mut()).filter(|value| !value.is_string());
        let rounds = self.max_rounds.as_mut().and_then(Templated::template);
        self.with.values_mut().chain(literals).chain(rounds).map(Slot::Json).for_each(visit);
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

    pub(crate) fn receives(&self) -> impl Iterator<Item = &Receive> {
        self.websocket.iter().flatten().filter_map(|message| message.receive.as_ref())
    }

    /// Its expressions, but for those within `{{ }}`.
    pub(crate) fn expressions(&self) -> impl Iterator<Item = &str> {
        let conditions = [
            self.when.as_ref(),
            self.repeat_while.as_ref(),
            self.poll.as_ref().and_then(|poll| poll.give_up_when.as_ref()),
            self.stream.as_ref().and_then(|stream| stream.until.as_ref()),
        ];
        let blocks = self.assertions.iter().chain(self.receives().flat_map(|receive| &receive.assertions));
        let texts = conditions.into_iter().flatten().chain(self.receives().flat_map(|receive| &receive.until));
        let values = self
            .for_each
            .values()
            .chain(self.set.values())
            .chain(self.receives().flat_map(|receive| receive.set.values()));
        texts
            .chain(blocks.flat_map(|block| block.expressions()))
            .map(String::as_str)
            .chain(values.filter_map(Value::as_str))
    }

    /// The file that it uses, and those that that one uses.
    pub(crate) fn used_files(&self) -> Vec<&Used> {
        let Some(used) = self.used.as_deref() else { return vec![] };
        std::iter::once(used).chain(used.steps().flat_map(Self::used_files)).collect()
    }

    fn scripts(&self) -> impl Iterator<Item = &str> {
        self.pre_request.iter().chain(&self.post_request).map(String::as_str)
    }

    /// Every name that may be a variable that it uses.
    pub(crate) fn used_variables(&self) -> Vec<String> {
        let mut names = Vec::new();
        self.clone().each_text(&mut |text| names.extend(template::variables(text).map(str::to_owned)));
        let in_code = self.expressions().chain(self.scripts()).flat_map(crate::expression::source::names);

        names.extend(in_code.map(str::to_owned));
        names.extend(self.name.iter().flat_map(|text| template::variables(text)).map(str::to_owned));
        names.extend(self.used.iter().flat_map(|used| used.mentioned.clone()));
        names
    }

    pub(crate) fn set_by_scripts(&self) -> impl Iterator<Item = &str> {
        self.scripts().flat_map(crate::expression::source::assigned)
    }

    /// The variables that it captures or sets.
    pub(crate) fn assigned(&self) -> Vec<&str> {
        let of_messages = self.receives().flat_map(|receive| receive.capture.keys().chain(receive.set.keys()));
        let own = self.capture.keys().chain(self.set.keys()).chain(of_messages).map(String::as_str);
        own.chain(self.set_by_scripts())
            .chain(self.used.iter().flat_map(|used| used.steps().flat_map(Self::assigned)))
            .collect()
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
