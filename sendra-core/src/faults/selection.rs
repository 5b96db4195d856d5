//! Which checks are made.

use std::collections::BTreeSet;

use super::checks::CATALOGUE;
use super::fault::{Acceptance, Fault, Finding, Judgement, Kind, Scope, Severity};
use super::subject::Subject;
use crate::exchange::Intent;

/// The kind of a code.
pub fn kind(code: u16) -> Option<&'static Kind> {
    CATALOGUE.iter().copied().find(|kind| kind.code == code)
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
    /// Whether accepted invalid data is an error even where it was coerced or ignored.
    pub strict_invalid_data: bool,
}

impl Checks {
    pub(crate) fn is_on(&self, code: u16) -> bool {
        self.on.iter().any(|kind| kind.code == code)
    }

    /// Whether a fault of this severity fails a run.
    pub fn fails(&self, severity: Severity) -> bool {
        severity == Severity::Error || self.fail_on_warnings
    }

    pub(crate) fn severity(&self, kind: &Kind, acceptance: Option<Acceptance>) -> Severity {
        let is_harmless = acceptance.is_some_and(Acceptance::is_harmless);
        if is_harmless && !self.strict_invalid_data { Severity::Warning } else { kind.severity }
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
                Some(Finding::Fault { cause, summary, details, acceptance }) => {
                    let severity = self.severity(kind, acceptance);
                    judgement.faults.push(Fault { kind, severity, acceptance, cause, summary, details });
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
