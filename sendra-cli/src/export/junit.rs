//! JUnit XML.

use std::collections::HashMap;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use sendra_core::text::printable;
use sendra_core::{Error, Result};

use super::view::{Case, Status, View};

fn test_case(case: &Case, name: &str) -> TestCase {
    let mut status = match case.status {
        Status::Passed => TestCaseStatus::success(),
        Status::Failed => TestCaseStatus::non_success(NonSuccessKind::Failure),
        Status::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        Status::Skipped => TestCaseStatus::skipped(),
    };
    let text = printable(&case.lines.join("\n")).into_owned();
    if !text.is_empty() {
        status.set_message(&text).set_description(&text);
    }
    let mut written = TestCase::new(name, status);
    written.set_classname(printable(&case.class).as_ref()).set_time(case.time);
    // The schema has no attribute for it.
    if case.attempts > 1 {
        written.set_system_out(format!("attempts: {}", case.attempts));
    }
    written
}

pub fn write(view: &View) -> Result<String> {
    let mut suite = TestSuite::new(view.name);
    suite.set_time(view.cases.iter().map(|case| case.time).sum());
    // GitLab keeps only the first case of a class and name.
    let mut seen = HashMap::<_, usize>::new();
    for case in &view.cases {
        let name = printable(&case.name);
        let times = seen.entry((&case.class, name.clone())).or_default();
        *times += 1;
        let name = if *times > 1 { format!("{name} ({times})") } else { name.into_owned() };
        suite.add_test_case(test_case(case, &name));
    }
    let skipped = format!(r#" skipped="{}""#, suite.skipped);
    let xml = Report::unnamed().add_test_suite(suite).to_string().map_err(Error::new)?;
    // Jenkins's schema allows this attribute on a suite, and not on the root.
    Ok(xml.replacen(&skipped, "", 1))
}
