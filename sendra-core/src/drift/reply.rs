//! A reply in the form in which it is stored and compared.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::telling_headers;
use crate::exchange::Response;
use crate::exchange::media::{self, Syntax};

/// A reply as it is stored and compared.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// The status code.
    pub status: u16,
    /// The headers that say something about the API, by name in lower case.
    pub headers: BTreeMap<String, String>,
    /// The body.
    #[serde(flatten)]
    pub body: Body,
}

/// The body of a [`Reply`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Body {
    /// Parsed JSON.
    Json(Value),
    /// Text, as its lines with their endings.
    Text(Vec<String>),
    /// Other bytes, by their SHA-256.
    Sha256(String),
}

impl Reply {
    /// Leaves out the headers that vary by themselves or follow from the body.
    pub fn of(response: &Response) -> Self {
        let is_labelled_json = media::syntax(response.headers.get("content-type").unwrap_or_default()) == Syntax::Json;
        let body = match crate::text::json::parse_exact(&response.text()) {
            Ok(value) if is_labelled_json || value.is_object() || value.is_array() => Body::Json(value),
            _ if response.is_text() => Body::Text(response.text().split_inclusive('\n').map(str::to_owned).collect()),
            _ => Body::Sha256(crate::text::sha256(response.body())),
        };
        Self { status: response.status, headers: telling_headers::telling(&response.headers), body }
    }

    pub(super) fn content_type(&self) -> &str {
        self.headers.get("content-type").map_or("", String::as_str)
    }

    /// A body of JSON or XML.
    pub(super) fn tree(&self) -> Option<Cow<'_, Value>> {
        match &self.body {
            Body::Json(value) => Some(Cow::Borrowed(value)),
            Body::Text(lines) if media::syntax(self.content_type()) == Syntax::Xml => {
                crate::text::xml::to_tree(&lines.concat()).map(|root| Cow::Owned(Value::from_iter([root])))
            }
            _ => None,
        }
    }

    /// The reply as lines to diff.
    pub fn lines(&self) -> String {
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\n")).collect();
        let body = match &self.body {
            Body::Json(value) => crate::text::json::canonical(value),
            Body::Text(lines) => lines.concat(),
            Body::Sha256(hash) => format!("bytes with the SHA-256 {hash}"),
        };
        format!("{}\n{headers}\n{body}\n", self.status)
    }
}
