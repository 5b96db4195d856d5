//! Keeps of a reply what will be shown.

use serde_json::Value;

use super::suite::Suite;
use crate::AssertionKind;
use crate::assertions::path;
use crate::engine::StepResult;
use crate::exchange::{Headers, Response, Secrets, named};
use crate::report::{Outcome, Verdict};

/// The most of a failed request's reply that is kept, unless whole replies are asked for.
const BODY_BYTES_SHOWN: usize = 4096;

/// The nearest object or list above where a path leads, or would lead.
fn container<'a>(source: &'a str, body: &'a Value) -> Option<(&'a str, &'a Value)> {
    let starts = source.rmatch_indices(['.', '[']).take(32).map(|(at, _)| &source[..at]);
    starts
        .filter_map(|start| Some((start, path(start).ok()?.query(body).first()?)))
        .find(|(_, value)| value.is_object() || value.is_array())
}

fn excerpt(outcome: &Outcome, response: &Response, is_of_a_turn: bool) -> String {
    let failed = outcome.assertions.results.iter().find(|result| !result.passed);
    let of_capture = || Some(outcome.capture.as_ref()?.failures.first()?.path.as_str());
    let source =
        failed.map_or_else(of_capture, |failed| failed.path.as_deref()).filter(|source| source.starts_with('$'));
    // Of a stream or a conversation, the end matters most.
    let last = response.json().ok().filter(|_| response.is_event_list).and_then(|events| events.as_array()?.last());
    let last = last.map(|last| last.get("received").unwrap_or(last));
    let checked = if is_of_a_turn { last } else { response.json().ok() };
    let around = source.and_then(|source| container(source, checked?)).or(last.map(|last| ("the end", last)));

    let needle =
        failed.filter(|failed| failed.kind == AssertionKind::BodyContains).and_then(|failed| failed.expected.as_str());
    response.excerpt(around, needle)
}

/// Keeps no more of a reply than will be shown, and notes the secrets in that.
pub(super) fn trim(result: &mut StepResult, suite: &Suite, secrets: &Secrets) {
    let is_needed = suite.keep_replies || suite.keep_exchanges || result.pending_snapshot.is_some();
    let is_shown = is_needed || result.outcome.verdict != Verdict::Passed || !result.judged.faults.is_empty();
    // What is captured or printed is shown elsewhere, without the name that it came under.
    let is_quoted = result.outcome.capture.is_some() || !result.outcome.printed.is_empty();
    let has_diff = result.outcome.snapshot.as_ref().is_some_and(|snapshot| snapshot.diff.is_some());
    let Some(Ok(response)) = result.exchange.as_mut().map(|exchange| &mut exchange.reply) else { return };
    if is_shown || is_quoted {
        secrets.add_named(named::in_response(response));
    }
    if result.outcome.is_failure() && !has_diff {
        result.outcome.excerpt = Some(excerpt(&result.outcome, response, result.failed_turn.is_some()));
    }
    if is_shown {
        response.shrink(if is_needed { usize::MAX } else { BODY_BYTES_SHOWN });
    } else {
        response.shrink(0);
        response.headers = Headers::default();
    }
}
