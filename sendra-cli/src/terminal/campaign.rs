//! The summary of a campaign. Causes lead it.

use std::path::Path;

use sendra_core::campaign::{Blocker, Report, State, Verdict};
use sendra_core::faults::Severity;
use sendra_core::report::Shortfall;
use sendra_core::settings;
use sendra_core::text::{count, cut};

use super::coverage::{limited_list, list};
use super::{GREEN, Out, RED, causes, faults, say};

/// The verdict as a sentence, and whether it is a pass.
pub fn headline(report: &Report) -> (String, bool) {
    let new = |severity| report.causes.iter().filter(|cause| !cause.known && cause.severity == severity).count();
    let (errors, warnings) = (new(Severity::Error), new(Severity::Warning));
    let has_known = report.causes.iter().any(|cause| cause.known);
    let (none, cause) = if has_known { ("No new error found", "new cause") } else { ("No error found", "cause") };
    let sentence = match report.verdict {
        _ if report.server_died => "The server stopped answering".into(),
        Verdict::ErrorsFound => format!("{} of errors found, and {warnings} of warnings", count(errors, cause)),
        Verdict::FailedOnWarnings => {
            format!("{} of warnings found, and warnings fail this run", count(warnings, cause))
        }
        Verdict::NoErrorsFound if warnings > 0 => format!("{none}, and {} of warnings", count(warnings, cause)),
        Verdict::NoErrorsFound => none.into(),
        Verdict::NothingTested => match report.shortfall() {
            Some(Shortfall::KeptFromMost { kept_from, total }) => {
                let cause = if report.told_to_wait.is_none() { "refusals" } else { "a rate limit or refusals" };
                format!("Too little was tested: {cause} kept the run from {kept_from} of {total} operations")
            }
            _ => "Nothing was tested: no request was accepted".into(),
        },
        Verdict::NothingAnswered if report.by_class().no_reply == 0 => {
            format!("Only a gateway answered at {}", report.api.base_url)
        }
        Verdict::NothingAnswered => format!(
            "Nothing answered at {} ({} without a reply)",
            report.api.base_url,
            count(report.by_class().no_reply as usize, "request")
        ),
        Verdict::Unauthorized if !report.cut_short => {
            "Most operations only answered 401: give credentials, or leave those out in a plan".into()
        }
        Verdict::Unauthorized => "The API refused the credentials".into(),
        Verdict::Stopped => format!("Stopped early, with {} of errors found", count(errors, cause)),
        Verdict::InternalFailure => "sendra itself went wrong".into(),
    };
    (sentence, report.verdict == Verdict::NoErrorsFound)
}

fn blocked(blocker: &Blocker) -> String {
    let names: Vec<_> = blocker.operations.iter().map(|operation| operation.operation.as_str()).collect();
    let sample = blocker.operations.iter().find_map(|operation| operation.refusal.as_ref());
    let reply = sample.map(|refusal| refusal.sample.replace('\n', " ")).filter(|reply| !reply.is_empty());
    format!(
        "{} mostly got {}: {}{}\n    try: {}",
        count(names.len(), "operation"),
        blocker.status,
        cut(&names.join(", "), 90),
        reply.map(|reply| format!("\n    such as: {}", cut(&reply, 110))).unwrap_or_default(),
        blocker.advice
    )
}

pub fn summary(out: &mut Out, report: &Report, folder: &Path, caps: &settings::Report) {
    causes::summary(out, report, folder, caps);
    faults::by_kind(
        out,
        report.faults_by_operation.iter().map(|row| (&row.kind, row.operation.as_str(), row.count)),
        report.fails_on_warnings(),
    );
    faults::not_checked(out, &report.not_checked);
    list(out, "operations that never succeeded", Blocker::all_in(report).iter().map(blocked).collect());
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
