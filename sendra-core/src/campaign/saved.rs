//! The fault files that earlier runs saved, and the comment by which one is known again.

use std::path::Path;

use super::report::Problem;
use crate::generate::Folder;
use crate::report::FaultReport;
use crate::request::RequestFile;
use crate::text::printable;

const FOLDER: &str = "faults";
/// Starts the comment by which a later run knows its own problem again.
const CAUSE: &str = "Cause:";
/// The comment on a file that a later run, which may have other settings, does not send by itself.
const UNGUARDED: &str = "It may change data that it does not create.";

/// A request file of an earlier run, as that wrote it.
#[derive(Debug, Clone)]
pub struct SavedFault {
    /// Relative to the report.
    pub(super) name: String,
    pub(super) file: RequestFile,
    pub(super) operation: String,
    pub(super) code: u16,
    /// Release 0.2.0 did not write it down.
    pub(super) cause: Option<String>,
    pub(super) spares_existing_data: bool,
}

impl SavedFault {
    /// The files in an output folder that nobody has edited.
    pub fn all_in(folder: &Folder) -> Vec<Self> {
        let read = |(name, text): (String, String)| {
            let file = RequestFile::parse(&text).ok()?;
            let contract = file.requests.last()?.contract.clone()?;
            let comments = || text.lines().map_while(|line| line.strip_prefix("# "));
            let cause = comments().find_map(|line| line.strip_prefix(CAUSE)).map(|cause| cause.trim().to_owned());
            Some(Self {
                name: format!("{FOLDER}/{name}"),
                operation: contract.operation?,
                code: contract.fault?,
                spares_existing_data: cause.is_some() && comments().all(|line| line != UNGUARDED),
                cause,
                file,
            })
        };
        folder.untouched_in(Path::new(FOLDER)).into_iter().filter_map(read).collect()
    }

    pub(super) fn is_of(&self, fault: &FaultReport) -> bool {
        (&self.operation, self.code) == (&fault.operation, fault.kind.code)
            && self.cause == Some(one_line(&fault.cause))
    }
}

fn one_line(cause: &str) -> String {
    printable(cause).replace('\n', " ").trim().to_owned()
}

/// The comment above a problem's file. `is_guarded` says that it was generated under the rule that spares existing data.
pub(super) fn comment_for(problem: &Problem, is_guarded: bool) -> String {
    let fault = &problem.fault;
    let (title, code, replay) = (&fault.kind.title, fault.kind.code, problem.replay.describe());
    let warning = if is_guarded { "" } else { UNGUARDED };
    format!("{title} (F{code}), {replay}: {}\n{CAUSE} {}\n{warning}", one_line(&fault.summary), one_line(&fault.cause))
}
