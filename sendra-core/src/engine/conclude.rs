//! Joins what the assertions and the fault checks say of one reply, and rates it.

use super::call::Call;
use super::judge::{Judged, RatedFault};
use super::step_result::StepResult;
use crate::AssertionReport;
use crate::drift::{self, Category, Rating, Risk};
use crate::exchange::{Exchange, Intent};
use crate::faults::{self, Evidence};
use crate::openapi::Operation;
use crate::request::Meant;

/// Puts the verdicts of the assertions and of the fault checks on a step's last reply into its result.
pub(super) fn conclude(
    call: &Call,
    (exchange, operation): (&Exchange, Option<&Operation>),
    judged: Judged,
    mut report: AssertionReport,
    result: &mut StepResult,
) {
    let contract = call.request.contract.as_deref();
    let saved = contract.and_then(|contract| contract.fault);
    result.outcome.operation = operation.map(|operation| operation.name.clone());
    result.outcome.meant_to_succeed = contract.is_some_and(|contract| contract.meant == Some(Meant::ToSucceed));
    result.outcome.redirected_as_declared =
        operation.zip(exchange.status()).is_some_and(|(operation, status)| operation.declares_redirect(status));
    result.judged = judged;
    let response = match &exchange.reply {
        Ok(response) => response,
        Err(none) => {
            result.outcome.error = Some(none.reason.clone());
            result.is_withheld = none.stage == crate::exchange::Stage::Unsendable;
            return;
        }
    };
    let status = response.status;
    if let Some(cause) = response.cut_short.as_ref().filter(|_| !call.request.is_generated()) {
        result.outcome.error = Some(format!("the {status} reply is unusable: {cause}"));
        return;
    }
    if saved.is_some() && result.judged.faults.is_empty() && call.user() == 1 && matches!(status, 401 | 429) {
        result.outcome.error =
            Some(format!("the API answered {status}, so the fault was not put to the test; it may need credentials"));
        return;
    }
    if contract.is_some() && result.judged.is_checked && faults::explains_status(status, &exchange.intent) {
        fold_status(&mut report, &result.judged.faults, &exchange.intent);
    }
    let mut rating = Rating::default();
    let guide = drift::guide(
        call.api.map(|api| &*api.document).zip(operation),
        status,
        response.headers.get("content-type").unwrap_or_default(),
    );
    for (risk, category) in report.failures().map(|result| drift::rate_assertion(result, status, guide)) {
        rating.add(risk, category);
    }
    for rated in result.judged.faults.iter().filter(|rated| rated.fails) {
        rating.add(
            Risk::High,
            match rated.fault.kind.evidence {
                Evidence::DocumentedBody => Category::SchemaBroken,
                Evidence::DocumentedType => Category::HeaderChanged,
                _ => Category::StatusCodeChanged,
            },
        );
    }
    result.outcome.failure_info = rating.finish();
    result.outcome.assertions = report.into();
}

/// A failed `not: status…` that a check speaks about follows that check: its severity, its switch and the baseline.
fn fold_status(report: &mut AssertionReport, faults: &[RatedFault], intent: &Intent) {
    let deciding = faults.iter().find(|rated| {
        let is_about_status = match rated.fault.kind.evidence {
            Evidence::Crash | Evidence::GatewayError | Evidence::NotImplemented => true,
            Evidence::AcceptedInvalid => *intent != Intent::Unknown,
            _ => false,
        };
        rated.fails && is_about_status
    });
    for result in
        report.results.iter_mut().filter(|result| !result.passed && result.negated && result.kind.is_about_status())
    {
        result.passed = deciding.is_none();
        result.failure = deciding.map(|rated| format!("got {}: see F{}", result.actual, rated.fault.kind.code));
    }
}
