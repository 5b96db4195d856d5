//! The fault checks. Each is a pure function of one exchange and, for a series, the steps before it.

mod acceptance;
mod baseline;
mod checks;
mod fault;
mod gist;
mod selection;
mod subject;

pub use baseline::Baseline;
pub(crate) use baseline::{KnownCause, KnownProblem};
pub use checks::CATALOGUE;
pub use fault::{Acceptance, Kind, REASONS, Severity};
pub(crate) use fault::{Evidence, Fault, Finding, Scope};
pub(crate) use gist::{gist, gist_of_logged};
pub(crate) use selection::explains_status;
pub use selection::{Checks, kind};
pub(crate) use subject::{Past, Subject};
