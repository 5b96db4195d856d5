//! One file a command.

pub mod accept;
pub mod campaign;
pub mod completions;
pub mod coverage;
pub mod demo;
pub mod diff;
pub mod generate;
pub mod import;
pub mod init;
pub mod merge;
pub mod run;
pub mod schema;
mod sending;
pub mod test;
mod watch;
