//! What changed between two test runs.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use indexmap::IndexMap;
use serde::Serialize;

use super::{CheckVerdict, Outcome, Stored, TestVerdict, Verdict};
use crate::Result;
use crate::drift::{self, Category, FailureInfo, Noise, Rating, Reply, Risk};
use crate::exchange::{Prepared, Redactor, Response, named, split_url};
use crate::openapi::Document;

/// What became of a request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeKind {
    /// It fails, and did not.
    NewlyFailing,
    /// It failed, and does not.
    Fixed,
    /// Only the new run has it.
    Added,
    /// Only the old run has it.
    Removed,
    /// Its checks or its reply differ.
    Changed,
}

/// A request or a check that differs.
#[derive(Debug, Clone, Serialize)]
pub struct Change {
    /// The request's label.
    pub label: String,
    /// Its file.
    pub file: String,
    /// What became of it.
    pub change: ChangeKind,
    /// The risk of the change.
    pub failure_info: FailureInfo,
    /// The expectations that differ, by what became of each.
    pub assertions: Vec<(ChangeKind, String)>,
    /// The replies as a unified diff, where both runs hold them.
    pub diff: Option<String>,
}

/// Everything that differs between two runs. Timings never count.
#[derive(Debug, Clone, Serialize)]
pub struct Difference {
    /// The format's version.
    pub version: u64,
    /// How many requests the runs have in common.
    pub compared: usize,
    /// In the order of the new run, then those that it lacks.
    pub changes: Vec<Change>,
    /// The noise rules that matched nothing.
    pub unused_rules: Vec<String>,
    /// The places whose values both runs hold masked, so that a change in them cannot be seen.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub not_compared: BTreeSet<String>,
}

/// A file, a name, and how many of that name came before.
type Key = (String, String, usize);

struct ComparedRequest<'a> {
    test: TestVerdict,
    outcome: Option<&'a Outcome>,
}

fn entries(report: &Stored) -> Result<IndexMap<Key, ComparedRequest<'_>>> {
    let refusal = |file: &String| ComparedRequest {
        test: TestVerdict::from(&Outcome {
            name: "(the file is refused)".into(),
            file: file.clone(),
            verdict: Verdict::NoResponse,
            failure_info: Some(FailureInfo {
                risk: Risk::High,
                category: vec![Category::StatusCodeChanged],
                assessment: Default::default(),
            }),
            ..Outcome::default()
        }),
        outcome: None,
    };
    let all: Vec<_> = match report {
        Stored::Run(run) => run
            .requests
            .iter()
            .map(|outcome| ComparedRequest { test: outcome.into(), outcome: Some(outcome) })
            .chain(run.refused.iter().map(|refused| refusal(&refused.file)))
            .collect(),
        Stored::Verdicts(report) => report
            .tests
            .iter()
            .map(|test| ComparedRequest { test: test.clone(), outcome: None })
            .chain(report.refused.iter().map(refusal))
            .collect(),
        Stored::Coverage(_) => {
            return Err("a coverage report cannot be compared; give two outputs of `sendra test`".into());
        }
    };
    let mut seen = HashMap::<_, usize>::new();
    let key = |entry: &ComparedRequest| {
        let nth =
            seen.entry((entry.test.file.clone(), entry.test.name.clone())).and_modify(|count| *count += 1).or_default();
        (entry.test.file.clone(), entry.test.name.clone(), *nth)
    };
    let keys: Vec<_> = all.iter().map(key).collect();
    Ok(keys.into_iter().zip(all).collect())
}

/// Files are named from the folder that holds all of a run's paths, so with one more path every name may gain or lose
/// a start. Gives the old entries the names that most of them have in the new run.
fn with_new_root<'a>(
    old: IndexMap<Key, ComparedRequest<'a>>,
    new: &IndexMap<Key, ComparedRequest>,
) -> IndexMap<Key, ComparedRequest<'a>> {
    let paired = old.keys().filter(|key| new.contains_key(*key)).count();
    let (gained, gained_pairs) = commonest_start(new, &old);
    let (lost, lost_pairs) = commonest_start(&old, new);
    if paired >= gained_pairs.max(lost_pairs) {
        return old;
    }
    let renamed = |file: String| {
        if gained_pairs >= lost_pairs {
            format!("{gained}{file}")
        } else {
            file.strip_prefix(&lost).map_or(format!("../{file}"), str::to_owned)
        }
    };
    old.into_iter().map(|((file, name, nth), entry)| ((renamed(file), name, nth), entry)).collect()
}

/// The folders that most often turn a key of `shorter` into one of `longer`, and how often they do.
fn commonest_start(
    longer: &IndexMap<Key, ComparedRequest>,
    shorter: &IndexMap<Key, ComparedRequest>,
) -> (String, usize) {
    let mut counts = BTreeMap::<&str, usize>::new();
    for (file, name, nth) in longer.keys() {
        for (start, rest) in file.match_indices('/').map(|(at, _)| file.split_at(at + 1)) {
            *counts.entry(start).or_default() += usize::from(shorter.contains_key(&(rest.into(), name.clone(), *nth)));
        }
    }
    counts
        .into_iter()
        .max_by_key(|(_, count)| *count)
        .map(|(start, count)| (start.to_owned(), count))
        .unwrap_or_default()
}

fn response(outcome: &Outcome) -> Option<Response> {
    let shown = outcome.response.as_ref()?;
    let response = Response::new(shown.status, shown.headers.clone(), shown.bytes());
    // Without its bytes, the body is decoded text, whatever character set its header names.
    Some(if shown.body_base64.is_some() { response } else { response.decoded() })
}

fn reply(outcome: &Outcome) -> Option<Reply> {
    let url = outcome.sent.as_ref().and_then(|sent| sent.split_once(' ')).map_or("", |(_, url)| url);
    Some(drift::portable(&response(outcome)?, split_url(url).0))
}

/// A report that was written with `--show-secrets` holds them, and a diff of it should not.
fn without_secrets(mut diff: String, entries: [&ComparedRequest; 2]) -> String {
    let responses = entries.iter().filter_map(|entry| response(entry.outcome?));
    let secrets: Vec<_> = responses.flat_map(|response| named::in_response(&response)).collect();
    Redactor::empty().with(&secrets).text(&mut diff);
    diff
}

fn checks(old: &[CheckVerdict], new: &[CheckVerdict]) -> Vec<(ChangeKind, String)> {
    let verdict = |list: &[CheckVerdict], check: &CheckVerdict| {
        list.iter().find(|other| other.expectation == check.expectation).map(|other| other.passed)
    };
    let of_new = new.iter().filter_map(|check| match (verdict(old, check), check.passed) {
        (Some(true), false) => Some((ChangeKind::NewlyFailing, check)),
        (Some(false), true) => Some((ChangeKind::Fixed, check)),
        (None, _) => Some((ChangeKind::Added, check)),
        _ => None,
    });
    of_new
        .chain(old.iter().filter(|check| verdict(new, check).is_none()).map(|check| (ChangeKind::Removed, check)))
        .map(|(kind, check)| (kind, check.expectation.clone()))
        .collect()
}

/// A request that was not sent, or has a mistake, has no risk of its own, and leaves any change unseen.
fn absorb_failure(rating: &mut Rating, test: &TestVerdict) {
    match &test.failure_info {
        Some(info) => rating.absorb(info.clone()),
        None if test.status == "FAILED" => rating.add(Risk::High, Category::StatusCodeChanged),
        None => {}
    }
}

impl Difference {
    /// Compares two runs. The document, if given, says which fields are optional or nullable.
    pub fn between(old: &Stored, new: &Stored, noise: &Noise, document: Option<&Document>) -> Result<Self> {
        let was_interrupted = match new {
            Stored::Run(run) => run.summary.interrupted,
            Stored::Verdicts(report) => report.interrupted,
            Stored::Coverage(_) => false,
        };
        let is_answered =
            |entry: &ComparedRequest| !matches!(entry.test.verdict, Verdict::NoResponse | Verdict::Skipped);
        let new = entries(new)?;
        let old = with_new_root(entries(old)?, &new);
        let mut not_compared = BTreeSet::new();
        let (mut changes, mut rules_used, mut replies_compared) = (Vec::new(), Vec::new(), false);
        let mut add = |test: &TestVerdict, change, rating: Rating, assertions, diff| {
            // A change in the tests alone, or for the better, risks nothing.
            let failure_info = rating.finish().unwrap_or(FailureInfo {
                risk: Risk::Low,
                category: vec![Category::SchemaUnchanged],
                assessment: Default::default(),
            });
            changes.push(Change {
                label: test.name.clone(),
                file: test.file.clone(),
                change,
                failure_info,
                assertions,
                diff,
            });
        };
        for (key, after) in &new {
            let (mut rating, mut diff) = (Rating::default(), None);
            let Some(before) = old.get(key) else {
                absorb_failure(&mut rating, &after.test);
                add(&after.test, ChangeKind::Added, rating, vec![], None);
                continue;
            };
            let assertions = if is_answered(before) && is_answered(after) {
                checks(&before.test.assertions, &after.test.assertions)
            } else {
                vec![]
            };
            let verdicts_differ = before.test.verdict != after.test.verdict
                || before.test.failure_info != after.test.failure_info
                || !assertions.is_empty();
            if let Some((was, is)) = before.outcome.and_then(reply).zip(after.outcome.and_then(reply)) {
                let sent = after
                    .outcome
                    .and_then(|outcome| outcome.sent.as_ref()?.split_once(' '))
                    .map(|(method, url)| Prepared { method: method.into(), url: url.into(), ..Prepared::default() });
                let described = document.zip(sent.as_ref()).and_then(|(document, sent)| {
                    Some((document, document.route(Some(&sent.method), sent.url_parts().1, None)?.0))
                });
                let learnt = [before, after].into_iter().filter_map(|entry| entry.outcome?.noise.as_deref());
                let noise = &learnt.fold(noise.clone(), |all, own| all.with(own));
                let comparison = drift::compare(&was, &is, noise, described);
                rules_used.extend(comparison.rules_used);
                replies_compared = true;
                let masked_before = drift::masked_places(&was);
                not_compared
                    .extend(drift::masked_places(&is).into_iter().filter(|place| masked_before.contains(place)));
                if let Some(change) = comparison.change {
                    rating.absorb(change);
                    diff = Some(without_secrets(drift::diff(&was, &is, noise), [before, after]));
                }
            }
            if verdicts_differ && (diff.is_none() || after.test.failure_info.is_none()) {
                absorb_failure(&mut rating, &after.test);
            }
            let change = match (before.test.status == "FAILED", after.test.status == "FAILED") {
                (false, true) => ChangeKind::NewlyFailing,
                (true, false) if after.test.verdict == Verdict::Passed => ChangeKind::Fixed,
                _ if verdicts_differ || diff.is_some() => ChangeKind::Changed,
                _ => continue,
            };
            add(&after.test, change, rating, assertions, diff);
        }
        for (_, before) in old.iter().filter(|(key, _)| !new.contains_key(*key)) {
            add(&before.test, ChangeKind::Removed, Rating::default(), vec![], None);
        }
        let compared = new.keys().filter(|key| old.contains_key(*key)).count();
        if changes.iter().all(|change| change.failure_info.risk < Risk::High) {
            let causes = [
                (was_interrupted, "was interrupted"),
                (!new.values().any(is_answered), "got no reply at all"),
                (compared == 0, "has no request of the same file and name as the old one"),
            ];
            if let Some((_, cause)) = causes.iter().find(|(applies, _)| *applies) {
                return Err(format!("the new run {cause}, so it cannot show that nothing broke").into());
            }
        }
        let unused_rules =
            noise.rules().filter(|rule| replies_compared && !rules_used.contains(rule)).cloned().collect();
        Ok(Self { version: 1, compared, changes, unused_rules, not_compared })
    }
}
