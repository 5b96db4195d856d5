//! The requests of a test run, its failures, and side-by-side diffs.

use std::collections::BTreeMap;

use maud::{Markup, html};
use sendra_core::drift::FailureInfo;
use sendra_core::report::{Difference, Outcome, RunReport, Verdict};
use sendra_core::text::{cut, printable};

use super::parts::{self, Heading, MAX_CARDS, SHORT};
use crate::terminal::word;

const MAX_ROWS: usize = 5000;

pub fn risk_figures(counts: [usize; 3]) -> Vec<(String, &'static str)> {
    counts
        .map(|count| count.to_string())
        .into_iter()
        .zip(["requests at high risk", "requests at medium risk", "requests at low risk"])
        .collect()
}

fn risk_legend() -> Markup {
    html! {
        p.note {
            span.badge.high { "HIGH" } " is likely to break a client: another status or content type, or a field that is gone, null or of another type. "
            span.badge.medium { "MEDIUM" } " is another value or header. "
            span.badge.low { "LOW" } " is only something added."
        }
    }
}

fn risk(info: Option<&FailureInfo>) -> Option<String> {
    info.map(|info| word(&info.risk))
}

fn status(outcome: &Outcome) -> String {
    outcome.response.as_ref().map_or("no reply".into(), |response| response.status.to_string())
}

/// A unified diff as two columns, with removed lines beside those that took their place.
fn side_by_side(diff: &str) -> Markup {
    let lines: Vec<_> = diff.lines().collect();
    let is_change = |line: &str| line.starts_with(['-', '+']);
    let rows = lines.chunk_by(|a, b| is_change(a) && is_change(b)).flat_map(|run| {
        let side = |sign| {
            run.iter()
                .filter(|line| !line.starts_with(sign))
                .map(|line| if line.starts_with(['-', '+', ' ']) { &line[1..] } else { line.trim_start_matches('@') })
                .collect::<Vec<_>>()
        };
        let (old, new) = (side('+'), side('-'));
        (0..old.len().max(new.len())).map(move |at| (is_change(run[0]), old.get(at).copied(), new.get(at).copied()))
    });
    html! {
        table.diff {
            thead { tr { th { "Before" } th { "After" } } }
            tbody { @for (is_changed, old, new) in rows.skip(1) {
                tr { td.old[is_changed && old.is_some()] { (printable(old.unwrap_or_default())) } td.new[is_changed && new.is_some()] { (printable(new.unwrap_or_default())) } }
            } }
        }
    }
}

/// A failed request or a changed reply.
struct Card<'a> {
    label: &'a str,
    place: String,
    info: Option<&'a FailureInfo>,
    outcome: Option<&'a Outcome>,
    is_open: bool,
}

fn card(Card { label, place, info, outcome, is_open }: Card, inside: Markup) -> Markup {
    let sent = outcome.and_then(|outcome| outcome.sent.as_deref()).map(|sent| cut(sent, 400));
    html! {
        details.card data-row=(sent.unwrap_or_default()) data-risk=[risk(info)] data-status=[outcome.map(status)] open[is_open] {
            summary {
                @if let Some(info) = info { span class={ "badge " (word(&info.risk).to_lowercase()) } { (word(&info.risk)) } }
                @if outcome.is_some_and(Outcome::is_not_sent) { span.badge { "NOT SENT" } }
                @if outcome.is_some_and(Outcome::is_mistake) { span.badge { "MISTAKE" } }
                span.title { (printable(&cut(label, 160))) }
                span.subject.note { (place) }
            }
            @if let Some(info) = info {
                @let lists = &info.assessment;
                p.tags { @for category in &info.category { span.tag { (word(category)) } } }
                ul {
                    @for (what, paths) in [("removed", &lists.removed_fields), ("retyped", &lists.type_changes), ("changed", &lists.value_changes), ("added", &lists.added_fields)] {
                        @if !paths.is_empty() { li { (what) " " code { (printable(&cut(&paths.join(", "), 400))) } } }
                    }
                    @for reason in lists.reasons.iter().take(10) { li { (printable(&cut(reason, 200))) } }
                }
                (parts::more(lists.reasons.len(), 10))
            }
            (inside)
        }
    }
}

fn problem(text: &str) -> Markup {
    let (sentence, diff) =
        text.split_once("\n@@").map_or((text, None), |(sentence, diff)| (sentence, Some(format!("@@{diff}"))));
    html! { p.problem { (printable(&cut(sentence, 1000))) } @if let Some(diff) = diff { (side_by_side(&diff)) } }
}

pub fn failures(report: &RunReport) -> Markup {
    let mut failed: Vec<_> = report.requests.iter().filter(|outcome| outcome.is_failure()).collect();
    failed.sort_by_key(|outcome| std::cmp::Reverse(outcome.failure_info.as_ref().map(|info| info.risk)));
    html! {
        (parts::listing("Files that were refused", "file", report.refused.iter().map(|refused| (refused.file.clone(), refused.error.clone())).collect()))
        (risk_legend())
        (parts::filter("failure-list", "failures", &[
            ("risk", failed.iter().filter_map(|outcome| risk(outcome.failure_info.as_ref())).collect()),
            ("status", failed.iter().map(|outcome| status(outcome)).collect()),
        ]))
        div #failure-list { @for outcome in failed.iter().take(MAX_CARDS) {
            @let place = format!("{}:{}", outcome.file, outcome.line.unwrap_or(1));
            (card(Card { label: &outcome.label, place, info: outcome.failure_info.as_ref(), outcome: Some(outcome), is_open: failed.len() <= 3 }, html! {
                @for text in outcome.problems().iter().take(10) { (problem(text)) }
                (parts::more(outcome.problems().len(), 10))
                @if let Some(diff) = outcome.snapshot.as_ref().and_then(|snapshot| snapshot.diff.as_ref()) { (side_by_side(diff)) }
                (parts::evidence(outcome))
            }))
        } }
        (parts::more(failed.len(), MAX_CARDS))
    }
}

pub fn faults(report: &RunReport) -> Markup {
    let mut problems = BTreeMap::new();
    for fault in &report.faults {
        problems
            .entry((fault.known, fault.kind.severity, fault.kind.code, &fault.operation, &fault.cause))
            .or_insert((fault, 0))
            .1 += 1;
    }
    html! {
        (parts::fault_filter(report.faults.iter()))
        div #problem-list { @for (index, (fault, times)) in problems.values().take(MAX_CARDS).enumerate() {
            @let outcome = fault.request.and_then(|index| report.requests.get(index));
            @let path = fault.url.splitn(4, '/').nth(3).and_then(|rest| rest.split('?').next()).unwrap_or_default();
            (parts::fault_card(fault, &Heading { id: &format!("problem-{}", index + 1), path: &format!("/{path}"), what: &fault.cause, faults: *times }, html! {
                p.note { "What to look at: " (fault.kind.advice()) "." }
                @if let Some(outcome) = outcome { p { "Request file: " code { (outcome.file) } } (parts::reply(outcome.response.as_ref())) }
                (parts::curl(fault, SHORT))
            }))
        } }
        (parts::more(problems.len(), MAX_CARDS))
    }
}

pub fn requests(report: &RunReport) -> Markup {
    let verdict = |outcome: &Outcome| word(&outcome.verdict).replace('_', " ");
    html! {
        (parts::filter("request-list", "requests", &[
            ("verdict", report.requests.iter().map(verdict).collect()),
            ("status", report.requests.iter().map(status).collect()),
        ]))
        div.scroll.tall tabindex="0" { table.sortable #request-list {
            thead { tr { @for (name, is_number) in [("Verdict", false), ("Request", false), ("File", false), ("Status", true), ("ms", true)] { th.number[is_number] { button type="button" { (name) } } } } }
            @for outcome in report.requests.iter().take(MAX_ROWS) { tbody data-row=(cut(outcome.sent.as_deref().unwrap_or_default(), 200)) data-verdict=(verdict(outcome)) data-status=(status(outcome)) { tr {
                td { span.badge.low[outcome.verdict == Verdict::Passed].high[outcome.is_failure()] { (verdict(outcome)) } }
                td { (printable(&cut(&outcome.label, 120))) }
                td.note { (cut(&outcome.file, 120)) }
                td.number { @if let Some(response) = &outcome.response { (response.status) } }
                td.number { @if let Some(response) = &outcome.response { (response.elapsed_ms) } }
            } } }
        } }
        (parts::more(report.requests.len(), MAX_ROWS))
    }
}

pub fn between_runs(difference: &Difference) -> Markup {
    let mut changes: Vec<_> = difference.changes.iter().collect();
    changes.sort_by_key(|change| std::cmp::Reverse(change.failure_info.risk));
    html! {
        (risk_legend())
        (parts::filter("change-list", "changes", &[("risk", changes.iter().map(|change| word(&change.failure_info.risk)).collect())]))
        div #change-list { @for change in changes.iter().take(MAX_CARDS) {
            @let place = format!("{}, in {}", word(&change.change).replace('_', " "), change.file);
            (card(Card { label: &change.label, place, info: Some(&change.failure_info), outcome: None, is_open: changes.len() <= 5 }, html! {
                @for (kind, expectation) in change.assertions.iter().take(20) { (problem(&format!("{}: {expectation}", word(kind).replace('_', " ")))) }
                (parts::more(change.assertions.len(), 20))
                @if let Some(diff) = &change.diff { (side_by_side(diff)) }
            }))
        } }
        (parts::more(changes.len(), MAX_CARDS))
    }
}
