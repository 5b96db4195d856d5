//! Swagger 2.0 and OpenAPI 3.0 to 3.2 as one model. A flaw costs one operation, or less, and is listed.

mod decode;
mod encode;
mod families;
mod impact;
mod links;
mod load;
mod read;
mod routes;
mod xml;

use std::borrow::Cow;
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use crate::exchange::StatusPattern;
use crate::exchange::media::{self, Syntax};
use crate::schema::{Id, Pattern, Schemas};
pub(crate) use decode::{Inputs, Received};
pub(crate) use encode::{Encoded, RAW, literal_path};
pub(crate) use families::{Family, Slot};
pub(crate) use impact::Impact;
pub(crate) use links::{Link, LinkSource};
pub use load::Fetch;
pub(crate) use routes::{Piece, pieces};

/// An API's description.
#[derive(Debug)]
pub struct Document {
    /// `info.title`.
    pub title: String,
    /// The path of the first server, without a final slash.
    pub base_path: String,
    /// The origin that served the document, if one did.
    pub origin: Option<String>,
    /// Every operation that could be read, in the document's order.
    pub operations: Vec<Operation>,
    /// What is wrong with the document.
    pub issues: Vec<Issue>,
    pub(crate) schemas: Schemas,
    pub(crate) schemes: Vec<Scheme>,
    patterns: Vec<Arc<Pattern>>,
    routes: routes::Routes,
    resources: Vec<families::Resource>,
    conducts: std::sync::OnceLock<impact::Conducts>,
    /// The base paths of the operations that have their own.
    other_base_paths: Vec<String>,
    files: Vec<(url::Url, Value)>,
}

/// A flaw in a document.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Issue {
    /// A JSON Pointer to it.
    pub location: String,
    /// What is wrong.
    pub message: String,
    /// The operation that it concerns.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<String>,
    /// What it costs.
    pub effect: Effect,
}

/// What a flaw costs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Effect {
    /// The operation is not tested.
    OperationSkipped,
    /// Part of the operation is not judged.
    Degraded,
    /// The operation goes by its method and path.
    Renamed,
    /// It concerns no one operation.
    Document,
}

/// One method on one path.
#[derive(Debug)]
pub struct Operation {
    /// Its place in [`Document::operations`].
    pub index: usize,
    /// Its `operationId`, or else `METHOD /path`.
    pub name: String,
    /// The method, in upper case.
    pub method: String,
    /// The path template.
    pub path: String,
    /// The document's summary.
    pub summary: String,
    /// Those in the path come first, in the path's order.
    pub(crate) parameters: Vec<Parameter>,
    /// The media types of the body, the easiest to write first.
    pub(crate) bodies: Vec<Media>,
    pub(crate) body_required: bool,
    /// OpenAPI 3.0 says that this method's body is ignored. It is sent all the same, and never called invalid.
    pub(crate) body_is_ignored: bool,
    /// The path of its own `servers`, where that is not the document's.
    pub(crate) base_path: Option<String>,
    pub(crate) replies: Vec<Reply>,
    /// Some reply that the document declares could not be read.
    pub(crate) read_in_part: bool,
    /// Alternatives, each the names of the schemes it needs. Nothing if the document does not say.
    pub(crate) security: Option<Vec<Vec<String>>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Location {
    Path,
    Query,
    Header,
    Cookie,
    /// OpenAPI 3.2: the whole query is one value.
    QueryString,
}

impl Location {
    pub fn name(self) -> &'static str {
        match self {
            Self::Path => "path",
            Self::Query | Self::QueryString => "query",
            Self::Header => "header",
            Self::Cookie => "cookie",
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    /// `simple`, `form` and the delimited styles, by the character between items.
    Delimited(char),
    Label,
    Matrix,
    DeepObject,
    /// The value as JSON text.
    Json,
}

/// A parameter, a field of a form, or a header of a reply.
#[derive(Debug, Clone)]
pub(crate) struct Parameter {
    pub name: String,
    pub location: Location,
    pub required: bool,
    pub schema: Id,
    pub style: Style,
    pub explode: bool,
    /// Swagger 2.0: the character between the items of a list within a list.
    pub inner_mark: Option<char>,
    pub allows_empty: bool,
    pub allows_reserved: bool,
    pub examples: Vec<Value>,
    pub description: String,
}

#[derive(Debug, Clone)]
pub(crate) struct Media {
    pub media_type: String,
    pub syntax: Syntax,
    pub schema: Option<Id>,
    pub examples: Vec<Value>,
    /// The fields of a form that are written in a style of their own.
    pub styled: Vec<Parameter>,
    /// The content types of multipart fields.
    pub part_types: Vec<(String, String)>,
}

#[derive(Debug)]
pub(crate) struct Reply {
    /// As the document writes it.
    pub key: String,
    /// Nothing for `default`.
    pub status: Option<StatusPattern>,
    pub content: Vec<Media>,
    pub headers: Vec<Parameter>,
    pub links: Vec<Link>,
}

/// A security scheme.
#[derive(Debug)]
pub(crate) struct Scheme {
    pub name: String,
    /// Where an `apiKey` goes. Other kinds use `Authorization`.
    pub key: Option<(Location, String)>,
    /// It is a client certificate, which goes with every request.
    pub is_mutual_tls: bool,
}

impl Document {
    /// The operation of this `operationId` or `METHOD /path`.
    pub fn operation(&self, name: &str) -> Option<&Operation> {
        self.operations
            .iter()
            .find(|operation| operation.name == name)
            .or_else(|| self.operations.iter().find(|operation| operation.is_called(name)))
    }

    /// The names of all operations, for suggestions.
    pub(crate) fn operation_names(&self) -> impl Iterator<Item = &str> {
        self.operations.iter().map(|operation| operation.name.as_str())
    }

    /// The patterns that cannot be compiled, and so are not judged.
    pub fn unusable_patterns(&self) -> Vec<Issue> {
        let mut sources: Vec<_> = self
            .patterns
            .iter()
            .filter(|pattern| pattern.matches("").is_none())
            .map(|pattern| crate::text::cut(&pattern.source, 100))
            .collect();
        sources.sort();
        sources
            .iter()
            .map(|source| Issue {
                location: "#".into(),
                message: format!("the pattern `{source}` cannot be compiled, so it is not judged"),
                operation: None,
                effect: Effect::Document,
            })
            .collect()
    }

    /// The address that requests start with: `url`, or else the origin that served the document. Without a path of
    /// its own it gets the document's base path.
    pub fn base_url(&self, url: Option<&str>) -> crate::Result<String> {
        let url = url.or(self.origin.as_deref()).ok_or("there is no address to send to: give one with --url")?;
        with_base_path(url, &self.base_path)
    }

    /// The address that an operation's path follows, given that of the document.
    pub(crate) fn base_url_of<'a>(&self, operation: &Operation, base_url: &'a str) -> Cow<'a, str> {
        let Some(own) = &operation.base_path else { return base_url.into() };
        // Whatever the user put before the document's base path, such as a gateway's prefix, stays.
        match (base_url.strip_suffix(&self.base_path), own.strip_prefix(&self.base_path)) {
            (Some(start), _) => format!("{start}{own}"),
            (None, Some(rest)) => format!("{base_url}{rest}"),
            (None, None) => format!("{}{own}", crate::exchange::split_url(base_url).0),
        }
        .into()
    }

    /// Whether a request without a key, token or cookie lacks what the document demands.
    pub(crate) fn needs_credentials(&self, operation: &Operation) -> bool {
        let is_certificate =
            |name: &String| self.schemes.iter().any(|scheme| scheme.name == *name && scheme.is_mutual_tls);
        let is_open = |needs: &Vec<String>| needs.iter().all(is_certificate);
        operation
            .security
            .as_ref()
            .is_some_and(|alternatives| !alternatives.is_empty() && !alternatives.iter().any(is_open))
    }
}

/// `url` without a final slash, and with `base_path` unless it has a path of its own.
pub fn with_base_path(url: &str, base_path: &str) -> crate::Result<String> {
    let parsed = url::Url::parse(url)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or("--url must start with http:// or https://")?;
    if parsed.query().is_some()
        || parsed.fragment().is_some()
        || !parsed.username().is_empty()
        || parsed.password().is_some()
    {
        return Err("--url cannot hold a query or a password: hand credentials over with --auth or -H".into());
    }
    let path = parsed.path().trim_end_matches('/');
    Ok(format!("{}{}", parsed.origin().ascii_serialization(), if path.is_empty() { base_path } else { path }))
}

impl Operation {
    /// `METHOD /path`.
    pub fn signature(&self) -> String {
        format!("{} {}", self.method, self.path)
    }

    /// Whether a plan or a flag that says `name` means this operation.
    pub(crate) fn is_called(&self, name: &str) -> bool {
        self.name == name
            || name
                .split_once(' ')
                .is_some_and(|(method, path)| path.trim() == self.path && method.eq_ignore_ascii_case(&self.method))
    }

    pub(crate) fn is_safe(&self) -> bool {
        crate::exchange::is_safe_method(&self.method)
    }

    pub(crate) fn path_parameters(&self) -> &[Parameter] {
        &self.parameters[..self.parameters.partition_point(|parameter| parameter.location == Location::Path)]
    }

    /// The declared reply for a status: exact, then its class, then `default`.
    pub(crate) fn reply(&self, status: u16) -> Option<(usize, &Reply)> {
        let rank = |reply: &Reply| match reply.status {
            Some(pattern) => pattern.matches(status).then_some(u8::from(matches!(pattern, StatusPattern::Class(_)))),
            None => Some(2),
        };
        self.replies
            .iter()
            .enumerate()
            .filter_map(|(index, reply)| Some((rank(reply)?, index, reply)))
            .min_by_key(|(rank, ..)| *rank)
            .map(|(_, index, reply)| (index, reply))
    }

    /// Whether the document names this very status.
    pub(crate) fn names_status(&self, status: u16) -> bool {
        self.replies.iter().any(|reply| reply.status == Some(StatusPattern::Code(status)))
    }

    pub(crate) fn declares_redirect(&self, status: u16) -> bool {
        status / 100 == 3 && self.reply(status).is_some_and(|(_, reply)| reply.status.is_some())
    }

    /// The schema of a JSON reply of this status and content type.
    pub(crate) fn json_reply_schema(&self, status: u16, content_type: &str) -> Option<Id> {
        closest_media(&self.reply(status)?.1.content, content_type)
            .filter(|_| media::syntax(content_type) == Syntax::Json)?
            .1
            .schema
    }
}

/// The declared media type that covers an actual one most closely.
pub(crate) fn closest_media<'a>(declared: &'a [Media], actual: &str) -> Option<(usize, &'a Media)> {
    let fitting = declared.iter().enumerate().rev().filter_map(|(index, media)| {
        // Of `application/json; version=1` and `version=2`, the reply's own.
        let parameters = media.media_type.split(';').skip(1).filter_map(|pair| pair.split_once('='));
        let agrees = |(name, value): (&str, &str)| {
            media::parameter(actual, name.trim())
                .map_or(0, |found| if found.eq_ignore_ascii_case(value.trim().trim_matches('"')) { 1 } else { -1 })
        };
        Some(((media::fit(&media.media_type, actual)?, parameters.map(agrees).sum::<i32>()), index, media))
    });
    fitting.max_by_key(|(fit, ..)| *fit).map(|(_, index, media)| (index, media))
}
