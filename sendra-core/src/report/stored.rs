//! Reads back any report of a test run or of coverage.

use std::path::Path;

use serde::Serialize;

use super::{RunReport, Verdicts};
use crate::text::Versioned;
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
        Self::from_file(Versioned::read(path)?)
    }

    /// As [`Self::read`].
    pub fn from_file(file: Versioned) -> Result<Self> {
        if file.has("requests") {
            file.into_format("report", RunReport::VERSION).map(Self::Run)
        } else if file.has("tests") {
            file.into_format("report", Verdicts::VERSION).map(Self::Verdicts)
        } else if file.has("criteria") {
            file.into_format("coverage report", coverage::Report::VERSION).map(Self::Coverage)
        } else {
            Err(file
                .error("is not a report of `sendra test --report`, `sendra test --json` or `sendra coverage --json`"))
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
