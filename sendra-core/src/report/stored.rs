//! Reads back any report of a test run or of coverage.

use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::{RunReport, Verdicts};
use crate::text::files;
use crate::{Result, coverage};

/// A report from disk.
#[derive(Debug, Clone, Serialize)]
#[serde(untagged)]
pub enum Stored {
    /// From `test --json`.
    Run(Box<RunReport>),
    /// From `test --report`.
    Verdicts(Box<Verdicts>),
    /// From `coverage --json`.
    Coverage(Box<coverage::Report>),
}

impl Stored {
    /// Fails on a file that is damaged, newer than this program, or no such report.
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_value(files::read_value(path)?).map_err(|error| error.in_file(path))
    }

    /// As [`Self::read`].
    pub fn from_value(value: Value) -> Result<Self> {
        let has = |key| value.get(key).is_some_and(Value::is_array);
        match () {
            () if has("requests") => files::from_stored(value, "report", RunReport::VERSION).map(Self::Run),
            () if has("tests") => files::from_stored(value, "report", Verdicts::VERSION).map(Self::Verdicts),
            () if has("criteria") => {
                files::from_stored(value, "coverage report", coverage::Report::VERSION).map(Self::Coverage)
            }
            () => {
                Err("is not a report of `sendra test --report`, `sendra test --json` or `sendra coverage --json`"
                    .into())
            }
        }
    }

    /// Joins the shards of one run, or adds up coverage.
    pub fn merge(reports: Vec<Self>) -> Result<Self> {
        let (mut runs, mut verdicts, mut coverages) = (Vec::new(), Vec::new(), Vec::new());
        for report in reports {
            match report {
                Self::Run(run) => runs.push(*run),
                Self::Verdicts(report) => verdicts.push(*report),
                Self::Coverage(report) => coverages.push(*report),
            }
        }
        match (runs.is_empty(), verdicts.is_empty(), coverages.pop()) {
            (false, true, None) => RunReport::merge(runs).map(|run| Self::Run(run.into())),
            (true, false, None) => Verdicts::merge(verdicts).map(|report| Self::Verdicts(report.into())),
            (true, true, Some(last)) => {
                coverages.into_iter().try_fold(last, coverage::Report::join).map(|report| Self::Coverage(report.into()))
            }
            _ => Err("the reports are of different kinds; merge each kind by itself".into()),
        }
    }
}
