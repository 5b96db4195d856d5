//! What went over the wire: a [`Prepared`] request, its [`Response`], and the [`Exchange`] that holds both.

mod address;
mod curl;
pub(crate) mod events;
mod excerpt;
pub mod har;
mod headers;
mod mask;
pub mod media;
pub(crate) mod multipart;
pub(crate) mod named;
mod redact;
mod secrets;
mod spellings;
mod status;

use std::borrow::Cow;
use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use encoding_rs::Encoding;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use address::{last_segment, split_url};
pub use headers::{Header, Headers};
pub use mask::MASK;
pub(crate) use mask::{is_short, labelled_mask};
pub use redact::Redactor;
pub use secrets::Secret;
pub(crate) use secrets::{GrowingRedactor, Secrets};
pub use status::StatusPattern;

/// A request ready to send: nothing in it is a template any more.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Prepared {
    /// The method, in upper case.
    pub method: String,
    /// The absolute URL, without a fragment.
    pub url: String,
    /// Every header but `Host` and `Content-Length`.
    pub headers: Headers,
    /// The bytes of the body.
    pub body: Option<Vec<u8>>,
}

/// Whether HTTP defines a method as one that changes nothing.
pub(crate) fn is_safe_method(method: &str) -> bool {
    matches!(method, "GET" | "HEAD" | "OPTIONS" | "TRACE" | "QUERY")
}

/// Whether a method changes or removes a thing that is already there.
pub(crate) fn alters(method: &str) -> bool {
    matches!(method, "PUT" | "PATCH" | "DELETE")
}

impl Prepared {
    /// The origin, path and query of the URL, as they are written.
    pub(crate) fn url_parts(&self) -> (&str, &str, &str) {
        let (origin, path, query) = split_url(&self.url);
        (origin, if path.is_empty() { "/" } else { path }, query)
    }

    /// The body, or nothing, as bytes.
    pub fn bytes(&self) -> &[u8] {
        self.body.as_deref().unwrap_or_default()
    }
}

/// A redirect that was followed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Redirect {
    /// Its status.
    pub status: u16,
    /// The absolute URL it led to.
    pub location: String,
    /// Its headers.
    #[serde(skip)]
    pub(crate) headers: Headers,
    /// The request that followed it.
    #[serde(skip)]
    pub(crate) next: Prepared,
}

/// How many microseconds each stage of a request took. A kept connection needs only the last.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timings {
    /// Finding the host's address.
    pub lookup: Option<u32>,
    /// Connecting to it.
    pub connection: Option<u32>,
    /// The TLS handshake.
    pub tls: Option<u32>,
    /// From then until the reply began.
    pub first_byte: Option<u32>,
}

/// A reply.
#[derive(Debug, Clone, Default)]
pub struct Response {
    /// The status code.
    pub status: u16,
    /// The headers, with names in lower case.
    pub headers: Headers,
    /// The time from sending to the end of the body, redirects included.
    pub elapsed: Duration,
    /// The redirects that led here.
    pub redirects: Vec<Redirect>,
    /// For the last request, if there were redirects.
    pub timings: Timings,
    /// The body is the list of a stream's events or a WebSocket's messages.
    pub(crate) is_event_list: bool,
    /// Why only a part of the body was kept, if so.
    pub cut_short: Option<String>,
    body: Vec<u8>,
    /// The body is UTF-8 by now, whatever its header says.
    is_decoded: bool,
    json: OnceLock<Result<Value, String>>,
    /// Only where `json` rounds an integer.
    exact_json: OnceLock<Option<Box<Value>>>,
}

impl Response {
    /// A reply with this status, headers and decompressed body.
    pub fn new(status: u16, headers: Headers, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers, body: body.into(), ..Self::default() }
    }

    /// Marks the body as UTF-8, whatever character set its header names.
    pub(crate) fn decoded(self) -> Self {
        Self { is_decoded: true, ..self }
    }

    /// Puts what a stream or a conversation gave in the body's place.
    pub(crate) fn set_events(&mut self, events: Vec<Value>) {
        self.body = crate::text::json::written(&Value::Array(events)).into();
        (self.is_decoded, self.is_event_list) = (true, true);
        self.forget_parsed();
    }

    /// The body's bytes.
    pub fn body(&self) -> &[u8] {
        &self.body
    }

    /// Keeps at most `most` bytes of the body, and frees its parsed form.
    pub(crate) fn shrink(&mut self, most: usize) {
        if self.body.len() > most {
            self.body.truncate(most);
            self.body.extend(crate::text::ELLIPSIS.to_string().bytes().filter(|_| most > 0));
            self.body.shrink_to_fit();
        }
        self.forget_parsed();
    }

    pub(crate) fn forget_parsed(&mut self) {
        (self.json, self.exact_json) = Default::default();
    }

    /// The body as text, without a byte-order mark. Bad bytes become U+FFFD.
    pub fn text(&self) -> Cow<'_, str> {
        self.encoding().decode_with_bom_removal(&self.body).0
    }

    /// By the byte-order mark, the `charset` or the XML declaration, in the order of RFC 7303. Else UTF-8.
    pub(crate) fn encoding(&self) -> &'static Encoding {
        let marked = Encoding::for_bom(&self.body).map(|(encoding, _)| encoding);
        let charset = self.headers.get("content-type").and_then(|value| media::parameter(value, "charset"));
        let labelled = || Encoding::for_label(charset?.as_bytes());
        let declared = marked.or_else(labelled).or_else(|| crate::text::xml::declared_encoding(&self.body));
        declared.filter(|_| !self.is_decoded).unwrap_or(encoding_rs::UTF_8)
    }

    /// Whether [`Self::text`] loses nothing of the body.
    pub(crate) fn is_text(&self) -> bool {
        self.encoding() != encoding_rs::UTF_8 || std::str::from_utf8(&self.body).is_ok()
    }

    /// The names and values of the cookies that it sets, after those of the redirects that led to it.
    pub(crate) fn set_cookies(&self) -> impl Iterator<Item = (&str, &str)> {
        self.redirects.iter().map(|redirect| &redirect.headers).chain([&self.headers]).flat_map(Headers::set_cookies)
    }

    /// The body as JSON, parsed once whatever its content type.
    pub fn json(&self) -> Result<&Value, &str> {
        self.json
            .get_or_init(|| crate::text::json::parse(&self.text()).map_err(|error| error.to_string()))
            .as_ref()
            .map_err(String::as_str)
    }

    /// The body as JSON with every digit of its long integers, if it has any.
    pub(crate) fn exact_json(&self) -> Option<&Value> {
        let parse = || match crate::text::long::wrapped(&self.text()) {
            Cow::Owned(text) => crate::text::json::parse(&text).ok().map(Box::new),
            Cow::Borrowed(_) => None,
        };
        self.exact_json.get_or_init(parse).as_deref()
    }

    /// The standard phrase for the status, or nothing.
    pub fn status_text(&self) -> &'static str {
        http::StatusCode::from_u16(self.status).ok().and_then(|status| status.canonical_reason()).unwrap_or_default()
    }

    /// Whether the status is 2xx.
    pub fn is_success(&self) -> bool {
        self.status / 100 == 2
    }
}

/// Why there is no reply.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NoReply {
    /// How far the request came.
    pub stage: Stage,
    /// The cause, in words.
    pub reason: String,
}

/// How far an unanswered request came.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// HTTP cannot carry it, so it never left.
    Unsendable,
    /// No connection could be made.
    Unreachable,
    /// It was sent on an open connection, and no reply began in time.
    TimedOut,
    /// The connection broke, or what came back was not a reply.
    Broken,
}

/// What the sender of a request expected.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Intent {
    /// Nothing is known, as with a hand-written or recorded request.
    #[default]
    Unknown,
    /// It keeps to the document.
    Acceptable,
    /// One thing in it, described here, was broken on purpose.
    Broken(String),
    /// It holds values that nobody sensible would send.
    Pushing,
}

/// A request and what came of it.
#[derive(Debug, Clone)]
pub struct Exchange {
    /// What was sent.
    pub request: Prepared,
    /// What came back.
    pub reply: Result<Response, NoReply>,
    /// When it was sent.
    pub sent_at: SystemTime,
    /// How long it took.
    pub elapsed: Duration,
    /// What the sender expected.
    pub intent: Intent,
    /// The generator chose its values.
    pub(crate) is_generated: bool,
}

impl Exchange {
    /// An exchange that was not timed.
    pub fn new(request: Prepared, reply: Result<Response, NoReply>) -> Self {
        Self {
            request,
            reply,
            sent_at: SystemTime::UNIX_EPOCH,
            elapsed: Duration::ZERO,
            intent: Intent::Unknown,
            is_generated: false,
        }
    }

    /// The reply, if there was one.
    pub fn response(&self) -> Option<&Response> {
        self.reply.as_ref().ok()
    }

    /// The reply's status, if there was one.
    pub fn status(&self) -> Option<u16> {
        self.response().map(|response| response.status)
    }

    /// The reply, if it was 2xx.
    pub fn success(&self) -> Option<&Response> {
        self.response().filter(|response| response.is_success())
    }
}
