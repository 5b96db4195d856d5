//! The summary of a campaign. Problems lead it.

use std::path::Path;

use sendra_core::campaign::{Problem, Replay, Report, State, Verdict};
use sendra_core::faults::Severity;
use sendra_core::report::Shortfall;
use sendra_core::settings;
use sendra_core::text::{count, cut};

use super::coverage::{limited_list, list};
use super::{BOLD, DIM, GREEN, Out, PLAIN, RED, faults, say};

const MAX_PROBLEMS: usize = 30;

pub fn acceptance(problem: &Problem) -> Option<&'static str> {
    problem
        .acceptance
        .as_deref()
        .map(|how| if how == "coerced" { "the server coerced the value" } else { "the server has no check" })
}

/// The verdict as a sentence, and whether it is a pass.
pub fn headline(report: &Report) -> (String, bool) {
    let new = |severity| {
        report.problems.iter().filter(|problem| !problem.fault.known && problem.fault.kind.severity == severity).count()
    };
    let (errors, warnings) = (new(Severity::Error), new(Severity::Warning));
    let none = if report.problems.iter().any(|problem| problem.fault.known) {
        "No error found beside the baseline's"
    } else {
        "No error found"
    };
    let sentence = match report.verdict {
        _ if report.server_died => "The server stopped answering".into(),
        Verdict::ErrorsFound => {
            format!("{} found, and {}", count(errors, "distinct error"), count(warnings, "distinct warning"))
        }
        Verdict::FailedOnWarnings => {
            format!("{} found, and warnings fail this run", count(warnings, "distinct warning"))
        }
        Verdict::NoErrorsFound if warnings > 0 => format!("{none}, and {}", count(warnings, "distinct warning")),
        Verdict::NoErrorsFound => none.into(),
        Verdict::NothingTested => match report.shortfall() {
            Some(Shortfall::KeptFromMost { kept_from, total }) => {
                let cause = if report.told_to_wait.is_none() { "refusals" } else { "a rate limit or refusals" };
                format!("Too little was tested: {cause} kept the run from {kept_from} of {total} operations")
            }
            _ => "Nothing was tested: no request was accepted".into(),
        },
        Verdict::NothingAnswered => format!(
            "Nothing answered at {} ({} without a reply)",
            report.api.base_url,
            count(report.by_class().no_reply as usize, "request")
        ),
        Verdict::Unauthorized if !report.cut_short => {
            "Most operations only answered 401: give credentials, or leave those out in a plan".into()
        }
        Verdict::Unauthorized => "The API refused the credentials".into(),
        Verdict::Stopped => format!("Stopped early, with {} found", count(errors, "distinct error")),
        Verdict::InternalFailure => "sendra itself went wrong".into(),
    };
    (sentence, report.verdict == Verdict::NoErrorsFound)
}

fn problems(out: &mut Out, report: &Report, folder: &Path) {
    let (known, new): (Vec<_>, Vec<_>) = report.problems.iter().partition(|problem| problem.fault.known);
    if !report.problems.is_empty() {
        say!(out);
        say!(out, BOLD => count(new.len(), "distinct problem"), "{}:", if known.is_empty() { String::new() } else { format!(", beside {} in the baseline", known.len()) });
    }
    for problem in new.iter().take(MAX_PROBLEMS) {
        let fault = &problem.fault;
        say!(
            faults::heading(out.put(PLAIN, "  "), &fault.kind),
            "  {}{}{}",
            fault.operation,
            if fault.cause.is_empty() { "" } else { ": " },
            cut(&fault.cause, 70)
        );
        let file = problem.file.as_ref().map(|file| folder.join(file).display().to_string());
        let notes = [
            Some(count(problem.count as usize, "fault")),
            acceptance(problem).map(str::to_owned),
            (problem.replay != Replay::Confirmed).then(|| problem.replay.describe().into()),
            file,
        ];
        say!(out, DIM => format!("    {}", notes.into_iter().flatten().collect::<Vec<_>>().join(", ")));
    }
    if new.len() > MAX_PROBLEMS {
        say!(out, DIM => format!("  ... and {} more, in the reports", new.len() - MAX_PROBLEMS));
    }
}

pub fn summary(out: &mut Out, report: &Report, folder: &Path, caps: &settings::Report) {
    problems(out, report, folder);
    let fail_on_warnings =
        report.settings.iter().any(|entry| entry.key == "checks.failOnWarnings" && entry.value == true);
    faults::by_kind(
        out,
        report.faults_by_operation.iter().map(|row| (&row.kind, row.operation.as_str(), row.count)),
        fail_on_warnings,
    );
    faults::not_checked(out, &report.not_checked);
    let refused = report.operations.iter().filter_map(|operation| {
        let refusal = operation.refusal.as_ref()?;
        Some(format!(
            "{} mostly got {}: {}\n    try: {}",
            operation.operation,
            refusal.status,
            cut(&refusal.sample.replace('\n', " "), 110),
            refusal.advice
        ))
    });
    list(out, "operations that never succeeded", refused.collect());
    let skipped = report
        .operations
        .iter()
        .filter(|operation| operation.state == State::CouldNotBeTested)
        .map(|operation| format!("{}: {}", operation.operation, operation.reason.as_deref().unwrap_or_default()));
    limited_list(out, "operations that were skipped", skipped.collect(), caps.skipped_operations_shown_on_the_console);
    let unreached = report.operations.iter().filter(|operation| operation.state == State::NotReached);
    let unreached = unreached.filter(|_| report.shard.is_none()).map(|operation| operation.operation.clone());
    list(out, "operations that the run ended before trying", unreached.collect());
    let waits = report.told_to_wait.iter().flat_map(|told| &told.operations).map(|wait| wait.operation.clone());
    list(out, "operations that asked the run to wait, with 429 or Retry-After", waits.collect());
    list(
        out,
        "still without a connection or reply when the run ended (engine.readTimeout decides when that is a fault)",
        report.still_waiting.clone(),
    );
    list(
        out,
        "left behind on the server",
        report
            .leftovers
            .iter()
            .map(|left| format!("{} from {}: {}", left.count, left.operation, left.reason))
            .collect(),
    );
    list(
        out,
        "the last requests in flight",
        report.last_in_flight.iter().map(|command| cut(command, 600).into_owned()).collect(),
    );
    let (replies, reached) = (
        report.by_class(),
        report.operations.iter().filter(|operation| operation.replies.by_class.success > 0).count(),
    );
    say!(out);
    say!(
        out,
        "{}: {} 2xx, {} 3xx, {} 4xx, {} 5xx, {} without a reply{}",
        count(replies.total() as usize, "request"),
        replies.success,
        replies.redirect,
        replies.refusal,
        replies.failure,
        replies.no_reply,
        if replies.other > 0 { format!(", {} with a status of no class", replies.other) } else { String::new() }
    );
    let (crashed, failed) =
        (&report.server_errors.operations_answering_500, &report.server_errors.operations_answering_any_5xx);
    say!(
        out,
        "{reached} of {} answered 2xx, {crashed} answered 500, {failed} answered some 5xx",
        count(report.operations.len(), "operation")
    );
}

pub fn verdict(out: &mut Out, report: &Report) {
    let (sentence, is_pass) = headline(report);
    let style = if is_pass { GREEN } else { RED };
    say!(out);
    say!(out, style => sentence);
    if let Some(cause) = &report.stopped_because {
        say!(out, "{cause}");
    }
}
