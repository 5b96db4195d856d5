//! The ladder of levels, and the table of operations with their schemas.

use std::collections::{BTreeMap, HashMap};

use maud::{Markup, PreEscaped, html};
use sendra_core::campaign;
use sendra_core::coverage::{Figure, Kind, OperationReport, Report, Row};
use sendra_core::text::{count, cut};
use serde_json::{Value, json};

use super::parts;

/// The bytes of schema trees that a page holds. Operations past this show their gaps alone.
const MAX_TREE_BYTES: usize = 4_000_000;
const MAX_OPERATIONS: usize = 3000;

/// How many things to send are named for one operation.
const MAX_STEPS: usize = 6;

/// Rounded down, so that 100% means all. A figure of nothing has none.
pub fn percent(figure: Figure) -> String {
    if figure.total == 0 { "–".into() } else { format!("{}%", figure.percent.floor()) }
}

fn next_steps(operation: &OperationReport) -> String {
    let steps = operation.next_steps();
    let named: Vec<_> = steps.iter().take(MAX_STEPS).map(|step| cut(step, 90)).collect();
    let more =
        if steps.len() > named.len() { format!("; and {} more", steps.len() - named.len()) } else { String::new() };
    format!("{}{more}", named.join("; "))
}

fn bar(figure: Figure) -> Markup {
    html! { @if figure.total > 0 { span.bar role="img" aria-label={ (figure.percent) "%" } { span.full[figure.covered == figure.total] style={ "width:" (figure.percent) "%" } {} } } @else { span {} } }
}

pub fn ladder(report: &Report) -> Markup {
    let blocked = report
        .operations
        .iter()
        .filter(|operation| !operation.excluded && operation.level == report.level && report.level < 7);
    html! {
        ol.ladder { @for level in 1..=7 {
            li.reached[level <= report.level].next[level == report.level + 1] {
                strong { "TCL" (level) }
                div { @for criterion in report.criteria.iter().filter(|criterion| criterion.level == level) {
                    p { span { (criterion.name) } (bar(criterion.figure)) span.number { (parts::number(criterion.figure.covered as u64)) " of " (parts::number(criterion.figure.total as u64)) } }
                } }
            }
        } }
        (parts::listing(&format!("What to send next, for TCL{}", report.level + 1), "operation", blocked.map(|operation| (format!("{} {}", operation.method, operation.path), next_steps(operation))).collect()))
        (parts::listing("Left out of these figures", "operation", report.excluded.iter().map(|name| (name.clone(), String::new())).collect()))
        (parts::listing("Requests that match no operation", "path", report.unmatched.iter().map(|entry| (format!("{} {}", entry.method, entry.path), count(entry.count as usize, "request"))).collect()))
    }
}

/// An index into the script's list of states.
fn state(row: &Row) -> u8 {
    match (row.kind, row.cases()) {
        (Kind::ResponseKeyword, _) if row.broken => 4,
        (_, (0, _)) => 0,
        _ if row.is_covered() => 3,
        _ => {
            if row.kept {
                1
            } else {
                2
            }
        }
    }
}

/// For each operation, indexes into a list of trees, which many operations share. A tree is a list of places,
/// each with its rows. The page's script draws one when it is opened.
fn trees(report: &Report) -> String {
    let (mut known, mut trees, mut bytes) = (HashMap::new(), Vec::new(), 0);
    let mut of_operation = |rows: &[Row]| {
        let mut roots = BTreeMap::<(bool, &str), BTreeMap<&str, Vec<Value>>>::new();
        for row in rows.iter().filter(|row| row.kind != Kind::ResponseProperty) {
            let (root, inner) = row.place.split_at(row.place.find(['.', '[']).unwrap_or(row.place.len()));
            roots
                .entry((root.starts_with("reply") || root == "flow", root))
                .or_default()
                .entry(inner)
                .or_default()
                .push(format!("{}{}", state(row), cut(&row.what, 60)).into());
        }
        let index = |((_, root), places): ((bool, &str), BTreeMap<&str, Vec<Value>>)| {
            let tree = json!([root, places]).to_string();
            if !known.contains_key(&tree) && bytes < MAX_TREE_BYTES {
                bytes += tree.len();
                known.insert(tree.clone(), trees.len());
                trees.push(tree.clone());
            }
            known.get(&tree).copied()
        };
        roots.into_iter().map(index).collect::<Vec<_>>()
    };
    let operations: Vec<_> = report
        .operations
        .iter()
        .take(MAX_OPERATIONS)
        .map(|operation| json!([of_operation(&operation.rows), next_steps(operation)]))
        .collect();
    // With no `<` left in it, nothing in the data can end its element.
    format!(r#"{{"operations":{},"trees":[{}]}}"#, json!(operations), trees.join(",")).replace('<', "\\u003c")
}

pub fn operations(report: &Report, run: Option<&campaign::Report>) -> Markup {
    let mut problems = HashMap::<&str, usize>::new();
    for problem in run.iter().flat_map(|run| &run.problems) {
        *problems.entry(&problem.fault.operation).or_default() += 1;
    }
    let columns = ["Requests", "2xx replies"]
        .into_iter()
        .chain(run.map(|_| ["5xx replies", "Problems"]).into_iter().flatten())
        .chain(["TCL", "Keywords covered"]);
    let statuses = |index: usize| {
        let own = run.and_then(|run| run.operations.get(index)).into_iter().flat_map(|own| own.statuses.keys());
        own.map(u16::to_string).collect::<Vec<_>>()
    };
    html! {
        p.note { "Open an operation to see its schemas. " @for (state, name) in [(3, "covered"), (1, "kept or broken, not both"), (0, "never tried"), (4, "violated by a reply")] { span class={ "chip s" (state) } { (name) } " " } }
        (parts::filter("operation-list", "operations", &[("status", (0..report.operations.len()).flat_map(statuses).collect())]))
        div.scroll.tall tabindex="0" { table.sortable #operation-list {
            thead { tr { th { button type="button" { "Operation" } } @for name in columns { th.number { button type="button" { (name) } } } } }
            @for (index, operation) in report.operations.iter().enumerate().take(MAX_OPERATIONS) { tbody data-row data-status=(statuses(index).join(",")) { tr.note[operation.excluded] {
                td { button.expand type="button" data-operation=(index) aria-expanded="false" { (parts::operation(&operation.operation, &operation.method, &operation.path)) } }
                td.number { (parts::number(operation.requests)) }
                td.number.zero[operation.successes == 0 && !operation.excluded] { (parts::number(operation.successes)) }
                @if let Some(run) = run {
                    @let failures = run.operations.get(index).map_or(0, |own| own.replies.by_class.failure);
                    td.number.bad[failures > 0] { (parts::number(failures)) }
                    td.number { (problems.get(operation.operation.as_str()).unwrap_or(&0)) }
                }
                td.number { (operation.level) }
                td.number { @if operation.requests == 0 { "never called" } @else { (bar(operation.summary.keywords)) " " (percent(operation.summary.keywords)) } }
            } } }
        } }
        (parts::more(report.operations.len(), MAX_OPERATIONS))
        script #schemas type="application/json" { (PreEscaped(trees(report))) }
    }
}
