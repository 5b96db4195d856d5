//! Where the results of steps are masked, on their way to a report or the terminal.

use super::step_result::StepResult;
use crate::exchange::{Exchange, Redactor, named};
use crate::report::{FaultReport, RequestReport, ResponseReport};

/// What a report holds beyond what every one does.
#[derive(Clone, Copy)]
pub(crate) struct Detail {
    pub captures: bool,
    /// Those of requests that did not fail too.
    pub requests: bool,
    pub timings: bool,
}

/// Masks every secret, fills in the parts that show the exchange, and gives the faults. What the file itself wrote
/// goes into `--report`, so it is masked by `of_written`, which other files' plain words do not change.
pub(crate) fn publish(
    result: &mut StepResult,
    redactor: &Redactor,
    of_written: &Redactor,
    detail: Detail,
) -> Vec<FaultReport> {
    let outcome = &mut result.outcome;
    let named = match (&result.exchange, &result.unsent) {
        (Some(exchange), _) => exchange.named_secrets(),
        (None, Some(request)) => named::in_request(request),
        (None, None) => vec![],
    };
    let (redactor, of_written) = (&redactor.with(&named), of_written.with(&named));
    if let Some(exchange) = &mut result.exchange {
        redactor.exchange(exchange);
    }
    outcome.sent =
        result.exchange.as_ref().map(|exchange| format!("{} {}", exchange.request.method, exchange.request.url));
    outcome.response = result
        .exchange
        .as_deref()
        .and_then(Exchange::response)
        .filter(|_| outcome.error.is_none())
        .map(ResponseReport::from);
    if let Some(exchange) = result.exchange.as_deref().filter(|_| detail.requests || outcome.is_failure()) {
        outcome.request = Some(RequestReport::abridged(&exchange.request).into());
        outcome.curl = (outcome.is_failure() && exchange.status() != Some(101)).then(|| exchange.request.short_curl());
        outcome.timings = exchange.response().map(|response| response.timings).filter(|_| detail.timings);
    }
    if let Some(excerpt) = &mut outcome.excerpt {
        redactor.with(&named::in_text(excerpt)).text(excerpt);
    }
    if outcome.label != outcome.name {
        redactor.text(&mut outcome.label);
    }
    outcome.resolved = result.unsent.take().map(|mut request| {
        redactor.request(&mut request);
        (*request).into()
    });
    // An unnamed request goes by its URL, where a password may stand before the host.
    if result.is_unnamed {
        redactor.url(&mut outcome.label);
        of_written.text(&mut outcome.name);
    }
    for text in &mut outcome.written {
        of_written.text(text);
    }
    let of_expectations = if outcome.written.is_empty() { &of_written } else { redactor };
    for result in &mut outcome.assertions.results {
        redactor.assertion_values(result.path.as_deref(), [&mut result.expected, &mut result.actual]);
        of_expectations.text(&mut result.expectation);
    }
    if let Some(info) = &mut outcome.failure_info {
        for text in info.assessment.texts() {
            of_written.text(text);
        }
    }
    let results = outcome.assertions.results.iter_mut().filter_map(|result| result.failure.as_mut());
    let (values, failures) =
        outcome.capture.as_mut().map(|capture| (capture.values.values_mut(), capture.failures.iter_mut())).unzip();
    let mut values: Vec<_> = values.into_iter().flatten().collect();
    if !detail.captures {
        for value in &mut values {
            "<redacted>".clone_into(value);
        }
    }
    let optional = [
        outcome.error.as_mut(),
        outcome.post_request.as_mut().and_then(|script| script.failure.as_mut()),
        outcome.snapshot.as_mut().and_then(|snapshot| snapshot.diff.as_mut()),
    ];
    let texts = optional.into_iter().flatten().chain(&mut outcome.printed).chain(&mut outcome.failures);
    for text in texts
        .chain(results)
        .chain(values)
        .chain(failures.into_iter().flatten().flat_map(|failed| [&mut failed.failure, &mut failed.path]))
    {
        redactor.text(text);
    }
    let Some(exchange) = &result.exchange else { return vec![] };
    let operation = outcome.operation.as_deref().unwrap_or_default();
    result.judged.faults.iter().map(|rated| rated.report(operation, exchange, redactor)).collect()
}
