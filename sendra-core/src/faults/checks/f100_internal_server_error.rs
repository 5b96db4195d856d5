//! F100: the API answered 500.

use crate::exchange::{Prepared, Response};
use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 100,
    id: "HTTP_STATUS_500",
    descriptive_name: "HTTP Status 500",
    test_case_label: "causes500_internalServerError",
    title: "Internal server error",
    switch: "internalServerError",
    severity: Severity::Error,
    on_by_default: true,
    advice: "find the request in the server's log and fix what it raised",
    evidence: Evidence::Crash,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let response = subject.response().filter(|response| response.status == 500)?;
    Some(Finding::fault(
        signature(response, &subject.exchange.request),
        "the API answered 500: something inside it failed on this request",
    ))
}

/// The first words of the error's message, up to where it starts to quote, count or echo the request.
fn signature(response: &Response, request: &Prepared) -> String {
    const MAX_WORDS: usize = 6;
    let text = String::from_utf8_lossy(&response.body()[..response.body().len().min(300)]);
    let message = match response.json() {
        Ok(body) => ["exception", "message", "detail", "error", "title"]
            .iter()
            .find_map(|key| body[key].as_str().or(body["error"][key].as_str()))
            .unwrap_or_default(),
        Err(_) => &text,
    };
    let (url, body) = (request.url_parts(), String::from_utf8_lossy(request.bytes()));
    let is_echo = |word: &str| {
        word.len() > 3
            && (url.1.ends_with(word) || url.2.contains(&format!("={word}")) || body.contains(&format!(":\"{word}")))
    };
    let is_steady = |word: &&str| {
        word.len() < 60 && word.chars().all(|c| c.is_ascii_alphabetic() || "._".contains(c)) && !is_echo(word)
    };
    let before_details = message.split([':', '\n', '[', '(', '"', '\'', '`']).next().unwrap_or_default();
    before_details.split_whitespace().take_while(is_steady).take(MAX_WORDS).collect::<Vec<_>>().join(" ")
}
