//! What changed between two runs.

use sendra_core::drift::Risk;
use sendra_core::report::Difference;
use sendra_core::text::count;

use super::{BOLD, DIM, GREEN, Out, RED, outcomes, say};
use crate::terminal::word;

pub fn headline(difference: &Difference) -> String {
    let at = |risk| difference.changes.iter().filter(|change| change.failure_info.risk == risk).count();
    match difference.changes.len() {
        0 => format!("No difference in {}", count(difference.compared, "request")),
        changes => format!(
            "{}: {} high, {} medium, {} low risk",
            count(changes, "change"),
            at(Risk::High),
            at(Risk::Medium),
            at(Risk::Low)
        ),
    }
}

pub fn changes(out: &mut Out, difference: &Difference) {
    for change in &difference.changes {
        outcomes::risk(
            out.put(BOLD, format_args!("{}  {}", word(&change.change).replace('_', " "), change.label))
                .put(DIM, format_args!("  {}  ", change.file)),
            &change.failure_info,
        );
        say!(out);
        for (kind, expectation) in &change.assertions {
            say!(out, "    {}: {expectation}", word(kind).replace('_', " "));
        }
        outcomes::assessment(out, &change.failure_info);
        if let Some(diff) = &change.diff {
            out.block(4, diff);
        }
        say!(out);
    }
    let style = if difference.changes.is_empty() { GREEN } else { RED };
    say!(out, style => headline(difference));
}
