//! The requests of a test run, its failures, and side-by-side diffs.

use std::collections::BTreeMap;

use maud::{Markup, html};
use sendra_core::drift::FailureInfo;
use sendra_core::report::{Difference, RunReport, Verdict};
use sendra_core::text::{cut, printable};

use super::parts::{self, MAX_CARDS};
use crate::terminal::word;

const MAX_ROWS: usize = 5000;

pub fn risk_figures(counts: [usize; 3]) -> Vec<(String, &'static str)> {
    counts.map(|count| count.to_string()).into_iter().zip(["high risk", "medium risk", "low risk"]).collect()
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

fn card(label: &str, place: &str, info: Option<&FailureInfo>, is_open: bool, inside: Markup) -> Markup {
    html! {
        details.card data-row open[is_open] {
            summary {
                @if let Some(info) = info { span class={ "badge " (word(&info.risk).to_lowercase()) } { (word(&info.risk)) } }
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
        (parts::listing("Files that were refused", report.refused.iter().map(|refused| (refused.file.clone(), refused.error.clone())).collect()))
        (parts::filter("failure-list", "Filter failures"))
        div #failure-list { @for outcome in failed.iter().take(MAX_CARDS) {
            (card(&outcome.label, &format!("{}:{}", outcome.file, outcome.line.unwrap_or(1)), outcome.failure_info.as_ref(), failed.len() <= 3, html! {
                @for text in outcome.problems().iter().take(10) { (problem(text)) }
                @if let Some(diff) = outcome.snapshot.as_ref().and_then(|snapshot| snapshot.diff.as_ref()) { (side_by_side(diff)) }
                @if let Some(sent) = &outcome.sent { p { code { (cut(sent, 400)) } } }
                (parts::reply(outcome.response.as_ref()))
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
        (parts::filter("problem-list", "Filter problems"))
        div #problem-list { @for (fault, times) in problems.values().take(MAX_CARDS) {
            @let outcome = fault.request.and_then(|index| report.requests.get(index));
            (parts::fault_card(fault, *times, html! {
                @if let Some(outcome) = outcome { p { "Request file: " code { (outcome.file) } } (parts::reply(outcome.response.as_ref())) }
                (parts::copyable("curl command", &fault.curl))
            }))
        } }
        (parts::more(problems.len(), MAX_CARDS))
    }
}

pub fn requests(report: &RunReport) -> Markup {
    html! {
        (parts::filter("request-list", "Filter requests"))
        div.scroll.tall tabindex="0" { table.sortable #request-list {
            thead { tr { @for (name, is_number) in [("Verdict", false), ("Request", false), ("File", false), ("Status", true), ("ms", true)] { th.number[is_number] { button type="button" { (name) } } } } }
            @for outcome in report.requests.iter().take(MAX_ROWS) { tbody data-row { tr {
                td { span.badge.low[outcome.verdict == Verdict::Passed].high[outcome.is_failure()] { (word(&outcome.verdict).replace('_', " ")) } }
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
        (parts::filter("change-list", "Filter changes"))
        div #change-list { @for change in changes.iter().take(MAX_CARDS) {
            (card(&change.label, &format!("{}, in {}", word(&change.change).replace('_', " "), change.file), Some(&change.failure_info), changes.len() <= 5, html! {
                @for (kind, expectation) in change.assertions.iter().take(20) { (problem(&format!("{}: {expectation}", word(kind).replace('_', " ")))) }
                @if let Some(diff) = &change.diff { (side_by_side(diff)) }
            }))
        } }
        (parts::more(changes.len(), MAX_CARDS))
    }
}
