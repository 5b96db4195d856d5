//! Pieces that several sections use.

use maud::{Markup, html};
use sendra_core::exchange::Headers;
use sendra_core::report::{FaultReport, NotChecked, ResponseReport};
use sendra_core::text::{cut, printable};

use crate::terminal::word;

/// Cards that are written in full. With the caps on their texts, this bounds the page.
pub const MAX_CARDS: usize = 250;
const LONGEST_BODY: usize = 1500;
const LONGEST_COPY: usize = 6000;

/// `12,345`.
pub fn number(value: u64) -> String {
    let digits = value.to_string();
    digits.as_bytes().rchunks(3).rev().map(|group| String::from_utf8_lossy(group)).collect::<Vec<_>>().join(",")
}

pub fn more(total: usize, shown: usize) -> Markup {
    html! { @if total > shown { p.note { "And " (total - shown) " more, which the JSON report lists." } } }
}

pub fn filter(target: &str, label: &str) -> Markup {
    html! { input.filter type="search" data-filter=(target) placeholder=(label) aria-label=(label); }
}

/// Text with a button that copies it. Text that had to be cut would be no use copied.
pub fn copyable(title: &str, text: &str) -> Markup {
    html! {
        figure {
            figcaption { (title) @if text.len() <= LONGEST_COPY { button.copy type="button" aria-label={ "Copy the " (title.to_lowercase()) } { "Copy" } } }
            pre tabindex="0" { (printable(&cut(text, LONGEST_COPY))) }
        }
    }
}

pub fn message(title: &str, first_line: &str, headers: &Headers, body: &str) -> Markup {
    let lines: String = headers.iter().take(20).map(|(name, value)| format!("\n{name}: {}", cut(value, 120))).collect();
    let body = serde_json::from_str::<serde_json::Value>(body)
        .ok()
        .filter(|json| {
            body.len() < LONGEST_BODY && serde_json::to_string(json).is_ok_and(|compact| compact == body.trim())
        })
        .map_or(body.to_owned(), |json| format!("{json:#}"));
    copyable(title, format!("{}{lines}\n\n{}", cut(first_line, 400), cut(&body, LONGEST_BODY)).trim_end())
}

pub fn reply(response: Option<&ResponseReport>) -> Markup {
    html! { @if let Some(response) = response { (message("Reply", &format!("{} {}", response.status, response.status_text), &response.headers, &response.body)) } }
}

/// A problem, closed to one line. `inside` follows its sentence.
pub fn fault_card(fault: &FaultReport, times: u64, inside: Markup) -> Markup {
    html! {
        details.card data-row {
            summary {
                span class={ "badge " (if fault.known { "known".into() } else { word(&fault.kind.severity) }) } { "F" (fault.kind.code) }
                span.title { (fault.kind.title) }
                span.subject { code { (fault.operation) } " " span.note { (printable(&cut(&fault.cause, 80))) } }
                span.count { (number(times)) "×" }
            }
            p { (printable(&cut(&fault.summary, 400))) "." }
            @if !fault.details.is_empty() { ul { @for detail in fault.details.iter().take(10) { li { code { (printable(&cut(detail, 240))) } } } } }
            p.note { "What to look at: " (fault.kind.advice()) "." }
            (inside)
        }
    }
}

pub fn not_checked(list: &[NotChecked]) -> Markup {
    html! {
        @if !list.is_empty() {
            div.scroll tabindex="0" { table {
                thead { tr { th { "Check" } th { "Why it could not judge" } th.number { "Replies" } th.number { "Operations" } } }
                tbody { @for entry in list { tr { td { (entry.what) } td { (entry.why) } td.number { (number(entry.replies)) } td.number { (entry.operations.len()) } } } }
            } }
        }
    }
}

/// A closed list of things, each with a remark.
pub fn listing(title: &str, items: Vec<(String, String)>) -> Markup {
    html! {
        @if !items.is_empty() {
            details.card {
                summary { span.title { (title) } span.count { (items.len()) } }
                ul { @for (thing, remark) in items.iter().take(MAX_CARDS * 2) { li { code { (printable(&cut(thing, 200))) } " " (printable(&cut(remark, 400))) } } }
                (more(items.len(), MAX_CARDS * 2))
            }
        }
    }
}
