//! Known causes and problems, which no longer fail a run.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::fault::{Evidence, Severity};
use crate::text::yaml::is_default;

/// The content of a baseline file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    version: u64,
    #[serde(default)]
    causes: Vec<KnownCause>,
    /// Problems that are known whatever their trigger. Version 1 had only these.
    #[serde(default, skip_serializing_if = "is_default")]
    problems: BTreeSet<LoneProblem>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct LoneProblem {
    operation: String,
    code: u16,
    /// Without one, every problem of this code on this operation is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<String>,
}

/// A cause, with all by which it is known again.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct KnownCause {
    pub title: String,
    pub code: u16,
    pub severity: Severity,
    #[serde(default, skip_serializing_if = "is_default")]
    pub signatures: BTreeSet<String>,
    /// Where the server's log said that it was raised.
    #[serde(default, skip_serializing_if = "is_default")]
    pub raised: BTreeSet<String>,
    /// By operation.
    #[serde(default)]
    pub problems: BTreeMap<String, BTreeSet<KnownProblem>>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct KnownProblem {
    #[serde(default, skip_serializing_if = "is_default")]
    pub cause: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub trigger: Option<String>,
}

fn is_same(stored: &str, real: &str) -> bool {
    stored == real || crate::drift::fits_masked(stored, real)
}

impl KnownCause {
    /// A value that was once coerced and is now stored is a new fault. A crash that once did not replay is not.
    fn covers(&self, code: u16, severity: Severity) -> bool {
        let has_degrees = super::selection::kind(code).is_some_and(|kind| kind.evidence == Evidence::AcceptedInvalid);
        self.code == code && (self.severity <= severity || !has_degrees)
    }

    /// Without a trigger on either side, the reply alone decides.
    fn has_problem(&self, operation: &str, cause: &str, trigger: Option<&str>) -> bool {
        self.problems.get(operation).into_iter().flatten().any(|known| {
            let triggers = known.trigger.as_deref().zip(trigger);
            is_same(&known.cause, cause) && triggers.is_none_or(|(known, trigger)| is_same(known, trigger))
        })
    }

    /// The log is the better witness, so signatures count only where one side has no trace.
    fn is_same_as(&self, other: &Self) -> bool {
        if self.raised.is_empty() || other.raised.is_empty() {
            !self.signatures.is_disjoint(&other.signatures)
        } else {
            !self.raised.is_disjoint(&other.raised)
        }
    }

    fn each_problem(&self) -> impl Iterator<Item = (&str, &KnownProblem)> {
        self.problems.iter().flat_map(|(operation, list)| list.iter().map(move |problem| (operation.as_str(), problem)))
    }
}

impl Baseline {
    /// The newest version that is read, and the one that is written.
    pub const VERSION: u64 = 2;

    /// Whether a fault is known, going by its reply alone.
    pub fn knows(&self, operation: &str, code: u16, severity: Severity, cause: &str) -> bool {
        let mut causes = self.causes.iter().filter(|known| known.covers(code, severity));
        self.has_lone_problem(operation, code, cause) || causes.any(|known| known.has_problem(operation, cause, None))
    }

    fn has_lone_problem(&self, operation: &str, code: u16, cause: &str) -> bool {
        let is_crash = super::selection::kind(code).is_some_and(|kind| kind.evidence == Evidence::Crash);
        // Version 1 cut a crash's message off at the first number or echo.
        let fits = |known: &str| is_same(known, cause) || (is_crash && cause.starts_with(&format!("{known} ")));
        let from = LoneProblem { operation: operation.into(), code, cause: None };
        let mut same =
            self.problems.range(&from..).take_while(|known| known.operation == operation && known.code == code);
        same.any(|known| known.cause.as_deref().is_none_or(fits))
    }

    fn position_of(&self, found: &KnownCause) -> Option<usize> {
        self.causes.iter().position(|known| {
            let has = |(operation, problem): (&str, &KnownProblem)| {
                known.has_problem(operation, &problem.cause, problem.trigger.as_deref())
            };
            known.covers(found.code, found.severity) && (known.is_same_as(found) || found.each_problem().any(has))
        })
    }

    /// Whether a cause that a campaign found is known, from any of its problems.
    pub(crate) fn knows_cause(&self, found: &KnownCause) -> bool {
        self.position_of(found).is_some()
            || found.each_problem().any(|(name, problem)| self.has_lone_problem(name, found.code, &problem.cause))
    }

    /// Adds a cause, or what is new about it. Nothing is ever taken away.
    pub(crate) fn add(&mut self, found: KnownCause) {
        self.version = Self::VERSION;
        let Some(index) = self.position_of(&found) else {
            // In a fixed order, so that a change to the file is easy to review.
            let order = |cause: &KnownCause| (cause.severity, cause.code, cause.title.clone());
            let at = self.causes.iter().position(|known| order(known) > order(&found)).unwrap_or(self.causes.len());
            self.causes.insert(at, found);
            return;
        };
        let known = &mut self.causes[index];
        known.signatures.extend(found.signatures);
        known.raised.extend(found.raised);
        for (operation, problems) in found.problems {
            known.problems.entry(operation).or_default().extend(problems);
        }
    }

    /// A baseline that knows nothing yet.
    pub fn empty() -> Self {
        Self { version: Self::VERSION, ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn crash(operation: &str, signature: &str, raised: Option<&str>) -> KnownCause {
        let problem = KnownProblem { cause: String::new(), trigger: Some(format!("{signature} in {operation}")) };
        KnownCause {
            title: signature.into(),
            code: 100,
            severity: Severity::Error,
            signatures: [signature.into()].into(),
            raised: raised.map(Into::into).into_iter().collect(),
            problems: [(operation.into(), [problem].into())].into(),
        }
    }

    #[test]
    fn a_cause_is_known_at_any_operation_and_another_trigger_is_not() {
        let mut baseline = Baseline::empty();
        baseline.add(crash("a", "NUL", Some("ValueError in db")));
        let found = [
            crash("b", "NUL", None),
            crash("b", "NaN", Some("ValueError in db")),
            crash("a", "NaN", None),
            crash("b", "NUL", Some("KeyError in view")),
        ];
        assert_eq!(found.map(|cause| baseline.knows_cause(&cause)), [true, true, false, false]);
    }

    #[test]
    fn a_value_that_was_coerced_is_new_once_it_is_stored() {
        let mut baseline = Baseline::empty();
        baseline.add(KnownCause { code: 206, severity: Severity::Warning, ..crash("a", "n type", None) });
        assert_eq!(
            [Severity::Warning, Severity::Error].map(|severity| baseline.knows("a", 206, severity, "")),
            [true, false]
        );
    }
}
