//! Faults, one by one and in sum.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use sendra_core::faults::Severity;
use sendra_core::report::{FaultReport, KindReport, NotChecked};
use sendra_core::settings;
use sendra_core::text::{count, cut};

use super::{BOLD, DIM, Out, PLAIN, RED, YELLOW, say};

/// Lets through the first fault of each problem, within the console's caps.
pub struct Shown<'a> {
    caps: &'a settings::Report,
    problems: HashSet<(String, u16, String)>,
    warnings: usize,
}

impl<'a> Shown<'a> {
    pub fn new(caps: &'a settings::Report) -> Self {
        Self { caps, problems: HashSet::new(), warnings: 0 }
    }

    pub fn admits(&mut self, fault: &FaultReport) -> bool {
        let is_warning = fault.kind.severity == Severity::Warning;
        let has_room = self.problems.len() < self.caps.faults_shown_on_the_console
            && !(is_warning && self.warnings >= self.caps.warnings_shown_on_the_console);
        let is_admitted = has_room
            && !fault.known
            && self.problems.insert((fault.operation.clone(), fault.kind.code, fault.cause.clone()));
        self.warnings += usize::from(is_admitted && is_warning);
        is_admitted
    }
}

pub fn heading<'a>(out: &'a mut Out, kind: &KindReport) -> &'a mut Out {
    let (style, severity) = if kind.severity == Severity::Error { (RED, "error") } else { (YELLOW, "warning") };
    out.put(style, severity).put(BOLD, format_args!("  {} (F{})", kind.title, kind.code))
}

pub fn fault(out: &mut Out, indent: usize, fault: &FaultReport, series: Option<&str>, caps: &settings::Report) {
    const LONGEST_COMMAND: usize = 4000;
    heading(out.put(PLAIN, " ".repeat(indent)), &fault.kind).end_line();
    let status = fault.status.map_or("no reply".into(), |status| status.to_string());
    out.block(
        indent + 2,
        &format!("{} - {} {} -> {status}\n{}", fault.operation, fault.method, cut(&fault.url, 200), fault.summary),
    );
    for detail in fault.details.iter().take(caps.details_shown_per_fault) {
        out.block(indent + 4, detail);
    }
    if let Some(more) = fault.details.len().checked_sub(caps.details_shown_per_fault).filter(|more| *more > 0) {
        out.block(indent + 4, &format!("... and {more} more"));
    }
    if let Some(step) = &series {
        out.block(
            indent + 2,
            &format!("{step}; the command below sends this step alone, so it may not answer the same way"),
        );
    }
    let command = if fault.curl.len() > LONGEST_COMMAND {
        "(the curl command is too long to show here; the JSON report has it)"
    } else {
        &fault.curl
    };
    say!(out, PLAIN => " ".repeat(indent + 2), DIM => command);
}

/// The errors, then the warnings: how many, on how many operations, and what to look at for each kind.
pub fn by_kind<'a>(
    out: &mut Out,
    faults: impl Iterator<Item = (&'a KindReport, &'a str, u64)>,
    fail_on_warnings: bool,
) {
    let mut groups = BTreeMap::<Severity, (BTreeSet<&str>, BTreeMap<u16, (&KindReport, u64)>)>::new();
    for (kind, operation, times) in faults {
        let (operations, kinds) = groups.entry(kind.severity).or_default();
        operations.insert(operation);
        kinds.entry(kind.code).or_insert((kind, 0)).1 += times;
    }
    for (severity, (operations, kinds)) in groups {
        let (style, noun) = if severity == Severity::Error { (RED, "error") } else { (YELLOW, "warning") };
        let effect = if severity == Severity::Warning && !fail_on_warnings {
            ", which do not fail the run (checks.failOnWarnings)"
        } else {
            ""
        };
        say!(out);
        say!(out, style => count(kinds.values().map(|(_, times)| *times as usize).sum(), noun), ", on {}{effect}:", count(operations.len(), "operation"));
        for (kind, times) in kinds.values() {
            say!(out, "  {times:>6} x {} (F{})", kind.title, kind.code);
            say!(out, DIM => format!("           {}", kind.advice()));
        }
    }
}

pub fn not_checked(out: &mut Out, list: &[NotChecked]) {
    if !list.is_empty() {
        say!(out);
        say!(out, BOLD => "not checked", ", and so no fault:");
    }
    for entry in list {
        say!(out, "  {:>6} x {}: {} ({})", entry.replies, entry.what, entry.why, entry.reason);
    }
}
