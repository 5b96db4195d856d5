//! An operation with its parameters, bodies and replies.

use serde_json::Value;

use super::links::Link;
use crate::exchange::StatusPattern;
use crate::exchange::media::{self, Syntax};
use crate::schema::Id;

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
    /// For a stream: the schema of each event or line.
    pub item_schema: Option<Id>,
    /// For server-sent events: the schema of the JSON in each one's `data`.
    pub data_schema: Option<Id>,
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
