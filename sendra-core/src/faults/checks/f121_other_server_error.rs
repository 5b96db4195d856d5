//! F121: the API answered 502 to 599.

use crate::faults::{Evidence, Finding, Kind, Scope, Severity, Subject};

pub(super) const KIND: Kind = Kind {
    code: 121,
    id: "HTTP_OTHER_STATUS_5XX",
    descriptive_name: "HTTP Status 5xx Other Than 500 And 501",
    test_case_label: "causes5xx_serverError",
    title: "Other server error",
    switch: "otherServerError",
    severity: Severity::Error,
    on_by_default: true,
    advice: "check the gateway in front of the API and the services behind it, then its own code",
    evidence: Evidence::GatewayError,
    scope: Scope::Reply,
    check,
};

fn check(subject: &Subject) -> Option<Finding> {
    let status = subject.exchange.status().filter(|status| (502..600).contains(status))?;
    Some(Finding::fault(
        status,
        format!("the API answered {status}: it, or something in front of it, could not serve this request"),
    ))
}
