//! The requests of `run` and `test`, and their totals.

use std::io::IsTerminal;

use clap::ValueEnum;
use sendra_core::drift::FailureInfo;
use sendra_core::exchange::media::{Syntax, syntax};
use sendra_core::exchange::{Headers, MASK};
use sendra_core::report::{Outcome, ResponseReport, RunReport, Summary, Verdict};
use sendra_core::text::count;

use super::{BOLD, DIM, GREEN, Out, PLAIN, RED, YELLOW, faults, say, warn};
use crate::terminal::word;

/// How much of each reply to show.
#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Mode {
    /// Status, headers and body
    Full,
    /// The status line
    Status,
    /// The body alone
    Body,
    /// Status and headers
    Headers,
    /// Nothing
    None,
}

fn message(out: &mut Out, mode: Mode, headers: &Headers, body: &str) {
    for (name, value) in headers.iter().filter(|_| matches!(mode, Mode::Full | Mode::Headers)) {
        say!(out, DIM => name, ": {value}");
    }
    if matches!(mode, Mode::Full | Mode::Body) && !body.is_empty() {
        if mode == Mode::Full {
            say!(out);
        }
        let is_exact = sendra_core::text::long::survives_parsing(body);
        let json = (is_exact && syntax(headers.get("content-type").unwrap_or_default()) == Syntax::Json)
            .then(|| serde_json::from_str::<serde_json::Value>(body).ok());
        say!(out, "{}", json.flatten().map_or(body.trim_end_matches('\n').to_owned(), |json| format!("{json:#}")));
    }
}

pub fn risk(out: &mut Out, info: &FailureInfo) {
    let style = [GREEN, YELLOW, RED][info.risk as usize];
    out.put(style, word(&info.risk))
        .put(DIM, format_args!(" {}", info.category.iter().map(word).collect::<Vec<_>>().join(", ")));
}

/// The paths and reasons of a comparison.
pub fn assessment(out: &mut Out, info: &FailureInfo) {
    let lists = &info.assessment;
    for (what, paths) in [
        ("removed", &lists.removed_fields),
        ("retyped", &lists.type_changes),
        ("changed", &lists.value_changes),
        ("added", &lists.added_fields),
    ]
    .into_iter()
    .filter(|(_, paths)| !paths.is_empty())
    {
        say!(
            out,
            "    {what}: {}{}",
            paths[..paths.len().min(8)].join(", "),
            if paths.len() > 8 { ", and more" } else { "" }
        );
    }
    for reason in lists.reasons.iter().take(8) {
        say!(out, "    {reason}");
    }
}

fn checks(out: &mut Out, outcome: &Outcome, with_passes: bool) {
    for result in outcome.assertions.results.iter().filter(|result| result.passed && with_passes) {
        say!(out, GREEN => "    ok", "  {}", result.expectation);
    }
    let problems = outcome.problems();
    for problem in problems.iter().take(problems.len() - outcome.failing_faults.len()) {
        out.block(4, problem);
    }
    if let Some(info) = &outcome.failure_info {
        assessment(out, info);
    }
    if let Some(snapshot) = &outcome.snapshot {
        out.block(4, snapshot.diff.as_deref().unwrap_or_default());
        if !snapshot.not_compared.is_empty() {
            say!(out, DIM => format!("    masked in the snapshot, so not compared: {}", snapshot.not_compared.join(", ")));
        }
    }
}

pub fn printed(out: &mut Out, outcome: &Outcome) {
    if !outcome.printed.is_empty() {
        out.flush();
        Out::stderr().block(0, &outcome.printed.join("\n"));
    }
}

/// For `-o body` into a file or pipe: the bytes that came. A line break parts two bodies.
fn exact_body(out: &mut Out, response: &ResponseReport, is_last: bool) {
    let bytes = response.bytes();
    if bytes.windows(MASK.len()).any(|window| window == MASK.as_bytes()) {
        warn("secrets in the body are masked; pass --show-secrets for the bytes that came");
    }
    out.raw(|stream| stream.write_all(&bytes));
    if !is_last && !bytes.is_empty() && !bytes.ends_with(b"\n") {
        out.end_line();
    }
}

/// For `run`: each reply, with labels and errors on stderr so that a body can be piped.
pub fn replies(out: &mut Out, report: &RunReport, mode: Mode, is_quiet: bool) {
    let is_exact = mode == Mode::Body && !std::io::stdout().is_terminal();
    for (index, outcome) in report.requests.iter().enumerate() {
        if !is_quiet || outcome.error.is_some() {
            out.flush();
            say!(Out::stderr(), BOLD => &outcome.label, "{}", outcome.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default());
        }
        printed(out, outcome);
        if let Some(request) = outcome.resolved.as_ref().filter(|_| mode != Mode::None) {
            (mode != Mode::Body).then(|| say!(out, BOLD => &request.method, " {}", request.url));
            message(out, mode, &request.headers, request.body.as_deref().unwrap_or_default());
            for name in outcome.capture.iter().flat_map(|capture| capture.values.keys()) {
                say!(out, DIM => format!("captures {name}, shown from here on as CAPTURED-{name}"));
            }
        }
        if let Some(response) = &outcome.response {
            let style = if response.status < 400 { GREEN } else { RED };
            for hop in response.redirects.iter().filter(|_| mode == Mode::Full) {
                say!(out, DIM => format!("{} -> {}", hop.status, hop.location));
            }
            (!matches!(mode, Mode::Body | Mode::None)).then(|| say!(out, style => format!("{} {}", response.status, response.status_text), DIM => format!("  {} ms", response.elapsed_ms)));
            if is_exact {
                exact_body(out, response, index + 1 == report.requests.len());
            } else {
                message(out, mode, &response.headers, &response.body);
            }
            if mode == Mode::Body { checks(&mut Out::stderr(), outcome, false) } else { checks(out, outcome, true) }
        }
    }
}

/// For `test`: the line of one request, and all that went wrong but its faults.
pub fn result(out: &mut Out, outcome: &Outcome, mode: Mode) {
    let (style, verdict) = match outcome.verdict {
        Verdict::Passed => (GREEN, "pass"),
        Verdict::Failed if outcome.is_mistake() => (RED, "MISTAKE"),
        Verdict::NoResponse if outcome.is_not_sent() => (RED, "NOT SENT"),
        Verdict::Failed => (RED, "FAIL"),
        Verdict::NoResponse => (RED, "NO RESPONSE"),
        Verdict::Skipped => (DIM, "skip"),
        Verdict::WithoutAssertions => (YELLOW, "no checks"),
    };
    out.put(style, format_args!("  {verdict}")).put(PLAIN, format_args!("  {}", outcome.label));
    if mode != Mode::None
        && let Some(response) = &outcome.response
    {
        out.put(DIM, format_args!("  {} in {} ms", response.status, response.elapsed_ms));
    }
    if let Some(line) = outcome.line {
        out.put(DIM, format_args!("  line {line}"));
    }
    if outcome.verdict == Verdict::Failed
        && let Some(info) = &outcome.failure_info
    {
        risk(out.put(PLAIN, "  "), info);
    }
    for code in &outcome.failing_faults {
        out.put(RED, format_args!("  F{code}"));
    }
    say!(out);
    if let Some(response) = &outcome.response {
        message(out, mode, &response.headers, &response.body);
    }
    checks(out, outcome, mode == Mode::Full);
    super::exchange::evidence(out, outcome);
}

pub fn attempts(outcome: &Outcome) {
    if outcome.attempts > 1 {
        say!(Out::stderr(), DIM => format!("{} took {} attempts", outcome.label, outcome.attempts));
    }
}

pub fn totals(summary: &Summary) -> String {
    let others = [
        (summary.failed.saturating_sub(summary.mistakes), "failed"),
        (summary.mistakes, "with a mistake in the file"),
        (summary.no_response.saturating_sub(summary.not_sent), "without a response"),
        (summary.not_sent, "not sent"),
        (summary.without_assertions, "without checks"),
        (summary.skipped, "skipped"),
        (summary.not_run, "not run"),
    ];
    let others: String =
        others.iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!(", {number} {what}")).collect();
    let refused =
        if summary.refused > 0 { format!("; {} refused", count(summary.refused, "file")) } else { String::new() };
    format!("{}: {} passed{others}{refused}", count(summary.total, "request"), summary.passed)
}

pub fn summary(out: &mut Out, report: &RunReport, checks: &sendra_core::faults::Checks) {
    let summary = &report.summary;
    faults::by_kind(
        out,
        report.faults.iter().filter(|fault| !fault.known).map(|fault| (&fault.kind, fault.operation.as_str(), 1)),
        checks.fail_on_warnings,
    );
    faults::not_checked(out, &report.not_checked);
    let style = if summary.failed > 0 || summary.has_trouble() { RED } else { GREEN };
    say!(out);
    say!(out, style => totals(summary));
    if summary.high_risk + summary.medium_risk + summary.low_risk > 0 {
        say!(out, "risk: {} high, {} medium, {} low", summary.high_risk, summary.medium_risk, summary.low_risk);
    }
}
