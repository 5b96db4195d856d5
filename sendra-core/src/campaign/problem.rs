//! A problem and a cause, as `report.json` gives them.

use serde::{Deserialize, Serialize};

use super::server_log::Trace;
use crate::faults::{Acceptance, Severity};
use crate::report::{FaultReport, RequestReport, ResponseReport};
use crate::text::yaml::is_default;

/// Whether a problem's file failed when it was run again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Replay {
    /// It did.
    Confirmed,
    /// There was no time to run it, or the server did not put it to the test.
    NotReplayed,
    /// It did not, and so the problem is only a warning.
    NotReproduced,
}

impl Replay {
    /// In words.
    pub fn describe(self) -> &'static str {
        ["confirmed by replay", "not replayed", "did not replay"][self as usize]
    }
}

/// What a problem's file did on the previous release.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum OnPreviousRelease {
    /// It shows the fault there too, which is then no regression.
    Fails,
    /// It does not.
    Passes,
    /// It did not get as far as the request at fault, or there was no time.
    NotTested,
}

impl OnPreviousRelease {
    /// In words.
    pub fn describe(self) -> &'static str {
        match self {
            Self::Fails => "the previous release has it too",
            Self::Passes => "a regression: the previous release passes",
            Self::NotTested => "its file could not be tested on the previous release",
        }
    }
}

/// All the faults of one operation that share a kind, a reply and a trigger.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Problem {
    /// Its smallest fault.
    #[serde(flatten)]
    pub fault: FaultReport,
    /// For a crash, what in the request sets it off.
    #[serde(default, skip_serializing_if = "is_default")]
    pub trigger: Option<String>,
    /// For a crash, the trigger without what is particular to this operation. Problems that share one share a cause.
    #[serde(default, skip_serializing_if = "is_default")]
    pub signatures: Vec<String>,
    /// What the server's log says of it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub trace: Option<Trace>,
    /// How many faults.
    pub count: u64,
    /// Whether its file reproduces it.
    pub replay: Replay,
    /// Whether its request was cut down to what the fault needs. If not, its trigger is the likeliest one.
    pub minimised: bool,
    /// For invalid data, what the server did with it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acceptance: Option<Acceptance>,
    /// For a new problem under `--against`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub on_previous_release: Option<OnPreviousRelease>,
    /// Its request file, relative to the report, if one is saved for it.
    pub file: Option<String>,
    /// The text of its request file.
    pub file_text: Option<String>,
    /// Its request.
    pub sent: RequestReport,
    /// The reply to it.
    pub reply: Option<ResponseReport>,
}

impl Problem {
    /// A name for links, which the same problem has again in another run.
    pub fn id(&self) -> String {
        let fault = &self.fault;
        let raised = self.trace.as_ref().map(|trace| &trace.raised);
        let identity = format!("{:?}", (&fault.operation, &fault.cause, self.signatures.first(), raised));
        format!("F{}-{}", fault.kind.code, &crate::text::sha256(identity.as_bytes())[..8])
    }
}

/// The problems that one fix is likely to end.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Cause {
    /// The code of its faults.
    pub code: u16,
    /// That of its worst problem.
    pub severity: Severity,
    /// Its kind, and what sets it apart.
    pub title: String,
    /// The trigger of its first problem.
    pub trigger: Option<String>,
    /// The baseline or the previous release has it.
    pub known: bool,
    /// The operations that show it.
    pub operations: Vec<String>,
    /// How many faults.
    pub count: u64,
    /// A request file that shows it, relative to the report.
    pub file: Option<String>,
    /// Indexes into the report's problems, the best example first.
    pub problems: Vec<usize>,
}
