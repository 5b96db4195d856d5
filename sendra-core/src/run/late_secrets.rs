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
    in_range.flat_map(Request::assigned).any(|name| {
        names_secret(name)
            || loaded.file.secret_variables.iter().chain(declared.iter().copied()).any(|secret| secret == name)
    })
}

/// Whether showing a result may show something that a reply held. A failure shows its reply.
pub(super) fn may_show_in(result: &StepResult, has_captures: bool) -> bool {
    let outcome = &result.outcome;
    let has_captured_label =
        has_captures && (result.is_unnamed || outcome.error.is_some() || outcome.label != outcome.name);
    outcome.is_failure() || has_captured_label || !outcome.printed.is_empty() || !result.judged.faults.is_empty()
}
