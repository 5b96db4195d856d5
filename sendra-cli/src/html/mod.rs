//! One self-contained page, built from the same data as the JSON. Maud escapes all text, and the page's script only
//! ever sets `textContent`.

mod campaign;
mod changes;
mod chart;
mod coverage;
mod parts;

use std::path::Path;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use sendra_core::report::{Difference, RunReport};

use crate::terminal::{self, outcomes};

/// A part of the page, with its link in the navigation.
struct Section {
    title: &'static str,
    content: Option<Markup>,
}

fn section(title: &'static str, is_wanted: bool, content: impl FnOnce() -> Markup) -> Section {
    Section { title, content: is_wanted.then(content) }
}

/// What stands above the sections.
struct Banner {
    subject: String,
    verdict: String,
    /// Nothing, for a page that judges nothing.
    is_pass: Option<bool>,
    note: String,
    figures: Vec<(String, &'static str)>,
}

fn page(banner: &Banner, sections: Vec<Section>) -> String {
    let sections: Vec<_> = sections
        .into_iter()
        .filter_map(|section| Some((section.title, section.title.to_lowercase().replace(' ', "-"), section.content?)))
        .collect();
    let tone = banner.is_pass.map_or("plain", |is_pass| if is_pass { "good" } else { "bad" });
    let markup = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:";
                link rel="icon" href="data:,";
                title { (banner.verdict) " - " (banner.subject) }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body {
                header class=(tone) {
                    p.subject { strong { "sendra" } " " (banner.subject) }
                    h1 { (banner.verdict) }
                    p.note { (banner.note) }
                    dl.figures { @for (value, label) in &banner.figures { div { dt { (label) } dd { (value) } } } }
                }
                nav aria-label="Sections" { @for (title, id, _) in &sections { a href={ "#" (id) } { (title) } } }
                main { @for (title, id, content) in &sections { section id=(id) { h2 { (title) } (content) } } }
                script { (PreEscaped(include_str!("report.js"))) }
            }
        }
    };
    markup.into_string()
}

fn coverage_sections(
    report: Option<&sendra_core::coverage::Report>,
    run: Option<&sendra_core::campaign::Report>,
) -> Vec<Section> {
    let of = |title, render: &dyn Fn(&sendra_core::coverage::Report) -> Markup| Section {
        title,
        content: report.map(render),
    };
    vec![of("Coverage", &coverage::ladder), of("Operations", &|report| coverage::operations(report, run))]
}

fn coverage_figures(report: Option<&sendra_core::coverage::Report>) -> Vec<(String, &'static str)> {
    report
        .into_iter()
        .flat_map(|report| {
            [
                (format!("TCL{}", report.level), "coverage level"),
                (coverage::percent(report.summary.keywords), "of request keywords covered"),
            ]
        })
        .collect()
}

/// `folder` holds the campaign's saved faults.
pub fn campaign(
    report: &sendra_core::campaign::Report,
    coverage: Option<&sendra_core::coverage::Report>,
    folder: &Path,
) -> String {
    let (verdict, is_pass) = terminal::campaign::headline(report);
    let reached = report.operations.iter().filter(|operation| operation.replies.by_class.success > 0).count();
    let mut figures = vec![
        (parts::number(report.by_class().total()), "requests"),
        (format!("{reached} of {}", report.operations.len()), "operations answered 2xx"),
        (report.server_errors.operations_answering_any_5xx.to_string(), "operations answered 5xx"),
    ];
    figures.extend(coverage_figures(coverage));
    let when = report.created_at.strftime("%Y-%m-%d %H:%M");
    let note = report
        .stopped_because
        .clone()
        .unwrap_or_else(|| format!("{}, {when} UTC, seed {}", report.api.base_url, report.run.seed));
    let mut sections = vec![
        section("Causes", !report.causes.is_empty() || report.server_died, || campaign::causes(report, folder)),
        section("Timeline", report.by_class().total() > 0, || chart::timeline(report)),
    ];
    sections.extend(coverage_sections(coverage, Some(report)));
    sections.push(section("Not checked", true, || campaign::not_checked(report)));
    page(
        &Banner {
            subject: format!("campaign on {}", report.api.title),
            verdict,
            is_pass: Some(is_pass),
            note,
            figures,
        },
        sections,
    )
}

pub fn test_run(report: &RunReport, coverage: Option<&sendra_core::coverage::Report>) -> String {
    let summary = &report.summary;
    let mut figures = changes::risk_figures([summary.high_risk, summary.medium_risk, summary.low_risk]);
    figures.extend(coverage_figures(coverage));
    let is_pass = summary.failed == 0 && !summary.has_trouble();
    let mut sections = vec![
        section("Failures", !is_pass, || changes::failures(report)),
        section("Problems", !report.faults.is_empty(), || changes::faults(report)),
        section("Requests", true, || changes::requests(report)),
    ];
    sections.extend(coverage_sections(coverage, None));
    sections.push(section("Not checked", !report.not_checked.is_empty(), || parts::not_checked(&report.not_checked)));
    page(
        &Banner {
            subject: "test".into(),
            verdict: outcomes::totals(summary),
            is_pass: Some(is_pass),
            note: summary.tested_nothing.clone().unwrap_or_default(),
            figures,
        },
        sections,
    )
}

pub fn coverage(report: &sendra_core::coverage::Report) -> String {
    let figures = report
        .summary
        .figures()
        .into_iter()
        .zip([
            "of operations called",
            "of operations answered 2xx",
            "of parameters sent",
            "of request keywords covered",
            "of statuses seen",
            "of reply keywords seen",
        ])
        .map(|((_, figure), label)| (coverage::percent(figure), label))
        .collect();
    page(
        &Banner {
            subject: format!("coverage of {}", report.title),
            verdict: format!("Test Coverage Level {} of 7", report.level),
            is_pass: None,
            note: String::new(),
            figures,
        },
        coverage_sections(Some(report), None),
    )
}

pub fn difference(difference: &Difference, [old, new]: [&Path; 2]) -> String {
    use sendra_core::drift::Risk::{High, Low, Medium};
    let figures = changes::risk_figures(
        [High, Medium, Low]
            .map(|risk| difference.changes.iter().filter(|change| change.failure_info.risk == risk).count()),
    );
    let is_same = difference.changes.is_empty();
    page(
        &Banner {
            subject: "diff".into(),
            verdict: terminal::diff::headline(difference),
            is_pass: Some(is_same),
            note: format!("Before: {}. After: {}.", old.display(), new.display()),
            figures,
        },
        vec![section("Changes", !is_same, || changes::between_runs(difference))],
    )
}
