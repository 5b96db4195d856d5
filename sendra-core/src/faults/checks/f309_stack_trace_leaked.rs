//! F309: an error reply holds a stack trace.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

/// Frames as Python, the JVM, Node.js, .NET, Go, Ruby and PHP print them.
#[expect(clippy::unwrap_used, reason = "a constant pattern")]
static FRAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
r#"(?-u)File \\?"[^"]+\.py\\?", line \d+|at [\w$.<>/]+\(\w+\.(java|kt|scala):\d+\)|at .+ \(.+\.[cm]?[jt]s:\d+:\d+\)"#,
r"|at .+ in .+\.cs:line \d+|goroutine \d+ \[running\]|\.rb:\d+:in |#\d+ /.+\.php\(\d+\)",
)).unwrap()
});

pub(super) const KIND: Kind = Kind {
    code: 309,
    id: "SECURITY_LEAKED_STACK_TRACES",
    descriptive_name: "Leaked Stack Trace",
    test_case_label: "leakedStackTrace",
    title: "Stack trace leaked",
    switch: "stackTraceLeaked",
    severity: Severity::Warning,
    on_by_default: true,
    advice: "log the trace, and send the caller only a message",
    evidence: Evidence::Exchange,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let response = subject.reply_with_body().filter(|response| response.status >= 400)?;
    Finding::when(
        FRAME.is_match(response.body()) && !FRAME.is_match(subject.exchange.request.bytes()),
        "the reply holds a stack trace, which shows the server's code to its callers",
    )
}
