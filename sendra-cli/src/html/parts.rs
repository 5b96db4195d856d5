//! Pieces that several sections use.

use std::collections::BTreeSet;

use maud::{Markup, html};
use sendra_core::exchange::{Headers, MASK};
use sendra_core::report::{FaultReport, NotChecked, RequestReport, ResponseReport};
use sendra_core::text::{ELLIPSIS, count, cut, printable};

use crate::terminal::word;

/// Cards that are written in full. With the caps on their texts, this bounds the page.
pub const MAX_CARDS: usize = 250;
const LONGEST_BODY: usize = 1500;
/// How many characters a block of text may have: in one of many cards, and for a cause.
pub const SHORT: usize = 6000;
pub const LONG: usize = 100_000;

/// `12,345`.
pub fn number(value: u64) -> String {
    let digits = value.to_string();
    digits.as_bytes().rchunks(3).rev().map(|group| String::from_utf8_lossy(group)).collect::<Vec<_>>().join(",")
}

pub fn more(total: usize, shown: usize) -> Markup {
    html! { @if total > shown { p.note { "And " (total - shown) " more, which the JSON report lists." } } }
}

/// The first `most` of some items as a list, and how many are left out.
pub fn list<T>(items: &[T], most: usize, render: impl Fn(&T) -> Markup) -> Markup {
    html! {
        @if !items.is_empty() { ul { @for item in items.iter().take(most) { li { (render(item)) } } } }
        (more(items.len(), most))
    }
}

/// A search box for the rows of `target`, and a menu for each facet, which rows have as a `data-` attribute.
pub fn filter(target: &str, noun: &str, facets: &[(&str, BTreeSet<String>)]) -> Markup {
    let label = format!("Filter {noun} by path or any word");
    html! {
        div.filters data-list=(target) data-noun=(noun) {
            input.filter type="search" name="text" placeholder=(label) aria-label=(label);
            @for (name, values) in facets.iter().filter(|(_, values)| !values.is_empty()) {
                select.filter name=(name) aria-label={ "Filter " (noun) " by " (name) } {
                    option value="" { "Any " (name) }
                    @for value in values { option { (value) } }
                }
            }
            output.note {}
        }
    }
}

/// The filter for a list of [`fault_card`]s.
pub fn fault_filter<'a>(faults: impl Iterator<Item = &'a FaultReport> + Clone) -> Markup {
    filter(
        "problem-list",
        "problems",
        &[("severity", faults.clone().map(severity).collect()), ("status", faults.map(status).collect())],
    )
}

pub fn severity(fault: &FaultReport) -> String {
    if fault.known { "known".into() } else { word(&fault.kind.severity) }
}

fn status(fault: &FaultReport) -> String {
    fault.status.map_or("no reply".into(), |status| status.to_string())
}

pub fn link(id: &str, noun: &str) -> Markup {
    html! { a.link href={ "#" (id) } { "Link to this " (noun) } }
}

/// Only text that is whole gets a button, since any other would not work where it is pasted.
fn block(title: &str, shown: &str, is_whole: bool) -> Markup {
    html! {
        figure {
            figcaption { (title) @if is_whole { button.copy type="button" aria-label={ "Copy: " (title) } { "Copy" } } }
            pre tabindex="0" { (shown) }
            @if !is_whole { p.note { "This is cut short, or has its control characters spelt out. The JSON report has more." } }
        }
    }
}

pub fn copyable(title: &str, text: &str, most: usize) -> Markup {
    let shown = printable(&cut(text, most)).into_owned();
    block(title, &shown, shown == text)
}

pub fn curl(fault: &FaultReport, most: usize) -> Markup {
    html! {
        (copyable("curl command", &fault.curl, most))
        @if fault.curl.contains(MASK) { p.note { "Its credentials are masked: put yours in their place." } }
    }
}

fn message(title: &str, first_line: &str, headers: &Headers, body: &str) -> Markup {
    let lines: String = headers.iter().map(|(name, value)| format!("\n{name}: {value}")).collect();
    let body = serde_json::from_str::<serde_json::Value>(body)
        .ok()
        .filter(|json| {
            body.len() < LONGEST_BODY && serde_json::to_string(json).is_ok_and(|compact| compact == body.trim())
        })
        .map_or(body.to_owned(), |json| format!("{json:#}"));
    let parts = [(first_line, 400), (&lines, LONGEST_BODY), ("\n\n", 2), (&body, LONGEST_BODY)];
    let whole: String = parts.iter().map(|(text, _)| *text).collect();
    let shown: String = parts.iter().map(|(text, most)| printable(&cut(text, *most)).into_owned()).collect();
    block(title, shown.trim_end(), shown == whole && !body.ends_with(ELLIPSIS))
}

pub fn request(sent: &RequestReport) -> Markup {
    message(
        "Request",
        &format!("{} {}", sent.method, sent.url),
        &sent.headers,
        sent.body.as_deref().unwrap_or_default(),
    )
}

pub fn reply(response: Option<&ResponseReport>) -> Markup {
    html! { @if let Some(response) = response { (message("Reply", &format!("{} {}", response.status, response.status_text), &response.headers, &response.body)) } }
}

/// What a failed request sent, and what came back.
pub fn evidence(outcome: &sendra_core::report::Outcome) -> Markup {
    let is_long =
        outcome.response.as_ref().is_some_and(|response| Some(response.body.trim_end()) != outcome.excerpt.as_deref());
    html! {
        @if let Some(description) = &outcome.description { p.note { (printable(description)) } }
        @if let Some(sent) = &outcome.request {
            (request(sent))
        }
        @for hop in outcome.response.iter().flat_map(|response| &response.redirects) {
            p { "Redirected by a " (hop.status) " to " code { (printable(&cut(&hop.location, 400))) } }
        }
        @if let Some(excerpt) = outcome.excerpt.as_ref().filter(|excerpt| is_long && excerpt.starts_with("at ")) {
            (block("Where it failed", &printable(excerpt), true))
        }
        (reply(outcome.response.as_ref()))
        @if let Some(command) = &outcome.curl { (copyable("curl command", command, LONGEST_BODY)) }
    }
}

/// An operation's name, beside its method and path unless it is just those.
pub fn operation(name: &str, method: &str, path: &str) -> Markup {
    html! {
        code { span.method { (method) } " " (printable(&cut(path, 160))) }
        @if name != format!("{method} {path}") { " " span.note { (printable(&cut(name, 100))) } }
    }
}

/// What the first line of a problem's card says.
pub struct Heading<'a> {
    pub id: &'a str,
    pub path: &'a str,
    pub what: &'a str,
    pub faults: u64,
}

/// A problem, closed to one line. `inside` follows its sentence.
pub fn fault_card(fault: &FaultReport, heading: &Heading, inside: Markup) -> Markup {
    html! {
        details.card id=(heading.id) data-row data-severity=(severity(fault)) data-status=(status(fault)) {
            summary {
                span class={ "badge " (severity(fault)) } { (severity(fault)) }
                span.title { "F" (fault.kind.code) " " (fault.kind.title) }
                span.subject { (operation(&fault.operation, &fault.method, heading.path)) " → " (status(fault)) " " span.note { (printable(&cut(heading.what, 120))) } }
                span.count { (count(heading.faults as usize, "fault")) }
            }
            p { (printable(&cut(&fault.summary, 400))) ". " (link(heading.id, "problem")) }
            (list(&fault.details, 10, |detail| html! { code { (printable(&cut(detail, 240))) } }))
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
pub fn listing(title: &str, noun: &str, items: Vec<(String, String)>) -> Markup {
    html! {
        @if !items.is_empty() {
            details.card {
                summary { span.title { (title) } span.count { (count(items.len(), noun)) } }
                (list(&items, MAX_CARDS * 2, |(thing, remark)| html! { code { (printable(&cut(thing, 200))) } " " (printable(&cut(remark, 400))) }))
            }
        }
    }
}
