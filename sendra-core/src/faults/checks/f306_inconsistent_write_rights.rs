//! F306: a second user is forbidden one kind of write on someone else's resource, and allowed another.

use crate::exchange::alters;
use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 306,
    id: "SECURITY_INCONSISTENT_WRITE_AUTHORIZATION",
    descriptive_name: "Allowed To Modify Resource That Likely Should Had Been Protected",
    test_case_label: "missedAuthorizationCheck",
    title: "Inconsistent write rights",
    switch: "inconsistentWriteRights",
    severity: Severity::Error,
    on_by_default: true,
    advice: "make the same ownership check on every write",
    evidence: Evidence::Document,
    scope: Scope::Series,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let status_of_write =
        |exchange: &crate::exchange::Exchange| exchange.status().filter(|_| alters(&exchange.request.method));
    let now = status_of_write(subject.exchange).filter(|_| subject.user > 1)?;
    let disagrees = |before: u16| (before == 403 && now / 100 == 2) || (before / 100 == 2 && now == 403);
    let other = subject.trail().find(|past| {
        past.user == subject.user
            && past.exchange.request.method != subject.method()
            && status_of_write(&past.exchange).is_some_and(disagrees)
    })?;
    Some(Finding::fault(
        "",
        format!(
            "on another user's thing, {} was answered {now} and {} was answered {}",
            subject.method(),
            other.exchange.request.method,
            other.exchange.status()?
        ),
    ))
}
