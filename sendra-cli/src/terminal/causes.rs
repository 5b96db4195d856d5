//! A campaign's causes, as they are found and at the end, and the words that other reports use for them.

use std::path::Path;

use sendra_core::campaign::{Cause, Problem, Replay, Report};
use sendra_core::faults::Severity;
use sendra_core::settings;
use sendra_core::text::{count, cut};

use super::{BOLD, DIM, Out, PLAIN, RED, YELLOW, faults, say, word};

const OPERATIONS_NAMED: usize = 3;

/// `68 operations (a, b, c, …), 213 faults`.
pub fn reach(cause: &Cause) -> String {
    let faults = count(cause.count as usize, "fault");
    if cause.operations.len() == 1 {
        return format!("1 operation, {faults}");
    }
    let named: Vec<_> = cause.operations.iter().take(OPERATIONS_NAMED).map(String::as_str).collect();
    let more = if cause.operations.len() > named.len() { ", …" } else { "" };
    format!("{} ({}{more}), {faults}", count(cause.operations.len(), "operation"), named.join(", "))
}

/// What is known of a problem beside its fault, but for what goes without saying.
pub fn remarks(problem: &Problem) -> Vec<&'static str> {
    let remarks = [
        problem.acceptance.map(|acceptance| acceptance.describe()),
        (problem.replay != Replay::Confirmed).then(|| problem.replay.describe()),
        (problem.trigger.is_some() && !problem.minimised && problem.replay != Replay::NotReproduced)
            .then_some("the trigger is a guess"),
        problem.on_previous_release.map(|outcome| outcome.describe()),
    ];
    remarks.into_iter().flatten().collect()
}

/// The command that runs saved faults on the server that they were found on.
pub fn command(report: &Report, path: &Path) -> String {
    let path = path.to_string_lossy();
    shlex::try_join(["sendra", "test", &path, "--url", &report.api.base_url]).unwrap_or_default()
}

pub fn found(out: &mut Out, problem: &Problem, series: Option<&str>, caps: &settings::Report) {
    faults::fault(out, 0, &problem.fault, series, caps);
    if let Some(trigger) = &problem.trigger {
        out.block(2, &format!("trigger: {trigger}"));
    }
    if let Some(trace) = &problem.trace {
        out.block(2, &format!("logged: {}", trace.raised));
    }
}

fn one(out: &mut Out, report: &Report, cause: &Cause, folder: &Path) {
    let Some(first) = report.problems_of(cause).next() else { return };
    let style = if cause.severity == Severity::Error { RED } else { YELLOW };
    out.put(PLAIN, "  ").put(style, word(&cause.severity));
    say!(out, BOLD => format!("  F{}  {}", cause.code, cut(&cause.title, 200)));
    if let Some(trigger) = cause.trigger.as_ref().filter(|trigger| !cause.title.ends_with(*trigger)) {
        out.block(4, &format!("trigger: {trigger}"));
    }
    let mut notes = vec![reach(cause)];
    notes.extend(remarks(first).into_iter().filter(|remark| !cause.title.contains(remark)).map(str::to_owned));
    out.block(4, &notes.join("; "));
    if let Some(file) = &cause.file {
        say!(out, DIM => format!("    {}", folder.join(file).display()));
    }
}

pub fn summary(out: &mut Out, report: &Report, folder: &Path, caps: &settings::Report) {
    let (known, new): (Vec<_>, Vec<_>) = report.causes.iter().partition(|cause| cause.known);
    if report.causes.is_empty() {
        return;
    }
    let is_old =
        |cause: &&&Cause| report.problems_of(cause).next().is_some_and(|first| first.on_previous_release.is_some());
    let old = known.iter().filter(is_old).count();
    let beside = [(known.len() - old, "in the baseline"), (old, "in the previous release")];
    let beside: Vec<_> =
        beside.iter().filter(|(count, _)| *count > 0).map(|(count, place)| format!("{count} {place}")).collect();
    say!(out);
    if beside.is_empty() {
        say!(out, BOLD => count(new.len(), "cause"), ", worst first:");
    } else {
        say!(out, BOLD => count(new.len(), "new cause"), ", beside {}", beside.join(" and "));
    }
    let limits =
        [(Severity::Error, caps.faults_shown_on_the_console), (Severity::Warning, caps.warnings_shown_on_the_console)];
    for (severity, most) in limits {
        let causes: Vec<_> = new.iter().filter(|cause| cause.severity == severity).collect();
        for cause in causes.iter().take(most) {
            one(out, report, cause, folder);
        }
        if causes.len() > most {
            say!(out, DIM => format!("  ... and {} more of {}s, in the reports", causes.len() - most, word(&severity)));
        }
    }
}
