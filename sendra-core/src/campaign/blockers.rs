//! Why operations never succeeded, and what to try.

use std::collections::BTreeMap;

use super::report::{OperationReport, Report};
use crate::openapi::Operation;

/// Operations that the same thing keeps from succeeding.
pub struct Blocker<'a> {
    /// The status that they mostly got.
    pub status: u16,
    /// What to try.
    pub advice: &'a str,
    /// The operations.
    pub operations: Vec<&'a OperationReport>,
}

/// What is known of the run as a whole.
#[derive(Clone, Copy)]
pub(super) struct Circumstances {
    pub has_credentials: bool,
    /// Other operations have succeeded, so the address is right.
    pub has_successes: bool,
}

/// `reply` is the start of one such body.
pub(super) fn advice(status: u16, reply: &str, operation: &Operation, run: Circumstances) -> String {
    let reply = reply.to_lowercase();
    let says = |words: &[&str]| words.iter().any(|word| reply.contains(word));
    let is_off = says(&["disabled", "not enabled", "experimental", "turned off"]);
    let advice = match (status, operation.path_parameters().last()) {
        (301..=308, _) if run.has_successes => {
            "declare the redirect in the document, or set engine.followRedirects=true"
        }
        (301..=308, _) => "give --url the address that the server redirects to",
        (400..500, _) if is_off => "switch this feature on in the server, or exclude it in the plan",
        (401, _) if run.has_credentials => {
            "it does not take these credentials: give the kind that it needs, or exclude it in the plan"
        }
        (401, _) => "give credentials with --auth, -H or --login",
        (403, _) if says(&["csrf"]) => "give a CSRF token with -H, or have a --login file grant one",
        (403, _) if says(&["admin"]) => "give the credentials of an administrator",
        (403, _) => "give the credentials of a user who may do this",
        (404 | 410, _) if !run.has_successes => "check that --url has the API's base path",
        (404 | 410, None) => "set up or switch on what it reads in the server, or exclude it in the plan",
        (404 | 410, Some(last)) => return format!("give values of `{}` that exist, in a --dictionary", last.name),
        (405 | 501, _) => "the server lacks this operation: take it out of the document, or exclude it in the plan",
        (406 | 415, _) => "the server uses other media types than its document lists: correct the document",
        (409 | 412 | 423, _) => "the resource is not in a state that allows this: give one that is, in a --dictionary",
        (429, _) => "lower engine.mostRequestsPerMinute",
        (502..=504, _) => "start the service behind the gateway, or the one that it depends on",
        (500.., _) => "fix the server error, or give values that work in a --dictionary",
        _ if says(&["not found", "not exist", "no such"]) => {
            "it names something that does not exist: give ids that do, in a --dictionary"
        }
        _ if says(&["required", "missing"]) => {
            "it needs an input that its document calls optional: mark that as required"
        }
        _ => "the API has a rule that its document lacks: add it there, or give values that work in a --dictionary",
    };
    advice.into()
}

impl<'a> Blocker<'a> {
    /// The operations that never succeeded, by what blocks them, the largest group first.
    pub fn all_in(report: &'a Report) -> Vec<Self> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for operation in &report.operations {
            if let Some(refusal) = &operation.refusal {
                groups.entry((refusal.status, refusal.advice.as_str())).or_default().push(operation);
            }
        }
        let mut blockers: Vec<_> =
            groups.into_iter().map(|((status, advice), operations)| Self { status, advice, operations }).collect();
        blockers.sort_by_key(|blocker| std::cmp::Reverse(blocker.operations.len()));
        blockers
    }
}
