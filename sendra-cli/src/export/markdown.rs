//! A summary for a pull request.

use sendra_core::report::RunReport;
use sendra_core::text::{cut, printable};
use sendra_core::{campaign, coverage};

use crate::terminal::campaign::headline;
use crate::terminal::outcomes::totals;
use crate::terminal::word;

/// Keeps a comment well within what GitHub takes.
const MAX_ROWS: usize = 50;

/// Text as a code span, in which nothing links, mentions or renders.
fn code(text: &str) -> String {
    let text = printable(&cut(text, 200)).replace(['\n', '\t'], " ").replace('`', "'").replace('|', "\\|");
    if text.is_empty() { text } else { format!("`{text}`") }
}

fn table<const N: usize>(heading: [&str; N], rows: Vec<[String; N]>) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let body: String = rows.iter().take(MAX_ROWS).map(|row| format!("| {} |\n", row.join(" | "))).collect();
    let more = if rows.len() > MAX_ROWS { format!("\nAnd {} more.\n", rows.len() - MAX_ROWS) } else { String::new() };
    format!("\n| {} |\n|{}\n{body}{more}", heading.join(" | "), "---|".repeat(N))
}

fn figures(coverage: Option<&coverage::Report>) -> String {
    let line = |report: &coverage::Report| {
        format!(
            "\nCoverage: TCL{}; {}.\n",
            report.level,
            report
                .summary
                .figures()
                .map(|(name, figure)| format!("{} {}%", name.replace('_', " "), figure.percent))
                .join(", ")
        )
    };
    coverage.map(line).unwrap_or_default()
}

pub fn test_run(report: &RunReport, coverage: Option<&coverage::Report>) -> String {
    let summary = &report.summary;
    let failures = report.requests.iter().filter(|outcome| outcome.is_failure()).map(|outcome| {
        let risk = outcome.failure_info.as_ref().map(|info| word(&info.risk)).unwrap_or_default();
        [
            risk,
            code(&outcome.label),
            code(&format!("{}:{}", outcome.path, outcome.line.unwrap_or(1))),
            code(&outcome.problems().join("; ")),
        ]
    });
    let refused = report
        .refused
        .iter()
        .map(|refused| [String::new(), "refused".into(), code(&refused.path), code(&refused.error)]);
    let verdict = if summary.failed > 0 || summary.has_trouble() { "failed" } else { "passed" };
    let nothing =
        summary.tested_nothing.as_ref().map(|reason| format!(" Nothing was tested: {reason}.")).unwrap_or_default();
    format!(
        "## sendra test {verdict}\n\n{}.{nothing}\n{}{}",
        totals(summary),
        table(["Risk", "Request", "Where", "What"], refused.chain(failures).collect()),
        figures(coverage)
    )
}

pub fn campaign(report: &campaign::Report, coverage: Option<&coverage::Report>) -> String {
    let problems = report.problems.iter().filter(|problem| !problem.fault.known).map(|problem| {
        let (fault, kind) = (&problem.fault, &problem.fault.kind);
        [
            word(&kind.severity),
            format!("{} (F{})", kind.title, kind.code),
            code(&fault.operation),
            code(&fault.cause),
            problem.count.to_string(),
            code(problem.file.as_deref().unwrap_or_default()),
        ]
    });
    let problems = table(["Severity", "Problem", "Operation", "Cause", "Faults", "File"], problems.collect());
    format!(
        "## sendra campaign: {}\n\n{} requests to {}.\n{problems}{}",
        headline(report).0,
        report.by_class().total(),
        code(&report.api.title),
        figures(coverage)
    )
}
