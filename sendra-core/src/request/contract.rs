//! What ties a request to an OpenAPI document.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::exchange::Intent;
use crate::text::yaml::is_default;

/// Puts a request under the fault checks, and turns off following redirects.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Contract {
    /// The document: a URL, or a path relative to this file. `--spec` replaces it.
    #[serde(skip_serializing_if = "is_default")]
    pub document: Option<String>,
    /// Its `operationId`, or `METHOD /path`. By default, the one that the URL matches.
    #[serde(skip_serializing_if = "is_default")]
    pub operation: Option<String>,
    /// What a generated request is for, unless it `breaks` something.
    #[serde(skip_serializing_if = "is_default")]
    pub meant: Option<Meant>,
    /// The one thing in it that the document forbids.
    #[serde(skip_serializing_if = "is_default")]
    pub breaks: Option<String>,
    /// The series that it is a step of. Steps are also judged against those before them.
    #[serde(skip_serializing_if = "is_default")]
    pub series: Option<String>,
    /// Whose credentials it carries: 0 for nobody's, 2 for the second `--login`. By default the first user's.
    #[serde(skip_serializing_if = "is_default")]
    pub user: Option<usize>,
    /// The code of the fault that this file was saved for. It fails on that code, even if it is a warning.
    #[serde(skip_serializing_if = "is_default")]
    pub fault: Option<u16>,
    /// For a saved fault, the base path of its operation's document, so that the file also runs without that.
    #[serde(skip_serializing_if = "is_default")]
    pub base_path: Option<String>,
    /// For a saved fault whose check needs the document, that part of it as JSON. It is used when `document` is missing.
    #[serde(skip_serializing_if = "is_default")]
    pub excerpt: Option<String>,
}

/// What a generated request is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Meant {
    /// It keeps to the document.
    ToSucceed,
    /// It creates what later requests need. If it is refused, they are skipped.
    ToPrepare,
    /// It holds values that nobody sensible would send.
    ToPush,
    /// It looks at the state of the API, or cleans up. No status is expected.
    ToObserve,
}

impl Contract {
    pub(crate) fn intent(&self) -> Intent {
        match (&self.breaks, self.meant) {
            (Some(what), _) => Intent::Broken(what.clone()),
            (_, Some(Meant::ToSucceed | Meant::ToPrepare)) => Intent::Acceptable,
            (_, Some(Meant::ToPush)) => Intent::Pushing,
            _ => Intent::Unknown,
        }
    }

    /// Whether its values were invented, not chosen by a person.
    pub(crate) fn is_generated(&self) -> bool {
        self.meant.is_some() || self.breaks.is_some()
    }
}
