//! F312: the API took a request and began no reply before the time limit.

use crate::exchange::Stage;
use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 312,
    id: "SECURITY_CALL_TIMEOUT",
    descriptive_name: "Call Timeout",
    test_case_label: "callTimeout",
    title: "No reply in time",
    switch: "noReplyInTime",
    severity: Severity::Error,
    on_by_default: true,
    advice: "find what the operation waits for; give an API that is known to be slow more time with engine.readTimeout",
    evidence: Evidence::Timeout,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    Finding::when(
        subject.exchange.reply.as_ref().is_err_and(|none| none.stage == Stage::TimedOut),
        "the request went out on an open connection, and no reply began before the time limit",
    )
}
