//! Groups problems into causes, across operations.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::problem::{Cause, Problem};
use crate::faults::{self, Acceptance, Baseline, Evidence, KnownCause, KnownProblem, Severity};

/// Where a problem was raised, if the log has its stack.
fn raised(problem: &Problem) -> Option<&str> {
    problem.trace.as_ref().filter(|trace| trace.has_stack).map(|trace| trace.raised.as_str())
}

fn evidence(problem: &Problem) -> Option<Evidence> {
    faults::kind(problem.fault.kind.code).map(|kind| kind.evidence)
}

/// What a fault's own cause says, less what is particular to its operation: `body.author.name type` is `name type`.
fn shared_part(problem: &Problem) -> String {
    let cause = problem.fault.cause.as_str();
    let field = cause.rsplit('.').next().unwrap_or(cause);
    match (evidence(problem), problem.acceptance) {
        (_, Some(acceptance @ Acceptance::Ignored)) => acceptance.describe().into(),
        (_, Some(acceptance @ Acceptance::Coerced)) => {
            format!("{} ({})", acceptance.describe(), cause.rsplit(' ').next().unwrap_or_default())
        }
        (Some(Evidence::AcceptedInvalid | Evidence::DocumentedBody), _) => field.into(),
        _ => cause.into(),
    }
}

fn signatures(problem: &Problem) -> Vec<String> {
    let (fault, shared) = (&problem.fault, shared_part(problem));
    let is_error_kind = faults::kind(fault.kind.code).is_some_and(|kind| kind.severity == Severity::Error);
    match evidence(problem) {
        _ if !problem.signatures.is_empty() => problem.signatures.clone(),
        Some(Evidence::AcceptedInvalid) => vec![shared],
        Some(Evidence::GatewayError) if fault.kind.severity == Severity::Warning => vec![shared],
        // A right that is not checked, or a deletion that does not delete, is each operation's own bug.
        _ if is_error_kind => vec![format!("{} {shared}", fault.operation).trim_end().to_owned()],
        _ => vec![shared],
    }
}

/// All that makes a problem one with others, for telling of each cause once.
pub(super) fn keys(problem: &Problem) -> Vec<(u16, String)> {
    let texts = signatures(problem).into_iter().chain(raised(problem).map(str::to_owned));
    texts.map(|text| (problem.fault.kind.code, text)).collect()
}

/// Sets that grow together, each known by one of its members.
struct Groups(Vec<usize>);

impl Groups {
    fn leader(&mut self, mut index: usize) -> usize {
        while self.0[index] != index {
            self.0[index] = self.0[self.0[index]];
            index = self.0[index];
        }
        index
    }

    fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.leader(one), self.leader(other));
        self.0[one] = other;
    }
}

/// The indexes of each cause's problems. A stack decides where there is one, and signatures elsewhere.
fn groups(problems: &[Problem]) -> Vec<Vec<usize>> {
    let mut groups = Groups((0..problems.len()).collect());
    let (mut by_stack, mut by_signature, mut traced) = (HashMap::new(), HashMap::new(), HashMap::new());
    for (index, problem) in problems.iter().enumerate() {
        let code = problem.fault.kind.code;
        if let Some(raised) = raised(problem) {
            groups.join(index, *by_stack.entry((code, raised)).or_insert(index));
        }
        for key in signatures(problem).into_iter().map(|signature| (code, signature)) {
            match raised(problem) {
                Some(_) => drop(traced.entry(key).or_insert(index)),
                None => groups.join(index, *by_signature.entry(key).or_insert(index)),
            }
        }
    }
    // Problems without a stack join one cause that has, and so never make two such causes one.
    for (index, problem) in problems.iter().enumerate() {
        let code = problem.fault.kind.code;
        let like = signatures(problem).into_iter().find_map(|signature| traced.get(&(code, signature)));
        if let Some(&like) = like.filter(|_| raised(&problems[groups.leader(index)]).is_none()) {
            groups.join(index, like);
        }
    }
    let mut members = BTreeMap::<usize, Vec<usize>>::new();
    for index in 0..problems.len() {
        members.entry(groups.leader(index)).or_default().push(index);
    }
    members.into_values().collect()
}

fn title(first: &Problem, operations: &[String]) -> String {
    let what = match (raised(first), &first.trigger) {
        (Some(raised), _) => raised.to_owned(),
        (None, Some(trigger)) => trigger.clone(),
        (None, None) if operations.len() > 1 => shared_part(first),
        (None, None) => first.fault.cause.clone(),
    };
    let kind = match operations {
        [only] => format!("{} in {only}", first.fault.kind.title),
        _ => first.fault.kind.title.clone(),
    };
    if what.is_empty() { kind } else { format!("{kind}: {what}") }
}

fn cause(problems: &[Problem], mut members: Vec<usize>) -> Option<Cause> {
    members.sort_by_key(|&index| {
        let problem = &problems[index];
        let (fault, size) = (&problem.fault, problem.file_text.as_ref().map_or(usize::MAX, String::len));
        (fault.kind.severity, fault.known, problem.replay, problem.file.is_none(), !problem.minimised, size)
    });
    let (first, each) = (&problems[*members.first()?], || members.iter().map(|&index| &problems[index]));
    let operations = Vec::from_iter(each().map(|problem| problem.fault.operation.clone()).collect::<BTreeSet<_>>());
    Some(Cause {
        code: first.fault.kind.code,
        severity: first.fault.kind.severity,
        title: title(first, &operations),
        trigger: first.trigger.clone(),
        known: first.fault.known,
        operations,
        count: each().map(|problem| problem.count).sum(),
        file: each().find_map(|problem| problem.file.clone()),
        problems: members,
    })
}

/// The causes, worst first: new before known, errors before warnings, breaches of access, then crashes, then by reach.
pub(super) fn causes(problems: &[Problem]) -> Vec<Cause> {
    const ACCESS: std::ops::Range<u16> = 300..312;
    let mut causes: Vec<_> = groups(problems).into_iter().filter_map(|members| cause(problems, members)).collect();
    causes.sort_by_cached_key(|cause| {
        let reach = std::cmp::Reverse(cause.operations.len());
        (cause.known, cause.severity, !ACCESS.contains(&cause.code), cause.code, reach, cause.title.clone())
    });
    causes
}

/// A cause as a baseline holds it.
pub(super) fn as_known(cause: &Cause, problems: &[Problem]) -> KnownCause {
    let mut known = KnownCause {
        title: cause.title.clone(),
        code: cause.code,
        severity: cause.severity,
        signatures: BTreeSet::new(),
        raised: BTreeSet::new(),
        problems: BTreeMap::new(),
    };
    for problem in cause.problems.iter().map(|&index| &problems[index]) {
        known.signatures.extend(signatures(problem));
        known.raised.extend(raised(problem).map(str::to_owned));
        let entry = KnownProblem { cause: problem.fault.cause.clone(), trigger: problem.trigger.clone() };
        known.problems.entry(problem.fault.operation.clone()).or_default().insert(entry);
    }
    known
}

/// Marks every problem of each cause that the baseline has.
pub(super) fn mark_known(problems: &mut [Problem], baseline: &Baseline) {
    for cause in causes(problems) {
        let is_known = baseline.knows_cause(&as_known(&cause, problems));
        for index in cause.problems {
            problems[index].fault.known = is_known;
        }
    }
}
