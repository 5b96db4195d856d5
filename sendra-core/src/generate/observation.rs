//! The type of one value that `extract_values` found, with the place where it was seen.

use std::sync::Arc;

use super::consumer::Label;
use super::draft::SourcedValue;

/// A parameter of the path where something was seen.
#[derive(Debug, Clone)]
pub(super) struct Argument {
    pub shape: String,
    pub name: String,
    pub known: SourcedValue,
}

/// A value that was seen.
#[derive(Debug, Clone)]
pub(crate) struct Observation {
    pub(super) label: Label,
    pub(super) known: SourcedValue,
    /// The parameters of the path where it was seen.
    pub(super) scope: Arc<[Argument]>,
    /// What else its resource refers to, such as its owner, by kind or name.
    pub(super) relatives: Arc<[(Label, SourcedValue)]>,
}

impl Observation {
    /// The JSONPath of the item of a list that it was seen in.
    pub(super) fn listed_item(&self) -> Option<&str> {
        let crate::request::Capture::Path(path) = self.known.capture.as_deref()? else { return None };
        path.find(']').map(|end| &path[..=end])
    }
}
