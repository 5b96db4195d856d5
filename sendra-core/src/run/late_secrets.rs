//! A file is shown while later ones have yet to run, and its reply may hold a secret that only they name. What they
//! have written down is noted before any is shown. What they capture is waited for.

use std::ops::Range;

use super::load::Loaded;
use crate::engine::StepResult;
use crate::request::Request;
use crate::text::names_secret;

/// A quick test that spares most files being prepared twice.
pub(super) fn may_be_written_in(loaded: &Loaded) -> bool {
    let is_bare = |request: &Request| {
        request.is_generated()
            || (request.method == "GET"
                && request.auth.is_none()
                && request.headers.is_empty()
                && request.query.is_empty()
                && !request.url.contains(['?', '@']))
    };
    !loaded.file.variables.is_empty() || !loaded.rows.is_empty() || !loaded.file.steps().all(is_bare)
}

/// Whether one of a range of steps captures a secret. `declared` are the names that the environment and any setup list.
pub(super) fn are_captured_by(loaded: &Loaded, steps: Range<usize>, declared: &[&String]) -> bool {
    let in_range = loaded.file.steps().take(steps.end).skip(steps.start);
    in_range
        .flat_map(|step| step.capture.keys())
        .any(|name| names_secret(name) || loaded.file.secret_variables.contains(name) || declared.contains(&name))
}

/// Whether showing a result may show something that a reply held. A pass and a wrong status do not.
pub(super) fn may_show_in(result: &StepResult, has_captures: bool) -> bool {
    let outcome = &result.outcome;
    let quotes_a_value = outcome.assertions.results.iter().any(|check| !check.passed && !check.kind.is_about_status());
    let has_captured_url = has_captures && (result.is_unnamed || outcome.error.is_some());
    quotes_a_value
        || has_captured_url
        || !outcome.printed.is_empty()
        || !result.judged.faults.is_empty()
        || outcome.post_request.as_ref().is_some_and(|script| !script.passed)
        || outcome.capture.as_ref().is_some_and(|capture| !capture.failures.is_empty())
        || outcome.snapshot.as_ref().is_some_and(|snapshot| snapshot.diff.is_some())
}
