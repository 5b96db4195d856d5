//! Coverage: the headline figures, and a table of operations.

use sendra_core::coverage::{Figure, Report};
use sendra_core::text::{count, cut};

use super::{BOLD, DIM, Out, say};

const MAX_LISTED: usize = 10;

fn fraction(figure: Figure) -> String {
    if figure.total == 0 { "-".into() } else { format!("{}/{}", figure.covered, figure.total) }
}

pub fn summary(out: &mut Out, report: &Report) {
    let blocking = report
        .criteria
        .iter()
        .filter(|criterion| criterion.level == report.level + 1 && criterion.figure.covered < criterion.figure.total);
    let blocking: Vec<_> =
        blocking.map(|criterion| format!("{} ({})", criterion.name, fraction(criterion.figure))).collect();
    let next = if blocking.is_empty() {
        String::new()
    } else {
        format!("; TCL{} needs all {}", report.level + 1, blocking.join(" and "))
    };
    say!(out, BOLD => format!("coverage: TCL{}", report.level), "{next}");
    for (name, figure) in report.summary.figures().into_iter().filter(|(_, figure)| figure.total > 0) {
        say!(out, "  {:<22}{:>6.1}%  {}", name.replace('_', " "), figure.percent, fraction(figure));
    }
    if !report.excluded.is_empty() {
        say!(out, DIM => format!("  not counted: {} left out ({})", count(report.excluded.len(), "operation"), cut(&report.excluded.join(", "), 100)));
    }
}

pub fn table(out: &mut Out, report: &Report) {
    let counted = || report.operations.iter().filter(|operation| !operation.excluded);
    let width = counted()
        .map(|operation| operation.method.len() + 1 + operation.path.chars().count())
        .max()
        .unwrap_or(0)
        .clamp(9, 60);
    say!(out, BOLD => format!("{:<width$}  TCL  requests    2xx  parameters   keywords  statuses  next", "operation"));
    for operation in counted() {
        let (name, figures) = (format!("{} {}", operation.method, operation.path), &operation.summary);
        let steps = operation.next_steps();
        let more = if steps.len() > 1 { format!(" (+{})", steps.len() - 1) } else { String::new() };
        let row = format!(
            "{:<width$}  {:>3}  {:>8}  {:>5}  {:>10}  {:>9}  {:>8}",
            cut(&name, width - 1 + usize::from(name.chars().count() == width)),
            operation.level,
            operation.requests,
            operation.successes,
            fraction(figures.parameters),
            fraction(figures.keywords),
            fraction(figures.responses)
        );
        say!(out, "{row}  {}{more}", cut(steps.first().map_or("", String::as_str), 50));
    }
    let undocumented = counted().filter(|operation| !operation.undocumented_statuses.is_empty()).map(|operation| {
        format!("{} {}: {:?}", operation.method, operation.path, Vec::from_iter(&operation.undocumented_statuses))
    });
    list(out, "statuses that the document lacks", undocumented.collect());
    list(
        out,
        "requests that match no operation",
        report.unmatched.iter().map(|entry| format!("{} x {} {}", entry.count, entry.method, entry.path)).collect(),
    );
    say!(out);
}

pub fn list(out: &mut Out, title: &str, lines: Vec<String>) {
    limited_list(out, title, lines, MAX_LISTED);
}

pub fn limited_list(out: &mut Out, title: &str, lines: Vec<String>, most: usize) {
    if !lines.is_empty() {
        say!(out);
        say!(out, BOLD => title, ":");
    }
    for line in lines.iter().take(most) {
        out.block(2, line);
    }
    if lines.len() > most {
        say!(out, DIM => format!("  ... and {} more, which the JSON report lists", lines.len() - most));
    }
}
