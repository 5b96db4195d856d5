//! The fault files that earlier runs saved, and the comment by which one is known again.

use std::path::Path;

use super::problem::Problem;
use crate::generate::Folder;

use crate::request::RequestFile;
use crate::text::printable;

const FOLDER: &str = "faults";
/// Start the comments by which a later run knows its own problem again.
const CAUSE: &str = "Cause:";
const TRIGGER: &str = "Trigger:";
const SIGNATURE: &str = "Signature:";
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
    pub(super) trigger: Option<String>,
    pub(super) signatures: Vec<String>,
    pub(super) spares_existing_data: bool,
}

impl SavedFault {
    /// The files in an output folder that nobody has edited.
    pub fn all_in(folder: &Folder) -> Vec<Self> {
        let read = |(name, text): (String, String)| {
            let file = RequestFile::parse(&text).ok()?;
            let contract = file.requests.last()?.contract.clone()?;
            let comments = || text.lines().map_while(|line| line.strip_prefix("# "));
            let after = |start| comments().filter_map(move |line| Some(line.strip_prefix(start)?.trim().to_owned()));
            let cause = after(CAUSE).next();
            Some(Self {
                name: format!("{FOLDER}/{name}"),
                operation: contract.operation?,
                code: contract.fault?,
                spares_existing_data: cause.is_some() && comments().all(|line| line != UNGUARDED),
                cause,
                trigger: after(TRIGGER).next(),
                signatures: after(SIGNATURE).collect(),
                file,
            })
        };
        folder.untouched_in(Path::new(FOLDER)).into_iter().filter_map(read).collect()
    }

    /// `signatures` are the problem's. A file that names none stands for any trigger.
    pub(super) fn is_of(&self, operation: &str, code: u16, cause: &str, signatures: &[String]) -> bool {
        (self.operation.as_str(), self.code) == (operation, code)
            && self.cause == Some(one_line(cause))
            && self.signatures.first().is_none_or(|own| signatures.first().is_some_and(|other| *own == one_line(other)))
    }
}

fn one_line(cause: &str) -> String {
    printable(cause).replace('\n', " ").trim().to_owned()
}

/// The comment above a problem's file. `is_guarded` says that it was generated under the rule that spares existing data.
pub(super) fn comment_for(problem: &Problem, is_guarded: bool) -> String {
    let fault = &problem.fault;
    let (title, code, replay) = (&fault.kind.title, fault.kind.code, problem.replay.describe());
    let mut lines = vec![
        format!("{title} (F{code}), {replay}: {}", one_line(&fault.summary)),
        format!("{CAUSE} {}", one_line(&fault.cause)),
    ];
    lines.extend(problem.trigger.iter().map(|trigger| format!("{TRIGGER} {}", one_line(trigger))));
    lines.extend(problem.signatures.iter().map(|signature| format!("{SIGNATURE} {}", one_line(signature))));
    if !is_guarded {
        lines.push(UNGUARDED.into());
    }
    lines.join("\n")
}
