//! F100: the API answered 500.

use crate::exchange::Response;
use crate::faults::gist::MAX_CHARS;
use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject, gist};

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
        gist(&message(response), &subject.exchange.request),
        "the API answered 500: something inside it failed on this request",
    ))
}

fn message(response: &Response) -> String {
    let Ok(body) = response.json() else {
        return String::from_utf8_lossy(&response.body()[..response.body().len().min(MAX_CHARS)]).into_owned();
    };
    let keys = ["exception", "message", "detail", "error", "title"];
    keys.iter().find_map(|key| body[key].as_str().or(body["error"][key].as_str())).unwrap_or_default().to_owned()
}
