//! Runs files and folders. A [`Runner`] runs a [`Suite`], and tells of each file through an [`Event`].

mod collector;
mod discover;
mod event;
mod evidence;
mod gather;
mod late_secrets;
mod load;
mod runner;
mod select;
mod snapshots;
mod suite;
mod suite_run;
mod unused;

pub use crate::engine::{Api, Options, Twice};
pub use collector::Run;
pub use discover::yaml_files;
pub use event::{Event, FileReport, Sink};
pub use runner::Runner;
pub use select::Selection;
pub use snapshots::{Acceptance, Proposal};
pub use suite::Suite;
