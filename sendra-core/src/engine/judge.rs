//! The one way from an exchange to its faults and its coverage.

use super::api::Api;
use super::options::Options;
use crate::exchange::{Exchange, Redactor};
use crate::faults::{Fault, Past, Subject};
use crate::openapi::Operation;
use crate::report::FaultReport;

/// What the sender of a request knows about it.
#[derive(Clone, Copy)]
pub(crate) struct Occasion<'a> {
    /// Nothing, if the request matches no operation.
    pub operation: Option<&'a Operation>,
    /// Whose credentials it carried: 0 for nobody's.
    pub user: usize,
    /// For a step of a series, the steps before it.
    pub earlier: Option<&'a [Past]>,
    /// The code of the fault that it was saved for.
    pub saved_for: Option<u16>,
}

/// A fault, and what it means for this run.
#[derive(Debug, Clone)]
pub(crate) struct RatedFault {
    pub fault: Fault,
    /// It fails its request.
    pub fails: bool,
    /// The baseline has it.
    pub is_known: bool,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Judged {
    pub faults: Vec<RatedFault>,
    /// The code of each check that could not judge, or 0 for all, with the reason.
    pub unjudged: Vec<(u16, &'static str)>,
    /// The checks were run on it.
    pub is_checked: bool,
}

/// Adds an exchange to the API's coverage, and runs the fault checks on it.
pub(crate) fn judge(api: &Api, options: &Options, exchange: &Exchange, occasion: Occasion) -> Judged {
    let Some(operation) = occasion.operation else {
        api.record(exchange);
        return Judged { unjudged: vec![(0, "noOperation")], ..Judged::default() };
    };
    let is_redirected = exchange.response().is_some_and(|response| !response.redirects.is_empty());
    let subject = Subject::new(&api.document, operation, exchange).in_series(occasion.user, occasion.earlier);
    if !is_redirected && exchange.request.method == operation.method {
        api.coverage.record_for(&api.document, operation, exchange, subject.inputs());
    }
    let checks = &options.settings.checks;
    let mut judgement = checks.judge(&subject, occasion.saved_for);
    // The reply is another URL's, which this operation does not describe. A crash is one wherever it happens.
    if is_redirected {
        judgement.faults.retain(|fault| fault.kind.is_server_failure());
        judgement.unjudged = vec![(0, "redirected")];
    }
    let is_checked = !is_redirected || !judgement.faults.is_empty();
    let rate = |fault: Fault| {
        let is_known = options.baseline.knows(&operation.name, fault.kind.code, fault.severity, &fault.cause);
        let counts = checks.fails(fault.severity) || occasion.saved_for == Some(fault.kind.code);
        RatedFault { fails: counts && !is_known, is_known, fault }
    };
    Judged { faults: judgement.faults.into_iter().map(rate).collect(), unjudged: judgement.unjudged, is_checked }
}

impl RatedFault {
    /// `exchange` is already masked.
    pub fn report(&self, operation: &str, exchange: &Exchange, redactor: &Redactor) -> FaultReport {
        FaultReport { known: self.is_known, ..FaultReport::new(&self.fault, operation, exchange, redactor) }
    }
}
