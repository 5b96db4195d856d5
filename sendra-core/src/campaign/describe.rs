//! Turns a problem of a running campaign into one of its report.

use super::problem::{Problem, Replay};
use super::problems::{OpenProblem, Search};
use super::server_log::Trace;
use super::setup::Setup;
use super::trigger::{Trigger, after_earlier_requests};
use crate::exchange::{Redactor, named};
use crate::faults::{Evidence, Severity};
use crate::openapi::Operation;
use crate::report::{FaultReport, RequestReport};
use crate::resources::kind;

/// A reply's gist without the words of the operation's path, so that "cannot save book" and "cannot save author" agree.
fn shared_gist(gist: &str, operation: &Operation) -> String {
    let own: Vec<_> = operation.path.split('/').map(kind).collect();
    gist.split(' ').filter(|word| !own.contains(&kind(word))).collect::<Vec<_>>().join(" ")
}

fn trigger_of(setup: &Setup, entry: &OpenProblem) -> Option<Trigger> {
    let trigger = entry.trigger.as_ref()?;
    // A guess that no second request bears out would only name an innocent value.
    let is_idle_guess = match entry.replay {
        Replay::NotReproduced => {
            entry.search != Search::Done || entry.case.fault.kind.evidence == Evidence::GatewayError
        }
        Replay::Confirmed | Replay::NotReplayed => entry.search == Search::Unrepeatable && !trigger.is_shared(),
    };
    let trigger = if is_idle_guess { Trigger::default() } else { trigger.clone() };
    if trigger.is_blank() && entry.replay == Replay::Confirmed {
        return Some(after_earlier_requests(&setup.api.document, &entry.case.draft).unwrap_or(trigger));
    }
    Some(trigger)
}

pub(super) fn signatures(setup: &Setup, entry: &OpenProblem) -> Vec<String> {
    const TELLING_WORDS: usize = 3;
    let Some(trigger) = trigger_of(setup, entry) else { return vec![] };
    let (case, operation) = (&entry.case, setup.operation(entry.case.draft.operation));
    if case.fault.kind.evidence == Evidence::GatewayError && entry.replay == Replay::NotReproduced {
        return vec![format!("{} under load", case.fault.cause)];
    }
    let gist = shared_gist(&case.fault.cause, operation);
    let with_gist = |signature| if gist.is_empty() { signature } else { format!("{signature}, answered {gist}") };
    let mut signatures: Vec<_> = trigger.signatures(operation).into_iter().map(with_gist).collect();
    // An error line is too weak to overrule a trigger, but it can stand in for none.
    if let Some(trace) = case.trace.as_ref().filter(|trace| !trace.has_stack && trigger.is_blank())
        && trace.raised.split(' ').count() >= TELLING_WORDS
    {
        signatures.push(format!("logged {}", trace.raised));
    }
    signatures
}

pub(super) fn masked_trace(trace: &Trace, redactor: &Redactor) -> Trace {
    let redactor = redactor.with(&named::in_text(&trace.text));
    Trace { raised: redactor.masked(&trace.raised), text: redactor.masked(&trace.text), ..*trace }
}

/// It has no file yet.
pub(super) fn describe(setup: &Setup, entry: &OpenProblem, redactor: &Redactor) -> Problem {
    let (case, mut exchange) = (&entry.case, entry.case.exchange.clone());
    redactor.exchange(&mut exchange);
    let mut fault = FaultReport::new(&case.fault, &setup.operation(case.draft.operation).name, &exchange, redactor);
    if entry.replay == Replay::NotReproduced {
        fault.kind.severity = Severity::Warning;
    }
    let words = |trigger: Trigger| match entry.replay {
        Replay::NotReproduced if trigger.is_blank() => "other requests, or the state that they left".into(),
        _ => redactor.masked(&trigger.words()),
    };
    Problem {
        fault,
        trigger: trigger_of(setup, entry).map(words),
        signatures: signatures(setup, entry).iter().map(|signature| redactor.masked(signature)).collect(),
        trace: case.trace.as_ref().map(|trace| masked_trace(trace, redactor)),
        count: entry.count,
        replay: entry.replay,
        minimised: case.is_minimised,
        acceptance: case.fault.acceptance,
        on_previous_release: None,
        file: None,
        file_text: None,
        reply: exchange.response().map(Into::into),
        sent: RequestReport::from(exchange.request),
    }
}
