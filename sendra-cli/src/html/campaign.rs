//! A campaign's problems, and what it could not check.

use maud::{Markup, html};
use sendra_core::campaign::{Problem, Report, State};
use sendra_core::text::count;

use super::parts::{self, MAX_CARDS};
use crate::terminal::campaign::acceptance;
use crate::terminal::word;

fn card(problem: &Problem) -> Markup {
    let sent = &problem.sent;
    let facts = [
        Some(problem.replay.describe()),
        problem.minimised.then_some("minimised"),
        acceptance(problem),
        problem.fault.known.then_some("in the baseline"),
    ];
    let inside = html! {
        p.tags { @for fact in facts.into_iter().flatten() { span.tag { (fact) } } }
        div.pair {
            (parts::message("Request", &format!("{} {}", sent.method, sent.url), &sent.headers, sent.body.as_deref().unwrap_or_default()))
            (parts::reply(problem.reply.as_ref()))
        }
        (parts::copyable("curl command", &problem.fault.curl))
        @if let Some((file, text)) = problem.file.as_ref().zip(problem.file_text.as_ref()) { (parts::copyable(file, text)) }
    };
    parts::fault_card(&problem.fault, problem.count, inside)
}

/// One group for each kind, so that a kind with many problems hides no other.
pub fn problems(report: &Report) -> Markup {
    let groups: Vec<_> = report
        .problems
        .chunk_by(|a, b| (a.fault.known, a.fault.kind.code) == (b.fault.known, b.fault.kind.code))
        .collect();
    let each = (MAX_CARDS * 2).div_ceil(groups.len().max(2));
    html! {
        (parts::listing("The last requests in flight", report.last_in_flight.iter().map(|command| (command.clone(), String::new())).collect()))
        (parts::filter("problem-list", "Filter problems"))
        div #problem-list {
            @for (index, group) in groups.iter().enumerate() {
                @let fault = &group[0].fault;
                details.group open[index == 0 || report.problems.len() <= 20] {
                    summary {
                        span class={ "badge " (if fault.known { "known".into() } else { word(&fault.kind.severity) }) } { (if fault.known { "known".into() } else { word(&fault.kind.severity) }) }
                        span.title { (fault.kind.title) }
                        span.count { (count(group.len(), "problem")) }
                    }
                    @for problem in group.iter().take(each) { (card(problem)) }
                    (parts::more(group.len(), each))
                }
            }
        }
    }
}

pub fn not_checked(report: &Report) -> Markup {
    let refused = report.operations.iter().filter_map(|operation| {
        operation.refusal.as_ref().map(|refusal| {
            (
                operation.operation.clone(),
                format!("mostly got {}. Try this: {}. It said: {}", refusal.status, refusal.advice, refusal.sample),
            )
        })
    });
    let untested = report.operations.iter().filter(|operation| operation.state != State::Tested).map(|operation| {
        (operation.operation.clone(), operation.reason.clone().unwrap_or("the run did not get to it".into()))
    });
    let issues = report.document_issues.iter().map(|issue| (issue.location.clone(), issue.message.clone()));
    html! {
        p.note { "None of this is a fault. It is what the verdict does not vouch for." }
        (parts::not_checked(&report.not_checked))
        (parts::listing("Operations that never succeeded", refused.collect()))
        (parts::listing("Operations that were not tested", untested.collect()))
        (parts::listing("Flaws in the document", issues.collect()))
        (parts::listing("Left behind on the server", report.leftovers.iter().map(|left| (left.operation.clone(), format!("{}: {}", left.count, left.reason))).collect()))
    }
}
