//! The risk of a change, and the reasons for it.

use serde::{Deserialize, Serialize};

use crate::text::yaml::is_default;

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
    pub(super) risk: Option<Risk>,
    pub(super) categories: std::collections::BTreeSet<Category>,
    pub(super) assessment: Assessment,
}

impl Rating {
    pub fn add(&mut self, risk: Risk, category: Category) {
        self.risk = self.risk.max(Some(risk));
        self.categories.insert(category);
    }

    pub fn absorb(&mut self, other: FailureInfo) {
        for category in &other.category {
            self.add(other.risk, *category);
        }
        self.assessment = other.assessment;
    }

    pub(super) fn because(&mut self, risk: Risk, category: Category, reason: impl FnOnce() -> String) {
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

pub(super) fn note(list: &mut Vec<String>, entry: impl FnOnce() -> String) {
    const MAX_LISTED: usize = 100;
    list.extend((list.len() < MAX_LISTED).then(entry));
}
