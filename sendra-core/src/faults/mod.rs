//! The fault checks. Each is a pure function of one exchange and, for a series, the steps before it.

mod baseline;
mod checks;
mod fault;
mod selection;
mod subject;

pub use baseline::Baseline;
pub use checks::CATALOGUE;
pub(crate) use fault::{Evidence, Fault, Finding, Scope};
pub use fault::{Kind, REASONS, Severity};
pub(crate) use selection::explains_status;
pub use selection::{Checks, kind};
pub(crate) use subject::{Past, Subject};
