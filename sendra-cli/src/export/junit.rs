//! JUnit XML.

use std::collections::HashMap;
use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use sendra_core::campaign::{self, State};
use sendra_core::report::{RunReport, Verdict};
use sendra_core::text::printable;
use sendra_core::{Error, Result};

use crate::terminal::campaign::headline;

fn case(name: &str, mut status: TestCaseStatus, lines: &[String], time: Duration) -> TestCase {
    let (name, text) = (printable(name).into_owned(), printable(&lines.join("\n")).into_owned());
    if !text.is_empty() {
        status.set_message(&text).set_description(&text);
    }
    let mut case = TestCase::new(&name, status);
    case.set_classname(&name).set_time(time);
    case
}

fn error(name: &str, cause: &str) -> TestCase {
    case(name, TestCaseStatus::non_success(NonSuccessKind::Error), &[cause.to_owned()], Duration::ZERO)
}

fn document(name: &str, cases: Vec<TestCase>) -> Result<String> {
    // GitLab keeps only the first case of a class and name.
    let mut seen = HashMap::<_, usize>::new();
    let cases: Vec<_> = cases
        .into_iter()
        .map(|mut case| {
            let times = seen.entry((case.classname.as_deref().map(str::to_owned), case.name.to_string())).or_default();
            *times += 1;
            if *times > 1 {
                case.name = format!("{} ({times})", case.name.as_str()).into();
            }
            case
        })
        .collect();
    let mut suite = TestSuite::new(name);
    suite.set_time(cases.iter().filter_map(|case| case.time).sum()).add_test_cases(cases);
    let skipped = format!(r#" skipped="{}""#, suite.skipped);
    let xml = Report::unnamed().add_test_suite(suite).to_string().map_err(Error::new)?;
    // Jenkins's schema allows this attribute on a suite, and not on the root.
    Ok(xml.replacen(&skipped, "", 1))
}

pub fn test_run(report: &RunReport) -> Result<String> {
    let requests = report.requests.iter().enumerate().map(|(index, outcome)| {
        let status = match outcome.verdict {
            Verdict::Passed => TestCaseStatus::success(),
            Verdict::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
            Verdict::NoResponse => TestCaseStatus::non_success(NonSuccessKind::Error),
            Verdict::Skipped | Verdict::WithoutAssertions => TestCaseStatus::skipped(),
        };
        let faults = report
            .faults_of(index)
            .iter()
            .filter(|fault| outcome.failing_faults.contains(&fault.kind.code))
            .flat_map(|fault| [fault.summary.clone(), fault.curl.clone()]);
        let mut case = case(
            &outcome.label,
            status,
            &outcome.problems().into_iter().chain(faults).collect::<Vec<_>>(),
            Duration::from_millis(outcome.response.as_ref().map_or(0, |response| response.elapsed_ms)),
        );
        case.set_classname(printable(&outcome.file).as_ref());
        // The schema has no attribute for it.
        if outcome.attempts > 1 {
            case.set_system_out(format!("attempts: {}", outcome.attempts));
        }
        case
    });
    let refused = report.refused.iter().map(|refused| error(&refused.file, &refused.error));
    document(
        "sendra test",
        requests
            .chain(refused)
            .chain(report.summary.interrupted.then(|| error("the run comes to its end", "it was interrupted")))
            .chain(report.summary.tested_nothing.iter().map(|reason| error("the run tests something", reason)))
            .collect(),
    )
}

/// A test case for each operation.
pub fn campaign(report: &campaign::Report) -> Result<String> {
    let operations = report.operations.iter().map(|operation| {
        let problems = report
            .problems
            .iter()
            .filter(|problem| problem.fault.operation == operation.operation && report.fails_on(problem));
        let lines: Vec<_> = problems
            .map(|problem| {
                format!(
                    "{} (F{}): {}\n{}",
                    problem.fault.kind.title, problem.fault.kind.code, problem.fault.summary, problem.fault.curl
                )
            })
            .collect();
        match (&operation.refusal, operation.state) {
            _ if !lines.is_empty() => {
                case(&operation.operation, TestCaseStatus::non_success(NonSuccessKind::Failure), &lines, Duration::ZERO)
            }
            (None, State::Tested) => case(&operation.operation, TestCaseStatus::success(), &[], Duration::ZERO),
            (refusal, _) => case(
                &operation.operation,
                TestCaseStatus::skipped(),
                Vec::from_iter(
                    refusal
                        .as_ref()
                        .map(|refusal| format!("never succeeded: {}", refusal.advice))
                        .or(operation.reason.clone()),
                )
                .as_slice(),
                Duration::ZERO,
            ),
        }
    });
    let broke_off = (report.verdict < campaign::Verdict::ErrorsFound || report.server_died)
        .then(|| error("the campaign runs to its end", &headline(report).0));
    document("sendra campaign", operations.chain(broke_off).collect())
}
