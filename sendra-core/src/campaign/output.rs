//! The result of a campaign: its report, its coverage and its fault files.

use super::report::Report;
use crate::coverage;
use crate::request::RequestFile;

/// The result of a campaign.
pub struct Output {
    /// `report.json`.
    pub report: Report,
    /// What it covered.
    pub coverage: coverage::Report,
    /// The request files that are to be written.
    pub files: Vec<FaultFile>,
    /// The files of saved faults that were tested again and passed, relative to the report.
    pub fixed: Vec<String>,
    /// Those that this run could not test, and that stay.
    pub untested: Vec<String>,
    /// Why the HAR file could not be written, if so.
    pub store_error: Option<crate::Error>,
}

/// A problem as a request file.
pub struct FaultFile {
    /// Relative to the report.
    pub name: String,
    /// What is to stand above it.
    pub comment: String,
    /// Its requests.
    pub file: RequestFile,
}
