//! Kinds of fault, and what a check says.

use serde::{Deserialize, Serialize};

use super::subject::Subject;

/// Whether a fault fails a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The API fails at its job.
    Error,
    /// The API and its document, or HTTP, disagree.
    Warning,
}

/// What a server did with invalid data that it accepted.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Acceptance {
    /// A write took it, and the reply shows it.
    Stored,
    /// A write took it, or did without a required value.
    NoCheck,
    /// It was read as something that the document allows.
    Coerced,
    /// A read paid it no attention.
    Ignored,
}

impl Acceptance {
    /// Whether nothing that the document forbids can have been stored.
    pub fn is_harmless(self) -> bool {
        matches!(self, Self::Coerced | Self::Ignored)
    }

    /// In words.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Stored => "the server stored the value",
            Self::NoCheck => "the server has no check",
            Self::Coerced => "the server coerced the value",
            Self::Ignored => "a read ignored the value",
        }
    }
}

/// What a check looks at.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scope {
    /// Any exchange with a documented operation.
    Reply,
    /// A step of a series, with the steps before it. Only a replay makes such a fault certain.
    Series,
    /// A request with a method that the document lacks for its path.
    Undocumented,
}

/// One kind of fault, with its check.
#[derive(Debug)]
pub struct Kind {
    /// Its number in the Web Fuzzing Commons catalogue 0.9.0, or from 900 up in RESTest's range.
    pub code: u16,
    /// Its key in the catalogue.
    pub id: &'static str,
    /// The catalogue's name for it.
    pub descriptive_name: &'static str,
    /// The catalogue's label for a test of it.
    pub test_case_label: &'static str,
    /// What the screen calls it.
    pub title: &'static str,
    /// Its key under `checks.` in the settings.
    pub switch: &'static str,
    /// Whether it fails a run. One fault of it may be milder.
    pub severity: Severity,
    /// Whether it is checked without `checks.all`.
    pub on_by_default: bool,
    /// What to look at.
    pub advice: &'static str,
    /// What its check goes by.
    pub(crate) evidence: Evidence,
    pub(crate) scope: Scope,
    pub(crate) check: fn(&Subject) -> Option<Finding>,
}

/// What a check has to say. Saying nothing means that it found nothing wrong.
pub(crate) enum Finding {
    Fault {
        cause: String,
        summary: String,
        details: Vec<String>,
        acceptance: Option<Acceptance>,
    },
    /// It could not judge, for one of the [`REASONS`].
    Unjudged(&'static str),
}

impl Finding {
    /// `cause` is what makes two faults on one operation the same problem. It holds no value that varies.
    pub fn fault(cause: impl ToString, summary: impl Into<String>) -> Self {
        Self::Fault { cause: cause.to_string(), summary: summary.into(), details: vec![], acceptance: None }
    }

    /// A fault that has only one cause.
    pub fn when(wrong: bool, summary: &str) -> Option<Self> {
        wrong.then(|| Self::fault("", summary))
    }
}

/// Each reason for not judging, with its explanation.
pub const REASONS: [(&str, &str); 15] = [
    ("noShapeDeclared", "the document gives no schema for the reply"),
    ("shapeUnusable", "the schema cannot be reached or checked"),
    ("notJson", "the reply is not JSON"),
    ("cutShort", "the body was too large, or did not arrive whole"),
    ("notUtf8", "the reply is not in UTF-8"),
    ("noReplyDeclared", "the document declares no reply for the operation"),
    ("readInPart", "one of the operation's replies could not be read from the document"),
    ("noContentTypeDeclared", "the document declares no content type for the status"),
    ("inconclusive", "the refusal was about credentials or rate, not about the data"),
    ("noLongerInvalid", "as it was sent, the request breaks nothing in the document"),
    ("noOperation", "the request matches no operation of the document"),
    ("redirected", "the reply is that of another URL, after a redirect, and only a crash counts there"),
    ("prerequisiteRefused", "the API refused to create what the case needs"),
    ("gateway", "a gateway answered in the API's place, and did not do so again when the request was replayed"),
    ("notConfirmed", "a fault was suspected in a series, and did not come back when it was replayed alone"),
];

/// A reply that is wrong.
#[derive(Debug, Clone)]
pub(crate) struct Fault {
    pub kind: &'static Kind,
    pub severity: Severity,
    pub acceptance: Option<Acceptance>,
    pub cause: String,
    pub summary: String,
    pub details: Vec<String>,
}

/// What all the checks made of one exchange.
#[derive(Debug, Default)]
pub(crate) struct Judgement {
    pub faults: Vec<Fault>,
    /// The code of each check that could not judge, with its reason.
    pub unjudged: Vec<(u16, &'static str)>,
}

/// What shows a kind of fault.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Evidence {
    /// A 500.
    Crash,
    /// A 502, 503 or 504, which a proxy also gives to the request after a crash.
    GatewayError,
    /// A 501 for an operation that the document has.
    NotImplemented,
    /// A 2xx for a request that breaks the document.
    AcceptedInvalid,
    /// No reply in time, which would take as long to show again.
    Timeout,
    /// Anything else in the exchanges alone.
    Exchange,
    /// A body that differs from its schema.
    DocumentedBody,
    /// A Content-Type that the document lacks.
    DocumentedType,
    /// Anything else that takes the document to see.
    Document,
}

impl Kind {
    /// Whether its check goes by the exchanges alone.
    pub(crate) fn needs_no_document(&self) -> bool {
        matches!(self.evidence, Evidence::Crash | Evidence::GatewayError | Evidence::Timeout | Evidence::Exchange)
    }

    /// Whether the server failed, perhaps over what an earlier write left.
    pub(crate) fn is_server_failure(&self) -> bool {
        matches!(self.evidence, Evidence::Crash | Evidence::GatewayError)
    }

    /// Whether one request shows it quickly, so that smaller ones can be tried.
    pub(crate) fn can_be_reduced(&self) -> bool {
        self.scope == Scope::Reply && self.evidence != Evidence::Timeout
    }

    /// Whether it is about stored state, which a store that is only eventually consistent may yet put right.
    pub(crate) fn is_about_state(&self) -> bool {
        const FIRST_BEYOND_HTTP: u16 = 200;
        self.scope == Scope::Series && self.code < FIRST_BEYOND_HTTP
    }
}
