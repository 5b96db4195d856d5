//! A test run or a campaign as the reports for other programs see it. Their writers read nothing else.

use std::path::Path;
use std::time::Duration;

use sendra_core::campaign::{self, Cause, OperationReport, State};
use sendra_core::report::{Outcome, RunReport, Verdict};

use crate::terminal::campaign::headline;
use crate::terminal::causes::{reach, remarks};
use crate::terminal::outcomes::totals;
use crate::terminal::word;

pub struct View {
    /// The command.
    pub name: &'static str,
    pub heading: String,
    /// One or two sentences.
    pub summary: Vec<Text>,
    pub cases: Vec<Case>,
    /// What [`Finding::cells`] hold.
    pub columns: &'static [&'static str],
    pub findings: Vec<Finding>,
}

/// A writer must quote what came from a user or a server.
pub enum Text {
    Ours(String),
    Quoted(String),
}

/// A request, a cause or an operation, or something that kept the run from its work.
pub struct Case {
    pub name: String,
    pub class: String,
    pub status: Status,
    pub lines: Vec<String>,
    pub time: Duration,
    pub attempts: u32,
}

#[derive(Clone, Copy)]
pub enum Status {
    Passed,
    Failed,
    Error,
    Skipped,
}

/// Something to act on, and the file where it stands.
pub struct Finding {
    pub fails_the_run: bool,
    pub file: String,
    pub line: Option<usize>,
    pub title: String,
    pub message: String,
    pub cells: Vec<Text>,
    /// What was sent and what came back.
    pub evidence: Vec<String>,
}

impl Case {
    fn new(name: &str, status: Status, lines: Vec<String>) -> Self {
        Self { name: name.into(), class: name.into(), status, lines, time: Duration::ZERO, attempts: 1 }
    }

    fn error(name: &str, cause: &str) -> Self {
        Self::new(name, Status::Error, vec![cause.into()])
    }
}

impl View {
    pub fn of_test_run(report: &RunReport) -> Self {
        let (summary, mut findings) = (&report.summary, Vec::new());
        let mut cases: Vec<_> = (0..report.requests.len()).map(|index| request_case(report, index)).collect();
        for refused in &report.refused {
            cases.push(Case::error(&refused.file, &refused.error));
            findings.push(Finding {
                fails_the_run: true,
                file: refused.path.clone(),
                line: refused.line,
                title: "The file is refused".into(),
                message: refused.error.clone(),
                evidence: vec![],
                cells: vec![
                    Text::Ours(String::new()),
                    Text::Ours("refused".into()),
                    Text::Quoted(refused.path.clone()),
                    Text::Quoted(refused.error.clone()),
                ],
            });
        }
        findings.extend(report.requests.iter().filter(|outcome| outcome.is_failure()).map(failed_request));
        if summary.interrupted {
            cases.push(Case::error("the run comes to its end", "it was interrupted"));
        }
        let mut sentences = format!("{}.", totals(summary));
        if let Some(reason) = &summary.tested_nothing {
            cases.push(Case::error("the run tests something", reason));
            sentences.push_str(&format!(" Nothing was tested: {reason}."));
        }
        let verdict = if summary.failed > 0 || summary.has_trouble() { "failed" } else { "passed" };
        Self {
            name: "sendra test",
            heading: format!("sendra test {verdict}"),
            summary: vec![Text::Ours(sentences)],
            cases,
            columns: &["Risk", "Request", "Where", "What"],
            findings,
        }
    }

    /// `folder` holds the campaign's reports and saved faults.
    pub fn of_campaign(report: &campaign::Report, folder: &Path) -> Self {
        let headline = headline(report).0;
        let failing: Vec<_> = report.causes.iter().filter(|cause| report.fails_on(cause)).collect();
        let mut cases: Vec<_> = failing.iter().map(|cause| cause_case(report, cause, folder)).collect();
        cases.extend(report.operations.iter().map(|operation| operation_case(&failing, operation)));
        if report.verdict < campaign::Verdict::ErrorsFound || report.server_died {
            cases.push(Case::error("the campaign runs to its end", &headline));
        }
        let new_causes = report.causes.iter().filter(|cause| !cause.known);
        Self {
            name: "sendra campaign",
            heading: format!("sendra campaign: {headline}"),
            summary: vec![
                Text::Ours(format!("{} requests to ", report.by_class().total())),
                Text::Quoted(report.api.title.clone()),
                Text::Ours(".".into()),
            ],
            cases,
            columns: &["Severity", "Code", "Cause", "Trigger", "Reach", "File"],
            findings: new_causes.map(|cause| new_cause(report, cause, folder)).collect(),
        }
    }
}

fn request_case(report: &RunReport, index: usize) -> Case {
    let outcome = &report.requests[index];
    let status = match outcome.verdict {
        Verdict::Passed => Status::Passed,
        Verdict::Failed => Status::Failed,
        Verdict::NoResponse => Status::Error,
        Verdict::Skipped | Verdict::WithoutAssertions => Status::Skipped,
    };
    let mut lines = [outcome.problems(), evidence(outcome)].concat();
    for fault in report.faults_of(index).iter().filter(|fault| outcome.failing_faults.contains(&fault.kind.code)) {
        lines.extend([fault.summary.clone(), fault.curl.clone()]);
    }
    Case {
        name: outcome.label.clone(),
        class: outcome.file.clone(),
        status,
        lines,
        time: Duration::from_millis(outcome.response.as_ref().map_or(0, |response| response.elapsed_ms)),
        attempts: outcome.attempts,
    }
}

fn evidence(outcome: &Outcome) -> Vec<String> {
    outcome.evidence().into_iter().map(|(label, text)| format!("{label}: {text}")).collect()
}

fn failed_request(outcome: &Outcome) -> Finding {
    let blameless = if outcome.is_not_sent() { "not sent" } else { "mistake" };
    Finding {
        fails_the_run: true,
        file: outcome.path.clone(),
        line: outcome.line,
        title: outcome.label.clone(),
        message: outcome.problems().join("\n"),
        evidence: evidence(outcome),
        cells: vec![
            Text::Ours(outcome.failure_info.as_ref().map_or(blameless.into(), |info| word(&info.risk))),
            Text::Quoted(outcome.label.clone()),
            Text::Quoted(format!("{}:{}", outcome.path, outcome.line.unwrap_or(1))),
            Text::Quoted(outcome.problems().join("; ")),
        ],
    }
}

/// Its trigger, its reach, its example and what else is known of that.
fn about(report: &campaign::Report, cause: &Cause) -> Vec<String> {
    let mut lines = Vec::from_iter(cause.trigger.iter().map(|trigger| format!("trigger: {trigger}")));
    lines.push(format!("reach: {}", reach(cause)));
    if let Some(first) = report.problems_of(cause).next() {
        lines.push(format!("{}: {}", first.fault.operation, first.fault.summary));
        lines.extend(remarks(first).into_iter().map(str::to_owned));
    }
    lines
}

fn cause_case(report: &campaign::Report, cause: &Cause, folder: &Path) -> Case {
    let mut lines = about(report, cause);
    lines.extend(cause.file.iter().map(|file| format!("file: {}", folder.join(file).display())));
    if let Some(first) = report.problems_of(cause).next() {
        lines.push(first.fault.curl.clone());
        lines.extend(first.trace.iter().map(|trace| trace.text.clone()));
    }
    Case { class: "causes".into(), ..Case::new(&format!("F{} {}", cause.code, cause.title), Status::Failed, lines) }
}

fn operation_case(failing: &[&Cause], operation: &OperationReport) -> Case {
    let name = &operation.operation;
    let own = failing.iter().filter(|cause| cause.operations.contains(name));
    let lines: Vec<_> = own.map(|cause| format!("see the cause F{} {}", cause.code, cause.title)).collect();
    if !lines.is_empty() {
        return Case::new(name, Status::Failed, lines);
    }
    match (&operation.refusal, operation.state) {
        (None, State::Tested) => Case::new(name, Status::Passed, vec![]),
        (None, _) => Case::new(name, Status::Skipped, Vec::from_iter(operation.reason.clone())),
        (Some(refusal), _) => Case::new(name, Status::Skipped, vec![format!("never succeeded: {}", refusal.advice)]),
    }
}

fn new_cause(report: &campaign::Report, cause: &Cause, folder: &Path) -> Finding {
    Finding {
        fails_the_run: report.fails_on(cause),
        file: folder.join(cause.file.as_deref().unwrap_or("report.json")).to_string_lossy().into_owned(),
        line: None,
        title: format!("F{} {}", cause.code, cause.title),
        message: about(report, cause).join("\n"),
        evidence: vec![],
        cells: vec![
            Text::Ours(word(&cause.severity)),
            Text::Ours(format!("F{}", cause.code)),
            Text::Quoted(cause.title.clone()),
            Text::Quoted(cause.trigger.clone().unwrap_or_default()),
            Text::Quoted(reach(cause)),
            Text::Quoted(cause.file.clone().unwrap_or_default()),
        ],
    }
}
