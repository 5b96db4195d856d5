//! A campaign's causes, and what it could not check.

use std::collections::HashMap;
use std::path::Path;

use maud::{Markup, html};
use sendra_core::campaign::{Blocker, Cause, OperationReport, Problem, Report, State};
use sendra_core::text::{count, cut, printable};

use super::parts::{self, Heading, LONG, MAX_CARDS, SHORT};
use crate::terminal::causes::{command, reach, remarks};

/// What every card needs beside its own problem.
struct Page<'a> {
    report: &'a Report,
    /// That of the reports and the saved faults.
    folder: &'a Path,
    paths: HashMap<&'a str, &'a str>,
}

impl Page<'_> {
    fn evidence(&self, problem: &Problem, most: usize) -> Markup {
        let known = (problem.fault.known && problem.on_previous_release.is_none()).then_some("in the baseline");
        html! {
            p.tags { @for remark in remarks(problem).into_iter().chain(known) { span.tag { (remark) } } }
            div.pair {
                (parts::request(&problem.sent))
                (parts::reply(problem.reply.as_ref()))
            }
            @if let Some(trace) = &problem.trace { (parts::copyable("The server's log", &trace.text, most)) }
            (parts::curl(&problem.fault, most))
            @if let Some((file, text)) = problem.file.as_ref().zip(problem.file_text.as_ref()) { (parts::copyable(file, text, most)) }
        }
    }

    fn card(&self, problem: &Problem, most: usize) -> Markup {
        let (fault, id) = (&problem.fault, problem.id());
        let heading = Heading {
            id: &id,
            path: self.paths.get(fault.operation.as_str()).unwrap_or(&""),
            what: problem.trigger.as_ref().unwrap_or(&fault.cause),
            faults: problem.count,
        };
        parts::fault_card(fault, &heading, self.evidence(problem, most))
    }

    /// `most` is how many of its problems are shown.
    fn cause(&self, cause: &Cause, is_open: bool, most: usize) -> Markup {
        let Some(first) = self.report.problems_of(cause).next() else { return html! {} };
        let (id, severity) = (format!("cause-{}", first.id()), parts::severity(&first.fault));
        html! {
            details.group id=(id) open[is_open] {
                summary {
                    span class={ "badge " (severity) } { (severity) }
                    span.title.subject { "F" (cause.code) " " (printable(&cut(&cause.title, 200))) }
                    span.count data-count=(count(cause.problems.len(), "problem")) { (count(cause.problems.len(), "problem")) }
                }
                div.about {
                    @if let Some(trigger) = &cause.trigger { p { strong { "Trigger: " } (printable(trigger)) } }
                    p { strong { "Reach: " } (printable(&reach(cause))) }
                    p { strong { "What to look at: " } (first.fault.kind.advice()) ". " (parts::link(&id, "cause")) }
                    @if let Some(file) = &cause.file {
                        (parts::copyable("Run it, adding any credentials", &command(self.report, &self.folder.join(file)), SHORT))
                    }
                }
                @for (index, problem) in self.report.problems_of(cause).take(most).enumerate() {
                    (self.card(problem, if index == 0 && self.report.fails_on(cause) { LONG } else { SHORT }))
                }
                (parts::more(cause.problems.len(), most))
            }
        }
    }
}

pub fn causes(report: &Report, folder: &Path) -> Markup {
    let paths = report.operations.iter().map(|operation| (operation.operation.as_str(), operation.path.as_str()));
    let (page, shown) =
        (Page { report, folder, paths: paths.collect() }, &report.causes[..report.causes.len().min(MAX_CARDS)]);
    // Every cause gets the same room, so that one with many problems hides no other.
    let fits = |each: &usize| shown.iter().map(|cause| cause.problems.len().min(*each)).sum::<usize>() <= MAX_CARDS * 3;
    let each = (1..=MAX_CARDS * 3).rev().find(fits).unwrap_or(1);
    let suspects = report.last_in_flight.iter();
    html! {
        @for command in suspects { (parts::copyable("A request that was in flight when the server stopped", command, LONG)) }
        (parts::fault_filter(report.problems.iter().map(|problem| &problem.fault)))
        div #problem-list { @for (index, cause) in shown.iter().enumerate() { (page.cause(cause, index == 0, each)) } }
        (parts::more(report.causes.len(), MAX_CARDS))
    }
}

fn blocker(blocker: &Blocker) -> Markup {
    let item = |operation: &&OperationReport| {
        html! {
            (parts::operation(&operation.operation, &operation.method, &operation.path))
            @if let Some(refusal) = &operation.refusal { br; code.note { (printable(&refusal.sample)) } }
        }
    };
    html! {
        details.card {
            summary {
                span.badge { (blocker.status) }
                span.subject { "Try this: " (printable(blocker.advice)) "." }
                span.count { (count(blocker.operations.len(), "operation")) }
            }
            (parts::list(&blocker.operations, MAX_CARDS, item))
        }
    }
}

pub fn not_checked(report: &Report) -> Markup {
    let blockers = Blocker::all_in(report);
    let untested = report.operations.iter().filter(|operation| operation.state != State::Tested).map(|operation| {
        let (route, name) = (format!("{} {}", operation.method, operation.path), &operation.operation);
        let name = if route == *name { route } else { format!("{route} {name}") };
        (name, operation.reason.clone().unwrap_or("the run did not get to it".into()))
    });
    let issues = report.document_issues.iter().map(|issue| (issue.location.clone(), issue.message.clone()));
    let left = report
        .leftovers
        .iter()
        .map(|left| (left.operation.clone(), format!("{}: {}", count(left.count as usize, "resource"), left.reason)));
    html! {
        p.note { "None of this is a fault. It is what the verdict does not vouch for." }
        (parts::not_checked(&report.not_checked))
        (parts::listing("Operations that were not tested", "operation", untested.collect()))
        (parts::listing("Flaws in the document", "flaw", issues.collect()))
        (parts::listing("Left behind on the server", "kind", left.collect()))
        @if !blockers.is_empty() { h3 { "Operations that never succeeded, by what blocks them" } }
        @for one in blockers.iter().take(MAX_CARDS) { (blocker(one)) }
        (parts::more(blockers.len(), MAX_CARDS))
    }
}
