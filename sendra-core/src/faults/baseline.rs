//! Known problems, which no longer fail a run.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

/// The content of a baseline file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    version: u64,
    problems: BTreeSet<Known>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Known {
    operation: String,
    code: u16,
    /// Without one, every problem of this code on this operation is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<String>,
}

impl Baseline {
    /// The newest version that is read, and the one that is written.
    pub const VERSION: u64 = 1;

    /// Whether a problem is known.
    pub fn knows(&self, operation: &str, code: u16, cause: &str) -> bool {
        let from = Known { operation: operation.into(), code, cause: None };
        let mut same =
            self.problems.range(&from..).take_while(|known| known.operation == operation && known.code == code);
        same.any(|known| {
            known.cause.as_ref().is_none_or(|known| known == cause || crate::drift::fits_masked(known, cause))
        })
    }

    /// Adds a problem.
    pub fn add(&mut self, operation: &str, code: u16, cause: &str) {
        self.version = Self::VERSION;
        if !self.knows(operation, code, cause) {
            self.problems.insert(Known { operation: operation.into(), code, cause: Some(cause.into()) });
        }
    }

    /// A baseline that knows nothing yet.
    pub fn empty() -> Self {
        Self { version: Self::VERSION, problems: BTreeSet::new() }
    }
}
