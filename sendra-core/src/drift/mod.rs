//! Rates the difference between two replies. [`compare`] is the one classifier, and is pure.

mod assertions;
mod body;
mod headers;
mod masked;
mod noise;
mod pairing;
mod snapshot;
mod steady;
mod twins;
mod usual;
mod volatile;

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::exchange::Response;
use crate::exchange::media::{self, Syntax};
use crate::openapi::{Document, Operation};
use crate::schema::{Id, Schemas};
use crate::text::yaml::is_default;
pub(crate) use assertions::rate_assertion;
pub(crate) use masked::{Concealer, align, fits_masked, masked_places};
pub use noise::{Noise, Snapshotting};
pub(crate) use snapshot::portable;
pub use snapshot::{Snapshot, Snapshots};

/// How likely a change is to break a client.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Risk {
    /// Backward compatible: something was only added.
    Low,
    /// It may affect clients, and breaks no contract.
    Medium,
    /// A likely breaking change.
    High,
}

/// What changed. The variants stand in the order in which they are listed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Category {
    /// The status code.
    StatusCodeChanged,
    /// A header.
    HeaderChanged,
    /// A field of the body was removed or changed its type.
    SchemaBroken,
    /// Fields were added to the body.
    SchemaAdded,
    /// Only values in the body changed.
    SchemaUnchanged,
}

/// The risk of a failure, with its categories: status, header, and at most one for the body.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FailureInfo {
    /// The highest risk among the changes.
    pub risk: Risk,
    /// What changed.
    pub category: Vec<Category>,
    /// Where, for a comparison of two replies.
    #[serde(default, skip_serializing_if = "is_default")]
    pub assessment: Assessment,
}

/// The places that changed, each list cut at 100.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Assessment {
    /// JSONPaths of new fields.
    pub added_fields: Vec<String>,
    /// JSONPaths of fields that are gone.
    pub removed_fields: Vec<String>,
    /// JSONPaths of values of another type.
    pub type_changes: Vec<String>,
    /// JSONPaths of other changed values.
    pub value_changes: Vec<String>,
    /// What the lists do not say, in words. No reason holds a value from a body or header.
    pub reasons: Vec<String>,
}

impl Assessment {
    /// All its paths and reasons, in which a member's name may be a secret.
    pub(crate) fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let Self { added_fields, removed_fields, type_changes, value_changes, reasons } = self;
        [added_fields, removed_fields, type_changes, value_changes, reasons].into_iter().flatten()
    }
}

/// Gathers changes into one rating.
#[derive(Debug, Default)]
pub(crate) struct Rating {
    risk: Option<Risk>,
    categories: std::collections::BTreeSet<Category>,
    assessment: Assessment,
}

impl Rating {
    pub fn add(&mut self, risk: Risk, category: Category) {
        self.risk = self.risk.max(Some(risk));
        self.categories.insert(category);
    }

    pub fn absorb(&mut self, other: FailureInfo) {
        other.category.iter().for_each(|category| self.add(other.risk, *category));
        self.assessment = other.assessment;
    }

    fn because(&mut self, risk: Risk, category: Category, reason: impl FnOnce() -> String) {
        self.add(risk, category);
        note(&mut self.assessment.reasons, reason);
    }

    pub fn finish(self) -> Option<FailureInfo> {
        let of_body = self.categories.range(Category::SchemaBroken..).take(1);
        Some(FailureInfo {
            risk: self.risk?,
            category: self.categories.range(..Category::SchemaBroken).chain(of_body).copied().collect(),
            assessment: self.assessment,
        })
    }
}

fn note(list: &mut Vec<String>, entry: impl FnOnce() -> String) {
    const MOST_LISTED: usize = 100;
    list.extend((list.len() < MOST_LISTED).then(entry));
}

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
        Self { status: response.status, headers: headers::telling(&response.headers), body }
    }

    fn content_type(&self) -> &str {
        self.headers.get("content-type").map_or("", String::as_str)
    }

    /// A body of JSON or XML.
    fn tree(&self) -> Option<Cow<'_, Value>> {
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

/// What a comparison found.
#[derive(Debug, Default)]
pub struct Comparison {
    /// Nothing, if the replies do not differ.
    pub change: Option<FailureInfo>,
    /// The noise rules that matched something in either reply.
    pub rules_used: Vec<String>,
}

/// A schema, where the document gives one.
pub(crate) type Guide<'a> = Option<(&'a Schemas, Id)>;

pub(crate) fn guide<'a>(
    described: Option<(&'a Document, &'a Operation)>,
    status: u16,
    content_type: &str,
) -> Guide<'a> {
    let (document, operation) = described?;
    Some((&document.schemas, operation.json_reply_schema(status, content_type)?))
}

/// Two replies as a unified diff, in which values that are noise do not differ.
pub fn diff(old: &Reply, new: &Reply, noise: &Noise) -> String {
    let [old, new] = [old, new].map(|reply| noise.blanked(reply).lines());
    crate::text::diff(&old, &new)
}

/// Compares two replies. The operation, if given, says which fields are optional, nullable or bound to a list.
pub fn compare(old: &Reply, new: &Reply, noise: &Noise, described: Option<(&Document, &Operation)>) -> Comparison {
    let (mut rating, mut rules_used) = (Rating::default(), Vec::new());
    if old.status != new.status {
        let recovery = if old.status >= 500 && new.status < 400 { ", which is a recovery" } else { "" };
        rating.because(Risk::High, Category::StatusCodeChanged, || {
            format!("the status went from {} to {}{recovery}", old.status, new.status)
        });
    }
    headers::compare(old, new, noise, &mut rating, &mut rules_used);
    let mut trees = |old: &Value, new: &Value, guide, rating: &mut Rating| {
        body::compare(old, new, &noise.marks([old, new], &mut rules_used), guide, rating)
    };

    match (&old.body, &new.body) {
        (Body::Json(before), Body::Json(after)) => {
            trees(before, after, guide(described, new.status, new.content_type()), &mut rating)
        }
        (Body::Text(before), Body::Text(after)) if before.is_empty() == after.is_empty() => {
            match (old.tree(), new.tree()) {
                (Some(before), Some(after)) => trees(&before, &after, None, &mut rating),
                (Some(_), None) => {
                    rating.because(Risk::High, Category::SchemaBroken, || "the body is no longer XML".into())
                }
                _ => trees(&before.concat().into(), &after.concat().into(), None, &mut rating),
            }
        }
        (Body::Sha256(before), Body::Sha256(after)) => {
            trees(&before.as_str().into(), &after.as_str().into(), None, &mut rating)
        }
        (Body::Text(before), _) if before.is_empty() => {
            rating.because(Risk::Low, Category::SchemaAdded, || "a body was added".into())
        }
        (_, Body::Text(after)) if after.is_empty() => {
            rating.because(Risk::High, Category::SchemaBroken, || "the body is gone".into())
        }
        _ => rating.because(Risk::High, Category::SchemaBroken, || "the body is of another kind".into()),
    }
    Comparison { change: rating.finish(), rules_used }
}
