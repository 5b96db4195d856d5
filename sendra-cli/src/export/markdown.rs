//! A summary for a pull request.

use sendra_core::coverage;
use sendra_core::text::{cut, printable};

use super::view::{Text, View};

/// Keeps a comment well within what GitHub takes.
const MAX_ROWS: usize = 50;

/// Quoted text becomes a code span, in which nothing links, mentions or renders.
fn rendered(text: &Text) -> String {
    match text {
        Text::Ours(text) => text.clone(),
        Text::Quoted(text) if text.is_empty() => String::new(),
        Text::Quoted(text) => {
            let safe = printable(&cut(text, 200)).replace(['\n', '\t'], " ").replace('`', "'").replace('|', "\\|");
            format!("`{safe}`")
        }
    }
}

fn table(view: &View) -> String {
    if view.findings.is_empty() {
        return String::new();
    }
    let mut table = format!("\n| {} |\n|{}\n", view.columns.join(" | "), "---|".repeat(view.columns.len()));
    for finding in view.findings.iter().take(MAX_ROWS) {
        let cells: Vec<_> = finding.cells.iter().map(rendered).collect();
        table.push_str(&format!("| {} |\n", cells.join(" | ")));
    }
    if view.findings.len() > MAX_ROWS {
        table.push_str(&format!("\nAnd {} more.\n", view.findings.len() - MAX_ROWS));
    }
    table
}

/// Each in an indented block, which nothing inside it can end.
fn evidence(view: &View) -> String {
    const MAX_SHOWN: usize = 10;
    let mut blocks = String::new();
    for finding in view.findings.iter().filter(|finding| !finding.evidence.is_empty()).take(MAX_SHOWN) {
        let text = format!("{}\n{}", cut(&finding.message, 1000), cut(&finding.evidence.join("\n"), 3000));
        let lines: String = printable(&text).lines().map(|line| format!("    {line}\n")).collect();
        blocks.push_str(&format!("\n### {}\n\n{lines}", rendered(&Text::Quoted(finding.title.clone()))));
    }
    blocks
}

fn figures(coverage: &coverage::Report) -> String {
    let each =
        coverage.summary.figures().map(|(name, figure)| format!("{} {}%", name.replace('_', " "), figure.percent));
    format!("\nCoverage: TCL{}; {}.\n", coverage.level, each.join(", "))
}

pub fn write(view: &View, coverage: Option<&coverage::Report>) -> String {
    let summary: String = view.summary.iter().map(rendered).collect();
    format!(
        "## {}\n\n{summary}\n{}{}{}",
        view.heading,
        table(view),
        coverage.map(figures).unwrap_or_default(),
        evidence(view)
    )
}
