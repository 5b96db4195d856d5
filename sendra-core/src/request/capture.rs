//! Values kept from a reply for later requests.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::Value;

use crate::assertions::{evaluate_xpath, path, pattern, select, select_one};
use crate::exchange::Response;
use crate::text::json::{is_scalar, type_name};
use crate::text::yaml::{Json, is_default};

/// Where a variable's value comes from.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum Capture {
    /// A JSONPath that selects one value.
    Path(String),
    /// Another part of the reply.
    From(CaptureFrom),
}

/// One of `all`, `xpath`, `header`, `cookie` and `status`; or `regex`, alone for the body or beside `header`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CaptureFrom {
    /// A JSONPath, all of whose matches are kept as a list.
    #[serde(skip_serializing_if = "is_default")]
    pub all: Option<String>,
    /// An XPath 1.0 expression.
    #[serde(skip_serializing_if = "is_default")]
    pub xpath: Option<String>,
    /// A header that occurs once.
    #[serde(skip_serializing_if = "is_default")]
    pub header: Option<String>,
    /// A cookie that the reply sets.
    #[serde(skip_serializing_if = "is_default")]
    pub cookie: Option<String>,
    /// The status code.
    #[serde(skip_serializing_if = "is_default")]
    pub status: bool,
    /// The first group of the first match, or the whole match if there is no group.
    #[serde(skip_serializing_if = "is_default")]
    pub regex: Option<String>,
}

impl<'de> Deserialize<'de> for Capture {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let from = match Json::deserialize(deserializer)?.0 {
            Value::String(path) => return Ok(Self::Path(path)),
            other => CaptureFrom::deserialize(other).map_err(de::Error::custom)?,
        };
        match [
            from.header.is_some() || from.regex.is_some(),
            from.cookie.is_some(),
            from.status,
            from.all.is_some(),
            from.xpath.is_some(),
        ]
        .iter()
        .filter(|given| **given)
        .count()
        {
            1 => Ok(Self::From(from)),
            _ => Err(de::Error::custom(
                "a capture is a JSONPath, or one of `all`, `xpath`, `header`, `cookie`, `regex` and `status: true`",
            )),
        }
    }
}

impl Capture {
    /// The texts in which variables are replaced.
    pub(crate) fn texts(&mut self) -> Vec<&mut String> {
        match self {
            Self::Path(path) => vec![path],
            Self::From(CaptureFrom { all, xpath, header, cookie, regex, .. }) => {
                [all, xpath, header, cookie, regex].into_iter().flatten().collect()
            }
        }
    }

    /// The source, for messages.
    pub(crate) fn source(&self) -> String {
        match self {
            Self::Path(path)
            | Self::From(CaptureFrom { all: Some(path), .. } | CaptureFrom { xpath: Some(path), .. }) => path.clone(),
            Self::From(CaptureFrom { header: Some(name), .. }) => format!("header {name}"),
            Self::From(CaptureFrom { cookie: Some(name), .. }) => format!("cookie {name}"),
            Self::From(CaptureFrom { regex: Some(source), .. }) => format!("regex {source}"),
            Self::From(_) => "status".into(),
        }
    }

    /// All that a JSONPath selects, whether or not it can be captured.
    pub(crate) fn selected<'a>(&self, response: &'a Response) -> Vec<&'a Value> {
        let (Self::Path(source), Ok(body)) = (self, response.json()) else { return vec![] };
        path(source).map(|path| path.query(body).all()).unwrap_or_default()
    }

    /// As [`Self::take`], for a path that was guessed from a document which may not tell of an envelope.
    pub(crate) fn take_or_unwrap(&self, response: &Response) -> Result<Value, String> {
        let scalar = |value: Value| {
            if is_scalar(&value) {
                Ok(value)
            } else {
                Err(format!("the path selects {}, not a string, number or boolean", type_name(&value)))
            }
        };
        self.take(response).and_then(scalar).or_else(|failure| {
            let member = if let Self::Path(path) = self { path.rsplit('.').next() } else { None };
            let is_own = matches!(self, Self::Path(path) if path.matches('.').count() == 1);
            let inside = response.json().ok().and_then(crate::resources::unwrap).zip(member.filter(|_| is_own));
            inside
                .and_then(|(members, name)| members.get(name))
                .filter(|value| is_scalar(value))
                .cloned()
                .ok_or(failure)
        })
    }

    pub(crate) fn take(&self, response: &Response) -> Result<Value, String> {
        let from = match self {
            Self::Path(source) => return select_one(response, &*path(source)?).cloned(),
            Self::From(CaptureFrom { all: Some(source), .. }) => {
                return Ok(select(response, &*path(source)?)?.into_iter().cloned().collect());
            }
            Self::From(CaptureFrom { xpath: Some(source), .. }) => {
                return evaluate_xpath(&response.text(), source, false);
            }
            Self::From(from) => from,
        };
        let text = match (&from.header, &from.cookie) {
            _ if from.status => return Ok(response.status.into()),
            (Some(name), _) => match response.headers.all(name).collect::<Vec<_>>()[..] {
                [one] => one.into(),
                ref lines => return Err(format!("the header occurs {} times, and must occur once", lines.len())),
            },
            (_, Some(name)) => response
                .set_cookies()
                .filter(|(found, _)| found == name)
                .last()
                .ok_or("the reply sets no such cookie")?
                .1
                .into(),
            _ => response.text(),
        };
        let Some(source) = &from.regex else { return Ok(text.into()) };
        let groups = pattern(source)?.captures(&text).ok_or("the pattern does not match")?;
        Ok(groups
            .get(usize::from(groups.len() > 1))
            .ok_or("the pattern's first group took no part in the match")?
            .as_str()
            .into())
    }
}
