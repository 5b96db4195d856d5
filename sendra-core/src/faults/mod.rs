//! The fault checks. Each is a pure function of one exchange and, for a series, the steps before it.

mod baseline;
mod checks;
mod subject;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::exchange::Intent;
pub use baseline::Baseline;
pub use checks::CATALOGUE;
pub(crate) use subject::{Past, Subject};

/// Whether a fault fails a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The API fails at its job.
    Error,
    /// The API and its document, or HTTP, disagree.
    Warning,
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
    /// What the screen calls it. In camel case, this is its switch.
    pub title: &'static str,
    /// Whether it fails a run.
    pub severity: Severity,
    /// Whether it is checked without `checks.all`.
    pub on_by_default: bool,
    /// What to look at.
    pub advice: &'static str,
    pub(crate) scope: Scope,
    pub(crate) check: fn(&Subject) -> Option<Finding>,
}

impl Kind {
    /// Whether its check goes by the exchanges alone.
    pub(crate) fn needs_no_document(&self) -> bool {
        matches!(self.code, 100..=113 | 121 | 309 | 312)
    }

    /// Its key under `checks.` in the settings.
    pub fn switch(&self) -> String {
        let mut starts_a_word = false;
        let letter = |c: char| match std::mem::replace(&mut starts_a_word, c == ' ' || c == '-') {
            _ if starts_a_word => None,
            true => Some(c.to_ascii_uppercase()),
            false => Some(c.to_ascii_lowercase()),
        };
        self.title.chars().filter_map(letter).collect()
    }
}

/// The kind of a code.
pub fn kind(code: u16) -> Option<&'static Kind> {
    CATALOGUE.iter().copied().find(|kind| kind.code == code)
}

/// What a check has to say. Saying nothing means that it found nothing wrong.
pub(crate) enum Finding {
    Fault {
        cause: String,
        summary: String,
        details: Vec<String>,
    },
    /// It could not judge, for one of the [`REASONS`].
    Unjudged(&'static str),
}

impl Finding {
    /// `cause` is what makes two faults on one operation the same problem. It holds no value that varies.
    pub fn fault(cause: impl ToString, summary: impl Into<String>) -> Self {
        Self::Fault { cause: cause.to_string(), summary: summary.into(), details: vec![] }
    }

    /// A fault that has only one cause.
    pub fn when(wrong: bool, summary: &str) -> Option<Self> {
        wrong.then(|| Self::fault("", summary))
    }
}

/// Each reason for not judging, with its explanation.
pub const REASONS: [(&str, &str); 13] = [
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
    ("prerequisiteRefused", "the API refused to create what the case needs"),
    ("notConfirmed", "a fault was suspected in a series, and did not come back when it was replayed alone"),
];

/// A reply that is wrong.
#[derive(Debug, Clone)]
pub(crate) struct Fault {
    pub kind: &'static Kind,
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

/// Which checks are made.
#[derive(Debug, Clone)]
pub struct Checks {
    /// The kinds that are checked.
    pub on: Vec<&'static Kind>,
    /// The codes that are off for one operation, with its name.
    pub off_for: BTreeSet<(u16, String)>,
    /// Whether a warning fails a run too.
    pub fail_on_warnings: bool,
}

impl Checks {
    pub(crate) fn is_on(&self, code: u16) -> bool {
        self.on.iter().any(|kind| kind.code == code)
    }

    /// Whether a fault of this severity fails a run.
    pub fn fails(&self, severity: Severity) -> bool {
        severity == Severity::Error || self.fail_on_warnings
    }

    /// `always` is the code of a saved fault, whose check is made even if it is off by default.
    pub(crate) fn judge(&self, subject: &Subject, always: Option<u16>) -> Judgement {
        let is_documented = subject.exchange.request.method == subject.operation.method;
        let applies = |kind: &&Kind| match kind.scope {
            Scope::Reply => is_documented,
            Scope::Series => is_documented && subject.earlier.is_some(),
            Scope::Undocumented => !is_documented,
        };
        let is_off = |kind: &Kind| {
            self.off_for.iter().any(|(code, name)| *code == kind.code && subject.operation.is_called(name))
        };
        let extra = always.and_then(kind).filter(|kind| !kind.on_by_default && !self.is_on(kind.code));
        let mut judgement = Judgement::default();
        for kind in self.on.iter().copied().chain(extra).filter(applies).filter(|kind| !is_off(kind)) {
            match (kind.check)(subject) {
                Some(Finding::Fault { cause, summary, details }) => {
                    judgement.faults.push(Fault { kind, cause, summary, details })
                }
                Some(Finding::Unjudged(reason)) => judgement.unjudged.push((kind.code, reason)),
                None => {}
            }
        }
        judgement
    }
}

/// Whether a status is one that some check speaks about, so that an assertion against it follows that check.
pub(crate) fn explains_status(status: u16, intent: &Intent) -> bool {
    status / 100 == 5 || (status / 100 == 2 && matches!(intent, Intent::Broken(_)))
}
