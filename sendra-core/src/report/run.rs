//! The whole of `--json`.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{FaultReport, NotChecked, Outcome, Reached, Unjudged, Verdict};
use crate::drift::Risk;
use crate::faults::Severity;
use crate::report::Shard;
use crate::text::yaml::is_default;
use crate::{Error, Result};

/// A file that could not be loaded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Refused {
    /// The file, relative to the folder that holds the whole suite.
    pub file: String,
    /// The file at fault, which may be one that it names.
    pub path: String,
    /// The line at fault.
    pub line: Option<usize>,
    /// The whole message.
    pub error: String,
}

impl Refused {
    pub(crate) fn new(file: String, path: &Path, error: Error) -> Self {
        let own = path.display().to_string();
        let error = error.in_file(path);
        let at_fault = error.file.clone().unwrap_or_default();
        Self {
            file,
            line: error.line,
            error: if at_fault == own { error.to_string() } else { format!("{own}: {error}") },
            path: at_fault,
        }
    }
}

/// The totals of a run.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[expect(missing_docs, reason = "counts of each `Verdict`, `Risk` and `Severity`")]
pub struct Summary {
    pub total: usize,
    pub passed: usize,
    pub failed: usize,
    pub without_assertions: usize,
    pub no_response: usize,
    pub skipped: usize,
    /// Those among `no_response` that never left.
    #[serde(skip_serializing_if = "is_default")]
    pub not_sent: usize,
    /// Those among `failed` whose file is at fault. They have no risk, and fail the run at any.
    #[serde(skip_serializing_if = "is_default")]
    pub mistakes: usize,
    /// Requests left out because the run was stopped.
    pub not_run: usize,
    /// Files that could not be loaded.
    pub refused: usize,
    pub high_risk: usize,
    pub medium_risk: usize,
    pub low_risk: usize,
    pub errors: usize,
    pub warnings: usize,
    /// Why the run proves nothing, if so.
    pub tested_nothing: Option<String>,
    /// A signal stopped it before its end.
    #[serde(skip_serializing_if = "is_default")]
    pub interrupted: bool,
}

impl Summary {
    /// Counts verdicts and risks.
    pub(super) fn of(
        verdicts: impl Iterator<Item = (Verdict, Option<Risk>)>,
        refused: usize,
        reached: &Reached,
    ) -> Self {
        let mut summary = Self { refused, ..Self::default() };
        for (verdict, risk) in verdicts {
            summary.total += 1;
            *match verdict {
                Verdict::Passed => &mut summary.passed,
                Verdict::Failed => &mut summary.failed,
                Verdict::WithoutAssertions => &mut summary.without_assertions,
                Verdict::NoResponse => &mut summary.no_response,
                Verdict::Skipped => &mut summary.skipped,
            } += 1;
            match risk {
                Some(Risk::High) => summary.high_risk += 1,
                Some(Risk::Medium) => summary.medium_risk += 1,
                Some(Risk::Low) => summary.low_risk += 1,
                None if verdict == Verdict::NoResponse => summary.not_sent += 1,
                None if verdict == Verdict::Failed => summary.mistakes += 1,
                None => {}
            }
        }
        let reason = if summary.total + refused == 0 {
            Some("no request was selected")
        } else if summary.total > 0 && summary.skipped == summary.total && reached.shortfall().is_none() {
            Some("every request was skipped")
        } else if summary.total > 0 && summary.passed + summary.failed + summary.no_response == 0 {
            Some("no request has a check; add `assertions`, or give --spec a document that has their paths")
        } else {
            reached.shortfall().filter(|_| summary.failed == 0).map(super::Shortfall::reason)
        };
        summary.tested_nothing = reason.map(str::to_owned);
        summary
    }

    /// Whether the run could not do all its work, as opposed to finding something.
    pub fn has_trouble(&self) -> bool {
        self.no_response + self.refused > 0 || self.tested_nothing.is_some() || self.interrupted
    }

    /// Whether some failure has at least this risk.
    pub fn fails_at(&self, risk: Risk) -> bool {
        [(Risk::High, self.high_risk + self.mistakes), (Risk::Medium, self.medium_risk), (Risk::Low, self.low_risk)]
            .iter()
            .any(|(level, count)| *level >= risk && *count > 0)
    }
}

/// Which shard a report is of, and how its entries fall among the others'.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sharding {
    /// The shard.
    #[serde(flatten)]
    pub shard: Shard,
    /// A digest of the names of all the files that were shared out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub suite: String,
    /// For each entry, a key that sorts it into the whole run.
    pub order: Vec<String>,
    /// How far its generated requests got, which is judged for the whole run.
    #[serde(default, skip_serializing_if = "is_default")]
    pub reached: Reached,
}

/// Puts the entries of all shards in the order of an unsharded run. A setup that several shards ran is kept once,
/// from a shard in which it failed if there is one.
pub(super) fn interleave<T>(
    shards: Vec<(Option<Sharding>, Vec<T>)>,
    is_failure: impl Fn(&T) -> bool,
) -> Result<Vec<T>> {
    Shard::check_complete(
        &shards.iter().map(|(sharding, _)| sharding.as_ref().map(|sharding| sharding.shard)).collect::<Vec<_>>(),
    )?;
    if !shards.iter().flat_map(|(sharding, _)| sharding).is_sorted_by(|one, next| one.suite == next.suite) {
        return Err(
            "the shards shared out different files, so some ran twice or never; run them all on one checkout".into()
        );
    }
    let mut merged = std::collections::BTreeMap::<String, Vec<T>>::new();
    for (sharding, entries) in shards {
        let order = sharding
            .map(|sharding| sharding.order)
            .filter(|order| order.len() == entries.len())
            .ok_or("a shard's report is damaged")?;
        let mut batches = std::collections::BTreeMap::<String, Vec<T>>::new();
        for (key, entry) in order.into_iter().zip(entries) {
            batches.entry(key).or_default().push(entry);
        }
        batches.retain(|key, batch| !merged.contains_key(key) || batch.iter().any(&is_failure));
        merged.append(&mut batches);
    }
    Ok(merged.into_values().flatten().collect())
}

/// Every request's outcome, with the faults and the totals.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct RunReport {
    /// In the order of the files, whatever their timing.
    pub requests: Vec<Outcome>,
    /// The totals.
    pub summary: Summary,
    /// The files that could not be loaded.
    pub refused: Vec<Refused>,
    /// Every fault.
    pub faults: Vec<FaultReport>,
    /// What the fault checks could not judge.
    #[serde(rename = "notChecked")]
    pub not_checked: Vec<NotChecked>,
    /// What else the user should know.
    pub notes: Vec<String>,
    /// For one shard of a run.
    #[serde(skip_serializing_if = "is_default")]
    pub shard: Option<Sharding>,
    /// The format's version.
    pub version: u64,
}

impl Default for RunReport {
    fn default() -> Self {
        Self {
            requests: vec![],
            summary: Summary::default(),
            refused: vec![],
            faults: vec![],
            not_checked: vec![],
            notes: vec![],
            shard: None,
            version: Self::VERSION,
        }
    }
}

impl RunReport {
    /// The newest version that is read, and the one that is written.
    pub const VERSION: u64 = 1;

    pub(crate) fn add(&mut self, outcome: Outcome, faults: Vec<FaultReport>) {
        self.faults.extend(faults.into_iter().map(|fault| FaultReport { request: Some(self.requests.len()), ..fault }));
        self.requests.push(outcome);
    }

    pub(crate) fn summarise(&mut self, not_run: usize, interrupted: bool) {
        let mut unjudged = Unjudged::default();
        unjudged.add_all(&self.not_checked);
        self.not_checked = unjudged.list();
        let verdicts =
            self.requests.iter().map(|outcome| (outcome.verdict, outcome.failure_info.as_ref().map(|info| info.risk)));
        let reached = Reached::of(&self.requests);
        let count =
            |severity| self.faults.iter().filter(|fault| fault.kind.severity == severity && !fault.known).count();
        self.summary = Summary {
            not_run,
            interrupted,
            errors: count(Severity::Error),
            warnings: count(Severity::Warning),
            ..Summary::of(verdicts, self.refused.len(), &reached)
        };
        if let Some(sharding) = &mut self.shard {
            sharding.reached = reached;
        }
        // A shard may well be empty, or hold only what is refused. Merging judges the whole.
        self.summary.tested_nothing.take_if(|_| self.shard.is_some() && self.requests.is_empty());
    }

    /// The faults of the request at an index.
    pub fn faults_of(&self, request: usize) -> &[FaultReport] {
        let start = self.faults.partition_point(|fault| fault.request < Some(request));
        &self.faults[start..start + self.faults[start..].partition_point(|fault| fault.request == Some(request))]
    }

    pub(super) fn merge(shards: Vec<Self>) -> Result<Self> {
        let (mut whole, mut parts, mut not_run) = (Self::default(), Vec::new(), 0);
        let interrupted = shards.iter().any(|shard| shard.summary.interrupted);
        for mut shard in shards {
            let faults: Vec<_> = (0..shard.requests.len()).map(|index| shard.faults_of(index).to_vec()).collect();
            parts.push((shard.shard, shard.requests.into_iter().zip(faults).collect()));
            whole.refused.append(&mut shard.refused);
            whole.not_checked.append(&mut shard.not_checked);
            whole.notes.append(&mut shard.notes);
            not_run += shard.summary.not_run;
        }
        for (outcome, faults) in interleave(parts, |(outcome, _)| outcome.is_failure())? {
            whole.add(outcome, faults);
        }
        whole.refused.sort_by(|a, b| a.file.cmp(&b.file));
        whole.notes.sort();
        whole.notes.dedup();
        whole.summarise(not_run, interrupted);
        Ok(whole)
    }
}
